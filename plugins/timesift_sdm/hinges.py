"""Multivariate adaptive regression splines (Friedman 1991), and the discriminant built on them."""

from collections.abc import Iterator

import attrs
import numpy as np

import timesift_core as ts
from timesift_sdm.glm import GLM_KINDS, fit_glm, scaled, scaling, too_wide

_KNOTS = 12
Term = tuple[tuple[int, float, int], ...]
"""A product of hinges, each (column, knot, sign)."""


def _values(table: ts.Array, term: Term) -> ts.Array:
    values = np.ones(len(table))
    for column, knot, sign in term:
        values *= np.maximum(sign * (table[:, column] - knot), 0)
    return values


def _basis(table: ts.Array, terms: list[Term]) -> ts.Array:
    return np.column_stack([_values(table, term) for term in terms])


class _Offspring:
    """Every hinge pair that could multiply one parent term.

    A pair spans the same as the column itself and one hinge. Only inner products with the model's
    orthonormal basis are kept up, so a step costs one pass over the candidates.
    """

    def __init__(self, parent: Term, table: ts.Array, knots: ts.Array, y: ts.Array) -> None:
        self.parent = parent
        weight = _values(table, parent)
        self.lines = table.T * weight  # [column, unit]
        self.lines[[column for column, _, _ in parent]] = 0
        self.hinges = table.T[:, None] - knots[..., None]
        np.maximum(self.hinges, 0, out=self.hinges)
        if parent:
            self.hinges *= weight
        self.hinges[~self.lines.any(axis=1)] = 0  # [column, knot, unit]
        self.line_line = (self.lines**2).sum(axis=1)[:, None]
        self.hinge_hinge = np.einsum("cku,cku->ck", self.hinges, self.hinges)
        self.line_hinge = (self.hinges @ self.lines[..., None])[..., 0]
        self.line_y = (self.lines @ y)[:, None]
        self.hinge_y = self.hinges @ y
        self.floor = 1e-6 * len(y)

    def remove(self, direction: ts.Array, y: ts.Array) -> None:
        """Take a direction that the model now spans out of every inner product."""
        line = (self.lines @ direction)[:, None]
        hinge = self.hinges @ direction
        fitted = direction @ y
        self.line_line -= line**2
        self.hinge_hinge -= hinge**2
        self.line_hinge -= line * hinge
        self.line_y -= line * fitted
        self.hinge_y -= hinge * fitted

    def gains(self) -> ts.Array:
        """[column, knot] fall in the residual sum of squares."""
        floor = self.floor
        inverse = np.where(self.line_line > floor, 1 / np.maximum(self.line_line, floor), 0)
        rest = self.hinge_hinge - self.line_hinge**2 * inverse
        pull = self.hinge_y - self.line_hinge * self.line_y * inverse
        by_hinge = np.where(rest > floor, pull**2 / np.maximum(rest, floor), 0)
        return np.asarray(self.line_y**2 * inverse + by_hinge)


def _best_pair(families: list[_Offspring], knots: ts.Array, least_gain: float) -> list[Term]:
    """The rising and the falling hinge that gain most, or none if that is too little."""
    offers = [(family.parent, family.gains()) for family in families]
    parent, gains = max(offers, key=lambda offer: offer[1].max())
    if not gains.max() > least_gain:
        return []
    column, knot = np.unravel_index(gains.argmax(), gains.shape)
    return [(*parent, (int(column), float(knots[column, knot]), sign)) for sign in (1, -1)]


def _forward(table: ts.Array, y: ts.Array, degree: int, most: int) -> list[Term]:
    """Add pairs of hinges to the constant term while they help."""
    units, columns = table.shape
    # Knots keep clear of the ends, where a hinge would rest on a handful of units.
    margin = min(0.3, max(0.05, (3 + np.log2(columns / 0.05)) / units))
    places = np.linspace(margin, 1 - margin, _KNOTS) * (units - 1)
    knots = np.array([np.interp(places, np.arange(units), each) for each in np.sort(table.T)])
    terms: list[Term] = [()]
    directions = np.full((1, units), units**-0.5)

    def offspring_of(parent: Term) -> _Offspring:
        family = _Offspring(parent, table, knots, y)
        for direction in directions:
            family.remove(direction, y)
        return family

    families = [offspring_of(())]
    least_gain = 1e-3 * units * y.var()
    while len(terms) < most:
        before = len(terms)
        for term in _best_pair(families, knots, least_gain):
            values = _values(table, term)
            rest = values - (directions @ values) @ directions
            if rest @ rest <= 1e-7 * units:  # the model spans it already
                continue
            terms.append(term)
            directions = np.vstack([directions, rest / np.linalg.norm(rest)])
            for family in families:
                family.remove(directions[-1], y)
            if len(term) < degree:
                families.append(offspring_of(term))
        if len(terms) == before:
            break
    return terms


