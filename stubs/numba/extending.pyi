from collections.abc import Callable
from typing import Any

def register_jitable[Function: Callable[..., Any]](function: Function, /) -> Function: ...
