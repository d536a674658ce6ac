"""A fitted ensemble, which turns its members' predictions into one."""

from collections.abc import Mapping

import attrs
import numpy as np

from timesift_core.data.arm_key import ArmKey, ByArm, by_arm
from timesift_core.data.arrays import Array, expit, ratio


@attrs.frozen(eq=False)
class Stack:
    """The last axis of every prediction is the variable.

    Attributes:
        cuts: For a committee, each member's cut per variable.
        calibration: The [intercept, slope] per variable that turn a suitability to a probability.
    """

    method: str
    weights: ByArm[float] = attrs.field(converter=by_arm)
    cuts: dict[ArmKey, Array]
    calibration: dict[ArmKey, Array]

    @property
    def members(self) -> list[ArmKey]:
        return [name for name, weight in self.weights.items() if weight > 0]

    def layers(self, predictions: Mapping[ArmKey, Array]) -> Array:
        """What each member adds, along a new last axis: its mean, or for a committee its vote."""
        return np.stack([self._layer(name, predictions[name]) for name in self.members], axis=-1)

    def _layer(self, name: ArmKey, p: Array) -> Array:
        if name in self.cuts:
            return np.where(np.isnan(self.cuts[name]), np.nan, p >= self.cuts[name])
        if name in self.calibration:
            intercept, slope = self.calibration[name]
            return expit(intercept + slope * p)
        return p

    @property
    def _shares(self) -> Array:
        return np.array([self.weights[name] for name in self.members])

    def combine(self, predictions: Mapping[ArmKey, Array]) -> Array:
        """One prediction from the members'."""
        layers = self.layers(predictions)
        if self.method == "committee":
            voters = (~np.isnan(layers)).sum(axis=-1)
            return np.asarray(np.nansum(layers, axis=-1) / np.maximum(voters, 1))
        mixed = np.median(layers, axis=-1) if self.method == "median" else layers @ self._shares
        return np.asarray(mixed.clip(layers.min(axis=-1), layers.max(axis=-1)))

    def spread(
        self, predictions: Mapping[ArmKey, Array], bounds: tuple[float, float]
    ) -> dict[str, Array]:
        """The members' weighted sd, its ratio to their mean, and 95% limits for that mean."""
        from scipy.special import stdtrit

        layers = self.layers(predictions)
        shares = self._shares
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
