"""No command replaces a file that it reads, and no result is read as readings."""

import errno

import attrs
import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import timesift_core as ts
from support import command, run_on
from timesift_study.cli import outputs
from timesift_study.cli.main import app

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


@attrs.frozen
class Constant:
    level: float

    def predict(self, x):
        return np.full(len(x.units), self.level)


@attrs.frozen(kw_only=True)
class WithPrior(ts.BaseLearner):
    name = "with_prior"
    model = Constant
    releases_gil = True

    prior: object = None

    def fit(self, task):
        return Constant(float(task.y.mean()))


@pytest.fixture
def refusal(study, monkeypatch):
    """What a command line is refused with. It must get there without reading the record."""
    monkeypatch.chdir(study)

    def refused(line):
        before = contents(study)
        with monkeypatch.context() as patch, pytest.raises(ts.TimesiftError) as caught:
            patch.setattr("timesift_records.api.Recipe.build", None)
            patch.setattr("timesift_records.api.Recipe.rebuild", None)
            CliRunner().invoke(app, line.split(), catch_exceptions=False)
        assert contents(study) == before
        return str(caught.value)

    return refused


@pytest.mark.parametrize(
    "option",
    [
        "--learner with_prior:prior=summary.csv",
        "--learner with_prior:seed=1,prior=['a.csv','./summary.csv']",
        "--learner with_prior:prior=summ*.csv",
        "--learner with_prior:prior='other:file=summary.csv'",
        "--metric cost:table=summary.csv",
        "--stats mean,above:limits=summary.csv",
    ],
)
def test_a_file_that_a_setting_names_is_never_replaced(refusal, option):
    assert "replace the input 'summary.csv'" in refusal(f"{RUN} {option} --out .")


def test_nor_is_one_that_a_saved_learner_names(sim, study, refusal):
    ts.register_learner("with_prior", WithPrior)
    learner = WithPrior(prior="summary.csv")
    ts.save(run_on(sim, learners=learner, sift="month", n_inner=None), study / "saved")
    line = "predict saved targets.csv readings --out summary.csv"
    assert "replace the input 'summary.csv'" in refusal(line)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"{RUN} --out new --cache new/report.html", "would replace the cache"),
        (f"{RUN} --out new --cache new/scores.csv/fits", "would replace the cache"),
        (f"{RUN} --out new --cache targets.csv", "Cannot write under"),
        (f"{RUN} --out targets.csv", "Cannot write under"),
        ("predict saved targets.csv readings --out readings", "it is not a file"),
    ],
)
def test_a_place_that_cannot_be_written_is_refused_at_once(refusal, line, message):
    assert message in refusal(line)


def test_the_list_of_outputs_is_an_output_too(study, refusal):
    (study / ".timesift-output").symlink_to("targets.csv")
    assert "replace the input 'targets.csv'" in refusal(f"{RUN} --out .")
    (study / "out/.timesift-output").mkdir(parents=True)
    assert ".timesift-output': it is not a file" in refusal(f"{RUN} --out out")


def test_a_failure_to_write_that_list_names_it_and_changes_nothing(tmp_path, monkeypatch):
    def full_disk(folder, names):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(outputs, "mark_as_output", full_disk)
    with (
        pytest.raises(ts.TimesiftError, match=r"\.timesift-output', the list .* No space left"),
        outputs.Outputs(tmp_path, ["scores.csv"]).writing() as paths,
    ):
        paths["scores.csv"].write_text("new")
    assert contents(tmp_path) == {}


def test_the_list_has_the_name_that_the_guard_watches(tmp_path):
    with outputs.Outputs(tmp_path, ["scores.csv"]).writing() as paths:
        paths["scores.csv"].write_text("new")
    assert (tmp_path / ".timesift-output").read_text() == "scores.csv\n"
