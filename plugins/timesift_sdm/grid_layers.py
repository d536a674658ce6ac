"""Opens a grid's layers, checks them against a run, and cuts them into tiles."""

import itertools
import os
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from types import ModuleType

lazy import xarray as xr

import timesift_core as ts

type GridLike = xr.Dataset | xr.DataArray | str | os.PathLike[str]
type LayersLike = GridLike | dict[str, xr.DataArray | float | str]

VALUES_AT_ONCE = 3_000_000


def require_xarray() -> ModuleType:
    try:
        import xarray
    except ImportError:
        raise ts.TimesiftError(
            "Maps need xarray; install it with: pip install xarray netCDF4"
        ) from None
    return xarray


def tiles(shape: tuple[int, ...], cells: int) -> Iterator[tuple[slice, ...]]:
    """Blocks of at most `cells` cells, whole along the last dimensions where they fit."""
    steps = []
    for size in shape[::-1]:
        steps.append(max(1, min(size, cells)))
        cells //= max(size, 1)
    ranges = [
        [slice(at, at + step) for at in range(0, size, step)]
        for size, step in zip(shape, steps[::-1])
    ]
    return itertools.product(*ranges)


def open_layers(
    run: ts.Run,
    grid: GridLike,
    static: LayersLike | None,
    roles: dict[str, str],
    files: ExitStack,
) -> xr.Dataset:
    """The grid and the static layers as one Dataset that has all that the run reads.

    Files stay unread, and open until `files` closes.
    """
    xarray = require_xarray()
    recipe = run.recipe
    if isinstance(grid, str | os.PathLike):
        grid = files.enter_context(_opened(Path(grid)))
    if isinstance(static, str | os.PathLike):
        static = files.enter_context(_opened(Path(static)))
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
            f"The grid lacks {lacking}; it has {list(data.data_vars)}. Rename them, as in "
            f"xr.open_dataset(path).rename({{...: {lacking[0]!r}}})."
        )
    for name, role in roles.items():
        if name not in data.variables:
            raise ts.TimesiftError(
                f"This run reads {name!r} as its `{role}`, and the grid lacks it. Add a layer or "
                f"a coordinate of that name, or one value for all cells: static={{{name!r}: ...}}."
            )
    return data


def _opened(path: Path) -> xr.Dataset:
    if not path.expanduser().exists():
        raise ts.TimesiftError(f"There is no file {str(path)!r}.")
    try:
        # A layer in "days", such as snow cover, holds numbers and not durations.
        data: xr.Dataset = require_xarray().open_dataset(path, decode_timedelta=False, cache=False)
    except (OSError, ValueError, ImportError) as error:
        raise ts.TimesiftError(
            f"{str(path)!r} cannot be opened as NetCDF. Check that it is one, and that netCDF4 is "
            f"installed (pip install netCDF4): {error}"
        ) from error
    return data
