"""Finished fits on disk, so that a killed run resumes and a wider one fits only what is new.

An entry is named by a digest of all that its fit depends on, so a stale one is never looked up.
It is written under another name first, and carries checksums, so a torn one is never believed.
"""

import contextlib
import os
from pathlib import Path

from timesift_core.data.errors import TimesiftError, warn
from timesift_core.data.matrix import TimesiftMatrix
from timesift_core.engine.fingerprint import environment, fingerprint
from timesift_core.engine.fitting import Part
from timesift_core.engine.jobs import Job, Outcome
from timesift_core.storage.archive import Reader, Writer
from timesift_core.storage.atomic import PathLike, check_folder, replacing


class Cache:
    def __init__(self, folder: PathLike) -> None:
        if not isinstance(folder, str | os.PathLike):
            raise TimesiftError(f"cache takes a folder's path, not {folder!r}.")
        self.folder = Path(folder)
        check_folder(self.folder)
        self._digests: dict[int, bytes | None] = {}

    def path(self, x: TimesiftMatrix, job: Job) -> Path | None:
        """Where a job's entry lies; None if its learner cannot be told from a changed one."""
        if id(x) not in self._digests:
            self._digests[id(x)] = fingerprint(x)
        if id(job.learner) not in self._digests:
            try:
                code = fingerprint(
                    job.learner, job.head, job.metric, job.control, environment(job.learner)
                )
                self._digests[id(job.learner)] = code
            except Exception as error:  # a learner may hold any object at all
                self._digests[id(job.learner)] = None
                warn(
                    f"The fits of {job.learner.name!r} are not cached, as changes to it could go "
                    f"unnoticed: {error}"
                )
        if (learner := self._digests[id(job.learner)]) is None:
            return None
        own = job.seed, job.train, job.y, job.groups, job.variables, job.predict
        name = fingerprint(self._digests[id(x)], learner, own).hex()[:40]
        return self.folder / name[:2] / f"{name[2:]}.timesift-fit"

    def get(self, path: Path, job: Job) -> Outcome | None:
        with contextlib.suppress(Exception):  # whatever is wrong with an entry, the fit runs again
            reader = Reader(path)
            name, predicted, state = reader.decode(reader.manifest["entry"])
            if name == path.name and (state is not None or not job.keep):
                return predicted, Part.load(
                    job.learner, [job.columns, *state[1:]]
                ) if job.keep else None
        return None

    def put(self, path: Path, job: Job, outcome: Outcome) -> None:
        (predicted, part), writer = outcome, Writer()
        try:
            entry = writer.encode([path.name, predicted, part and part.dump(job.learner)])
        except Exception:  # a model that cannot be stored still leaves predictions worth keeping
            entry = writer.encode([path.name, predicted, None])
        try:
            with replacing(path, durable=False) as scratch:
                writer.write(scratch, {"entry": entry})
        except TimesiftError as error:
            warn(f"Finished fits cannot be kept in {str(self.folder)!r}: {error.__cause__}")
