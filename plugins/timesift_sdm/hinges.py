"""Multivariate adaptive regression splines (Friedman 1991), and the discriminant built on them."""

import attrs
import numpy as np

import timesift_core as ts
from timesift_sdm.glm import fit_glm, scaled, scaling, too_wide

_KNOTS = 12
Term = tuple[tuple[int, float, int], ...]
"""A product of hinges, each (column, knot, sign)."""


def _basis(table: ts.Array, terms: list[Term]) -> ts.Array:
    basis = np.ones((len(table), len(terms)))
    for at, term in enumerate(terms):
        for column, knot, sign in term:
            basis[:, at] *= np.maximum(sign * (table[:, column] - knot), 0)
    return basis


class _Offspring:
    """Every hinge pair that could multiply one parent term.

    A pair spans the same as the column itself and one hinge. Only inner products with the model's
    orthonormal basis are kept up, so a step costs one pass over the candidates.
    """

    def __init__(self, parent: Term, table: ts.Array, knots: ts.Array, y: ts.Array) -> None:
        self.parent, weight = parent, _basis(table, [parent])[:, 0]
        self.lines = table.T * weight
        self.lines[[column for column, _, _ in parent]] = 0
        self.hinges = (
            np.maximum(self.lines[:, None] - knots[..., None] * weight, 0)
            * (self.lines != 0).max(axis=1)[:, None, None]
        )
        self.ll, self.hh = (self.lines**2).sum(axis=1)[:, None], (self.hinges**2).sum(axis=2)
        self.lh = np.einsum("cku,cu->ck", self.hinges, self.lines)
        self.ly, self.hy, self.floor = (self.lines @ y)[:, None], self.hinges @ y, 1e-6 * len(y)

    def remove(self, direction: ts.Array, y: ts.Array) -> None:
        line, hinge, fitted = (
            (self.lines @ direction)[:, None],
            self.hinges @ direction,
            direction @ y,
        )
        self.ll, self.hh, self.lh = self.ll - line**2, self.hh - hinge**2, self.lh - line * hinge
        self.ly, self.hy = self.ly - line * fitted, self.hy - hinge * fitted

    def gains(self) -> ts.Array:
        """[column, knot] fall in the residual sum of squares."""
        inverse = np.where(self.ll > self.floor, 1 / np.maximum(self.ll, self.floor), 0)
        rest, pull = self.hh - self.lh**2 * inverse, self.hy - self.lh * self.ly * inverse
        return np.asarray(
            self.ly**2 * inverse + (rest > self.floor) * pull**2 / np.maximum(rest, self.floor)
        )


def _forward(table: ts.Array, y: ts.Array, degree: int, most: int) -> list[Term]:
    # Knots keep clear of the ends, where a hinge would rest on a handful of units.
    margin = min(0.3, max(0.05, (3 + np.log2(table.shape[1] / 0.05)) / len(y)))
    knots = np.quantile(table, np.linspace(margin, 1 - margin, _KNOTS), axis=0).T
    terms: list[Term] = [()]
    directions, families = np.full((1, len(y)), len(y) ** -0.5), [_Offspring((), table, knots, y)]
    families[0].remove(directions[0], y)
    while len(terms) < most:
        family, gains = max(
            ((each, each.gains()) for each in families), key=lambda pair: pair[1].max()
        )
        column, knot = np.unravel_index(gains.argmax(), gains.shape)
        before = len(terms)
        for sign in (1, -1) if gains.max() > 1e-3 * len(y) * y.var() else ():
            term = (*family.parent, (int(column), float(knots[column, knot]), sign))
            values = _basis(table, [term])[:, 0]
            rest = values - (directions @ values) @ directions
            if rest @ rest > 1e-7 * len(y):
                terms.append(term)
                directions = np.vstack([directions, rest / np.linalg.norm(rest)])
                for each in families:
                    each.remove(directions[-1], y)
                if len(term) < degree:
                    families.append(_Offspring(term, table, knots, y))
                    for direction in directions:
                        families[-1].remove(direction, y)
        if len(terms) == before:
            break
    return terms


def _pruned(basis: ts.Array, y: ts.Array, penalty: float) -> list[int]:
    """The terms that backward elimination keeps, by generalised cross-validation."""
    inverse, kept = np.linalg.inv(basis.T @ basis), list(range(basis.shape[1]))
    beta = inverse @ (y @ basis)
    squares, best = ((y - basis @ beta) ** 2).sum(), (np.inf, [0])
    while True:
        room = 1 - (len(kept) + penalty * (len(kept) - 1) / 2) / len(y)
        best = min(best, (squares / room**2, list(kept))) if room > 0 else best
        if len(kept) == 1:
            return best[1]
        gone = min(kept[1:], key=lambda at: beta[at] ** 2 / inverse[at, at])
        row = inverse[gone] / inverse[gone, gone]
        squares += beta[gone] ** 2 / inverse[gone, gone]
        beta, inverse = beta - row * beta[gone], inverse - np.outer(row, inverse[gone])
        kept.remove(gone)


@attrs.frozen(eq=False)
class Hinges:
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
    releases_gil = True
    model = Hinges

    degree: int = ts.setting(1, 1, 3)
    penalty: float | None = ts.setting(None, 0)
    max_terms: int = ts.setting(21, 3, 200)

    def objection(self, x: ts.TimesiftMatrix) -> str | None:
        return too_wide(x, 1200 if self.degree == 1 else 120)

    def fit(self, task: ts.Training) -> Hinges:
        by, y = scaling(task.x.flat()), task.y - task.y.mean()
        table = scaled(task.x, by)
        terms = _forward(table, y, self.degree, min(self.max_terms, max(3, len(y) // 3)))
        penalty = (2 if self.degree == 1 else 3) if self.penalty is None else self.penalty
        terms = [terms[at] for at in _pruned(_basis(table, terms), y, penalty)]
        return Hinges(
            ts.CANONICAL[task.head.loss], by, terms, self._coefficients(_basis(table, terms), task)
        )

    def _coefficients(self, basis: ts.Array, task: ts.Training) -> ts.Array:
        return fit_glm(
            basis, task.y, task.head.loss, 1e-6 if task.head.loss == "squared_error" else 0.1
        ).beta


@attrs.frozen(kw_only=True)
class discriminant(mars):
    """Flexible discriminant analysis (Hastie, Tibshirani and Buja 1994) on a MARS basis.

    With two classes, optimal scoring is least squares on the 0/1 response, and the posterior is
    that of two normal classes of one variance along the fitted score.
    """

    name = "discriminant"
    losses = ("cross_entropy",)

    def _coefficients(self, basis: ts.Array, task: ts.Training) -> ts.Array:
        beta, present = np.linalg.lstsq(basis, task.y)[0], task.y == 1
        score = basis @ beta
        high, low = score[present].mean(), score[~present].mean()
        slope = (high - low) / max(((score - np.where(present, high, low)) ** 2).mean(), 1e-3)
        beta[0] -= (high + low) / 2
        return np.asarray(
            slope * beta + np.log(present.sum() / (~present).sum()) * np.eye(len(beta))[0]
        )
