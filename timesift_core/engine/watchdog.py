"""Names the learner that takes the program's own process down, which cannot speak for itself."""

import atexit
import contextlib
import multiprocessing
import subprocess
import sys
import threading
from collections.abc import Iterable, Iterator
from functools import cache
from typing import IO

from timesift_core.data.errors import listed

# It prints the last line that it got before its input closed. A finished fit leaves an empty one.
_SCRIPT = """
import sys
line = b""
for line in sys.stdin.buffer:
    pass
sys.stderr.buffer.write(line.lstrip())
"""
_watching = threading.Lock()


@cache
def _watcher() -> IO[bytes]:
    words = [sys.executable, "-I", "-S", "-c", _SCRIPT]
    process = subprocess.Popen(words, 0, stdin=subprocess.PIPE, start_new_session=True)
    assert process.stdin is not None
    atexit.register(_dismiss, process)
    return process.stdin


def _dismiss(process: subprocess.Popen[bytes]) -> None:
    process.kill()
    process.communicate()


def _tell(line: str) -> None:
    with contextlib.suppress(OSError):  # no fit should fail for want of a watcher
        _watcher().write(f"{line}\n".encode(errors="replace"))


@contextlib.contextmanager
def named_on_death(learners: Iterable[str]) -> Iterator[None]:
    """Should the process die inside this block, say which learners it was fitting."""
    # A learner's own inner fits, and those in a worker, are named by whoever started them.
    if multiprocessing.parent_process() or not _watching.acquire(blocking=False):
        yield
        return
    try:
        _tell(
            f"timesift: the process died while fitting {listed(dict.fromkeys(learners))}. A "
            "learner crashed or called os._exit, or the process was killed, perhaps for its memory."
        )
        yield
    finally:
        _tell("")
        _watching.release()
