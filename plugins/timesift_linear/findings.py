"""Which windows a record holds for each response, allowing for the groups that units share.

Windows are taken one at a time: each that is found joins the covariates of the next search.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

import timesift_core as ts
from timesift_linear.boxes import Box, Boxes, edges_for
from timesift_linear.candidates import Candidates
from timesift_linear.dependence import group_codes
from timesift_linear.evidence import FURTHER_ODDS, by_family, posterior_of, shared_prior
from timesift_linear.grid import LONG, Grid
from timesift_linear.linearised import Linearised, Outcome, fit_outcome
from timesift_linear.mixed_model import Terms
from timesift_linear.window_odds import effect_size, window_odds
from timesift_linear.window_slope import Slope, mean_of

CLAIM = 0.95
"""A window is `found` from this probability up."""
_WINDOW_ODDS = 2.0
"""Even odds for a plain window, and again for one that is measured from the unit's level."""
_RANGE_TEMPER = 0.7
"""Ranges are read from flattened evidence, as a real window has none of the shapes exactly."""
_MAP_SIZE = 120
_AT_ONCE = 16

Finding = dict[str, Any]
"""One window of one response, in values that can be stored. `profile` reads them."""


class _Weighed(NamedTuple):
    """One response's posterior over the windows, and what it was made from."""

    posterior: ts.Array
    evidence: ts.Array
    level_share: float
    beside_level: bool


def find_windows(
    task: ts.Training, candidates: Candidates, record: ts.Array, most: int
) -> list[Finding]:
    """Each response's likeliest window, and any further ones that are found.

    Args:
        record: The [unit, bin, channel] values that the candidates were laid over.
    """
    outcomes = {at: each for at, each in enumerate(_outcomes(task)) if each.tells_enough}
    groups = group_codes(task)
    covariates = _covariates(task.x)
    bases = {
        at: fit_outcome(
            each, Terms(covariates, np.full(covariates.shape[1], each.flat_prior), groups)
        )
        for at, each in outcomes.items()
    }
    labels = {"unit": task.x.units, **task.groupings}
    findings: list[Finding] = []
    for effect in range(most):
        if not bases:
            break
        going_on = {}
        for (at, base), weighed in zip(
            bases.items(), _weighed(candidates, list(bases.values()), effect)
        ):
            is_found = weighed.posterior.sum() >= CLAIM
            if effect > 0 and not is_found:
                continue
            finding = _described(weighed, candidates, record, outcomes[at], base, labels)
            if finding is None:
                continue
            own = [each for each in findings if each["response"] == at]
            findings.append({**finding, "response": at, "refines": touches(finding, own)})
            if is_found:
                going_on[at] = _beyond(base, outcomes[at], weighed, candidates, finding)
        bases = {at: each for at, each in going_on.items() if _leaves_noise(each, outcomes[at])}
    return sorted(
        (each for each in findings if not each["refines"]), key=lambda each: each["response"]
    )


def _outcomes(task: ts.Training) -> Iterator[Outcome]:
    units = len(task.y)
    cases = task.roles.get("weights", np.ones(units))
    offset = task.x.roles.get("offset", np.zeros(units))
    activation = ts.CANONICAL[task.head.loss]
    is_exact = activation == "exp" or (task.head.kind == "binary" and np.ptp(cases) == 0)
    for y in task.y.T:
        weights = ~np.isnan(y) * cases / cases.mean()
        yield Outcome(np.nan_to_num(y), weights, offset, activation, 1.0 if is_exact else None)


def _covariates(x: ts.TimesiftMatrix) -> ts.Array:
    """The intercept, and uncorrelated columns of unit variance that span the static predictors."""
    ones = np.ones((len(x.units), 1))
    if x.static is None:
        return ones
    centred = x.static - x.static.mean(axis=0)
    scaled = np.nan_to_num(ts.ratio(centred, centred.std(axis=0) * (np.ptp(x.static, axis=0) > 0)))
    left, sizes, _ = np.linalg.svd(scaled / np.sqrt(len(ones)), full_matrices=False)
    kept = np.flatnonzero(sizes > 1e-6)[: max(1, len(ones) - 5)]
    return np.hstack([ones, left[:, kept] * np.sqrt(len(ones))])


def _weighed(
    candidates: Candidates, bases: Sequence[Linearised], effect: int
) -> Iterator[_Weighed]:
    grid = candidates.grid
    models = [each.model for each in bases]
    batches = [
        window_odds(candidates, models[at : at + _AT_ONCE])
        for at in range(0, len(models), _AT_ONCE)
    ]
    windows, nothing, level, beside_level = map(np.concatenate, zip(*batches))
    families = by_family(windows, grid)
    none = (nothing + level)[:, None] / (_WINDOW_ODDS * (FURTHER_ODDS if effect else 1))
    prior = (
        np.tile(grid.prior, (len(models), 1))
        if effect
        else shared_prior(families, none, grid.prior)
    )
    posterior = posterior_of(windows, families, prior, none, grid)
    level_share = ts.ratio(level, nothing + level) * (1 - posterior.sum(axis=1))
    for own in zip(posterior, windows, np.nan_to_num(level_share), beside_level > 0.5):
        yield _Weighed(*own)


