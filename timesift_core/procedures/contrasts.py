"""Differences between arms, on the cells that both scored."""

import math
from collections import Counter
from typing import Any

import numpy as np
import pandas as pd
lazy from scipy.stats import wilcoxon

from timesift_core.contracts.metric import Metric, merit
from timesift_core.contracts.settings import same_value
from timesift_core.data.arm_key import ArmKey, find_arm
from timesift_core.data.arrays import Array, finite_mean
from timesift_core.data.errors import TimesiftError, check_choice, listed
from timesift_core.data.roles import OPTIONAL
from timesift_core.engine.design import Design, level
from timesift_core.procedures.intervals import INTERVALS, Interval, across_variables, shared_units
from timesift_core.procedures.ladder import Ladder, LadderLike, ladder_of
from timesift_core.procedures.mixed import mixed_contrasts
from timesift_core.procedures.nested import Nesting, nested_interval
from timesift_core.registry.resolving import in_each_fold


def paired_contrast(
    result: LadderLike, a: str, b: str, interval: str = "shared_units"
) -> pd.DataFrame:
    """Arm `a` minus arm `b`.

    Args:
        a: An arm in either spelling; of a run, also "selected", "ensemble" or "baseline". So
            is `b`.
        interval: Under "shared_units" the p-value belongs to the interval; under "variables" and
            "nested_cv" it is a signed-rank test across responses.

    Returns:
        One row with `diff`, `lower`, `upper` and `p_value`. `n_favour` counts the responses on
        which `a` is better.

    Examples:
        >>> days = np.random.default_rng(0).normal(size=(100, 7))
        >>> x = {"day": days, "week": days.mean(axis=1, keepdims=True)}
        >>> x = {grain: ts.TimesiftMatrix.from_array(values) for grain, values in x.items()}
        >>> ladder = ts.grain_ladder(x, days[:, :3] > 0, "tree", ts.cv(v=3))
        >>> ts.paired_contrast(ladder, "day|tree", "tree / week")["n_favour"].item()
        3
    """
    check_choice("interval", interval, INTERVALS)
    ladder = ladder_of(result)
    others = (getattr(result, name, None) for name in ("procedure", "without_record"))
    holders = {arm: each for each in (*others, ladder) if each for arm in each.scores}
    first = find_arm(holders, a)
    second = find_arm(holders, b)
    return pd.DataFrame([contrast_row(holders[first], first, holders[second], second, interval)])


def _difference(first: Ladder, a: str, second: Ladder, b: str, kind: str) -> Interval:
    paired = first.scores[a] - second.scores[b]
    if kind == "variables":
        return across_variables(paired)
    if kind == "shared_units":
        return shared_units(paired, first.influence(a) - second.influence(b))
    if not (first.ncv and second.ncv):
        raise TimesiftError("A nested contrast needs a ladder built with interval='nested_cv'.")
    return nested_interval(first.ncv[a] - second.ncv[b])[0]


def contrast_row(first: Ladder, a: str, second: Ladder, b: str, kind: str) -> dict[str, Any]:
    paired = first.scores[a] - second.scores[b]
    means = finite_mean(paired, axis=1)
    means = means[np.isfinite(means)]
    if len(means) == 0:
        raise TimesiftError(f"Arms {a!r} and {b!r} have no scored cell in common.")
    found = _difference(first, a, second, b, kind)
    p_value, method = (found.p_value, "t") if kind == "shared_units" else signed_rank(means)
    width = np.ptp(first.scorer.bounds) if kind == "shared_units" else np.inf
    directed = first.scorer.higher_is_better is not None
    return {
        "a": str(a),
        "b": str(b),
        "diff": level(paired),
        "center": found.center,
        **found.limits((-width, width)),
        "n_variable": len(means),
        "n_cell": int(np.isfinite(paired).sum()),
        "n_favour": int((merit(first.scorer, means) > 0).sum()) if directed else np.nan,
        "p_value": p_value,
        "p_method": method,
        "interval": kind,
    }


def signed_rank(differences: Array) -> tuple[float, str]:
    """Wilcoxon's two-sided p: exact under 50 differences with no zero or tie, else normal."""
    if not differences.any():
        return 1.0, "normal"
    if differences.all() and len(np.unique(np.abs(differences))) == len(differences) < 50:
        return float(wilcoxon(differences, method="exact").pvalue), "exact"
    return float(wilcoxon(differences, correction=True, method="approx").pvalue), "normal"