def _backward(basis: ts.Array, y: ts.Array) -> Iterator[tuple[float, list[int]]]:
    """The residual sum of squares and the terms kept, as the weakest is dropped each time."""
    kept = list(range(basis.shape[1]))
    inverse = np.linalg.inv(basis.T @ basis)
    beta = inverse @ (y @ basis)
    squares = ((y - basis @ beta) ** 2).sum()
    yield squares, list(kept)
    while len(kept) > 1:
        gone = min(kept[1:], key=lambda at: beta[at] ** 2 / inverse[at, at])
        row = inverse[gone] / inverse[gone, gone]
        squares += beta[gone] ** 2 / inverse[gone, gone]
        beta = beta - row * beta[gone]
        inverse = inverse - np.outer(row, inverse[gone])
        kept.remove(gone)
        yield squares, list(kept)


def _pruned(basis: ts.Array, y: ts.Array, penalty: float) -> list[int]:
    """The terms that backward elimination keeps, by generalised cross-validation."""
    scored = [(np.inf, [0])]
    for squares, kept in _backward(basis, y):
        room = 1 - (len(kept) + penalty * (len(kept) - 1) / 2) / len(y)
        if room > 0:
            scored.append((squares / room**2, kept))
    _, best = min(scored)
    return best


@attrs.frozen(eq=False)
class Hinges:
    """A linear predictor in `terms` of the scaled columns."""

    activation: str
    scaling: ts.Array
    terms: list[Term]
    beta: ts.Array

    def predict(self, x: ts.TimesiftMatrix) -> ts.Array:
        return ts.activate(self.activation, _basis(scaled(x, self.scaling), self.terms) @ self.beta)


@attrs.frozen(kw_only=True)
class mars(ts.BaseLearner):
    """Hinges chosen by least squares and pruned by GCV, then refitted as the head's GLM.

    Args:
        degree: How many hinges a term may multiply.
        penalty: GCV's charge per knot; by default 2, or 3 with interactions.
    """

    name = "mars"
    kinds = GLM_KINDS
    releases_gil = True
    model = Hinges

    degree: int = ts.setting(1, 1, 3)
    penalty: float | None = ts.setting(None, 0)
    max_terms: int = ts.setting(21, 3, 200)

    def objection(self, x: ts.TimesiftMatrix) -> str | None:
        return too_wide(x, 1200 if self.degree == 1 else 120)

    def fit(self, task: ts.Training) -> Hinges:
        by = scaling(task.x.flat())
        table = np.asfortranarray(scaled(task.x, by))  # it is read column by column
        y = task.y - task.y.mean()
        most = min(self.max_terms, max(3, len(y) // 3))
        grown = _forward(table, y, self.degree, most)
        basis = _basis(table, grown)
        kept = _pruned(basis, y, self._knot_penalty())
        beta = self._coefficients(basis[:, kept], task)
        return Hinges(ts.CANONICAL[task.head.loss], by, [grown[at] for at in kept], beta)

    def _knot_penalty(self) -> float:
        if self.penalty is not None:
            return self.penalty
        return 2 if self.degree == 1 else 3

    def _coefficients(self, basis: ts.Array, task: ts.Training) -> ts.Array:
        loss = task.head.loss
        ridge = 1e-6 if loss == "squared_error" else 0.1
        if task.head.kind == "proportion":  # it says far more than a presence does
            ridge = 0.01
        return fit_glm(basis, task.y, loss, ridge).beta


@attrs.frozen(kw_only=True)
class discriminant(mars):
    """Flexible discriminant analysis (Hastie, Tibshirani and Buja 1994) on a MARS basis.

    With two classes, optimal scoring is least squares on the 0/1 response, and the posterior is
    that of two normal classes of one variance along the fitted score.
    """

    name = "discriminant"
    kinds = ("binary",)
    losses = ("cross_entropy",)

    def _coefficients(self, basis: ts.Array, task: ts.Training) -> ts.Array:
        beta, *_ = np.linalg.lstsq(basis, task.y)
        present = task.y == 1
        score = basis @ beta
        low, high = score[~present].mean(), score[present].mean()
        variance = ((score - np.where(present, high, low)) ** 2).mean()
        beta[0] -= (high + low) / 2
        beta *= (high - low) / max(variance, 1e-3)
        beta[0] += np.log(present.sum() / (~present).sum())
        return np.asarray(beta)
