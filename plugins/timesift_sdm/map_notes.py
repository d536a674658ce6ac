"""What a projection must tell its user, gathered over all chunks and said once."""

import re
import warnings
from collections import Counter
from collections.abc import Iterable

import attrs
import pandas as pd

import timesift_core as ts

_FINDING = re.compile(r"^(\S.*) \((\d+)\)$", re.MULTILINE)
"""A heading in a run's list of what it found in a record, such as "flat (3)"."""


@attrs.define
class Notes:
    """Counts of cells, of `codes` by layer, and of the run's `findings` by kind.

    Attributes:
        offered: The cells that are not masked.
        refusal: Why the first chunk that gave no prediction gave none.
    """

    offered: int = 0
    predicted: int = 0
    outside: int = 0
    codes: Counter[str] = attrs.Factory(Counter)
    findings: Counter[str] = attrs.Factory(Counter)
    others: dict[str, Warning | str] = attrs.Factory(dict)
    refusal: ts.TimesiftError | None = None

    def hear(self, caught: Iterable[warnings.WarningMessage]) -> None:
        """Keeps one chunk's warnings, less those whose cells are counted from its predictions."""
        for each in caught:
            text = str(each.message)
            is_ours = issubclass(each.category, ts.TimesiftWarning)
            if is_ours and (found := _FINDING.findall(text)):
                self.findings.update({kind: int(n) for kind, n in found if kind != "left out"})
            elif not (is_ours and "outside the training range" in text):
                self.others.setdefault(re.sub(r"[\d,]+", "", text), each.message)

    def refuse_if_empty(self) -> None:
        if self.predicted or not self.offered:
            return
        problems = getattr(self.refusal, "problems", None)
        if self.refusal is not None and problems is None:
            raise self.refusal
        raise ts.TimesiftError(
            f"No cell has a whole record for the run's period.{_first_gap(problems)} Check the "
            f"grid's dates, and that its time step is no longer than the run's bins.{self._codes()}"
        ) from self.refusal

    def to_warn_of(self) -> list[Warning | str]:
        texts = [self._codes().strip()] if self.codes.total() else []
        if not self.offered:
            texts.append("Every cell is masked in some layer, so the whole map is NaN.")
        if holed := self.offered - self.predicted:
            texts.append(
                f"{holed:,} of {self.offered:,} cells have gaps in their record, and are NaN."
            )
        if self.outside:
            texts.append(
                f"{self.outside:,} of {self.predicted:,} cells lie outside the training range, so "
                "their predictions are extrapolated. See the layer `extrapolation`, and check the "
                "grid's units."
            )
        if self.findings:
            kinds = ", ".join(f"{kind} ({n:,})" for kind, n in self.findings.items())
            texts.append(f"Repaired or worth a look in the cells' records: {kinds}.")
        return [*map(ts.TimesiftWarning, texts), *self.others.values()]

    def _codes(self) -> str:
        layers = ", ".join(f"{n:,} in {name!r}" for name, n in self.codes.items() if n)
        return layers and (
            f" Values far from the rest of their layer are taken as fill values, and as missing: "
            f"{layers}."
        )


def _first_gap(problems: pd.DataFrame | None) -> str:
    """The run's own message names cells by their place in a chunk, and options that maps lack."""
    if problems is None or problems.empty:
        return ""
    gaps = problems[problems["problem"].isin(["gap", "thin bin"])]
    first = (gaps if len(gaps) else problems).iloc[0]
    since = f", from {first['start']}" if first["start"] else ""
    return f" One has {first['detail']}{since}."