def check_comparable(
    design: Design, metric: Metric, nesting: Nesting | None, other: Ladder
) -> None:
    """Refuse a ladder whose cells are not those of this design and metric."""
    ours = design.y
    theirs = other.design.y
    same_names = theirs.units == ours.units and theirs.variables == ours.variables
    same = {
        "metric": other.metric == metric.name and other.scope == design.scope_of(metric),
        "offset and weights": all(
            same_value(ours.roles.get(role), theirs.roles.get(role)) for role in OPTIONAL
        ),
        "responses": same_names and np.array_equal(theirs.values, ours.values, equal_nan=True),
        "folds": _pairs_of(design) == _pairs_of(other.design),
        "groupings": _ways_of(design) == _ways_of(other.design),
    }
    if nesting and same["folds"]:
        same["interval='nested_cv', repeats and seed"] = other.ncv is not None and all(
            np.array_equal(terms.fold, nesting.positions) for terms in other.ncv.values()
        )
    if differing := [what for what, agrees in same.items() if not agrees]:
        raise TimesiftError(f"`compare` must be built with the same {' and '.join(differing)}.")


def _ways_of(design: Design) -> list[bytes]:
    return [way.codes.tobytes() for way in design.maps[0].ways]


def _pairs_of(design: Design) -> list[tuple[bytes, bytes]]:
    return [(split.train.tobytes(), split.test.tobytes()) for split in design.splits]


def grain_contrasts(
    result: LadderLike,
    learner: str | None = None,
    reference: str | None = None,
    method: str = "shared_units",
    adjust: str = "mvt",
) -> pd.DataFrame:
    """Each of one learner's grains minus a reference grain, with simultaneous 95% intervals.

    Args:
        learner: Needed where a ladder has more than one at several grains. A run's default is
            the best of those.
        reference: The best grain by default. The default method then widens its intervals to
            cover every pair of grains, as any of them might have been picked.
        method: "mixed" fits `score ~ grain + (1 | variable) + (1 | fold)` by REML and applies
            Dunnett's test. It takes responses as independent, and so rejects too often.
        adjust: "none" makes each interval hold on its own only.

    Returns:
        A row of `learner`, `grain`, `reference`, `diff`, `lower`, `upper` and `p_value` for each
        other grain.

    Examples:
        >>> days = np.random.default_rng(0).normal(size=(100, 7))
        >>> x = {"day": days, "week": days.mean(axis=1, keepdims=True)}
        >>> x = {grain: ts.TimesiftMatrix.from_array(values) for grain, values in x.items()}
        >>> ladder = ts.grain_ladder(x, days[:, :3] > 0, "tree", ts.cv(v=3))
        >>> ts.grain_contrasts(ladder).query("upper < 0")["grain"].tolist()
        ['week']
    """
    check_choice("method", method, ("shared_units", "mixed"))
    check_choice("adjust", adjust, ("mvt", "none"))
    ladder = ladder_of(result)
    sizes = Counter(name.learner for name in ladder.scores)
    compared = [name for name in ladder.scores if sizes[name.learner] > 1]
    if learner is None and compared and result is not ladder:
        learner = ladder.best(compared).learner
    arms = _grains_of(ladder, learner)
    comparisons = len(arms) - 1
    if reference is None:
        reference = ladder.best(arms.values()).grain
        comparisons = math.comb(len(arms), 2)
    check_choice("reference", reference, arms)
    base = arms.pop(reference)
    if method == "mixed":
        if (metric := in_each_fold(ladder.scorer)) is not ladder.scorer:
            ladder = Ladder.of(ladder.design, metric, ladder.held_out)
        if ladder.scope != "cell":
            raise TimesiftError("The mixed model needs a score in each fold, and these are pooled.")
        scores = np.array([ladder.scores[name] for name in (base, *arms.values())])
        rows = mixed_contrasts(scores, simultaneous=adjust == "mvt")
    else:
        comparisons = comparisons if adjust == "mvt" else 1
        rows = [_bonferroni_row(ladder, name, base, comparisons) for name in arms.values()]
    names = pd.DataFrame({"learner": base.learner, "grain": list(arms), "reference": reference})
    return names.join(pd.DataFrame(rows))


def _grains_of(ladder: Ladder, learner: str | None) -> dict[str, ArmKey]:
    """A learner's arms by grain; by default those of the only one that has several."""
    sizes = Counter(name.learner for name in ladder.scores)
    if learner is None:
        several = [name for name, size in sizes.items() if size > 1]
        if len(several) > 1:
            raise TimesiftError(f"Name one of the learners {listed(several)}.")
        learner = next(iter(several or sizes))
    check_choice("learner", learner, sizes)
    if sizes[learner] < 2:
        raise TimesiftError(f"Learner {learner!r} was fitted at one grain; a contrast needs two.")
    return {name.grain: name for name in ladder.scores if name.learner == learner}


def _bonferroni_row(ladder: Ladder, arm: str, base: str, comparisons: int) -> dict[str, float]:
    found = _difference(ladder, arm, ladder, base, "shared_units")
    width = np.ptp(ladder.scorer.bounds)
    return {
        "diff": found.center,
        **found.limits((-width, width), 0.05 / comparisons),
        "p_value": np.minimum(1, comparisons * found.p_value),
    }
