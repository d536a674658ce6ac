"""A run as it prints."""

import numpy as np

from timesift_core.contracts import merit
from timesift_core.data import counted, listed
from timesift_core.procedures import failure_lines
from timesift_records.api import describe_problems
from timesift_study.run.findings import Findings
from timesift_study.run.held_out import held_out

_NARROWEST = 26
_LEAST_WEIGHT_SHOWN = 0.005


def printout(run: Findings) -> str:
    width = max(_NARROWEST, *(len(arm.title) for arm in run.ladder.arms.values()))
    blocks = [
        [_heading(run)],
        _candidates(run, width),
        _procedures(run, width),
        _without_record(run, width),
        _on_every_target(run),
        [str(run.recipe.source)] if run.recipe.source else [],
        _repairs(run),
    ]
    return "\n\n".join("\n".join(lines) for lines in blocks if lines)


def _heading(run: Findings) -> str:
    design = run.ladder.design
    folds = f"{run.folds.v}-fold {run.settings.resampling} CV"
    if len(design.maps) > 1:
        folds += f" x {len(design.maps)}"
    targets = counted(len(design.y.units), "target")
    tested = np.any([each.tested for each in design.maps], axis=0)
    if not tested.all():
        targets += f" ({tested.sum()} tested)"
    count = len(design.y.variables)
    responses = f"{count} classes" if design.y.classes else counted(count, "response")
    pooled = "pooled " if run.ladder.scope == "pooled" else ""
    return f"timesift  {targets}, {responses}, {folds}, {pooled}{run.metric}"


def _candidates(run: Findings, width: int) -> list[str]:
    table = run.candidates
    worst_first = np.argsort(merit(run.ladder.scorer, table["score"]), kind="stable")
    return [
        "candidates, scored on the outer folds",
        f"{'candidate':{width}} {'mean':>7} {'won':>6}  responses",
        *(
            f"{row.candidate:{width}} {row.score:7.3f} {row.won:6}  {row.multi}"
            for row in table.iloc[worst_first].itertuples()
        ),
        *(f"not fitted: {name.titled}, as {why}" for name, why in run.skipped.items()),
    ]


def _procedures(run: Findings, width: int) -> list[str]:
    if run.selected is None or run.estimate is None:
        return []
    lines = ["procedure, chosen and weighted inside each outer training fold"]
    for arm in run.estimate["arm"].unique():
        row = run.headline(arm)
        assert row is not None
        lines.append(
            f"{arm:{width}} {row['score']:7.3f}  se {row['se']:.3f}  "
            f"95% {row['lower']:.3f} to {row['upper']:.3f}"
        )
    counts = run.selected["candidate"].value_counts()
    chosen = ", ".join(f"{name} in {count}" for name, count in counts.items())
    return [*lines, f"selected {chosen} of {counts.sum()} folds", *failure_lines(run.estimate)]


def _without_record(run: Findings, width: int) -> list[str]:
    gain = run.gain
    if gain is None or not run.recipe.representations:
        return []
    known = ", ".join(run.known_without_record) or "no predictor"
    return [
        f"without the record, on {known}; tested on {held_out(run)}",
        f"{'baseline':{width}} {run.baseline:7.3f}",
        f"{'gain':{width}} {gain['diff']:7.3f}  p {gain['p_value']:<7.2g} "
        f"95% {gain['lower']:.3f} to {gain['upper']:.3f}",
    ]


def _on_every_target(run: Findings) -> list[str]:
    lines = [f"choice on every target  {run.choice}"]
    if run.weights:
        heaviest_first = sorted(run.weights.items(), key=lambda item: -item[1])
        shown = ", ".join(
            f"{name} {weight:.2f}"
            for name, weight in heaviest_first
            if weight >= _LEAST_WEIGHT_SHOWN
        )
        lines.append(f"weights on every target  {shown}")
    if rare := run.settings.rare:
        lines.append(
            f"left out with under {run.settings.min_presences} presences: {listed(rare, 20)}"
        )
    if unscorable := run.unscorable:
        lines.append(
            f"no fold can score {counted(len(unscorable), 'response')}: {listed(unscorable, 20)}"
        )
    return lines


def _repairs(run: Findings) -> list[str]:
    if not run.recipe.repairs:
        return []
    return ["repaired, left out or worth a look", describe_problems(run.recipe.repairs)]
