"""An additive model of penalised splines."""

import attrs
import numpy as np

import timesift_core as ts
from timesift_sdm.glm import GLM_KINDS, Glm, fit_glm, scaled, scaling, too_wide, with_intercept


def _wiggles(table: ts.Array, limits: ts.Array, k: int) -> ts.Array:
    """[unit, column, k - 2] cubic B-splines, turned so that a ridge penalises their curvature.

    They are flat outside the training range, where only the linear part goes on.
    """
    low, high = limits
    position = ((table - low) / np.maximum(high - low, 1e-12)).clip(0, 1)
    distance = np.abs(position[..., None] * (k - 3) - np.arange(-1, k - 1))
    splines = (np.maximum(2 - distance, 0) ** 3 - 4 * np.maximum(1 - distance, 0) ** 3) / 6
    return np.asarray(splines @ np.linalg.pinv(np.diff(np.eye(k), 2, axis=0)))


@attrs.frozen(eq=False)
class Smooths:
    """`beta` holds the intercept, each column's linear part, then each column's wiggles."""

    activation: str
    scaling: ts.Array
    limits: ts.Array
    k: int
    beta: ts.Array

    def design(self, x: ts.TimesiftMatrix) -> ts.Array:
        table = scaled(x, self.scaling)
        wiggles = _wiggles(table, self.limits, self.k).reshape(len(table), -1)
        return with_intercept(np.hstack([table, wiggles]))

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
    kinds = GLM_KINDS
    releases_gil = True
    model = Smooths

    k: int = ts.setting(8, 4, 30)

    def objection(self, x: ts.TimesiftMatrix) -> str | None:
        return too_wide(x, 840 // (self.k - 1))

    def fit(self, task: ts.Training) -> Smooths:
        by = scaling(task.x.flat())
        table = scaled(task.x, by)
        limits = np.array([table.min(axis=0), table.max(axis=0)])
        model = Smooths(ts.CANONICAL[task.head.loss], by, limits, self.k, beta=np.empty(0))
        return attrs.evolve(model, beta=self._coefficients(model.design(task.x), task))

    def _coefficients(self, design: ts.Array, task: ts.Training) -> ts.Array:
        loss = task.head.loss
        width = task.x.n_columns
        # A column has one penalty on its linear part, and another on all its wiggles.
        term = np.r_[np.arange(width), width + np.repeat(np.arange(width), self.k - 2)]
        penalties = np.repeat([0.3, 10.0], width)
        beta = None
        for iteration in range(12):
            glm = fit_glm(design, task.y, loss, penalties[term], beta, steps=2 if iteration else 8)
            beta = glm.beta
            degrees = 1 - penalties[term] * np.linalg.inv(glm.information).diagonal()[1:]
            dispersion = _dispersion(glm, task.head, degrees.sum())
            sizes = np.bincount(term, beta[1:] ** 2)
            penalties = (dispersion * np.bincount(term, degrees) / (sizes + 1e-300)).clip(0.02, 1e6)
        return fit_glm(design, task.y, loss, penalties[term], beta).beta


def _dispersion(glm: Glm, head: ts.Head, degrees: float) -> float:
    """Pearson's estimate, for a fit that spends `degrees` of freedom beside its intercept."""
    if head.kind == "binary":
        return 1
    pearson = float((glm.residual**2 / glm.weight).sum() / max(len(glm.weight) - 1 - degrees, 1))
    return max(1, pearson) if head.loss == "poisson" else pearson
