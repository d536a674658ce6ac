# numba's decorators, typed as keeping the signature of the function that they compile.
from collections.abc import Callable
from typing import Any

def njit[Function: Callable[..., Any]](**options: object) -> Callable[[Function], Function]: ...
