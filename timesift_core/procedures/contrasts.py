"""Differences between arms, on the cells that both scored."""

import math
from typing import Any

import numpy as np
import pandas as pd

from timesift_core.contracts.metric import Metric, best_of, merit
from timesift_core.data.arrays import Array, finite_mean
from timesift_core.data.errors import TimesiftError, check_choice, listed
from timesift_core.engine.arms import find_arm
from timesift_core.engine.scoring import Design, level
from timesift_core.procedures.intervals import INTERVALS, Interval, across_variables, shared_units
from timesift_core.procedures.ladder import Ladder, ladder_of
from timesift_core.procedures.mixed import mixed_contrasts
from timesift_core.procedures.nested import Nesting, nested_interval


def paired_contrast(result: Any, a: str, b: str, interval: str = "shared_units") -> pd.DataFrame:
    """Arm `a` minus arm `b`, as a table of one row.

    `n_favour` counts the responses on which `a` is better. Under "shared_units" the p-value
    belongs to the interval; under the others it is a signed-rank test across responses.
    """
    check_choice("interval", interval, INTERVALS)
    ladder = ladder_of(result)
    own = getattr(result, "procedure", None) or ladder
    a, b = (find_arm({**ladder.scores, **own.scores}, name) for name in (a, b))
    first, second = (ladder if name in ladder.scores else own for name in (a, b))
    return pd.DataFrame([contrast_row(first, a, second, b, interval)])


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
        "a": a,
        "b": b,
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
    kept = differences[differences != 0]
    count = len(kept)
    _, position, ties = np.unique(np.abs(kept), return_inverse=True, return_counts=True)
    positive = float((np.cumsum(ties) - (ties - 1) / 2)[position][kept > 0].sum())
    middle = count * (count + 1) / 4
    if count == len(differences) == len(ties) < 50:
        ways = np.ones(1)
        for rank in range(1, count + 1):
            ways = np.pad(ways, (0, rank)) + np.pad(ways, (rank, 0))
        tail = ways[: round(middle - abs(positive - middle)) + 1].sum() / 2**count
        return min(1.0, float(2 * tail)), "exact"
    variance = middle * (2 * count + 1) / 6 - (ties**3 - ties).sum() / 48
    distance = max(0, abs(positive - middle) - 0.5)
    return math.erfc(distance / math.sqrt(2 * variance)) if count else 1.0, "normal"


def check_comparable(
    design: Design, metric: Metric, nesting: Nesting | None, other: Ladder
) -> None:
    theirs = other.design
    same = {
        "metric": other.metric == metric.name,
        "responses": (theirs.y.units, theirs.y.variables) == (design.y.units, design.y.variables)
        and np.array_equal(theirs.y.values, design.y.values, equal_nan=True),
        "folds": np.array_equal([m.fold for m in design.maps], [m.fold for m in theirs.maps]),
    }
    if nesting and same["folds"]:
        maps = [np.searchsorted(each.labels, each.fold) for each in nesting.maps]
        same["interval='nested_cv', repeats and seed"] = other.ncv is not None and all(
            np.array_equal(terms.fold, maps) for terms in other.ncv.values()
        )
    if differing := [what for what, agrees in same.items() if not agrees]:
        raise TimesiftError(f"`compare` must be built with the same {' and '.join(differing)}.")


def grain_contrasts(
    result: Any,
    learner: str | None = None,
    reference: str | None = None,
    method: str = "shared_units",
    adjust: str = "mvt",
) -> pd.DataFrame:
    """Each of one learner's grains minus a reference grain, with simultaneous 95% intervals.

    Args:
        learner: Needed where more than one learner was fitted at several grains.
        reference: The best grain by default. The default method then widens its intervals to
            cover every pair of grains, as any of them might have been picked.
        method: "mixed" fits `score ~ grain + (1 | variable) + (1 | fold)` by REML and applies
            Dunnett's test. It takes responses as independent, and so rejects too often.
        adjust: "none" makes each interval hold on its own only.
    """
    check_choice("method", method, ("shared_units", "mixed"))
    check_choice("adjust", adjust, ("mvt", "none"))
    ladder = ladder_of(result)
    sizes = ladder.summary().groupby("learner", sort=False).size()
    if learner is None:
        if (sizes > 1).sum() > 1:
            raise TimesiftError(f"Name one of the learners {listed(sizes.index[sizes > 1])}.")
        learner = str(sizes.idxmax())
    check_choice("learner", learner, sizes.index)
    arms = {name.split("|")[0]: name for name in ladder.scores if name.split("|", 1)[1] == learner}
    if len(arms) < 2:
        raise TimesiftError(f"Learner {learner!r} was fitted at one grain; a contrast needs two.")
    pairs = len(arms) - 1
    if reference is None:
        reference = list(arms)[
            best_of(ladder.scorer, [level(ladder.scores[each]) for each in arms.values()])
        ]
        pairs = math.comb(len(arms), 2)
    check_choice("reference", reference, arms)
    base = arms.pop(reference)
    if method == "mixed":
        scores = np.array([ladder.scores[name] for name in (base, *arms.values())])
        rows = mixed_contrasts(scores, adjust == "mvt")
    else:
        pairs = pairs if adjust == "mvt" else 1
        found = (_difference(ladder, name, ladder, base, method) for name in arms.values())
        width = np.ptp(ladder.scorer.bounds)
        rows = [
            {
                "diff": each.center,
                **each.limits((-width, width), 0.05 / pairs),
                "p_value": np.minimum(1, pairs * each.p_value),
            }
            for each in found
        ]
    names = pd.DataFrame({"learner": learner, "grain": list(arms), "reference": reference})
    return names.join(pd.DataFrame(rows))
