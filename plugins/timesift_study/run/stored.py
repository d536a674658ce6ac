"""How a run goes into a file."""

from typing import Any

from timesift_core.contracts import Stored
from timesift_study.run.few_groups import Indicator
from timesift_study.run.result import Run
from timesift_study.run.settings import Settings


def _load_run(fields: dict[str, Any]) -> Run:
    fields["models"] = {arm: fit for arm, fit in fields["models"].items() if fit}
    return Run(**fields)


CLASSES = [
    Stored("run", Run, load=_load_run, is_result=True),
    Stored("settings", Settings),
    Stored("indicator", Indicator),
]
