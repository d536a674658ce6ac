# numba's decorators, typed as keeping the signature of the function that they compile.
from collections.abc import Callable
from typing import Any, TypeVar

_Function = TypeVar("_Function", bound=Callable[..., Any])

def njit(**options: object) -> Callable[[_Function], _Function]: ...
