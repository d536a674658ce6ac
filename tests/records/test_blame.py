"""A fault of the installation is never put down to a file or a statistic."""

import numba
import pandas as pd
import pytest

import timesift_core as ts
from support import binned, readings
from timesift_records.files import logger_exports


def cannot_cache():
    """numba refuses to cache a function that has no source file."""
    numba.njit(eval("lambda: 1"), cache=True)


def out_of_memory():
    raise MemoryError


def missing_library():
    raise ImportError("a library is missing")


FAULTS = pytest.mark.parametrize(
    ("fault", "error"),
    [(cannot_cache, RuntimeError), (out_of_memory, MemoryError), (missing_library, ImportError)],
)


def read_export(fault, folder, monkeypatch):
    class Faulty(ts.Reader):
        name = "faulty"

        def recognises(self, path, head):
            return True

        def read(self, path, date_order):
            fault()

    monkeypatch.setattr(logger_exports, "all_readers", lambda: [Faulty()])
    (folder / "export.txt").write_text("1;2")
    ts.read_loggers(folder)


@FAULTS
def test_an_export_is_not_blamed(tmp_path, monkeypatch, fault, error):
    with pytest.raises(error):
        read_export(fault, tmp_path, monkeypatch)


@FAULTS
def test_a_table_is_not_blamed(tmp_path, monkeypatch, fault, error):
    monkeypatch.setattr(pd, "read_excel", lambda *_, **__: fault())
    pd.DataFrame({"a": [1]}).to_excel(tmp_path / "table.xlsx")
    with pytest.raises(error):
        ts.read_table(tmp_path / "table.xlsx")


@FAULTS
def test_a_statistic_is_not_blamed(fault, error):
    class Innocent(ts.Statistic):
        name = "innocent"

        def reduce(self, bins):
            fault()

    with pytest.raises(error):
        binned(readings(), stats=Innocent())


def test_only_an_error_of_parsing_means_a_damaged_export(tmp_path, monkeypatch):
    with pytest.raises(ts.TimesiftError, match=r"export\.txt is damaged"):
        read_export(lambda: float("twelve"), tmp_path, monkeypatch)
    with pytest.raises(ts.PluginError, match=r"'faulty' stopped on export\.txt with TypeError"):
        read_export(lambda: len(12), tmp_path, monkeypatch)
