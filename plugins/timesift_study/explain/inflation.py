"""How much TSS gains from having its cut chosen on the very units that it is read on."""

from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd

from timesift_core.data import Array, as_numbers, check_number
from timesift_core.engine import design_for

_ROW_GAP = 64.0
"""Wider than any draw's range, so that rows laid end to end stay sorted."""


def _reported(y: Any, folds: Any, skills: Array, replicates: int, seed: int) -> Array:
    """[skill, replicate] levels of planted predictions. All skills share their random draws."""
    check_number("replicates", replicates, 1, 100_000, whole=True)
    for skill in skills:
        check_number("skill", skill, 0, 0.9999)
    cells = design_for(y, folds).require_scorable().cells.table.query("scorable")
    share = 1 / cells.groupby("variable")["fold"].transform("size") / cells["variable"].nunique()
    separations = [2 * NormalDist().inv_cdf((skill + 1) / 2) for skill in skills]
    rng, levels = np.random.default_rng(seed), np.zeros((len(skills), replicates))
    for _, alike in share.groupby([cells["pres_test"], cells["abs_test"]]):
        # TSS is symmetric in the classes, and the cost goes by the one that is searched for.
        few, many = sorted(int(cells[side][alike.index[0]]) for side in ("pres_test", "abs_test"))
        row = np.arange(len(alike) * replicates)[:, None]
        scarce, common = (
            np.sort(rng.standard_normal((len(row), n))) + _ROW_GAP * row for n in (few, many)
        )
        start = row * many + np.arange(few) * many / few
        for at, separation in enumerate(separations):
            skill = (np.searchsorted(common.ravel(), scarce + separation) - start).max(
                axis=1
            ) / many
            levels[at] += alike.to_numpy() @ skill.reshape(len(alike), replicates)
    return levels


def tss_inflation(
    y: Any, folds: Any, skill: Any = (0.6, 0.7, 0.9), replicates: int = 200, seed: int = 1
) -> pd.DataFrame:
    """The TSS that this design would report for predictions of each true `skill`.

    `lower` and `upper` hold the middle 95% of the replicates.
    """
    skills = as_numbers(pd.Series(np.ravel(skill), name="skill"))
    levels = _reported(y, folds, skills, replicates, seed)
    reported, (lower, upper) = levels.mean(axis=1), np.quantile(levels, [0.025, 0.975], axis=1)
    columns = {"skill": skills, "reported": reported, "inflation": reported - skills}
    return pd.DataFrame({**columns, "lower": lower, "upper": upper, "replicates": replicates})


def implied_skill(
    y: Any, folds: Any, observed: Any, replicates: int = 200, seed: int = 1
) -> pd.DataFrame:
    """The true skill at which this design would report each `observed` TSS, on average."""
    skills, observed = (
        np.arange(20) / 20,
        as_numbers(pd.Series(np.ravel(observed), name="observed")),
    )
    reported = _reported(y, folds, skills, replicates, seed).mean(axis=1)
    within = (observed >= reported[0]) & (observed <= reported[-1])
    skill = np.interp(observed, reported, skills)
    return pd.DataFrame({"observed": observed, "skill": skill, "within_grid": within})
