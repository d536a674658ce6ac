"""Maps of folds, projections and range changes."""

import sys
from typing import Any

import numpy as np
import pandas as pd
lazy import xarray as xr
lazy from matplotlib.axes import Axes
lazy from matplotlib.colors import ListedColormap

import timesift_core as ts
from timesift_sdm.geometry import east_then_north
from timesift_sdm.projection import CHANGES

_MAIN_LAYERS = ("change", "probability", "prediction")
_SIZE = {"height": 5, "width": 6.5}
_CLASSES = {"change": CHANGES, "presence": ("absent", "present")}
_COLOURS = {
    "absent": "#e4e4e4",
    "lost": "#D55E00",
    "kept": "#0072B2",
    "gained": "#F0E442",
    "present": "#0072B2",
}


def plot_map(result: object, ax: Axes | None) -> Axes | None:
    """A map, or None for any other result. Of several responses, the first is drawn."""
    if isinstance(result, ts.Folds) and result.coords is not None:
        return _draw_folds(result, result.coords, ax)
    # Whoever holds a projection has imported xarray already.
    xarray = sys.modules.get("xarray")
    if xarray is None:
        return None
    if isinstance(result, xarray.Dataset):
        result = next((result[name] for name in _MAIN_LAYERS if name in result), None)
    if not isinstance(result, xarray.DataArray):
        return None
    layer = result.isel(response=0, missing_dims="ignore")
    return _draw_layer(layer, ax) if layer.ndim == 2 else None


def _frame(ax: Axes, east: str, north: str, latitudes: ts.Array) -> Axes:
    """Label the axes, and shorten degrees of longitude as the globe does."""
    degrees = "lat" in str(north).lower() and np.abs(latitudes).max() <= 90
    shortening = max(np.cos(np.radians(latitudes.mean())), 0.1) if degrees else 1
    ax.set_aspect(1 / shortening)
    ax.set(xlabel=ts.plain_text(east), ylabel=ts.plain_text(north))
    return ax


def _draw_folds(folds: ts.Folds, coords: pd.DataFrame, ax: Axes | None) -> Axes:
    ax = ts.new_axes(ax, **_SIZE)
    east, north = coords.to_numpy().T
    for position, label in enumerate(folds.labels):
        rows = folds.test(label)
        ax.scatter(
            east[rows], north[rows], s=22, label=f"fold {label}", **ts.series_style(position)
        )
    return ts.legend(_frame(ax, coords.columns[0], coords.columns[1], north))


def _draw_layer(layer: xr.DataArray, ax: Axes | None) -> Axes:
    ax = ts.new_axes(ax, **_SIZE)
    east, north = east_then_north(pd.DataFrame(columns=layer.dims)).columns
    classes = _CLASSES.get(str(layer.name), ())
    style: dict[str, Any]
    if classes:
        colours = ListedColormap([_COLOURS[name] for name in classes])
        style = {"cmap": colours, "vmin": -0.5, "vmax": len(classes) - 0.5}
    else:
        style = {"cmap": "viridis", "vmin": None if layer.name == "prediction" else 0}
    mesh = ax.pcolormesh(
        layer[east], layer[north], layer.transpose(north, east), rasterized=True, **style
    )
    bar = ax.figure.colorbar(mesh, ax=ax, label=ts.plain_text(layer.name), shrink=0.8)
    if classes:
        bar.set_ticks(range(len(classes)), labels=classes)
    if "response" in layer.coords:
        ax.set_title(ts.plain_text(layer["response"].item()))
    return _frame(ax, east, north, layer[north].to_numpy())
