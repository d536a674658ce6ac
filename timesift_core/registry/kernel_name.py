"""`ts.kernel`, which is both the decorator that compiles and the name of a plugin."""

from collections.abc import Callable
from typing import Any, overload

from timesift_core.data import compiling
from timesift_core.registry.lookup import attribute


@overload
def kernel[Function: Callable[..., Any]](function: Function, /) -> Function: ...
@overload
def kernel(**settings: object) -> Any: ...
def kernel(function: Callable[..., Any] | None = None, /, **settings: object) -> Any:
    """Compile a function with numba; or, without one, make the learner of this name.

    The function is cached on disk, free of the GIL, and announced on first use. Sums may be
    reordered so that they vectorise, but NaN and infinity keep their meaning. Put kernels in a
    module of their own and `lazy import` it, as importing numba is slow.

    Args:
        settings: The learner's; `help(ts.kernel())` explains them.

    Returns:
        A function that compiles itself when it is first called, or the learner.

    Examples:
        >>> @ts.kernel
        ... def hypotenuse(a, b):
        ...     return (a * a + b * b) ** 0.5
        >>> hypotenuse(3.0, 4.0)
        5.0
        >>> ts.kernel(spatial=True).roles
        ('offset', 'coords')
    """
    if function is None:
        return attribute(kernel.__name__)(**settings)
    return compiling.kernel(function)
