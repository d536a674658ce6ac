"""For each response: which predictor mattered, at what time, and in which direction."""

import math
import re

import attrs
import numpy as np
import pandas as pd

from timesift_core.data import Array, TimesiftError, TimesiftMatrix
from timesift_core.engine import Fit
from timesift_study.explain.fold_models import with_fold_models
from timesift_study.explain.occlusion import shuffled
from timesift_study.explain.parts import Part, bin_parts, channel_parts
from timesift_study.run.result import Run

ALWAYS = "the whole record"
_MOST_PARTS = 72
_STRETCHES = (4, 26)
_SHUFFLES = 3
_UNITS_MOVED = 100
_MOSTLY = 0.5


def importance(run: Run, candidate: str | None = None) -> pd.DataFrame:
    """What each response's score loses without each predictor, as a whole and stretch by stretch.

    The part is shuffled between the held-out targets, as in `occlusion`. The folds' models are
    fitted again unless they were kept.

    Args:
        run: A finished run.
        candidate: An arm; by default the run's choice.

    Returns:
        A row per `variable`, `predictor` and `time`, with the predictor's `sensor` and the score
        lost as `weight`. `direction` says what the prediction does as the predictor grows there:
        it "rises", "falls", is "mixed" between targets, or "" if it does not move.

    Examples:
        >>> plots = pd.DataFrame({"height": np.arange(40.0), "fern": np.arange(40) < 20})
        >>> run = ts.timesift(plots, y="fern", static="height", learners="tree", n_inner=None)
        >>> ts.importance(run).loc[0, ["predictor", "direction"]].tolist()
        ['height', 'falls']
    """
    if not isinstance(run, Run):
        raise TimesiftError(f"importance takes a run, not {type(run).__name__}.")
    predictor = with_fold_models(run, run.predictor(candidate or "selected"))
    if predictor.stack:
        raise TimesiftError("An ensemble's members have different bins. Name one candidate.")
    (arm,) = predictor.members
    x = run.ladder.arms[arm].x
    parts = [*channel_parts([x]), *_stretches(x)]
    table = shuffled(predictor, parts, _SHUFFLES, run.settings.seed)
    each = len(table) // len(parts)
    directions = np.array([_directions(run.models[arm], x, part) for part in parts])
    sensors = dict(zip(x.channels, x.sensors))
    times = [_when(x, part) for part in parts]
    return pd.DataFrame(
        {
            "variable": table["variable"],
            "predictor": np.repeat([spoken_name(x, part.name) for part in parts], each),
            "sensor": np.repeat([sensors.get(part.name, "") for part in parts], each),
            "time": np.repeat(times, each),
            "weight": table["weight"],
            "direction": directions.ravel() if directions.shape[1] == each else "",
        }
    )


def spoken_name(x: TimesiftMatrix, name: str) -> str:
    """A channel as its sensor and its statistic, such as "soil (mean)"."""
    sensor = dict(zip(x.channels, x.sensors)).get(name)
    return f"{sensor} ({name.removeprefix(f'{sensor}_')})" if sensor else name


def _stretches(x: TimesiftMatrix) -> list[Part]:
    if len(x.bins) < 2:
        return []
    count = int(np.clip(_MOST_PARTS // len(x.channels), *_STRETCHES))
    spans = bin_parts(x, "stretch", math.ceil(len(x.bins) / count), None)
    return [Part(name, span.bins, is_channel=True) for name in x.channels for span in spans]


def _when(x: TimesiftMatrix, part: Part) -> str:
    if part.bins is None:
        return ALWAYS if part.name in x.channels else ""
    first, last = np.arange(len(x.bins))[part.bins][[0, -1]]
    if x.bin_lags is not None:
        return f"{x.bin_lags[first, 0]:g} to {x.bin_lags[last, 1]:g} days before"
    ends = [x.bins[first], x.bins[last]]
    if x.bin_start is not None and x.bin_days is not None and x.bin_days[last] > 0.9:
        closes = x.bin_start[last] + np.timedelta64(round(x.bin_days[last]) - 1, "D")
        skip = len("2001-") if re.fullmatch(r"\d\d-\d\d", x.bins[0]) else 0
        ends = [str(each.astype("M8[D]"))[skip:] for each in (x.bin_start[first], closes)]
    return " to ".join(dict.fromkeys(ends))


def _directions(fit: Fit, x: TimesiftMatrix, part: Part) -> Array:
    """For each response, from moving the part up and down by its spread between the units."""
    some = x.take(np.unique(np.linspace(0, len(x.units) - 1, _UNITS_MOVED).astype(int)))
    static = part.static_in(x)
    if static and x.static_names[static[0]] != part.name:  # categories have no order
        return np.full(len(fit.variables), "")

    def moved(sign: int) -> Array:
        values = some.values.copy()
        bins = part.bins or slice(None)
        for channel in part.channels_in(x):
            values[:, bins, channel] += sign * x.values[:, bins, channel].mean(axis=1).std()
        if not static or some.static is None:
            return fit.predict(attrs.evolve(some, values=values))
        step = np.isin(np.arange(some.static.shape[1]), static) * some.static.std(axis=0)
        return fit.predict(attrs.evolve(some, static=some.static + sign * step))

    change = moved(1) - moved(-1)
    size = np.abs(change).sum(axis=0)
    net = change.sum(axis=0)
    words = np.select([net > _MOSTLY * size, net < -_MOSTLY * size], ["rises", "falls"], "mixed")
    return np.where(size > 0, words, "")
