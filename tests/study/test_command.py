import os
import subprocess
import sys

import pytest
from numpy.testing import assert_array_equal
from typer.testing import CliRunner

import timesift_core as ts
from support import command
from timesift_study.cli.main import app

RUN = "run targets.csv readings.csv --id unit --y v* --grains month --inner 0 --learner tree"
COMMANDS = ["", "demo", "run", "check", "predict"]
COMMANDS += ["plugins", "plugins list", "plugins new", "plugins check"]

# The module that holds the test for Windows, and it alone, is told that it runs there.
AS_ON_WINDOWS = """
import os, types, typer.core
from timesift_study.cli import main
typer.core.os = types.SimpleNamespace(**{**vars(os), "name": "nt"})
"""


@pytest.fixture
def study(sim, tmp_path, monkeypatch):
    sim.readings.to_csv(tmp_path / "readings.csv", index=False)
    sim.y.assign(site=[at // 4 for at in range(120)]).to_csv(tmp_path / "targets.csv")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def invoke(line):
    return CliRunner().invoke(app, line.split(), catch_exceptions=False)


@pytest.mark.parametrize("words", COMMANDS)
def test_help_needs_neither_pack(words, monkeypatch):
    monkeypatch.setenv("TIMESIFT_DISABLE", "records,study")
    done = invoke(f"{words} --help")
    assert (done.exit_code, done.output.startswith("Usage:")) == (0, True)


@pytest.mark.parametrize("grouped", [False, True])
def test_the_seed_deals_the_folds(study, sim, grouped):
    invoke(f"{RUN} --out out --seed 7 {'--group site' if grouped else ''}")
    if grouped:
        sites = [str(at // 4) for at in range(120)]
        expected = ts.fold_map(sim.y, 5, seed=7, strata=1, group=sites)
    else:
        expected = ts.fold_map(sim.y, 5, seed=7)
    assert_array_equal(ts.load("out/run.timesift").folds.fold, expected.fold)
    assert "Seeds: run 7, folds 7." in (study / "out/report.html").read_text("utf-8")


@pytest.mark.parametrize(("entry", "received"), [("main", "'sp_*'"), ("app", "'sp_notes'")])
def test_a_pattern_is_not_matched_against_files_on_windows(study, entry, received):
    """Typer's own entry, `app`, shows that the patch does bring out Windows' behaviour."""
    (study / "sp_notes").touch()
    words = f"{RUN.replace('v*', 'sp_*')} --out out".split()
    script = f"{AS_ON_WINDOWS}main.{entry}()"
    done = subprocess.run([sys.executable, "-c", script, *words], capture_output=True, text=True)
    assert f"has no column {received}" in done.stderr


def without_the_packs(line, folder):
    environment = {**os.environ, "TIMESIFT_DISABLE": "records,study"}
    return command(*line.split(), cwd=folder, env=environment)


@pytest.mark.parametrize(
    ("line", "printed"),
    [
        ("plugins list", "turned off by TIMESIFT_DISABLE"),
        ("plugins new my_pack", "Wrote my_pack"),
        ("plugins check standard", "passed   roc_auc check_direction"),
    ],
)
def test_the_plugin_commands_need_neither_pack(line, printed, tmp_path):
    done = without_the_packs(line, tmp_path)
    assert (done.returncode, printed in done.stdout) == (0, True), done.stderr


@pytest.mark.parametrize(
    "line", ["demo", f"{RUN} --out out", "check readings.csv", "predict r t.csv r.csv --out p.csv"]
)
def test_the_other_commands_name_the_pack_in_one_line(line, tmp_path):
    done = without_the_packs(line, tmp_path)
    assert done.returncode == 1
    assert done.stderr.splitlines() == [
        f"Error: timesift {line.split()[0]} needs the pack 'records', which is turned off by "
        "TIMESIFT_DISABLE."
    ]
