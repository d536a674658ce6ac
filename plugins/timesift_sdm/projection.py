"""A run's predictions over a gridded record."""

import warnings
from collections.abc import Hashable
from contextlib import ExitStack
from datetime import date
from typing import Any, NamedTuple

import attrs
import numpy as np
import pandas as pd
lazy import xarray as xr

import timesift_core as ts
from timesift_sdm.fill_values import RealValues, real_values
from timesift_sdm.grid_layers import (
    VALUES_AT_ONCE,
    GridLike,
    LayersLike,
    open_layers,
    require_xarray,
    tiles,
)
from timesift_sdm.grid_times import Timeline, holds_times, timeline
from timesift_sdm.map_notes import Notes

TimeLike = str | date | np.datetime64

_NOT_OF_GRIDS = {
    "epoch": None,
    "stamps": None,
    "sensors_in": None,
    "events": (),
    "plots": None,
    "exclude": None,
    "out_of_soil": "keep",
}
"""Rules that describe the loggers' files."""
CHANGES = ("absent", "lost", "kept", "gained")


class _Reading(NamedTuple):
    """How every tile of a grid is read: `clock` is its dimension of time."""

    clock: Hashable
    line: Timeline | None
    at: TimeLike | None
    statics: tuple[str, ...]
    real: dict[str, RealValues]
    rules: dict[str, Any]


class _Cells(NamedTuple):
    """The cells of a tile that have data, as a run reads them, and a mask of where they lie.

    They are `cut_short` if none of them has a reading at the grid's first time, or at its last.
    """

    targets: pd.DataFrame
    series: pd.DataFrame | None
    filled: ts.Array
    cut_short: bool = False


