"""Writes tables for spreadsheets."""

import pandas as pd

from timesift_core.data import Folds, folds_to_table
from timesift_core.storage import PathLike, write_text
from timesift_records.files.tables import csv_text


def write_table(table: pd.DataFrame, file: PathLike) -> None:
    """Write a table as CSV, with text that a spreadsheet would run as a formula escaped."""
    write_text(file, csv_text(table))


def write_folds(folds: Folds, file: PathLike) -> None:
    """Write a fold map as CSV, with its groups and its buffer."""
    write_table(folds_to_table(folds), file)
