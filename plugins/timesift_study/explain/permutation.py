"""A test of the whole search against chance."""

import attrs
import numpy as np

from timesift_core.contracts import merit
from timesift_core.data import Array, Printed, TimesiftError, check_number
from timesift_core.engine import Arm, Design, Engine, Progress, level
from timesift_core.procedures import (
    Ladder,
    climb,
    outer_searches,
    permuted_within,
)
from timesift_core.registry import as_chooser
from timesift_core.storage import PathLike
from timesift_study.explain.swaps import Swaps, with_records_of
from timesift_study.run.procedure import run_procedure
from timesift_study.run.result import Run


@attrs.frozen(eq=False, repr=False)
class PermutationTest(Printed):
    """The procedure's `observed` level, and its `null` levels on permuted responses."""

    metric: str
    observed: float
    null: Array
    p_value: float
    swap: str | None = None

    @property
    def permuted(self) -> str:
        return f"the records by {self.swap}" if self.swap else "the responses"

    def describe(self) -> str:
        low, high = np.nanquantile(self.null, [0.025, 0.975])
        return (
            f"Permutation test: p = {self.p_value:.3g}. The procedure scores {self.metric} "
            f"{self.observed:.3f}; on {len(self.null)} permutations of {self.permuted}, 95% of its "
            f"scores lie from {low:.3f} to {high:.3f}."
        )


def permutation_test(
    run: Run,
    n: int = 99,
    seed: int = 1,
    verbose: bool = True,
    n_jobs: int | None = None,
    cache: PathLike | None = None,
    *,
    swap: str | None = None,
) -> PermutationTest:
    """Repeat a run's whole search, choice and ensemble included, on permuted response rows.

    Rows move whole, so responses keep their correlations, and groups swap whole, so they stay as
    alike as they were. A run without an inner search is judged by its best candidate.

    Args:
        run: A finished run.
        n: How many permutations. The smallest p-value is 1 / (n + 1).
        seed: Fixes the permutations.
        verbose: Whether to show progress.
        n_jobs: How many cores to use; all by default.
        cache: A folder that keeps finished fits.
        swap: A grouping, such as "year" or the id column. The records then swap between its
            groups, and the responses stay with their covariates, so only the record is tested.

    Returns:
        The `observed` level, the `null` levels, and the `p_value`.

    Examples:
        >>> plots = pd.DataFrame({"height": np.arange(40.0), "fern": np.arange(40) >= 20})
        >>> run = ts.timesift(plots, y="fern", static="height", learners="tree", n_inner=None)
        >>> ts.permutation_test(run, n=4).p_value
        0.2
    """
    if not isinstance(run, Run):
        raise TimesiftError(f"permutation_test takes a run, not {type(run).__name__}.")
    check_number("n", n, 1, 100_000, whole=True)
    settings = run.settings
    rng = np.random.default_rng(seed)
    swaps = Swaps.of(run, swap) if swap else None
    design = run.ladder.design
    arms = own_arms = list(run.ladder.arms.values())
    null = np.empty(n)
    with Progress(verbose).adding(n) as advance:
        for at in range(n):
            if swaps:
                arms = with_records_of(own_arms, swaps.rows(rng))
            else:
                (rows,) = permuted_within(run.folds, rng, 1, by_fold=run.ladder.scope == "cell")
                design = _with_rows(run.ladder.design, rows)
            engine = Engine(
                design.y, design.head, settings.control, settings.seed, n_jobs=n_jobs, cache=cache
            )
            null[at] = _level_on(design, arms, run, engine)
            advance(1)
    observed = run.procedure.levels[run.headline_key] if run.procedure else _best_level(run.ladder)
    metric = run.ladder.scorer
    beaten = merit(metric, null) < merit(metric, observed) - 1e-12
    p_value = float((1 + n - beaten.sum()) / (1 + n))
    return PermutationTest(metric.name, observed, null, p_value, swap)


def _with_rows(design: Design, rows: Array) -> Design:
    """The same units and folds, with the outcomes of the units at `rows`."""
    y = design.y
    outcome = {"offset", "weights", *design.head.roles}
    roles = {role: each[rows] if role in outcome else each for role, each in y.roles.items()}
    return attrs.evolve(design, y=attrs.evolve(y, values=y.values[rows], roles=roles))


def _level_on(design: Design, arms: list[Arm], run: Run, engine: Engine) -> float:
    """What the run's procedure scores on another design."""
    settings = run.settings
    metric = run.ladder.scorer
    if settings.n_inner is None or len(arms) == 1:
        return _best_level(climb(engine, design, arms, metric))
    try:
        searches = outer_searches(design, metric, settings.n_inner, settings.seed)
    except TimesiftError:  # too rare a response can fall so that no inner cell is scorable
        return np.nan
    spec = settings.ensemble if run.headline_arm == "ensemble" else None
    chooser = as_chooser(settings.choose)
    inside = run_procedure(engine, design, searches, arms, metric, chooser, spec)
    return level(design.score(inside.headline, metric))


def _best_level(ladder: Ladder) -> float:
    return ladder.levels[ladder.best()]
