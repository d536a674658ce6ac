"""Coordinate columns as points, on a plane or on the globe."""

import re

import numpy as np
import pandas as pd

import timesift_core as ts

EARTH_KM = 6371.0088
_NORTHING = re.compile(r"(\b|_|decimal)lat|^north|^y$")
_LON_THEN_LAT = re.compile(r"(\b|_|decimal)(lon|lng).*(\b|_|decimal)lat")


def numbers_of(table: pd.DataFrame) -> ts.Array:
    values = np.column_stack([ts.as_numbers(table[name]) for name in table.columns])
    if not np.isfinite(values).all():
        row, column = np.argwhere(~np.isfinite(values))[0]
        raise ts.TimesiftError(
            f"Column {table.columns[column]!r} is blank for {table.index[row]!r}. Fill it in."
        )
    return values


def east_then_north(table: pd.DataFrame) -> pd.DataFrame:
    first = str(table.columns[0]).lower()
    return table.iloc[:, ::-1] if _NORTHING.search(first) else table


def points_of(table: pd.DataFrame, lonlat: bool | None) -> tuple[ts.Array, bool]:
    """Points whose straight distances order as the real ones do, and whether they are on a globe.

    Unless `lonlat` says, columns are degrees if they are named like longitude and latitude.
    """
    table = east_then_north(table)
    values = numbers_of(table)
    if lonlat is None:
        names = " ".join(map(str, table.columns)).lower()
        lonlat = bool(_LON_THEN_LAT.search(names))
    if not lonlat:
        return values, False
    if values.shape[1] != 2 or (np.abs(values).max(axis=0) > (360, 90)).any():
        raise ts.TimesiftError(
            f"{list(table.columns)} are not longitude and latitude in degrees. Set lonlat=False."
        )
    east, north = np.radians(values).T
    directions = [np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)]
    return EARTH_KM * np.column_stack(directions), True


def chord(distance: float, on_globe: bool) -> float:
    """The straight line between points that lie `distance` apart: on the globe, in kilometres."""
    if not on_globe:
        return distance
    angle = min(distance / EARTH_KM, np.pi)
    return 2 * EARTH_KM * float(np.sin(angle / 2))