def _described(
    weighed: _Weighed,
    candidates: Candidates,
    record: ts.Array,
    outcome: Outcome,
    base: Linearised,
    labels: dict[str, Any],
) -> Finding | None:
    """None where no window varies, beyond the covariates."""
    grid = candidates.grid
    mass = weighed.evidence * grid.window_prior
    channel = int(np.bincount(grid.channel, mass).argmax())
    mass = mass * (grid.channel == channel)
    series = record[..., channel]
    limits = _limits(grid, weighed.evidence * (grid.channel == channel))
    is_curved = bool(mass[grid.curved].sum() > mass.sum() / 2)
    top = int((mass * (grid.curved == is_curved)).argmax())
    box = Box(int(grid.start[top]), int(grid.start[top] + grid.length[top]))
    slope = Slope.of(mean_of(series, box), outcome, base)
    if np.isnan(slope.estimate()[0]):
        return None
    edges = edges_for(grid.bins, Box(limits[0, 0], limits[1, 1] + 1))
    boxes = Boxes.of(series, edges, slope.without, slope.judge(base), effect_size(base.model))
    probability = float(weighed.posterior.sum())
    weights = grid.bin_weights(weighed.posterior)
    is_curved = is_curved and not Slope.of(slope.values, outcome, base, curved=True).is_monotone()
    if not is_curved and np.isfinite(boxes.log_factor).any():
        box = boxes.best()
        slope = Slope.of(mean_of(series, box), outcome, base)
        # The grid's ranges may be those of a long window's complement.
        if box.stop - box.start > LONG * grid.bins and box.stop - box.start > 2 * limits[2, 0]:
            limits = boxes.limits(_RANGE_TEMPER / 2)
            weights = np.zeros(grid.bins)
            weights[box.start : box.stop] = probability / (box.stop - box.start)
    is_curved = is_curved or (bool(grid.curved.any()) and slope.turns_clearly())
    shaped = Slope.of(slope.values, outcome, base, curved=True) if is_curved else slope
    estimate, _ = slope.estimate()
    searched = None if is_curved or np.isnan(boxes.log_factor).all() else boxes
    middle = [box.start, box.stop - 1, box.stop - box.start]
    return {
        "probability": min(probability, 1.0),
        "channel": channel,
        "limits": np.column_stack(
            [np.minimum(limits[:, 0], middle), middle, np.maximum(limits[:, 1], middle)]
        ),
        "slope": [estimate, *slope.limits(searched), slope.se],
        "turn": shaped.turning_point() if is_curved else None,
        "level": weighed.level_share,
        "rests_on": (shaped.from_turn() if is_curved else slope).rests_on(labels),
        "weights": weights,
        "effects": np.array(
            [
                (slope if at == channel else shaped).through_time(each, middle[2], at == channel)
                for at, each in enumerate(record.transpose(2, 0, 1))
            ]
        ),
        "map": _thinned(boxes),
        "points": np.array([slope.values, np.where(outcome.weights > 0, outcome.y, np.nan)]),
        "line": shaped.line(is_curved),
    }


def _limits(grid: Grid, evidence: ts.Array) -> ts.Array:
    """[start / end / length, 5% / 95%] in bins, widened by the grid's own steps."""
    mass = evidence.astype(float) ** _RANGE_TEMPER * grid.window_prior
    rounding = (grid.length + 2) // 5
    quantities = (
        (grid.start, grid.slack, grid.bins - 1),
        (grid.start + grid.length - 1, grid.slack + rounding, grid.bins - 1),
        (grid.length, rounding, grid.bins),
    )
    limits = np.zeros((3, 2), int)
    for row, (value, slack, most) in zip(limits, quantities):
        for side, (share, way) in enumerate(((0.05, -1), (0.95, 1))):
            below = np.bincount((value + way * slack).clip(0, most), mass).cumsum()
            row[side] = np.searchsorted(below, share * below[-1])
    return limits


def _thinned(boxes: Boxes) -> tuple[ts.Array, ts.Array]:
    """The first edge of each block of edges, and the [start, stop] best log Bayes factor in it."""
    firsts = np.arange(0, len(boxes.edges), -(-len(boxes.edges) // _MAP_SIZE))
    best = np.fmax.reduceat(np.fmax.reduceat(boxes.log_factor, firsts, axis=0), firsts, axis=1)
    return boxes.edges[firsts], best.astype(np.float32)


def _beyond(
    base: Linearised, outcome: Outcome, weighed: _Weighed, candidates: Candidates, finding: Finding
) -> Linearised:
    """The model with what this search found, in all its shapes and as reported, as covariates."""
    likely = np.flatnonzero(weighed.posterior > 1e-3 * weighed.posterior.max())
    values = candidates.values[likely]
    term = (weighed.posterior[likely] * np.sign(values @ base.model.residual)) @ values
    reported = finding["points"][0] - finding["points"][0].mean()
    columns = np.column_stack([each / (each.std() or 1) for each in (term, reported)])
    if weighed.beside_level:
        columns = np.hstack([columns, candidates.levels])
    return fit_outcome(outcome, base.model.data.terms.beside(columns, outcome.flat_prior), base)


def _leaves_noise(fit: Linearised, outcome: Outcome) -> bool:
    """Presence that its windows all but separate has only rounding left for another to fit."""
    return not outcome.is_presence or fit.model.squares > fit.model.data.df / 3


def touches(finding: Finding, earlier: Sequence[Finding]) -> bool:
    """Whether it only refines the shape of an earlier window."""
    start, end, _ = finding["limits"][:, 1]
    spans = (each["limits"][:2, 1] for each in earlier if each["channel"] == finding["channel"])
    return any(first <= end + 1 and start <= last + 1 for first, last in spans)
