"""The pack that `timesift plugins new` writes is strictly typed, so mypy finds a wrong plugin."""

import os
import re
import subprocess
import sys

from support import ROOT, command, installed
from timesift_study.cli.new_pack import new_pack

WRONG = """
import timesift_core as ts


class Guess(ts.BaseLearner):
    name = "guess"
    multi = "both"  # wrong

    def fit(self, task: ts.Training) -> float:  # wrong
        return 0.5


class Word(ts.Metric):
    name = "word"
    higher_is_better = True

    def score(self, y: ts.Array, p: ts.Array) -> str:  # wrong
        return "good"


class Idle(ts.Chooser):
    name = "idle"


ts.register(Idle())  # wrong
ts.pipeline(Word(), "elasticnet")  # wrong
"""


def test_mypy_accepts_the_scaffold_and_rejects_each_wrong_plugin(tmp_path):
    new_pack("my_pack", tmp_path)
    (tmp_path / "wrong.py").write_text(WRONG)
    done = subprocess.run(
        # As for an installed package, errors inside timesift are not the pack's.
        [sys.executable, "-m", "mypy", "--strict", "--follow-imports=silent", "."],
        cwd=tmp_path,
        env={
            **os.environ,
            "MYPYPATH": os.pathsep.join(map(str, (ROOT, ROOT / "plugins"))),
            "MYPY_CACHE_DIR": str(ROOT / ".mypy_cache/scaffold"),
        },
        capture_output=True,
        text=True,
    )
    found = set(re.findall(r"^(\S+):(\d+): error", done.stdout, re.M))
    marked = [at for at, line in enumerate(WRONG.splitlines(), 1) if line.endswith("# wrong")]
    assert found == {("wrong.py", str(at)) for at in marked}, done.stdout + done.stderr


def test_the_scaffold_passes_the_kit(tmp_path):
    new_pack("my_pack", tmp_path / "pack")
    source = (tmp_path / "pack/my_pack/__init__.py").read_text("utf-8")
    done = command("plugins", "check", "my_pack", env=installed(tmp_path, {"my_pack": source}))
    assert done.returncode == 0, done.stdout
    assert "check_threads" in done.stdout
