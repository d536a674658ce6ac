"""Compiles kernels with numba, and keeps them for later runs where it can."""

import inspect
import sys
import zlib
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from types import LazyImportType
from typing import Any

lazy import numba
lazy from numba.core import event

_FAST_MATH = {"reassoc", "contract", "arcp", "nsz"}
_KEPT = "Compiling numerical kernels; later runs reuse them."
_NOT_KEPT = (
    "Compiling numerical kernels. To keep them for later runs, set NUMBA_CACHE_DIR to a folder "
    "that can be written."
)
_notices: dict[Callable[..., Any], str] = {}


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile with numba, as `ts.kernel` describes."""
    return _compiled(function, allocates=True)


def lean_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """As `kernel`, for a function that neither makes nor returns an array.

    It counts no references, so it is quicker to compile and to run. The same goes for the
    functions that it calls, if they are marked with numba's `register_jitable`.

    Returns:
        A function that compiles itself when it is first called.

    Examples:
        >>> @ts.lean_kernel
        ... def double(values):
        ...     for at in range(len(values)):
        ...         values[at] *= 2
        >>> values = np.arange(3)
        >>> double(values)
        >>> values.tolist()
        [0, 2, 4]
    """
    return _compiled(function, allocates=False)


def _compiled[Function: Callable[..., Any]](function: Function, allocates: bool) -> Function:
    _listen_for_compilation()
    _import_callees(function)
    function.__qualname__ += _callees_checksum(function)
    jit = partial(
        numba.njit,
        nogil=True,
        fastmath=_FAST_MATH,
        error_model="numpy",
        no_cfunc_wrapper=True,
        # A callee that is not inlined runs as other machine code once it is loaded from the cache,
        # and rounds otherwise than in the run that compiled it.
        forceinline=True,
        _nrt=allocates,
    )
    try:
        _notices[function] = _KEPT
        return jit(cache=True)(function)
    except RuntimeError:  # numba can write neither beside the source nor in the home folder
        _notices[function] = _NOT_KEPT
        return jit(cache=False)(function)


def _import_callees(function: Callable[..., Any]) -> None:
    """Neither numba nor the checksum can see through a lazy import."""
    names = function.__globals__
    for name in function.__code__.co_names:
        if isinstance(lazy := names.get(name), LazyImportType):
            names[name] = lazy.resolve()


def _callees_checksum(function: Callable[..., Any]) -> str:
    """numba's cache watches only a kernel's own file, so its name carries those that it calls."""
    callees = (getattr(each, "py_func", each) for each in function.__globals__.values())
    homes = {inspect.getfile(each) for each in callees if inspect.isfunction(each)}
    files = sorted(homes - {inspect.getfile(function)})
    sources = b"".join(Path(file).read_bytes() for file in files if Path(file).is_file())
    return f"_{zlib.crc32(sources):x}" if sources else ""


@cache
def _say_once(notice: str) -> None:
    print(notice, file=sys.stderr)


@cache
def _listen_for_compilation() -> None:
    def on_start(_: object, started: Any) -> None:
        if notice := _notices.get(started.data["dispatcher"].py_func):
            _say_once(notice)

    members = {"on_start": on_start, "on_end": lambda *_: None}
    event.register("numba:compile", type("Announcer", (event.Listener,), members)())
