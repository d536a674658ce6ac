"""One progress bar for a whole procedure."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

lazy from rich import progress
lazy from rich.console import Console


class Progress:
    """Its total grows when a later stage adds fits. It shows in terminals and notebooks only."""

    def __init__(self, verbose: bool) -> None:
        self._bar = _new_bar() if verbose else None
        self._total = 0.0

    @contextmanager
    def adding(self, total: float) -> Iterator[Callable[[float], None]]:
        """Gives the function that is called with each finished amount."""
        if (bar := self._bar) is None:
            yield lambda _: None
            return
        (task,) = bar.task_ids
        self._total += total
        bar.update(task, total=self._total)
        with bar:
            yield lambda amount: bar.advance(task, amount)


def _new_bar() -> Any:
    console = Console(stderr=True)
    if not (console.is_terminal or console.is_jupyter):
        return None
    bar = progress.Progress(
        "fitting",
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(),
        "left",
        console=console,
        transient=True,
        redirect_stdout=False,
    )
    bar.add_task("", total=0)
    return bar
