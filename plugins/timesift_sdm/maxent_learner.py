"""Maxent, which describes the presences, and so gives a suitability, not a probability."""

import attrs
import numpy as np
from numpy.typing import ArrayLike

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
_ONE = -1
"""The column that stands for the constant 1 in a product."""


def _default_classes(presences: int) -> str:
    for fewer_than, classes in ((10, "l"), (15, "lq"), (80, "lqh")):
        if presences < fewer_than:
            return classes
    return "lqph"


def _specs(
    column: ts.Array, other: ArrayLike = _ONE, knot: ArrayLike = 0, sign: int = 0
) -> ts.Array:
    """A row per feature. Sign 0 is a product of two columns; any other, a hinge from 0 to 1."""
    return np.column_stack(np.broadcast_arrays(column, other, knot, sign)).astype(float)


def _class_specs(letter: str, width: int, knots: int) -> ts.Array:
    columns = np.arange(width)
    if letter == "l":
        return _specs(columns)
    if letter == "q":
        return _specs(columns, other=columns)
    if letter == "p":
        first, second = np.triu_indices(width, 1)
        return _specs(first, other=second)
    positions = np.linspace(0, 1, knots)
    hinged = np.repeat(columns, knots - 1)
    rising = _specs(hinged, knot=np.tile(positions[:-1], width), sign=1)
    falling = _specs(hinged, knot=np.tile(positions[1:], width), sign=-1)
    return np.vstack([rising, falling])


def _features(x: ts.TimesiftMatrix, limits: ts.Array, specs: ts.Array) -> ts.Array:
    """[feature, unit] from the columns, scaled to [0, 1] between their limits and clamped."""
    low, high = limits
    table = ((x.flat() - low) / np.maximum(high - low, 1e-300)).clip(0, 1)
    columns = np.vstack([table.T, np.ones(len(table))])
    column, other, knot, sign = specs.T
    is_product = sign == 0
    features = columns[column.astype(int)]
    products = features[is_product] * columns[other[is_product].astype(int)]
    reach = np.where(sign > 0, 1 - knot, np.maximum(knot, 1e-9))
    features -= knot[:, None]
    features *= (sign / reach)[:, None]
    np.maximum(features, 0, out=features)
    features[is_product] = products
    return np.asarray(features)


def _penalties(background: ts.Array, present: ts.Array, specs: ts.Array, classes: str) -> ts.Array:
    """maxnet's default penalty on each feature."""
    count = int(present.sum())
    spread = background[:, present].std(axis=1, ddof=min(1, count - 1))
    richest = next((letter for letter in "pq" if letter in classes), "l")
    on_products = spread * np.interp(count, *_REGULARISATION[richest])
    on_hinges = np.maximum(spread, count**-0.5) * _HINGE_REGULARISATION
    *_, sign = specs.T
    penalties = np.where(sign == 0, on_products, on_hinges) / np.sqrt(count)
    return np.asarray(np.maximum(penalties, 0.001 * np.ptp(background, axis=1)))


def _lasso(background: ts.Array, present: ts.Array, penalties: ts.Array) -> ts.Array:
    """A heavily weighted background turns the logistic lasso into the maximum-entropy fit."""
    count = int(present.sum())
    columns = np.hstack([background, background[:, present]])
    y = np.r_[np.zeros(len(present)), np.ones(count)]
    weights = np.where(y == 1, 1, _BACKGROUND_WEIGHT)
    weights = weights / weights.sum()
    sd = np.sqrt(np.maximum(columns**2 @ weights - (columns @ weights) ** 2, 1e-24))
    path = penalised_path(
        columns,
        y,
        weights,
        "cross_entropy",
        alpha=1,
        penalty=np.maximum(penalties / sd, 1e-6),
        lambdas=weights[-1] * count * np.geomspace(16, 1, 9),
        tol=1e-7,
    )
    return path.coefficients(-1)


@attrs.frozen(eq=False)
class Entropy:
    """`specs` has a row of (column, other column, knot, sign) for each feature in use."""

    limits: ts.Array
    specs: ts.Array
    beta: ts.Array
    offset: float

    def predict(self, x: ts.TimesiftMatrix) -> ts.Array:
        eta = self.offset + self.beta @ _features(x, self.limits, self.specs)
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
    kinds = ("binary",)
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

    def fit(self, task: ts.Training) -> Entropy:
        table = task.x.flat()
        limits = np.array([table.min(axis=0), table.max(axis=0)])
        present = task.y == 1
        classes = self.classes or _default_classes(int(present.sum()))
        specs = np.vstack([_class_specs(letter, table.shape[1], self.knots) for letter in classes])
        background = _features(task.x, limits, specs)
        penalties = self.regmult * _penalties(background, present, specs, classes)
        beta = _lasso(background, present, penalties)
        used = np.flatnonzero(beta)
        eta = beta[used] @ background[used]
        normaliser = np.logaddexp.reduce(eta)
        entropy = -np.exp(eta - normaliser) @ (eta - normaliser)
        return Entropy(limits, specs[used], beta[used], float(entropy - normaliser))
