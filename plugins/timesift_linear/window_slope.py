"""What can be said of one window: its slope, its shape, and what it rests on."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import attrs
import numpy as np
lazy from scipy.special import stdtrit

import timesift_core as ts
from timesift_linear.boxes import Box, Boxes
from timesift_linear.linearised import Linearised, Outcome, fit_outcome
from timesift_linear.mixed_model import LOGISTIC_VARIANCE, MixedModel, moments

_CLEARLY_CURVED = 3.0
"""Standard errors by which a square must count, for a straight window to be called curved."""
_POINTS_OF_LINE = 60


@attrs.frozen(eq=False)
class Slope:
    """The fit of a response on one window's `values`, beside its other terms.

    Attributes:
        fit: The model with the window, and `without` the same variances and weights without it.
    """

    values: ts.Array
    outcome: Outcome
    fit: Linearised
    without: MixedModel

    @classmethod
    def of(
        cls, values: ts.Array, outcome: Outcome, base: Linearised, curved: bool = False
    ) -> Slope:
        terms = base.model.data.terms
        fit = fit_outcome(
            outcome, terms.beside(_powers(values, values, curved), outcome.flat_prior), base
        )
        without = attrs.evolve(fit.model.data, terms=terms).under(fit.model.ratios)
        return cls(values, outcome, fit, without)

    @property
    def scale(self) -> float:
        return self.outcome.scale or self.fit.model.squares / self.fit.model.effective_df

    @cached_property
    def t(self) -> float:
        """The multiple of a standard error that makes a 95% interval."""
        return float(stdtrit(max(1, self.without.df_of(self.values - self.values.mean())), 0.975))

    def estimate(self, model: MixedModel | None = None) -> tuple[float, float]:
        """The slope of a straight line, and its standard error if the variances were known."""
        model = model or self.without
        centred = self.values - self.values.mean()
        norm = centred @ model.times_p(centred[:, None])[:, 0]
        if norm <= 1e-10 * (centred**2 @ model.data.weights):
            return np.nan, np.nan
        return float(centred @ model.residual / norm), float(np.sqrt(self.scale / norm))

    @cached_property
    def _stretch(self) -> float:
        """The relative error, at most 0.25, that log-odds owe to estimating a grouping's variance.

        In small groups they grow with the root of the total variance, and only pairs of units tell
        of that. Without any, the prior holds it still. The factor of 2 comes from simulations.
        """
        if not self.outcome.is_presence:
            return 0.0
        data = self.without.data
        total = LOGISTIC_VARIANCE + self.without.ratios.sum()
        variances = [0.0]
        for codes, ratio in zip(data.terms.groups, self.without.ratios):
            mass = np.bincount(codes, data.weights)
            unseen = 1 / (1 + ratio * mass)  # the share of a group's effect that its units hide
            pairs = (mass**2 - np.bincount(codes, data.weights**2)) / 2
            information = total**2 * pairs @ unseen**2  # on the log of the total
            of_root = information / (information + 2) ** 2 / 4
            variances.append(2 * np.average(unseen, weights=mass) * of_root)
        return float(np.sqrt(max(variances)))

    def _ends(self, estimate: ts.Array | float, se: ts.Array | float) -> ts.Array:
        """The 95% limits of log-odds. The stretch is in proportion to each, so it moves no sign."""
        share = (1.96 * self._stretch) ** 2
        half = np.sqrt(share * estimate**2 + (1 - share) * (self.t * se) ** 2)
        return np.array([estimate - half, estimate + half]) / (1 - share)

    @property
    def se(self) -> float:
        """The standard error of the slope, with what the variances leave in doubt."""
        slope, se = self.estimate()
        return float(np.hypot(se, slope * self._stretch))

    def judge(self, base: Linearised) -> MixedModel:
        """The model under which other windows are set against this one.

        A sharp fit of presence weighs only the units at its threshold, where it varies least.
        """
        if self.outcome.activation != "sigmoid":
            return self.without
        return base.model.data.under(self.fit.model.ratios)

    def limits(self, boxes: Boxes | None) -> tuple[float, float]:
        """Those of this window, widened to hold the slopes of the others that it might be."""
        ends = list(self._ends(*self.estimate()))
        if boxes is not None and len(boxes.edges) > 2:
            ends.extend(boxes.slope_limits(self.t))
        return float(np.min(ends)), float(np.max(ends))

    def _on(self, columns: ts.Array) -> tuple[ts.Array, ts.Array]:
        """The coefficients of these columns, and their covariance."""
        inverse = np.linalg.pinv(columns.T @ self.without.times_p(columns))
        return inverse @ columns.T @ self.without.residual, self.scale * inverse

    def turning_point(self) -> tuple[float, float]:
        """Where a parabola turns, and its curvature in standard errors: negative at a peak."""
        (linear, square), covariance = self._on(_powers(self.values, self.values, True))
        turn = self.values.mean() - self.values.std() * ts.ratio(linear, 2 * square)
        return float(turn), float(ts.ratio(square, np.sqrt(covariance[1, 1])))

    def turns_clearly(self) -> bool:
        turn, curvature = self.turning_point()
        low, high = np.quantile(self.values[self.outcome.weights > 0], [0.1, 0.9])
        return bool(abs(curvature) > _CLEARLY_CURVED and low < turn < high) and (
            not self.is_monotone()
        )

    def is_monotone(self) -> bool:
        """Whether it clearly runs one way, and on neither side of the turn clearly the other.

        A parabola also turns on a curve that only levels off, so each side gets its own line.
        """
        slope, se = self.estimate()
        if not abs(slope) > _CLEARLY_CURVED * se:
            return False
        away = (self.values - self.turning_point()[0]) / self.values.std()
        if not away.min() < 0 < away.max():
            return True
        sides, covariance = self._on(np.column_stack([away.clip(None, 0), away.clip(0), away > 0]))
        against = -np.sign(slope) * sides[:2]
        return not (against > 2 * np.sqrt(covariance.diagonal()[:2].clip(0))).any()

    def from_turn(self) -> Slope:
        """A curved fit, as a straight one on the squared distance from its turn."""
        return attrs.evolve(self, values=(self.values - self.turning_point()[0]) ** 2)

    def line(self, curved: bool) -> ts.Array:
        """[value / fitted / lower / upper, point] for an average unit of an average group."""
        observed = self.values[self.outcome.weights > 0]
        along = np.linspace(observed.min(), observed.max(), _POINTS_OF_LINE)
        model = self.fit.model
        rows = np.zeros((len(along), len(model.coefficients)))
        known = len(self.without.data.terms.spread)
        rows[:, 0] = 1
        rows[:, known : known + 1 + curved] = _powers(along, self.values, curved)
        eta = self.fit.centre + rows @ model.coefficients
        se = np.sqrt(self.scale * ((rows @ model.covariance) * rows).sum(axis=1))
        lines = np.array([eta, *self._ends(eta, se)]) + self.outcome.offset.mean()
        return np.array([along, *ts.activate(self.outcome.activation, lines)])

    def through_time(self, series: ts.Array, length: int, is_own: bool) -> ts.Array:
        """[slope / lower / upper, start] of each box of this length in [unit, bin] values.

        Another channel than the window's own is taken beside it, or would show its chance echo.
        """
        model = self.without if is_own else self.fit.model
        running = np.pad((series - series.mean(axis=0)).cumsum(axis=1), ((0, 0), (1, 0)))
        means = (running[:, length:] - running[:, :-length]).T / length
        (scores,), (norms,) = moments(means.astype(np.float32), [model])
        slope = ts.ratio(scores, norms)
        # Away from the window, its effect is part of the noise.
        left = (model.squares - slope * scores) / self.fit.model.effective_df
        scale = left.clip(self.outcome.scale or 0)
        ends = self._ends(slope, np.sqrt(ts.ratio(scale, norms)))
        return np.array([slope, *ends], np.float32)

    def rests_on(self, labels: Mapping[str, Any]) -> str:
        """The one unit or group without which the slope is unclear or another; "" if there is none.

        Args:
            labels: Each unit's name under "unit", and its group in each grouping.
        """
        slope, se = self.estimate()
        centred = self.values - self.values.mean()
        pull = self.without.times_p(centred[:, None])[:, 0]
        data = self.without.data
        for kind, own in labels.items():
            names, codes = np.unique(own, return_inverse=True)
            # The one that pulls the slope most, and the one that lies farthest out.
            suspects = {
                np.bincount(codes, np.sign(slope) * centred * self.without.residual).argmax(),
                np.bincount(codes, centred * pull).argmax(),
            }
            for suspect in sorted(suspects):
                rest = attrs.evolve(data, weights=data.weights * (codes != suspect))
                other, other_se = self.estimate(rest.under(self.without.ratios))
                vanishes = abs(slope) > 3 * se and not other * np.sign(slope) > 2 * other_se
                if vanishes or abs(other - slope) > max(abs(slope) / 2, 2 * se):
                    return f"{kind} {str(names[suspect])!r}"
        return ""


def _powers(values: ts.Array, like: ts.Array, curved: bool) -> ts.Array:
    standard = (values - like.mean()) / (like.std() or 1)
    return np.column_stack([standard, standard**2] if curved else [standard])


def mean_of(series: ts.Array, box: Box) -> ts.Array:
    return np.asarray(series[:, box.start : box.stop].mean(axis=1))
