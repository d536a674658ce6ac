"""Writes that replace a file whole or not at all."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from timesift_core.data.errors import TimesiftError

PathLike = str | os.PathLike[str]


@contextmanager
def replacing(path: PathLike, durable: bool = True) -> Iterator[Path]:
    """A scratch path that takes the place of `path` once the block ends without an error."""
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise TimesiftError(f"Cannot write {os.fspath(path)!r}: it is not a file. Name a file.")
    scratch = target.with_name(f".{secrets.token_hex(4)}-{target.name}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield scratch
            if durable:
                with scratch.open("rb+") as written:
                    os.fsync(written.fileno())
            scratch.replace(target)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise TimesiftError(f"Cannot write {os.fspath(path)!r}: {error.strerror}.") from error


def write_text(path: PathLike, text: str) -> None:
    """Write UTF-8, replacing the file whole or not at all."""
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="")


def check_folder(path: Path) -> None:
    """Refuse, before any long work, a folder that results could not be written to."""
    nearest = next(each for each in (path.resolve(), *path.resolve().parents) if each.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise TimesiftError(f"Cannot write under {str(nearest)!r}. Name a folder that is yours.")
