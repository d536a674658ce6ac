"""A stepwise GLM and an additive model."""

import attrs
import numpy as np

import timesift_core as ts
from timesift_sdm.glm import Glm, fit_glm, scaled, scaling, too_wide, with_intercept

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
        return ts.activate(
            self.activation, with_intercept(table[:, column] ** (power + 1)) @ self.beta
        )


@attrs.frozen(kw_only=True)
class linear(ts.BaseLearner):
    """A GLM whose linear and square terms are chosen stepwise, in both directions, by AIC.

    The search starts from all linear terms if `max_terms` allows, and else from none.
    Score and Wald tests rank the moves, so only the most promising are refitted.

    Args:
        max_terms: By default a quarter of the units, and at least three.
    """

    name = "linear"
    releases_gil = True
    model = Polynomial

    squares: bool = ts.setting(True, among=(True, False))
    max_terms: int | None = ts.setting(None, 1, whole=True)

    def objection(self, x: ts.TimesiftMatrix) -> str | None:
        return too_wide(x, 1200)

    def fit(self, task: ts.Training) -> Polynomial:
        by, y, loss = scaling(task.x.flat()), task.y, task.head.loss
        table = scaled(task.x, by)
        pool = np.hstack([table, table**2]) if self.squares else table
        most = min(self.max_terms or max(3, len(y) // 4), len(y) - 2)

        def fitted(terms: list[int], start: ts.Array | None = None) -> tuple[float, list[int], Glm]:
            glm = fit_glm(with_intercept(pool[:, terms]), y, loss, _RIDGE, start)
            misfit = (
                len(y) * np.log(glm.deviance + 1e-300) if loss == "squared_error" else glm.deviance
            )
            return misfit + 2 * len(terms), terms, glm

        # Correlated bins can hide one another from a search that adds one at a time.
        aic, terms, glm = fitted(list(range(table.shape[1])) if table.shape[1] <= most else [])
        while True:
            inverse, moves = np.linalg.inv(glm.information), []
            if len(terms) < most:
                shared = (with_intercept(pool[:, terms]) * glm.weight[:, None]).T @ pool
                variance = glm.weight @ pool**2 - (shared * (inverse @ shared)).sum(axis=0)
                gain = (glm.residual @ pool) ** 2 / (np.maximum(variance, 0) + _RIDGE)
                gain[terms] = -1
                moves += [
                    fitted([*terms, int(at)], np.r_[glm.beta, 0])
                    for at in np.argsort(-gain)[:2]
                    if gain[at] > 0
                ]
            if terms:
                weakest = int((glm.beta**2 / inverse.diagonal())[1:].argmin())
                moves.append(
                    fitted(terms[:weakest] + terms[weakest + 1 :], np.delete(glm.beta, weakest + 1))
                )
            best = min(moves, key=lambda move: move[0], default=(aic, terms, glm))
            if best[0] > aic - 1e-6:
                return Polynomial(ts.CANONICAL[loss], by, np.array(terms, int), glm.beta)
            aic, terms, glm = best


def _wiggles(table: ts.Array, limits: ts.Array, k: int) -> ts.Array:
    """[unit, column, k - 2] cubic B-splines, turned so that a ridge penalises their curvature.

    They are flat outside the training range, where only the linear part goes on.
    """
    position = ((table - limits[0]) / np.maximum(limits[1] - limits[0], 1e-12)).clip(0, 1)
    distance = np.abs(position[..., None] * (k - 3) - np.arange(-1, k - 1))
    splines = (np.maximum(2 - distance, 0) ** 3 - 4 * np.maximum(1 - distance, 0) ** 3) / 6
    return np.asarray(splines @ np.linalg.pinv(np.diff(np.eye(k), 2, axis=0)))


@attrs.frozen(eq=False)
class Smooths:
    activation: str
    scaling: ts.Array
    limits: ts.Array
    k: int
    beta: ts.Array

    def design(self, x: ts.TimesiftMatrix) -> ts.Array:
        table = scaled(x, self.scaling)
        return with_intercept(
            np.hstack([table, _wiggles(table, self.limits, self.k).reshape(len(table), -1)])
        )

    def predict(self, x: ts.TimesiftMatrix) -> ts.Array:
        return ts.activate(self.activation, self.design(x) @ self.beta)


@attrs.frozen(kw_only=True)
class additive(ts.BaseLearner):
    """A penalised spline of each column (Eilers and Marx 1996).

    Each spline's smoothness, and the shrinkage of its linear part, is estimated by REML with the
    updates of Wood and Fasiolo (2017).

    Args:
        k: Basis functions per column.
    """

    name = "additive"
    releases_gil = True
    model = Smooths

    k: int = ts.setting(8, 4, 30)

    def objection(self, x: ts.TimesiftMatrix) -> str | None:
        return too_wide(x, 840 // (self.k - 1))

    def fit(self, task: ts.Training) -> Smooths:
        by, y, loss = scaling(task.x.flat()), task.y, task.head.loss
        table = scaled(task.x, by)
        limits, width = np.array([table.min(axis=0), table.max(axis=0)]), table.shape[1]
        model = Smooths(ts.CANONICAL[loss], by, limits, self.k, np.empty(0))
        design = model.design(task.x)
        term = np.r_[np.arange(width), width + np.repeat(np.arange(width), self.k - 2)]
        penalties, beta = np.repeat([0.3, 10.0], width), None
        for iteration in range(12):
            glm = fit_glm(design, y, loss, penalties[term], beta, steps=2 if iteration else 8)
            used = 1 - penalties[term] * np.linalg.inv(glm.information).diagonal()[1:]
            pearson = (glm.residual**2 / glm.weight).sum() / max(len(y) - 1 - used.sum(), 1)
            dispersion = {"cross_entropy": 1, "poisson": max(1, pearson)}.get(loss, pearson)
            beta, sizes = glm.beta, np.bincount(term, glm.beta[1:] ** 2)
            penalties = (dispersion * np.bincount(term, used) / (sizes + 1e-300)).clip(0.02, 1e6)
        return attrs.evolve(model, beta=fit_glm(design, y, loss, penalties[term], beta).beta)
