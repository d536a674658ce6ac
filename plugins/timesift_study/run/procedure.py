"""What is done inside each outer training set: a choice, and perhaps an ensemble."""

from collections.abc import Iterable, Sequence

import attrs

from timesift_core.contracts import Chooser, Metric
from timesift_core.data import ArmKey, Array
from timesift_core.engine import Arm, Design, Engine, Request
from timesift_core.procedures import (
    SELECTED,
    FoldChoices,
    Search,
    Stack,
    ensemble,
    fit_stack,
    outer_requests,
    select_in_folds,
)

ENSEMBLE = ArmKey("ensemble", "ensemble")


@attrs.frozen(eq=False)
class Procedure:
    """Each fold's choice and stack, and the [repeat, unit, variable] predictions of both."""

    chosen: FoldChoices
    stacks: list[Stack]
    held_out: dict[ArmKey, Array]

    @property
    def headline(self) -> Array:
        return self.held_out[ENSEMBLE if self.stacks else SELECTED]


def run_procedure(
    engine: Engine,
    design: Design,
    searches: Sequence[Search],
    arms: Sequence[Arm],
    metric: Metric,
    chooser: Chooser,
    spec: ensemble | None,
    also: Iterable[Request] = (),
) -> Procedure:
    """The fits in `also` share the batch, which keeps all cores busy."""
    outer = {arm.name: outer_requests(design, arm) for arm in arms} if spec else {}
    batch = [*also, *(request for own in outer.values() for request in own)]
    chosen = select_in_folds(engine, design, searches, arms, metric, chooser, batch)
    held_out = {SELECTED: chosen.predictions}
    if spec is None:
        return Procedure(chosen, [], held_out)
    stacks = [fit_stack(choice.ladder, spec) for choice in chosen.choices]
    held_out[ENSEMBLE] = design.held_out(
        stack.combine({name: engine.predicted(outer[name][at]) for name in stack.members})
        for at, stack in enumerate(stacks)
    )
    return Procedure(chosen, stacks, held_out)
