"""Finished fits on disk, so that a killed run resumes and a wider one fits only what is new.

An entry is named by a digest of all that its fit depends on, so a stale one is never looked up.
It is written under another name first, and carries checksums, so a torn one is never believed.
"""

import os
import weakref
from pathlib import Path

import attrs

from timesift_core.data.errors import TimesiftError, warn
from timesift_core.data.matrix import TimesiftMatrix
from timesift_core.engine.fingerprint import code_digest, data_digest
from timesift_core.engine.installation import Untrusted
from timesift_core.engine.jobs import Job, Outcome
from timesift_core.engine.parts import Part
from timesift_core.engine.resampling import SchemeResplitter
from timesift_core.storage.archive import Reader, Writer
from timesift_core.storage.atomic import PathLike, check_folder, replacing


class Cache:
    """Serves one engine, whose jobs share their head, metric, control and fold scheme."""

    def __init__(self, folder: PathLike) -> None:
        if not isinstance(folder, str | os.PathLike):
            raise TimesiftError(f"cache takes a folder's path, not {folder!r}.")
        self.folder = Path(folder)
        check_folder(self.folder)
        self._matrices = weakref.WeakKeyDictionary[TimesiftMatrix, bytes]()
        self._learners: dict[int, bytes | None] = {}

    def path(self, x: TimesiftMatrix, job: Job) -> Path | None:
        """Where a job's entry lies; None if its learner cannot be told from a changed one."""
        if id(job.learner) not in self._learners:
            self._learners[id(job.learner)] = _learner_digest(job)
        if (learner := self._learners[id(job.learner)]) is None:
            return None
        if x not in self._matrices:
            self._matrices[x] = data_digest(attrs.evolve(x, roles={}))
        own = job.seed, job.train, job.y, job.groups, job.groupings, job.variables, job.predict
        outer = job.outer and attrs.evolve(job.outer, coords=None, resplitter=None)
        rule = job.outer and job.outer.resplitter
        split_by = rule.targets if isinstance(rule, SchemeResplitter) else None
        more = job.outcomes, job.shown, outer, split_by
        name = data_digest(self._matrices[x], learner, own, more).hex()[:40]
        return self.folder / name[:2] / f"{name[2:]}.timesift-fit"

    def get(self, path: Path, job: Job) -> Outcome | None:
        try:
            reader = Reader(path)
            name, predicted, seconds, state = reader.decode(reader.manifest["entry"])
            if name != path.name or (job.keep and state is None):
                return None
            if not job.keep:
                return Outcome(predicted, None, seconds)
            # The same response may stand in another column this time.
            part = attrs.evolve(Part.load(job.learner, state), columns=job.columns)
        except Exception:  # whatever is wrong with an entry, the fit runs again
            return None
        return Outcome(predicted, part, seconds)

    def put(self, path: Path, job: Job, outcome: Outcome) -> None:
        writer = Writer()
        try:
            state = None if outcome.part is None else writer.encode(outcome.part.dump(job.learner))
        except Exception:  # a model that cannot be stored still leaves predictions worth keeping
            state = None
        entry = [path.name, writer.encode(outcome.predicted), outcome.seconds, state]
        try:
            with replacing(path, durable=False) as scratch:
                writer.write(scratch, {"entry": entry})
        except TimesiftError as error:
            warn(f"Finished fits cannot be kept in {str(self.folder)!r}: {error.__cause__}")


def _learner_digest(job: Job) -> bytes | None:
    rule = job.outer and job.outer.resplitter
    scheme = rule.scheme if isinstance(rule, SchemeResplitter) else rule
    try:
        return code_digest(job.learner, job.head, job.metric, job.control, scheme)
    except Untrusted as reason:
        warn(f"The fits of {job.learner.name!r} are not cached: {reason}.")
        return None
