"""One arm, or an ensemble of several, as something that predicts."""

from collections.abc import Mapping, Sequence

import attrs
import numpy as np

from timesift_core.data import ArmKey, Array, TimesiftError, TimesiftMatrix, check_choice
from timesift_core.engine import Fit, learn_cuts
from timesift_core.procedures import Ladder, Stack

_SPREADS = ("spread", "cv", "lower", "upper")
_PRESENCE = ("presence", "binary")
_TYPES = ("response", *_PRESENCE, "class", "extrapolation", *_SPREADS)


@attrs.frozen(eq=False)
class Predictor:
    """The arms of `ladder` that predict, and the `stack` that combines them if it is an ensemble.

    Its methods take matrices by grain, and predictions by member.
    """

    ladder: Ladder
    members: Sequence[ArmKey]
    stack: Stack | None = None

    @property
    def trained_on(self) -> dict[str, TimesiftMatrix]:
        """The training matrix of each grain that a member reads."""
        return {name.grain: self.ladder.arms[name].x for name in self.members}

    @property
    def roles(self) -> list[str]:
        """The columns that its members need of each unit, besides the predictors."""
        arms = [self.ladder.arms[name] for name in self.members]
        wanted = {"offset", *(role for arm in arms for role in arm.learner.roles)}
        return [role for role in arms[0].x.roles if role in wanted]

    def members_on(
        self, fits: Mapping[ArmKey, Fit], matrices: Mapping[str, TimesiftMatrix]
    ) -> dict[ArmKey, Array]:
        """Each member's own predictions."""
        if absent := [name for name in self.members if name not in fits]:
            raise TimesiftError(
                f"The model of {absent[0]!r} was not stored with this run. Name another "
                "candidate, or run the analysis again."
            )
        return {name: fits[name].predict(matrices[name.grain]) for name in self.members}

    def combine(self, members: Mapping[ArmKey, Array]) -> Array:
        return self.stack.combine(members) if self.stack else members[self.members[0]]

    def in_fold(self, fold: int, matrices: Mapping[str, TimesiftMatrix]) -> Array:
        """What the kept models of one outer fold predict."""
        fits = {name: self.ladder.fits[name][fold] for name in self.members}
        return self.combine(self.members_on(fits, matrices))

    def check(self, type: str) -> None:
        """Refuse a type of prediction that it cannot give."""
        check_choice("type", type, _TYPES)
        if type in _PRESENCE and self.ladder.design.head.kind != "binary":
            raise TimesiftError(f"A {self.ladder.response!r} response has no presence to predict.")
        if type == "class" and self.ladder.design.head.kind != "class":
            raise TimesiftError(f"A {self.ladder.response!r} response has no class to predict.")
        if type in _SPREADS and self.stack is None:
            raise TimesiftError(f"type={type!r} reads an ensemble's members, not one candidate.")

    def cuts(self, rule: str) -> Array:
        """Each variable's cut. One that was always present, or never, is predicted to stay so."""
        y = self.ladder.design.y.values
        learnt = learn_cuts(y, self.combine(self.ladder.held_out), rule)
        constant = np.where(np.nansum(y, axis=0) > 0, -np.inf, np.inf)
        return np.where(np.isnan(learnt), constant, learnt)

    def read(self, members: Mapping[ArmKey, Array], type: str, rule: str) -> Array:
        """One type of prediction, from the members' own."""
        if self.stack and type in _SPREADS:
            return self.stack.spread(members, self.ladder.design.head.bounds)[type]
        combined = self.combine(members)
        if type in _PRESENCE:
            return (combined >= self.cuts(rule)).astype(int)
        return combined
