"""A test of the whole search against chance."""

from typing import Any

import attrs
import numpy as np

from timesift_core.contracts import best_of, merit
from timesift_core.data import Array, Folds, Printed, TimesiftError, check_number
from timesift_core.engine import Engine, Progress, level
from timesift_core.procedures import Ladder, climb, outer_searches, select_in_folds
from timesift_study.run.result import Run

_FEWEST_SWAPPED = 4


@attrs.frozen(eq=False, repr=False)
class PermutationTest(Printed):
    """The procedure's `observed` level, and its `null` levels on permuted responses."""

    metric: str
    observed: float
    null: Array
    p_value: float

    def describe(self) -> str:
        low, high = np.nanquantile(self.null, [0.025, 0.975])
        return (
            f"Permutation test: p = {self.p_value:.3g}. The procedure scores {self.metric} "
            f"{self.observed:.3f}; on {len(self.null)} permutations of the responses, 95% of its "
            f"scores lie from {low:.3f} to {high:.3f}."
        )


def permuted_rows(folds: Folds, rng: np.random.Generator) -> Array:
    """The unit whose responses each unit takes.

    Without groups, units swap within their fold, which keeps the folds' balance. Groups swap
    whole with others of their size. Where a size is rare they swap with the nearest sizes, and the
    rows are cut or repeated to fit, so that responses stay as alike within groups as they were.
    """
    rows = np.arange(len(folds.units))
    if folds.group is None:
        for label in folds.labels:
            rows[folds.test(label)] = rng.permutation(folds.test(label))
        return rows
    _, codes, sizes = np.unique(folds.group, return_inverse=True, return_counts=True)
    members = np.split(np.argsort(codes, kind="stable"), sizes.cumsum()[:-1])
    pools: list[list[int]] = [[]]
    for size in np.unique(sizes):
        if len(pools[-1]) >= _FEWEST_SWAPPED and (sizes >= size).sum() >= _FEWEST_SWAPPED:
            pools.append([])
        pools[-1] += np.flatnonzero(sizes == size).tolist()
    for pool in pools:
        for taker, giver in zip(pool, rng.permutation(pool)):
            rows[members[taker]] = np.resize(rng.permutation(members[giver]), sizes[taker])
    return rows


def permutation_test(
    run: Run,
    n: int = 99,
    seed: int = 1,
    verbose: bool = True,
    n_jobs: int | None = None,
    cache: Any = None,
) -> PermutationTest:
    """Repeat a run's whole search, choice included, on `n` permutations of the response rows.

    Rows move whole, so responses keep their correlations. The smallest p-value is 1 / (n + 1).
    A run without an inner search is judged by its best candidate.
    """
    if not isinstance(run, Run):
        raise TimesiftError(f"permutation_test takes a run, not {type(run).__name__}.")
    check_number("n", n, 1, 100_000, whole=True)
    metric, settings, arms = run.ladder.scorer, run.settings, list(run.ladder.arms.values())
    original, rng = run.ladder.design, np.random.default_rng(seed)

    def best_level(ladder: Ladder) -> float:
        levels = [level(scores) for scores in ladder.scores.values()]
        return levels[best_of(metric, levels)]

    def null_level() -> float:
        y = attrs.evolve(original.y, values=original.y.values[permuted_rows(run.folds, rng)])
        design = attrs.evolve(original, y=y)
        engine = Engine(y, design.head, settings.control, settings.seed, n_jobs=n_jobs, cache=cache)
        if settings.n_inner is None or len(arms) == 1:
            return best_level(climb(engine, design, arms, metric, keep_fits=False))
        try:
            searches = outer_searches(design, settings.n_inner, settings.seed)
        except TimesiftError:  # too rare a response can fall so that no inner cell is scorable
            return np.nan
        chosen = select_in_folds(engine, design, searches, arms, metric, settings.choose)
        return level(design.score(chosen.predictions, metric))

    null = np.empty(n)
    with Progress(verbose).adding(n) as advance:
        for at in range(n):
            null[at] = null_level()
            advance(1)
    observed = level(run.procedure.scores["selected"]) if run.procedure else best_level(run.ladder)
    beaten = merit(metric, null) < merit(metric, observed) - 1e-12
    return PermutationTest(metric.name, observed, null, float((1 + n - beaten.sum()) / (1 + n)))
