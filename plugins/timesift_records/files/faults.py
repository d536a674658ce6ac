"""Tells a fault of the installation from one of the file or plugin at hand."""

import traceback


def is_machine_fault(error: BaseException) -> bool:
    """Whether memory ran out, a library is broken, or numba could not compile or cache."""
    frames = traceback.walk_tb(error.__traceback__)
    modules = [
        type(error).__module__,
        *(frame.f_globals.get("__name__", "") for frame, _ in frames),
    ]
    in_compiler = any(module.partition(".")[0] in ("numba", "llvmlite") for module in modules)
    return in_compiler or isinstance(error, MemoryError | ImportError)
