"""A run's predictions over a gridded record."""

import itertools
import warnings
from collections.abc import Hashable, Iterable, Iterator
from datetime import date
from types import ModuleType
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import attrs
import numpy as np
import pandas as pd

import timesift_core as ts

if TYPE_CHECKING:
    import xarray as xr

GridLike: TypeAlias = "xr.Dataset | xr.DataArray"
LayersLike: TypeAlias = "GridLike | dict[str, xr.DataArray | float | str]"
TimeLike = str | date | np.datetime64

CHANGES = ("absent", "lost", "kept", "gained")
_READINGS_AT_ONCE = 3_000_000


class _Cells(NamedTuple):
    """The cells of a tile that have data, as a run reads them, and a mask of where they lie."""

    targets: pd.DataFrame
    series: pd.DataFrame | None
    filled: ts.Array


def _xarray() -> ModuleType:
    try:
        import xarray
    except ImportError:
        raise ts.TimesiftError("Maps need xarray; install it with: pip install xarray") from None
    return xarray


def _tiles(shape: tuple[int, ...], cells: int) -> Iterator[tuple[slice, ...]]:
    """Blocks of at most `cells` cells, whole along the last dimensions where they fit."""
    steps = []
    for size in shape[::-1]:
        steps.append(max(1, min(size, cells)))
        cells //= size
    ranges = [
        [slice(at, at + step) for at in range(0, size, step)]
        for size, step in zip(shape, steps[::-1])
    ]
    return itertools.product(*ranges)


