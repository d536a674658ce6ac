"""A run's predictions over a gridded record."""

import itertools
import warnings
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

import timesift_core as ts

if TYPE_CHECKING:
    import xarray as xr

CHANGES = ("absent", "lost", "kept", "gained")
_READINGS_AT_ONCE = 3_000_000


def _xarray() -> Any:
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
    ranges = (
        [slice(at, at + step) for at in range(0, size, step)]
        for size, step in zip(shape, steps[::-1])
    )
    return itertools.product(*ranges)


def project(
    run: "ts.Run",
    grid: Any,
    static: Any = None,
    candidate: str | None = None,
    at: Any = None,
    rule: str = "youden",
    chunk: int | None = None,
) -> "xr.Dataset":
    """Predict every cell of a grid, `chunk` cells at a time, so a file is never read whole.

    The layers are `probability` (`prediction` for numeric responses), `presence`, `spread` for an
    ensemble, and `extrapolation`: the share of a cell's predictors outside the training range.
    Cells with no record, or with gaps, are NaN.

    Args:
        grid: An xarray Dataset with a variable per sensor and per static predictor, or one
            DataArray for a run with one sensor.
        static: A Dataset of further static predictors.
        at: The targets' time, for a run with `target_time`.
    """
    xarray, recipe = _xarray(), run.recipe
    data = _inputs(run, grid, static)
    first = data[(recipe.sensors or list(recipe.static))[0]]
    clock = next((dim for dim in first.dims if data[dim].dtype.kind == "M"), None)
    if recipe.sensors and clock is None:
        raise ts.TimesiftError("The grid needs a dimension of dates on the standard calendar.")
    if recipe.target_time and at is None:
        raise ts.TimesiftError("This run reads back from each target's time. Give `at`.")
    template = first.isel({clock: 0}, drop=True) if clock else first
    binary, variables = (
        run.ladder.design.head.loss == "cross_entropy",
        list(run.ladder.design.y.variables),
    )
    kinds = {
        "probability" if binary else "prediction": "response",
        "extrapolation": "extrapolation",
    }
    kinds |= {"presence": "presence"} if binary else {}
    kinds |= {"spread": "spread"} if run.predictor(candidate).stack else {}
    layers = {
        name: np.full(
            (1 if kind == "extrapolation" else len(variables), *template.shape),
            np.nan,
            float if kind == "response" else np.float32,
        )
        for name, kind in kinds.items()
    }
    cells, holed = (
        chunk
        or max(1, _READINGS_AT_ONCE // max(first.size // template.size * len(recipe.sensors), 100)),
        0,
    )
    for tile in _tiles(template.shape, cells):
        part = data.isel(dict(zip(template.dims, tile)))
        targets, series, filled = _tables(run, part, template[tile], clock, at)
        found = _predicted(run, targets, series, candidate, list(kinds.values()), rule)
        holed += len(targets) - (int(found["response"].notna().all(axis=1).sum()) if found else 0)
        for name, kind in kinds.items() if found else ():
            layers[name][(slice(None), *tile)][:, filled] = found[kind].to_numpy().T
    if np.isnan(layers["extrapolation"]).all():
        raise ts.TimesiftError(
            "No cell has a whole record for the run's period. Check the grid's dates."
        )
    if holed:
        warnings.warn(
            f"{holed} cells have gaps in their record, and are NaN.",
            ts.TimesiftWarning,
            stacklevel=2,
        )
    maps = {name: (("response", *template.dims), values) for name, values in layers.items()}
    maps["extrapolation"] = template.dims, layers["extrapolation"][0]
    result: xr.Dataset = xarray.Dataset(maps, {**template.coords, "response": variables})
    return result


def _inputs(run: "ts.Run", grid: Any, static: Any) -> Any:
    xarray, recipe = _xarray(), run.recipe
    if isinstance(grid, xarray.DataArray):
        grid = grid.to_dataset(name=recipe.sensors[0] if len(recipe.sensors) == 1 else grid.name)
    parts = [each for each in (grid, static) if each is not None]
    try:
        data = xarray.merge(parts, join="exact", compat="override")
    except (ValueError, TypeError) as error:
        raise ts.TimesiftError(
            f"The grid and the static layers must be xarray objects on the same cells: {error}"
        ) from error
    if lacking := [
        name for name in (*recipe.sensors, *recipe.static) if name not in data.variables
    ]:
        raise ts.TimesiftError(
            f"The grid lacks {lacking}; it has {list(data.data_vars)}. Rename them."
        )
    return data


def _tables(
    run: "ts.Run", part: Any, like: Any, clock: Any, at: Any
) -> tuple[pd.DataFrame, pd.DataFrame | None, ts.Array]:
    """The cells that have data as targets and readings, and a mask of them."""
    recipe, id = run.recipe, run.recipe.id or "id"
    sensors = {name: part[name].transpose(*like.dims, clock).to_numpy() for name in recipe.sensors}
    statics = {
        name: part[name].broadcast_like(like).transpose(*like.dims).to_numpy()
        for name in recipe.static
    }
    masks = [
        *(np.isfinite(each).any(axis=-1) for each in sensors.values()),
        *map(pd.notna, statics.values()),
    ]
    filled = np.logical_and.reduce(masks)
    names = pd.Categorical([f"{cell:09}" for cell in range(filled.sum())])
    targets = pd.DataFrame({id: names, **{name: each[filled] for name, each in statics.items()}})
    if recipe.target_time:
        targets[recipe.target_time] = at
    if not sensors:
        return targets, None, filled
    times = part[clock].to_numpy().astype("M8[us]")
    columns = {id: names.repeat(len(times)), recipe.time or "time": np.tile(times, len(names))}
    readings = {name: each[filled].ravel() for name, each in sensors.items()}
    return targets, pd.DataFrame({**columns, **readings}, copy=False), filled


def _predicted(
    run: "ts.Run",
    targets: pd.DataFrame,
    series: pd.DataFrame | None,
    candidate: str | None,
    kinds: list[str],
    rule: str,
) -> dict[str, pd.DataFrame]:
    if targets.empty:
        return {}
    # Filling would borrow from whichever cells share the chunk, so cells with gaps are dropped.
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ts.TimesiftWarning)
        try:
            return run.predict_each(targets, series, kinds, candidate, rule, gaps="drop")
        except ts.RecordError:
            return {}


def range_change(now: "xr.Dataset", later: "xr.Dataset") -> "xr.Dataset":
    """How each species' range differs between two projections of the same cells.

    `change` maps 0 absent, 1 lost, 2 kept and 3 gained. Those four names count the cells, and
    `percent_loss`, `percent_gain` and `percent_change` are shares of the present range.
    """
    xarray = _xarray()
    try:
        before, after = xarray.align(now["presence"], later["presence"], join="exact")
    except (KeyError, ValueError) as error:
        raise ts.TimesiftError(
            f"range_change needs two maps of presence, for the same cells and responses: {error}"
        ) from error
    change = (before * (1 + after) + 3 * (1 - before) * after).assign_attrs(
        flag_meanings=" ".join(CHANGES)
    )
    space = [dim for dim in change.dims if dim != "response"]
    counts = {name: (change == code).sum(space) for code, name in enumerate(CHANGES)}
    present = counts["lost"] + counts["kept"]
    loss, gain = (100 * counts[name] / present.where(present > 0) for name in ("lost", "gained"))
    shares = {"percent_loss": loss, "percent_gain": gain, "percent_change": gain - loss}
    result: xr.Dataset = xarray.Dataset({"change": change, **counts, **shares})
    return result
