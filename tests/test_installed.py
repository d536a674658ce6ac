"""The product as it is installed: from its wheel, outside the checkout, beside a new pack."""

import re
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pandas as pd

from support import ROOT

LADDER = """
import timesift_core as ts
assert "site-packages" in ts.__file__
sim = ts.simulate_records(150, "event", 2, 0.4, 0.95, days=9)
x = ts.grain_matrix(sim.readings, "unit", "time", "reading", ["day", "month"])
summary = ts.grain_ladder(x, sim.y, ts.my_pack_knn(k=9), metric="my_pack_mae").summary()
print(summary.query("best").grain.item())
"""


def test_the_wheel_runs_the_demo_and_a_scaffolded_pack(tmp_path):
    venv.create(tmp_path / "env")
    python, timesift = tmp_path / "env/bin/python", tmp_path / "env/bin/timesift"

    def call(*words):
        done = subprocess.run(list(map(str, words)), cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def install(source):
        pip, wheels = (sys.executable, "-m", "pip"), tmp_path / f"wheels-{source.name}"
        call(*pip, "wheel", "--no-deps", "--no-build-isolation", "-w", wheels, source)
        call(*pip, "--python", python, "install", "--no-deps", "-I", *wheels.iterdir())

    install(ROOT)
    # The dependencies come from this environment, behind what was just installed.
    site = Path(
        call(python, "-c", "import sysconfig; print(sysconfig.get_path('purelib'))").strip()
    )
    (site / "dependencies.pth").write_text(sysconfig.get_path("purelib"))

    assert "The best grain is week" in call(timesift, "demo", "--out", "demo")
    assert pd.read_csv(tmp_path / "demo/summary.csv").query("best")["grain"].item() == "week"

    call(timesift, "plugins", "new", "my-pack", "--dir", "pack")
    install(tmp_path / "pack")
    assert re.search(
        r"^[1-9]\d+ passed, 0 failed", call(timesift, "plugins", "check", "my-pack"), re.M
    )
    assert "passed" in call(python, "-m", "pytest", "pack")
    assert call(python, "-c", LADDER).strip() == "day"
