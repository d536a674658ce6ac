"""Where a command writes: never over a file that it reads, and whole or not at all."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

import attrs

from timesift_core.data import TimesiftError
from timesift_core.storage import check_folder, replacing
from timesift_records.api import OUTPUT_LIST, files_in, mark_as_output, outputs_in

FIGURES = "figures"


@attrs.frozen
class Outputs:
    """The files that a command will write into one folder, which lists them as results."""

    folder: Path
    names: Sequence[str]

    @property
    def _paths(self) -> list[Path]:
        return [self.folder / name for name in (*self.names, OUTPUT_LIST)]

    def check(self, readings: Path | None = None, *others: Path | None) -> None:
        """Refuse, before any work, what cannot be written or would replace a file that is read."""
        self._check_writable()
        self.check_spares(*others)
        if readings is None:
            return
        self.check_spares(*files_in(readings))
        if self.folder.exists() and self.folder.samefile(readings):
            raise TimesiftError(
                f"{str(readings)!r} is the folder of readings, and results do not belong among "
                "them. Point --out to another folder."
            )

    def check_spares(self, *inputs: Path | None) -> None:
        """Refuse to replace any of these files, under whatever name or link it is reached."""
        replaced = [path for path in self._paths if path.exists()]
        for source in inputs:
            if source is not None and source.exists() and any(map(source.samefile, replaced)):
                raise TimesiftError(
                    f"The output would replace the input {str(source)!r}. Change --out."
                )

    def check_cache(self, cache: Path) -> None:
        """Refuse a cache that cannot be written, or that would stand where a result belongs."""
        check_folder(cache)
        for path in self._paths:
            if cache.resolve().is_relative_to(path.resolve()):
                raise TimesiftError(
                    f"The output {str(path)!r} would replace the cache. Change --cache."
                )

    def _check_writable(self) -> None:
        check_folder(self.folder)
        for path in self._paths:
            if path.exists() and not path.is_file():
                raise TimesiftError(
                    f"Cannot write {str(path)!r}: it is not a file. Move it, or change --out."
                )
        listing = self.folder / OUTPUT_LIST
        if listing.exists() and not os.access(listing, os.R_OK | os.W_OK):
            raise self._unlisted("Permission denied")

    @contextmanager
    def writing(self) -> Iterator[dict[str, Path]]:
        """A scratch path for each name. Earlier files are replaced once all are written."""
        with ExitStack() as stack:
            yield {name: stack.enter_context(replacing(self.folder / name)) for name in self.names}
            self._mark()

    @classmethod
    def fill_folder(cls, folder: Path, files: Mapping[str, bytes]) -> None:
        """Write the files, and remove those of an earlier command that they do not replace."""
        outputs = cls(folder, list(files))
        outputs._check_writable()
        earlier = outputs_in(folder)
        with outputs.writing() as paths:
            for name, content in files.items():
                paths[name].write_bytes(content)
        for path in folder.glob("*.svg"):
            if path.name in earlier and path.name not in files:
                path.unlink()

    def check_written_by_us(self) -> None:
        """Refuse to replace a file of the user's own that has the name of a result."""
        ours = outputs_in(self.folder)
        if (self.folder / "run.timesift").exists():  # as left by a release that kept no list
            ours |= {"run.timesift", "report.html", "summary.csv", "scores.csv", "repairs.csv"}
        for name in self.names:
            if (self.folder / name).exists() and name not in ours:
                raise TimesiftError(
                    f"The output would replace your {str(self.folder / name)!r}. Change --out."
                )
        # The figures' names follow from the result, so only their pattern is known here.
        figures = self.folder / FIGURES
        drawn = outputs_in(figures)
        for path in figures.glob("[0-9][0-9]*-*.svg"):
            if path.name not in drawn:
                raise TimesiftError(
                    f"A numbered figure could replace your {str(path)!r}. Move it, or change --out."
                )

    def _mark(self) -> None:
        try:
            mark_as_output(self.folder, self.names)
        except OSError as error:
            raise self._unlisted(str(error.strerror)) from error
        except UnicodeError as error:
            raise self._unlisted("It is not UTF-8 text") from error

    def _unlisted(self, reason: str) -> TimesiftError:
        return TimesiftError(
            f"Cannot update {str(self.folder / OUTPUT_LIST)!r}, the list that keeps results from "
            f"being read as readings. {reason}. Put that right, or change --out."
        )
