"""How much TSS gains from having its cut chosen on the very units that it is read on."""

from statistics import NormalDist

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from timesift_core.contracts import FoldsLike
from timesift_core.data import Array, ResponseLike, as_numbers, check_number
from timesift_core.engine import design_for

_ROW_GAP = 64.0
"""Wider than any draw's range, so that rows laid end to end stay sorted."""


def tss_inflation(
    y: ResponseLike,
    folds: FoldsLike,
    skill: ArrayLike = (0.6, 0.7, 0.9),
    replicates: int = 200,
    seed: int = 1,
) -> pd.DataFrame:
    """The TSS that this design would report for predictions of a known true skill.

    Args:
        y: The presences and absences.
        folds: The fold map that they are scored on.
        skill: One true TSS, or several.
        replicates: How many sets of predictions to draw.
        seed: Fixes the draws.

    Returns:
        A row per `skill`, with the mean `reported` TSS and its `inflation`. `lower` and `upper`
        hold the middle 95% of the `replicates`.

    Examples:
        >>> y = np.arange(100) < 20
        >>> ts.tss_inflation(y, ts.cv(v=5), skill=0.6)["reported"].round(1).item()
        0.8
    """
    skills = _numbers(skill, "skill")
    levels = _reported(y, folds, skills, replicates, seed)
    reported = levels.mean(axis=1)
    lower, upper = np.quantile(levels, [0.025, 0.975], axis=1)
    return pd.DataFrame(
        {
            "skill": skills,
            "reported": reported,
            "inflation": reported - skills,
            "lower": lower,
            "upper": upper,
            "replicates": replicates,
        }
    )


def implied_skill(
    y: ResponseLike, folds: FoldsLike, observed: ArrayLike, replicates: int = 200, seed: int = 1
) -> pd.DataFrame:
    """The true skill at which this design would report a given TSS, on average.

    Args:
        y: The presences and absences.
        folds: The fold map that they are scored on.
        observed: One reported TSS, or several.
        replicates: How many sets of predictions to draw.
        seed: Fixes the draws.

    Returns:
        A row per `observed` TSS, with its `skill`. `within_grid` is False where that lies beyond
        the skills that were tried, 0 to 0.95, and the nearer end is given.

    Examples:
        >>> y = np.arange(100) < 20
        >>> ts.implied_skill(y, ts.cv(v=5), observed=0.75)["skill"].round(1).item()
        0.6
    """
    observed = _numbers(observed, "observed")
    skills = np.arange(20) / 20
    reported = _reported(y, folds, skills, replicates, seed).mean(axis=1)
    return pd.DataFrame(
        {
            "observed": observed,
            "skill": np.interp(observed, reported, skills),
            "within_grid": (observed >= reported[0]) & (observed <= reported[-1]),
        }
    )


def _numbers(given: ArrayLike, name: str) -> Array:
    return as_numbers(pd.Series(np.ravel(given), name=name))


def _reported(
    y: ResponseLike, folds: FoldsLike, skills: Array, replicates: int, seed: int
) -> Array:
    """[skill, replicate] levels of planted predictions. All skills share their random draws."""
    check_number("replicates", replicates, 1, 100_000, whole=True)
    for skill in skills:
        check_number("skill", skill, 0, 0.9999)
    cells = design_for(y, folds).require_scorable().cells.table.query("scorable")
    folds_scored = cells.groupby("variable")["fold"].transform("size")
    cells = cells.assign(share=1 / folds_scored / cells["variable"].nunique())
    separations = [2 * NormalDist().inv_cdf((skill + 1) / 2) for skill in skills]
    rng = np.random.default_rng(seed)
    levels = np.zeros((len(skills), replicates))
    for _, alike in cells.groupby(["pres_test", "abs_test"]):
        # TSS is symmetric in the classes, and the cost goes by the one that is searched for.
        few, many = sorted(int(alike[side].iloc[0]) for side in ("pres_test", "abs_test"))
        drawn = _drawn_tss(few, many, separations, len(alike) * replicates, rng)
        for at, scores in enumerate(drawn):
            levels[at] += alike["share"].to_numpy() @ scores.reshape(len(alike), replicates)
    return levels


def _drawn_tss(
    few: int, many: int, separations: list[float], draws: int, rng: np.random.Generator
) -> list[Array]:
    """For each separation of two normal classes of these sizes, each draw's TSS at its best cut."""
    row = np.arange(draws)[:, None]
    scarce = np.sort(rng.standard_normal((draws, few))) + _ROW_GAP * row
    common = np.sort(rng.standard_normal((draws, many))) + _ROW_GAP * row
    start = row * many + np.arange(few) * many / few
    return [
        (np.searchsorted(common.ravel(), scarce + separation) - start).max(axis=1) / many
        for separation in separations
    ]
