"""Maps of folds, projections and range changes."""

import sys
from typing import Any

import numpy as np
import pandas as pd

import timesift_core as ts
from timesift_sdm.geometry import east_then_north
from timesift_sdm.projection import CHANGES

_MAIN_LAYERS = ("change", "probability", "prediction")
_CLASSES = {"change": CHANGES, "presence": ("absent", "present")}
_COLOURS = {
    "absent": "#e4e4e4",
    "lost": "#D55E00",
    "kept": "#0072B2",
    "gained": "#F0E442",
    "present": "#0072B2",
}


def plot_map(result: Any, ax: Any) -> Any:
    """A map, or None for any other result. Of several responses, the first is drawn."""
    if isinstance(result, ts.Folds) and result.coords is not None:
        return _folds(result, result.coords, ts.new_axes(ax, 5, 6.5))
    xarray = sys.modules.get("xarray")
    if xarray and isinstance(result, xarray.Dataset):
        result = next((result[name] for name in _MAIN_LAYERS if name in result), None)
    if xarray and isinstance(result, xarray.DataArray):
        layer = result.isel(response=0) if "response" in result.dims else result
        return _layer(layer, ts.new_axes(ax, 5, 6.5)) if layer.ndim == 2 else None
    return None


def _frame(ax: Any, east: Any, north: Any, latitudes: ts.Array) -> Any:
    degrees = "lat" in str(north).lower() and np.abs(latitudes).max() <= 90
    ax.set_aspect(1 / max(np.cos(np.radians(latitudes.mean())), 0.1) if degrees else 1)
    ax.set(xlabel=ts.plain_text(east), ylabel=ts.plain_text(north))
    return ax


def _folds(folds: ts.Folds, coords: pd.DataFrame, ax: Any) -> Any:
    east, north = coords.to_numpy().T
    for position, label in enumerate(folds.labels):
        rows = folds.test(label)
        ax.scatter(
            east[rows], north[rows], s=22, label=f"fold {label}", **ts.series_style(position)
        )
    return ts.legend(_frame(ax, coords.columns[0], coords.columns[1], north))


def _layer(layer: Any, ax: Any) -> Any:
    from matplotlib.colors import ListedColormap

    east, north = east_then_north(pd.DataFrame(columns=layer.dims)).columns
    classes = _CLASSES.get(layer.name, ())
    style: dict[str, Any] = {"cmap": "viridis", "vmin": None if layer.name == "prediction" else 0}
    if classes:
        style = {
            "cmap": ListedColormap([_COLOURS[name] for name in classes]),
            "vmin": -0.5,
            "vmax": len(classes) - 0.5,
        }
    mesh = ax.pcolormesh(
        layer[east], layer[north], layer.transpose(north, east), rasterized=True, **style
    )
    bar = ax.figure.colorbar(mesh, ax=ax, label=ts.plain_text(layer.name), shrink=0.8)
    if classes:
        bar.set_ticks(range(len(classes)), labels=classes)
    if "response" in layer.coords:
        ax.set_title(ts.plain_text(layer["response"].item()))
    return _frame(ax, east, north, layer[north].to_numpy())
