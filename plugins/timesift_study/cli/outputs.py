"""Where a command writes: never over a file that it reads, and whole or not at all."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

import attrs

from timesift_core.data import TimesiftError
from timesift_core.storage import check_folder, replacing
from timesift_records.files.folders import files_in, mark_as_output


@attrs.frozen
class Outputs:
    """The files that a command will write into one folder.

    Attributes:
        marked: Whether the folder notes them as results, which keeps them out of its readings.
    """

    folder: Path
    names: Sequence[str]
    marked: bool = True

    @classmethod
    def one_file(cls, path: Path, readings: Path) -> "Outputs":
        among_readings = readings.resolve() in path.parent.resolve().joinpath(path.name).parents
        return cls(path.parent, [path.name], marked=among_readings)

    def check(self, readings: Path | None = None, *tables: Path | None) -> None:
        """Refuse, before any work, to replace one of the files that are read."""
        check_folder(self.folder)
        existing = [self.folder / name for name in self.names if (self.folder / name).exists()]
        inputs = [table for table in tables if table is not None and table.exists()]
        if readings is not None:
            inputs += files_in(readings)
        for source in inputs:
            if any(map(source.samefile, existing)):
                raise TimesiftError(
                    f"The output would replace the input {str(source)!r}. Change --out."
                )
        if readings is not None and self.folder.exists() and self.folder.samefile(readings):
            raise TimesiftError(
                f"{str(readings)!r} is the folder of readings, and results do not belong among "
                "them. Point --out to another folder."
            )

    @contextmanager
    def writing(self) -> Iterator[dict[str, Path]]:
        """A scratch path for each name. Earlier files are replaced once all are written."""
        with ExitStack() as stack:
            yield {name: stack.enter_context(replacing(self.folder / name)) for name in self.names}
            if self.marked:
                mark_as_output(self.folder, self.names)