def project(
    run: "ts.Run",
    grid: GridLike,
    static: "LayersLike | None" = None,
    candidate: str | None = None,
    at: TimeLike | None = None,
    rule: str = "youden",
    chunk: int | None = None,
) -> "xr.Dataset":
    """Predict every cell of a grid, `chunk` cells at a time, so a file is never read whole.

    Args:
        run: A finished run.
        grid: An xarray Dataset with a variable per sensor and per static predictor, or one
            DataArray for a run with one sensor. An offset, and coordinates that a learner reads,
            are variables or coordinates with the names of the run's columns.
        static: Further static layers, as a Dataset or a dict. A number stands for every cell.
        candidate: Which of the run's candidates predicts, as in `run.predict`.
        at: The targets' time, for a run with `target_time`.
        rule: How the cut between presence and absence is chosen, as in `run.predict`.
        chunk: How many cells to predict at once; by default, about three million readings' worth.

    Returns:
        The layers `probability` (`prediction` for numeric responses), `presence`, `spread` for an
        ensemble, and `extrapolation`: the share of a cell's predictors outside the training range.
        Cells with no record, or with gaps, are NaN.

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
    recipe = run.recipe
    roles = _role_columns(run, candidate)
    data = _inputs(run, grid, static, roles)
    first = data[[*recipe.sensors, *recipe.static][0]]
    clock = next((dim for dim in first.dims if data[dim].dtype.kind == "M"), None)
    if recipe.sensors and clock is None:
        raise ts.TimesiftError("The grid needs a dimension of dates on the standard calendar.")
    if recipe.target_time and at is None:
        raise ts.TimesiftError("This run reads back from each target's time. Give `at`.")
    template = first.isel({clock: 0}, drop=True) if clock else first
    readings_per_cell = first.size // template.size * len(recipe.sensors)
    chunk = chunk or max(1, _READINGS_AT_ONCE // max(readings_per_cell, 100))

    layers = _empty_layers(run, candidate, template.shape)
    holed = 0
    for tile in _tiles(template.shape, chunk):
        part = data.isel(dict(zip(template.dims, tile)))
        cells = _cells(run, part, template[tile], clock, at, roles)
        found = _predicted(run, cells, candidate, list(layers), rule)
        for kind, table in found.items():
            layers[kind][:, *tile][:, cells.filled] = table.to_numpy().T
        whole = int(found["response"].notna().all(axis=1).sum()) if found else 0
        holed += len(cells.targets) - whole
    if np.isnan(layers["extrapolation"]).all():
        raise ts.TimesiftError(
            "No cell has a whole record for the run's period. Check the grid's dates."
        )
    if holed:
        message = f"{holed} cells have gaps in their record, and are NaN."
        warnings.warn(message, ts.TimesiftWarning, stacklevel=2)
    return _as_maps(run, layers, template)


def _role_columns(run: "ts.Run", candidate: str | None) -> dict[str, str]:
    """The columns besides the predictors that the candidate reads, each with its role."""
    needed = run.predictor(candidate).roles
    return {name: role for role in needed for name in run.settings.roles[role]}


def _is_binary(run: "ts.Run") -> bool:
    return run.ladder.design.head.kind == "binary"


def _empty_layers(
    run: "ts.Run", candidate: str | None, shape: tuple[int, ...]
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


def _as_maps(run: "ts.Run", layers: dict[str, ts.Array], template: "xr.DataArray") -> "xr.Dataset":
    is_probability = run.ladder.design.head.kind in ("binary", "class")
    names = {"response": "probability" if is_probability else "prediction"}
    dims = ("response", *template.dims)
    maps = {names.get(kind, kind): (dims, values) for kind, values in layers.items()}
    maps["extrapolation"] = (template.dims, layers["extrapolation"].squeeze(axis=0))
    coords = {**template.coords, "response": list(run.ladder.design.y.variables)}
    result: xr.Dataset = _xarray().Dataset(maps, coords)
    return result


def _inputs(
    run: "ts.Run", grid: GridLike, static: "LayersLike | None", roles: dict[str, str]
) -> "xr.Dataset":
    """The grid and the static layers as one Dataset that has all that the run reads."""
    xarray = _xarray()
    recipe = run.recipe
    if isinstance(grid, xarray.DataArray):
        grid = grid.to_dataset(name=recipe.sensors[0] if len(recipe.sensors) == 1 else grid.name)
    if isinstance(static, dict):
        static = xarray.Dataset(static)
    parts = [each for each in (grid, static) if each is not None]
    try:
        data: xr.Dataset = xarray.merge(parts, join="exact", compat="override")
    except (ValueError, TypeError) as error:
        raise ts.TimesiftError(
            f"The grid and the static layers must be xarray objects on the same cells: {error}"
        ) from error
    lacking = [name for name in (*recipe.sensors, *recipe.static) if name not in data.variables]
    if lacking:
        raise ts.TimesiftError(
            f"The grid lacks {lacking}; it has {list(data.data_vars)}. Rename them."
        )
    for name, role in roles.items():
        if name not in data.variables:
            raise ts.TimesiftError(
                f"This run reads {name!r} as its `{role}`, and the grid lacks it. Add a layer or "
                f"a coordinate of that name, or one value for all cells: static={{{name!r}: ...}}."
            )
    return data


def _cells(
    run: "ts.Run",
    part: "xr.Dataset",
    like: "xr.DataArray",
    clock: Hashable,
    at: TimeLike | None,
    roles: Iterable[str],
) -> _Cells:
    recipe = run.recipe
    id = recipe.id or "id"
    sensors = {name: part[name].transpose(*like.dims, clock).to_numpy() for name in recipe.sensors}
    statics = {
        name: part[name].broadcast_like(like).transpose(*like.dims).to_numpy()
        for name in (*recipe.static, *roles)
    }
    has_readings = [np.isfinite(each).any(axis=-1) for each in sensors.values()]
    has_value = [pd.notna(each) for each in statics.values()]
    filled = np.logical_and.reduce(has_readings + has_value)
    names = pd.Categorical([f"{cell:09}" for cell in range(filled.sum())])
    targets = pd.DataFrame({id: names, **{name: each[filled] for name, each in statics.items()}})
    if recipe.target_time:
        targets[recipe.target_time] = at
    if not sensors:
        return _Cells(targets, None, filled)
    times = part[clock].to_numpy().astype("M8[us]")
    columns = {id: names.repeat(len(times)), recipe.time or "time": np.tile(times, len(names))}
    readings = {name: each[filled].ravel() for name, each in sensors.items()}
    return _Cells(targets, pd.DataFrame({**columns, **readings}, copy=False), filled)


def _predicted(
    run: "ts.Run", cells: _Cells, candidate: str | None, kinds: list[str], rule: str
) -> dict[str, pd.DataFrame]:
    """A [cell, response] table of each kind, or none if no cell has a whole record."""
    if cells.targets.empty:
        return {}
    # Filling would borrow from whichever cells share the chunk, so cells with gaps are dropped.
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ts.TimesiftWarning)
        try:
            return run.predict_each(
                cells.targets, cells.series, kinds, candidate, rule, gaps="drop"
            )
        except ts.RecordError:
            return {}


def range_change(now: "xr.Dataset", later: "xr.Dataset") -> "xr.Dataset":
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
    xarray = _xarray()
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
