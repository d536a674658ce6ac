"""Learners that describe the presences, and so give a suitability, not a probability."""

from typing import Any

import attrs
import numpy as np

import timesift_core as ts
from timesift_linear import penalised_path
from timesift_sdm.glm import too_wide

_BACKGROUND_WEIGHT = 100.0
_REGULARISATION = {
    "l": ((0, 10, 30, 100), (1, 1, 0.2, 0.05)),
    "q": ((0, 10, 17, 30, 100), (1.3, 0.8, 0.5, 0.25, 0.05)),
    "p": ((0, 10, 17, 30, 100), (2.6, 1.6, 0.9, 0.55, 0.05)),
}
"""maxnet's multipliers by the number of presences; the richest class in use sets all three."""
_HINGE_REGULARISATION = 0.5


def _features(table: ts.Array, specs: ts.Array) -> ts.Array:
    """[feature, unit] from columns scaled to [0, 1].

    A row of `specs` is (column, other column, knot, sign). With sign 0 it is the product of the
    two columns, where column -1 stands for 1; otherwise a hinge that rises from 0 to 1.
    """
    columns = np.vstack([table.T, np.ones(len(table))])
    (one, other), (knot, sign) = specs[:, :2].T.astype(int), specs[:, 2:].T[..., None]
    features, smooth = columns[one], sign[:, 0] == 0
    products = features[smooth] * columns[other[smooth]]
    features -= knot
    features *= sign / np.where(sign > 0, 1 - knot, np.maximum(knot, 1e-9))
    np.maximum(features, 0, out=features)
    features[smooth] = products
    return np.asarray(features)


def _unit_range(x: ts.TimesiftMatrix, limits: ts.Array) -> ts.Array:
    return np.asarray(
        ((x.flat() - limits[0]) / np.maximum(limits[1] - limits[0], 1e-300)).clip(0, 1)
    )


@attrs.frozen(eq=False)
class Entropy:
    limits: ts.Array
    specs: ts.Array
    beta: ts.Array
    offset: float

    def predict(self, x: ts.TimesiftMatrix) -> ts.Array:
        eta = self.offset + self.beta @ _features(_unit_range(x, self.limits), self.specs)
        return np.asarray(-np.expm1(-ts.activate("exp", eta)))


@attrs.frozen(kw_only=True)
class maxent(ts.BaseLearner):
    """Maxent as maxnet fits it (Phillips et al. 2017), with cloglog output.

    All training units are the background, and new values are clamped to the training range.

    Args:
        classes: Letters for linear, quadratic, product and hinge features. By default "l" under
            10 presences, "lq" under 15, "lqh" under 80, and else "lqph".
        regmult: Multiplies every feature's penalty.
        knots: Hinge knots per column.
    """

    name = "maxent"
    losses = ("cross_entropy",)
    output = "suitability"
    releases_gil = True
    model = Entropy

    classes: str | None = attrs.field(default=None)
    regmult: float = ts.setting(1.0, 1e-3)
    knots: int = ts.setting(50, 3, 100)

    def __attrs_post_init__(self) -> None:
        if self.classes is not None and not (self.classes and set(self.classes) <= set("lqph")):
            raise ts.TimesiftError(
                f"maxent: classes takes letters of 'lqph', not {self.classes!r}."
            )

    def objection(self, x: ts.TimesiftMatrix) -> str | None:
        return too_wide(x, 200)

    def _specs(self, width: int, classes: str) -> ts.Array:
        each, knots = np.arange(width), np.linspace(0, 1, self.knots)
        rising, falling = (
            (np.repeat(each, self.knots - 1), -1, np.tile(own, width), sign)
            for own, sign in ((knots[:-1], 1), (knots[1:], -1))
        )
        parts: dict[str, list[Any]] = {
            "l": [(each, -1, 0, 0)],
            "q": [(each, each, 0, 0)],
            "p": [(*np.triu_indices(width, 1), 0, 0)],
            "h": [rising, falling],
        }
        return np.vstack(
            [
                np.column_stack(np.broadcast_arrays(*part))
                for letter in classes
                for part in parts[letter]
            ]
        ).astype(float)

    def fit(self, task: ts.Training) -> Entropy:
        table, present = task.x.flat(), task.y == 1
        count, limits = int(present.sum()), np.array([table.min(axis=0), table.max(axis=0)])
        classes = (
            self.classes
            or ("l", "lq", "lqh", "lqph")[np.searchsorted((10, 15, 80), count, "right")]
        )
        specs = self._specs(table.shape[1], classes)
        background = _features(_unit_range(task.x, limits), specs)

        spread = background[:, present].std(axis=1, ddof=min(1, count - 1))
        richest = next((letter for letter in "pq" if letter in classes), "l")
        smooth = spread * np.interp(count, *_REGULARISATION[richest])
        hinged = np.maximum(spread, count**-0.5) * _HINGE_REGULARISATION
        bound = np.where(specs[:, 3] == 0, smooth, hinged) / np.sqrt(count)
        bound = self.regmult * np.maximum(bound, 0.001 * np.ptp(background, axis=1))

        # A heavily weighted background turns the logistic lasso into the maximum-entropy fit.
        columns = np.hstack([background, background[:, present]])
        y = np.r_[np.zeros(len(table)), np.ones(count)]
        weights = np.where(y == 1, 1, _BACKGROUND_WEIGHT)
        weights = weights / weights.sum()
        sd = np.sqrt(np.maximum(columns**2 @ weights - (columns @ weights) ** 2, 1e-24))
        lambdas = weights[-1] * count * np.geomspace(16, 1, 9)
        path = penalised_path(
            columns,
            y,
            weights,
            "cross_entropy",
            1,
            penalty=np.maximum(bound / sd, 1e-6),
            lambdas=lambdas,
            tol=1e-7,
        )
        beta = path.coefficients(-1)
        used = np.flatnonzero(beta)
        eta = beta[used] @ background[used]
        normaliser = np.logaddexp.reduce(eta)
        entropy = -np.exp(eta - normaliser) @ (eta - normaliser)
        return Entropy(limits, specs[used], beta[used], float(entropy - normaliser))


@attrs.frozen(eq=False)
class Box:
    limits: ts.Array

    def predict(self, x: ts.TimesiftMatrix) -> ts.Array:
        return np.asarray(inside(x.flat(), self.limits), float)


def limits_of(presences: ts.Array, quantile: float) -> ts.Array:
    return np.asarray(np.quantile(presences, [quantile, 1 - quantile], axis=0))


def inside(table: ts.Array, limits: ts.Array) -> ts.Array:
    return np.asarray(((table >= limits[0]) & (table <= limits[1])).all(axis=1))


@attrs.frozen(kw_only=True)
class envelope(ts.BaseLearner):
    """1 where every column is within the presences' range, less `quantile` at each end."""

    name = "envelope"
    losses = ("cross_entropy",)
    output = "suitability"
    releases_gil = True
    model = Box

    quantile: float = ts.setting(0.025, 0, 0.5)

    def objection(self, x: ts.TimesiftMatrix) -> str | None:
        # With more, nearly every unit is outside in some column.
        return too_wide(x, 200)

    def fit(self, task: ts.Training) -> Box:
        return Box(limits_of(task.x.flat()[task.y == 1], self.quantile))
