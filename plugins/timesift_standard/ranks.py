"""Ranks of many rows at once."""

import pandas as pd

import timesift_core as ts


def midranks(values: ts.Array) -> ts.Array:
    """Ranks from 1 along each row, with ties sharing their mean rank."""
    # scipy's rankdata gives the same, but loading it would add 0.4 s to every command.
    return pd.DataFrame(values.T, copy=False).rank().to_numpy().T
