"""Which files of a folder are readings: all but hidden files and timesift's own output."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from timesift_core.data import TimesiftError
from timesift_core.storage import PathLike

OUTPUT_LIST = ".timesift-output"
"""Names, a line each, the files that a command wrote into the same folder."""
_OWN_SUFFIXES = (".timesift", ".timesift-fit")


def files_in(source: PathLike | Sequence[PathLike]) -> list[Path]:
    """The file, the files of a list, or the readings below a folder."""
    if not isinstance(source, str | os.PathLike):
        return [file for each in source for file in files_in(each)]
    path = Path(source)
    if not path.exists():
        raise TimesiftError(f"There is no file or folder {str(path)!r}.")
    if not path.is_dir():
        return [path]
    below = list(path.rglob("*"))
    written = {
        listing.with_name(name)
        for listing in below
        if listing.name == OUTPUT_LIST
        for name in outputs_in(listing.parent)
    }
    files = sorted(
        file
        for file in below
        if file not in written and file.suffix not in _OWN_SUFFIXES and file.is_file()
        if not any(part.startswith(".") for part in file.relative_to(path).parts)
    )
    if not files:
        raise TimesiftError(f"The folder {str(path)!r} holds no files.")
    return files


def outputs_in(folder: Path) -> set[str]:
    listing = folder / OUTPUT_LIST
    return set(filter(None, listing.read_text("utf-8").split("\n"))) if listing.exists() else set()


def mark_as_output(folder: Path, names: Iterable[str]) -> None:
    """Note that these files are results, so that they are never read as readings."""
    listed = sorted(outputs_in(folder) | set(names))
    folder.mkdir(parents=True, exist_ok=True)
    (folder / OUTPUT_LIST).write_text("".join(f"{name}\n" for name in listed), "utf-8")
