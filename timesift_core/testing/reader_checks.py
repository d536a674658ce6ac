"""Checks of a reader."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from timesift_core.contracts.reader import Reader
from timesift_core.contracts.sample import Sample
from timesift_core.testing.failures import SampleCheck, blamed, require

_FOREIGN: dict[str, str | bytes] = {
    "readings.csv": "id,time,temperature\nridge,2021-03-01 00:00,4.5\n",
    "notes.txt": "Downloaded in the rain.",
    "empty.csv": "",
    "photo.jpg": bytes(range(256)),
}


def checks(_: Reader, sample: Sample) -> Iterator[SampleCheck]:
    yield check_leaves_other_files
    if sample.files:
        yield from (check_recognises, check_table)


@contextmanager
def _written(files: Mapping[str, str | bytes]) -> Iterator[list[Path]]:
    with TemporaryDirectory() as folder:
        paths = [Path(folder, Path(name).name) for name in files]
        for path, content in zip(paths, files.values()):
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        yield paths


def _recognises(reader: Reader, path: Path) -> bool:
    with blamed(reader, f"`recognises` fails on {path.name}", "It is asked about every file."):
        return reader.recognises(path, path.read_text("utf-8-sig", "replace")[:8192])


def check_leaves_other_files(reader: Reader, _: Sample) -> None:
    with _written(_FOREIGN) as paths:
        for path in paths:
            advice = f"it claims {path.name}, which no logger wrote. Look for the maker's header."
            require(not _recognises(reader, path), reader, advice)


def check_recognises(reader: Reader, sample: Sample) -> None:
    with _written(sample.files) as paths:
        for path in paths:
            require(_recognises(reader, path), reader, f"it does not recognise {path.name}.")


def check_table(reader: Reader, sample: Sample) -> None:
    with _written(sample.files) as paths:
        for path in paths:
            with blamed(reader, f"it cannot read {path.name}"):
                table = reader.read(path, None)
            _check_columns(reader, table)


def _check_columns(reader: Reader, table: pd.DataFrame) -> None:
    laid_out = isinstance(table, pd.DataFrame) and list(table.columns[:2]) == ["id", "time"]
    advice = "`read` must give a table of `id`, `time` and then the sensors, with some rows."
    require(laid_out and table.shape[1] > 2 and len(table), reader, advice)
    require(table["id"].notna().all(), reader, "`id` must be the serial in every row.")
    timed = table["time"].dtype.kind == "M" and table["time"].notna().all()
    require(timed, reader, "`time` must be a time in every row. Parse it with ts.as_times.")
    for name in table.columns[2:]:
        numeric = table[name].dtype.kind in "fiu" and not np.isinf(table[name]).any()
        require(numeric, reader, f"sensor {name!r} must be numbers, with NaN for an error code.")