def project(
    run: ts.Run,
    grid: GridLike,
    static: LayersLike | None = None,
    candidate: str | None = None,
    at: TimeLike | None = None,
    rule: str = "youden",
    chunk: int | None = None,
) -> xr.Dataset:
    """Predict every cell of a grid, `chunk` cells at a time, so a file is never read whole.

    Args:
        run: A finished run.
        grid: A NetCDF file's path or an xarray Dataset, with a variable per sensor and per static
            predictor; or one DataArray for a run with one sensor. An offset, and coordinates that
            a learner reads, are variables or coordinates with the names of the run's columns.
            Its times are UTC, and a sensor's `units` attribute says what its values are in.
        static: Further static layers, as a path, a Dataset or a dict. A number stands for every
            cell.
        candidate: Which of the run's candidates predicts, as in `run.predict`.
        at: The targets' time, for a run with `target_time`.
        rule: How the cut between presence and absence is chosen, as in `run.predict`.
        chunk: How many cells to predict at once; by default, about three million readings' worth.

    Returns:
        The layers `probability` (`prediction` for numeric responses), `presence`, `spread` for an
        ensemble, and `extrapolation`: the share of a cell's predictors outside the training range.
        Cells with no record, or with gaps, are NaN. A fill value is a missing value.

    Examples:
        >>> import xarray as xr
        >>> plots = pd.DataFrame({"warmth": range(40), "fern": [0] * 20 + [1] * 20})
        >>> run = ts.timesift(plots, y="fern", static="warmth", learners="linear", n_inner=None)
        >>> grid = xr.Dataset({"warmth": (("y", "x"), [[2, 10], [30, 50]])})
        >>> maps = ts.project(run, grid)
        >>> maps["presence"].sel(response="fern").values.tolist()
        [[0.0, 0.0], [1.0, 1.0]]
        >>> maps["extrapolation"].values.tolist()
        [[0.0, 0.0], [0.0, 1.0]]
    """
    run = attrs.evolve(run, recipe=attrs.evolve(run.recipe, id=run.recipe.id or "id"))
    if run.recipe.target_time and at is None:
        raise ts.TimesiftError("This run reads back from each target's time. Give `at`.")
    roles = _role_columns(run, candidate)
    notes = Notes()
    with ExitStack() as files:
        data = open_layers(run, grid, static, roles, files)
        reading = _reading(run, data, at, roles)
        first = data[[*run.recipe.sensors, *run.recipe.static][0]]
        template = first.isel({reading.clock: 0}, drop=True) if reading.line else first
        readings_per_cell = first.size // template.size * len(run.recipe.sensors)
        chunk = chunk or max(1, VALUES_AT_ONCE // max(readings_per_cell, 100))

        layers = _empty_layers(run, candidate, template.shape)
        for tile in tiles(template.shape, chunk):
            part = data.isel(dict(zip(template.dims, tile)))
            cells = _cells(run, part, template[tile], reading, notes)
            found = _predicted(run, cells, candidate, list(layers), rule, reading.rules, notes)
            for kind, table in found.items():
                layers[kind][:, *tile][:, cells.filled] = table.to_numpy().T
        notes.refuse_if_empty()
        maps = _as_maps(run, layers, template).load()
    for warning in notes.to_warn_of():
        warnings.warn(warning, stacklevel=2)
    return maps


def _reading(run: ts.Run, data: xr.Dataset, at: TimeLike | None, roles: dict[str, str]) -> _Reading:
    recipe = run.recipe
    statics = tuple(dict.fromkeys((*recipe.static, *roles)))
    for name in (*recipe.sensors, *statics):
        if not data[name].size:
            raise ts.TimesiftError(f"The layer {name!r} is empty: {dict(data[name].sizes)}.")
    # Filling would borrow from whichever cells share the chunk, so cells with gaps are dropped.
    rules: dict[str, Any] = {"gaps": "drop", **_NOT_OF_GRIDS}
    clock = _clock(data, recipe.sensors)
    line = timeline(run, data.indexes[clock]) if recipe.sensors else None
    if line and line.zone:
        rules["tz"] = line.zone
    stated = {name: str(data[name].attrs.get("units", "")).strip() for name in recipe.sensors}
    if units := {name: text for name, text in stated.items() if text}:
        rules["units"] = units
    real = {
        name: real_values(data[name], recipe.static.get(name))
        for name in (*recipe.sensors, *statics)
        if data[name].dtype.kind in "iuf"
    }
    return _Reading(clock, line, at, statics, real, rules)


def _clock(data: xr.Dataset, sensors: tuple[str, ...]) -> Hashable:
    """The dimension of time that the sensors share; None if there are no sensors."""
    clocks = [dim for dim, index in data.indexes.items() if holds_times(index)]
    for name in sensors:
        clocks = [dim for dim in clocks if dim in data[name].dims]
        if not clocks:
            raise ts.TimesiftError(
                f"The layer {name!r} needs a dimension of dates, the same for every sensor. It "
                f"has {data[name].dims}."
            )
    return clocks[0] if sensors else None


def _role_columns(run: ts.Run, candidate: str | None) -> dict[str, str]:
    """The columns besides the predictors that the candidate reads, each with its role."""
    needed = run.predictor(candidate).roles
    return {name: role for role in needed for name in run.settings.roles[role]}


def _is_binary(run: ts.Run) -> bool:
    return run.ladder.design.head.kind == "binary"


def _empty_layers(
    run: ts.Run, candidate: str | None, shape: tuple[int, ...]
) -> dict[str, ts.Array]:
    """A [response, *cell] array of NaN for each type of prediction that the run can give."""
    per_response = (len(run.ladder.design.y.variables), *shape)
    layers: dict[str, ts.Array] = {
        "response": np.full(per_response, np.nan),
        "extrapolation": np.full((1, *shape), np.nan, np.float32),
    }
    if _is_binary(run):
        layers["presence"] = np.full(per_response, np.nan, np.float32)
    if run.predictor(candidate).stack:
        layers["spread"] = np.full(per_response, np.nan, np.float32)
    return layers


def _as_maps(run: ts.Run, layers: dict[str, ts.Array], template: xr.DataArray) -> xr.Dataset:
    is_probability = run.ladder.design.head.kind in ("binary", "class")
    names = {"response": "probability" if is_probability else "prediction"}
    dims = ("response", *template.dims)
    maps = {names.get(kind, kind): (dims, values) for kind, values in layers.items()}
    maps["extrapolation"] = (template.dims, layers["extrapolation"].squeeze(axis=0))
    coords = {**template.coords, "response": list(run.ladder.design.y.variables)}
    result: xr.Dataset = require_xarray().Dataset(maps, coords)
    return result


def _cells(
    run: ts.Run, part: xr.Dataset, like: xr.DataArray, reading: _Reading, notes: Notes
) -> _Cells:
    def without_codes(name: str, layer: xr.DataArray) -> ts.Array:
        values = layer.to_numpy()
        if name not in reading.real or not (codes := reading.real[name].codes_in(values)).any():
            return values
        notes.codes[name] += int(codes.sum())
        return np.where(codes, np.nan, values)

    recipe = run.recipe
    id = recipe.id or "id"
    sensors = {
        name: without_codes(name, part[name].compute().transpose(*like.dims, reading.clock))
        for name in recipe.sensors
    }
    statics = {
        name: without_codes(name, part[name].broadcast_like(like).transpose(*like.dims))
        for name in reading.statics
    }
    has_readings = [np.isfinite(each).any(axis=-1) for each in sensors.values()]
    has_value = [pd.notna(each) for each in statics.values()]
    filled = np.logical_and.reduce(has_readings + has_value)
    names = pd.Categorical([f"{cell:09}" for cell in range(filled.sum())])
    targets = pd.DataFrame({id: names, **{name: each[filled] for name, each in statics.items()}})
    if recipe.target_time:
        targets[recipe.target_time] = reading.at
    if reading.line is None:
        return _Cells(targets, None, filled)
    times, steps, _ = reading.line
    readings = {name: each[filled][:, steps] for name, each in sensors.items()}
    cut_short = any(np.isnan(each[:, [0, -1]]).all(axis=0).any() for each in readings.values())
    columns = {
        "id": names.repeat(len(times)),
        "time": times.take(np.tile(np.arange(len(times)), len(names))),
        **{name: each.ravel() for name, each in readings.items()},
    }
    return _Cells(targets, pd.DataFrame(columns, copy=False), filled, cut_short)


def _predicted(
    run: ts.Run,
    cells: _Cells,
    candidate: str | None,
    kinds: list[str],
    rule: str,
    rules: dict[str, Any],
    notes: Notes,
) -> dict[str, pd.DataFrame]:
    """A [cell, response] table of each kind, or none if no cell has a whole record."""
    if cells.targets.empty:
        return {}
    notes.offered += len(cells.targets)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", ts.TimesiftWarning)
        try:
            found = run.predict_each(cells.targets, cells.series, kinds, candidate, rule, **rules)
        except ts.TimesiftError as error:
            # Cells that all end early look like a record of another period, and are only gaps.
            if not (isinstance(error, ts.RecordError) or cells.cut_short):
                raise
            notes.refusal = notes.refusal or error
            return {}
    notes.hear(caught)
    notes.predicted += int(found["response"].notna().all(axis=1).sum())
    notes.outside += len(found["response"].attrs["outside_range"])
    return found


def range_change(now: xr.Dataset, later: xr.Dataset) -> xr.Dataset:
    """How each species' range differs between two projections of the same cells.

    Args:
        now: A projection with a `presence` layer.
        later: Another, of the same cells and responses.

    Returns:
        The map `change`: 0 absent, 1 lost, 2 kept and 3 gained. Those four names count the cells,
        and `percent_loss`, `percent_gain` and `percent_change` are shares of the present range.

    Examples:
        >>> import xarray as xr
        >>> now = xr.Dataset({"presence": ("cell", [0, 1, 1, 0, 0])})
        >>> later = xr.Dataset({"presence": ("cell", [0, 0, 1, 1, 1])})
        >>> shift = ts.range_change(now, later)
        >>> shift["change"].values.tolist()
        [0, 1, 2, 3, 3]
        >>> float(shift["percent_change"])
        50.0
    """
    xarray = require_xarray()
    try:
        before, after = xarray.align(now["presence"], later["presence"], join="exact")
    except (KeyError, ValueError) as error:
        raise ts.TimesiftError(
            f"range_change needs two maps of presence, for the same cells and responses: {error}"
        ) from error
    lost = before * (1 - after)
    kept = before * after
    gained = (1 - before) * after
    change = (lost + 2 * kept + 3 * gained).assign_attrs(flag_meanings=" ".join(CHANGES))
    space = [dim for dim in change.dims if dim != "response"]
    counts = {name: (change == code).sum(space) for code, name in enumerate(CHANGES)}
    present = counts["lost"] + counts["kept"]
    present = present.where(present > 0)
    loss = 100 * counts["lost"] / present
    gain = 100 * counts["gained"] / present
    shares = {"percent_loss": loss, "percent_gain": gain, "percent_change": gain - loss}
    result: xr.Dataset = xarray.Dataset({"change": change, **counts, **shares})
    return result
