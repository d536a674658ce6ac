"""A GLM whose terms are chosen stepwise."""

from typing import NamedTuple

import attrs
import numpy as np

import timesift_core as ts
from timesift_sdm.glm import GLM_KINDS, Glm, fit_glm, scaled, scaling, too_wide, with_intercept

_RIDGE = 0.01
"""Just enough to keep coefficients finite where the classes separate."""


@attrs.frozen(eq=False)
class Polynomial:
    """`terms` number the scaled columns, then their squares."""

    activation: str
    scaling: ts.Array
    terms: ts.Array
    beta: ts.Array

    def predict(self, x: ts.TimesiftMatrix) -> ts.Array:
        table = scaled(x, self.scaling)
        power, column = np.divmod(self.terms, table.shape[1])
        design = with_intercept(table[:, column] ** (power + 1))
        return ts.activate(self.activation, design @ self.beta)


class _Step(NamedTuple):
    terms: list[int]
    glm: Glm
    aic: float


@attrs.frozen(eq=False)
class _Search:
    """The moves among the [unit, term] `pool`, for a model of at most `most` terms."""

    pool: ts.Array
    y: ts.Array
    head: ts.Head
    most: int

    def fit(self, terms: list[int], start: ts.Array | None = None) -> _Step:
        glm = fit_glm(with_intercept(self.pool[:, terms]), self.y, self.head.loss, _RIDGE, start)
        misfit = glm.deviance
        is_share = self.head.kind == "proportion"
        if is_share:
            misfit -= 2 * self.head.cost(self.y, self.y)[0].sum()
        if is_share or self.head.loss == "squared_error":  # the dispersion is free
            misfit = len(self.y) * np.log(max(misfit, 0) + 1e-300)
        return _Step(terms, glm, misfit + 2 * len(terms))

    def moves(self, step: _Step) -> list[_Step]:
        """Fits with one term more, by the score test, and with one fewer, by the Wald test."""
        terms, glm, _ = step
        inverse = np.linalg.inv(glm.information)
        moves = []
        if len(terms) < self.most:
            start = np.append(glm.beta, 0)
            moves += [self.fit([*terms, term], start) for term in self._promising(step, inverse)]
        if terms:
            weakest = int((glm.beta**2 / inverse.diagonal())[1:].argmin())
            others = terms[:weakest] + terms[weakest + 1 :]
            moves.append(self.fit(others, np.delete(glm.beta, weakest + 1)))
        return moves

    def _promising(self, step: _Step, inverse: ts.Array) -> list[int]:
        terms, glm, _ = step
        shared = (with_intercept(self.pool[:, terms]) * glm.weight[:, None]).T @ self.pool
        variance = glm.weight @ self.pool**2 - (shared * (inverse @ shared)).sum(axis=0)
        gain = (glm.residual @ self.pool) ** 2 / (np.maximum(variance, 0) + _RIDGE)
        gain[terms] = -1
        return [int(term) for term in np.argsort(-gain)[:2] if gain[term] > 0]


@attrs.frozen(kw_only=True)
class linear(ts.BaseLearner):
    """A GLM whose linear and square terms are chosen stepwise, in both directions, by AIC.

    The search starts from all linear terms if `max_terms` allows, and else from none.
    Score and Wald tests rank the moves, so only the most promising are refitted.

    Args:
        max_terms: By default a quarter of the units, and at least three.
    """

    name = "linear"
    kinds = GLM_KINDS
    releases_gil = True
    model = Polynomial

    squares: bool = ts.setting(True, among=(True, False))
    max_terms: int | None = ts.setting(None, 1, whole=True)

    def objection(self, x: ts.TimesiftMatrix) -> str | None:
        return too_wide(x, 1200)

    def fit(self, task: ts.Training) -> Polynomial:
        by = scaling(task.x.flat())
        table = scaled(task.x, by)
        units, width = table.shape
        pool = np.hstack([table, table**2]) if self.squares else table
        most = min(self.max_terms or max(3, units // 4), units - 2)
        search = _Search(pool, task.y, task.head, most)
        # Correlated bins can hide one another from a search that adds one at a time.
        step = search.fit(list(range(width)) if width <= most else [])
        while True:
            best = min(search.moves(step), key=lambda move: move.aic, default=step)
            if best.aic > step.aic - 1e-6:
                break
            step = best
        return Polynomial(
            ts.CANONICAL[task.head.loss], by, np.array(step.terms, int), step.glm.beta
        )
