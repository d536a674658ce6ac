"""No command replaces a file that it reads, and no result is read as readings."""

import pandas as pd
import pytest

import timesift_core as ts
from support import command, run_on

RUN = "run targets.csv readings --id unit --y v* --grains month --inner 0 --learner tree"


@pytest.fixture
def study(sim, tmp_path):
    (tmp_path / "readings/later").mkdir(parents=True)
    sim.readings[:9000].to_csv(tmp_path / "readings/first.csv", index=False)
    sim.readings[9000:].to_csv(tmp_path / "readings/later/scores.csv", index=False)
    for name in ("targets.csv", "problems.csv"):
        sim.y.to_csv(tmp_path / name)
    (tmp_path / "summary.csv").write_text("serial,plot\n1,a\n")
    (tmp_path / "link.csv").symlink_to("targets.csv")
    ts.save(run_on(sim, learners="tree", sift="month", n_inner=None), tmp_path / "saved")
    return tmp_path


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"{RUN} --plots summary.csv --out .", "summary.csv"),
        (f"{RUN} --out readings", "folder of readings"),
        (f"{RUN} --out readings/later", "scores.csv"),
        ("check readings --id unit --targets problems.csv --out .", "problems.csv"),
        ("predict saved targets.csv readings --plots summary.csv --out summary.csv", "summary"),
        ("predict saved targets.csv readings --out link.csv", "targets.csv"),
        ("predict saved targets.csv readings --out readings/first.csv", "first.csv"),
        ("predict saved targets.csv readings --out saved", "saved"),
    ],
)
def test_an_input_is_never_replaced(study, line, message):
    before = contents(study)
    done = command(*line.split(), cwd=study)
    assert (done.returncode, message in done.stderr) == (1, True), done.stderr
    assert contents(study) == before


def test_results_below_the_readings_are_not_read_back(study):
    before = ts.grain_matrix(study / "readings", "unit", "time", grain="month")
    for line in (
        f"{RUN} --out readings/results",
        "check readings --id unit --out readings/results",
        "predict saved targets.csv readings --out readings/later/predicted.csv",
        f"{RUN} --out readings/results",
    ):
        command(*line.split(), cwd=study, check=True)
    after = ts.grain_matrix(study / "readings", "unit", "time", grain="month")
    assert (after.values == before.values).all()
    assert len(pd.read_csv(study / "readings/later/predicted.csv")) == len(before.units)
