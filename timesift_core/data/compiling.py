"""Compiles kernels with numba, and keeps them for later runs where it can."""

import inspect
import sys
import zlib
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar, cast

_Function = TypeVar("_Function", bound=Callable[..., Any])

_FAST_MATH = {"reassoc", "contract", "arcp", "nsz"}
_KEPT = "Compiling numerical kernels; later runs reuse them."
_NOT_KEPT = (
    "Compiling numerical kernels. To keep them for later runs, set NUMBA_CACHE_DIR to a folder "
    "that can be written."
)
_notices: dict[Callable[..., Any], str] = {}


def kernel(function: _Function) -> _Function:
    """Compile with numba, as `ts.kernel` describes."""
    import numba

    _listen_for_compilation()
    function.__qualname__ += _callees_checksum(function)
    jit = partial(
        numba.njit,
        function,
        nogil=True,
        fastmath=_FAST_MATH,
        error_model="numpy",
        no_cfunc_wrapper=True,
        # A callee that is not inlined runs as other machine code once it is loaded from the cache,
        # and rounds otherwise than in the run that compiled it.
        forceinline=True,
    )
    try:
        _notices[function] = _KEPT
        return cast(_Function, jit(cache=True))
    except RuntimeError:  # numba can write neither beside the source nor in the home folder
        _notices[function] = _NOT_KEPT
        return cast(_Function, jit(cache=False))


def _callees_checksum(function: Callable[..., Any]) -> str:
    """numba's cache watches only a kernel's own file, so its name carries those that it calls."""
    callees = (each.py_func for each in function.__globals__.values() if hasattr(each, "py_func"))
    files = sorted({each.__code__.co_filename for each in callees} - {inspect.getfile(function)})
    sources = b"".join(Path(file).read_bytes() for file in files if Path(file).is_file())
    return f"_{zlib.crc32(sources):x}" if sources else ""


@cache
def _say_once(notice: str) -> None:
    print(notice, file=sys.stderr)


@cache
def _listen_for_compilation() -> None:
    from numba.core import event

    def on_start(_: object, started: Any) -> None:
        if notice := _notices.get(started.data["dispatcher"].py_func):
            _say_once(notice)

    members = {"on_start": on_start, "on_end": lambda *_: None}
    event.register("numba:compile", type("Announcer", (event.Listener,), members)())
