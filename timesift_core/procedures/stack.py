"""A fitted ensemble, which turns its members' predictions into one."""

from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np
lazy from scipy.special import stdtrit

from timesift_core.contracts.combiner import Blend, Combiner
from timesift_core.data.arm_key import ArmKey, ByArm, by_arm
from timesift_core.data.arrays import Array, expit, ratio
from timesift_core.data.errors import PluginError
from timesift_core.registry.resolving import as_combiner


@attrs.frozen(eq=False)
class Stack:
    """The last axis of every prediction is the variable.

    Attributes:
        method: The combiner, or its name.
        state: What it learnt besides the weights.
        calibration: The [intercept, slope] per variable that turn a suitability to a probability.
        classes: Whether each unit's predictions must sum to one.
    """

    method: Combiner | str
    weights: ByArm[float] = attrs.field(converter=by_arm)
    state: dict[Any, Any]
    calibration: dict[ArmKey, Array]
    classes: bool = False

    @property
    def members(self) -> list[ArmKey]:
        return [name for name, weight in self.weights.items() if weight > 0]

    @property
    def _blend(self) -> Blend:
        return Blend(np.array([self.weights[name] for name in self.members]), self.state)

    def _contributions(self, predictions: Mapping[ArmKey, Array]) -> Array:
        layers = calibrated({name: predictions[name] for name in self.members}, self.calibration)
        return as_combiner(self.method).contributions(layers, self._blend)

    def combine(self, predictions: Mapping[ArmKey, Array]) -> Array:
        """One prediction from the members'; NaN where they have none."""
        combiner = as_combiner(self.method)
        first = predictions[self.members[0]]
        tested = ~np.isnan(first).all(axis=-1)
        rows = {name: predictions[name][tested] for name in self.members}
        combined = np.full(first.shape, np.nan)
        try:
            combined[tested] = combiner.combine(self._contributions(rows), self._blend)
        except Exception as error:
            raise PluginError(f"Combiner {combiner.name!r} failed: {error!r}") from error
        if not np.isfinite(combined[tested]).all():
            raise PluginError(f"Combiner {combiner.name!r} gave a prediction that is not finite.")
        if self.classes:
            combined += 1e-300  # a median can leave every class at 0
            combined /= combined.sum(axis=-1, keepdims=True)
        return combined

    def spread(
        self, predictions: Mapping[ArmKey, Array], bounds: tuple[float, float]
    ) -> dict[str, Array]:
        """The members' weighted sd, its ratio to their mean, and 95% limits for that mean."""
        layers = self._contributions(predictions)
        shares = self._blend.weights
        mean = layers @ shares
        concentration = shares @ shares
        sd = np.sqrt((layers - mean[..., None]) ** 2 @ shares / max(1 - concentration, 1e-12))
        half = stdtrit(max(len(shares) - 1, 1), 0.975) * sd * np.sqrt(concentration)
        return {
            "spread": sd,
            "cv": ratio(sd, mean),
            "lower": (mean - half).clip(*bounds),
            "upper": (mean + half).clip(*bounds),
        }


def calibrated(predictions: Mapping[ArmKey, Array], calibration: Mapping[ArmKey, Array]) -> Array:
    """The members' predictions along a new last axis, with suitabilities made probabilities."""
    layers = dict(predictions)
    for name in layers.keys() & calibration.keys():
        intercept, slope = calibration[name]
        layers[name] = expit(intercept + slope * layers[name])
    return np.stack(list(layers.values()), axis=-1)
