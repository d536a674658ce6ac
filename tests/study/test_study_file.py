"""What `timesift run` and `check` write, and the study file that repeats a run."""

import shutil
import tomllib
from xml.etree import ElementTree

import pandas as pd
import pytest
from numpy.testing import assert_allclose

import timesift_core as ts
from support import command
from timesift_study.cli.options import by_sensor
from timesift_study.report.methods import methods

BY_HAND = """
targets = "species.csv"
series = "downloads"
plots = "plots.csv"
id = "plot"
species = "taxon"
min-presences = 5
period = [2021-06-17, 2021-09-30]
grains = ["week", "month"]
learners = ["elasticnet:n_inner=3", "window:data=finest"]
inner = 2
value = ["air", "vwc"]
derive = "vwc:soil=soil"
names = { T3 = "air" }
stats = { air = ["mean", "growing_degree_days:base=8"] }
gaps = "fill"
"""
TABLES = ["estimate", "held_out", "contrasts", "windows", "importance", "responses", "scores"]


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    ts.simulate_downloads(folder, plots=60)
    (folder / "mine.toml").write_text(BY_HAND)
    done = command("run", "--study", folder / "mine.toml", "--out", folder / "results")
    assert done.returncode == 0, done.stderr
    return folder


@pytest.fixture(scope="module")
def run(home):
    return ts.load(home / "results/run.timesift")


def test_the_tables_are_the_runs(home, run):
    first = pd.read_csv(home / "results/estimate.csv").iloc[0]
    expected = [*run.headline()[["score", "lower", "upper"]], *run.gain[["diff", "lower"]]]
    assert list(first[["score", "lower", "upper", "gain", "gain_lower"]]) == pytest.approx(expected)
    assert_allclose(pd.read_csv(home / "results/held_out.csv", index_col="plot"), run.held_out)
    figures = list((home / "results/figures").glob("*.svg"))
    assert len(figures) == (home / "results/report.html").read_text("utf-8").count("<img")
    assert all(ElementTree.parse(each).getroot().tag.endswith("svg") for each in figures)


def test_the_planted_sensor_time_and_direction_matter_most(home):
    table = pd.read_csv(home / "results/importance.csv").query("time != 'the whole record'")
    top = table.sort_values("weight").groupby("variable").last()
    assert list(top.loc["Viola palustris", ["predictor", "direction"]]) == ["vwc (mean)", "rises"]
    assert list(top.loc["Salix herbacea", ["sensor", "direction"]]) == ["air", "falls"]
    assert top.loc["Salix herbacea", "time"] in (
        "2021-07-05 to 2021-07-11",
        "2021-07-12 to 2021-07-18",
    )


def test_the_methods_tell_what_was_done_and_no_more(run):
    text = methods(run)
    assert "from 2021-06-17 to 2021-09-30" in text
    assert "10 days on which 1 logger lay out of the soil" in text
    assert "We estimated 480 missing readings of 1 logger" in text
    assert "mean and growing_degree_days(base=8) for air, and mean for vwc" in text
    assert not any(word in text for word in ("80%", "exclusion", "years began", "want of readings"))


def test_the_study_repeats_elsewhere_to_the_last_digit_and_names_a_changed_input(home, tmp_path):
    moved = shutil.copytree(home, tmp_path / "moved")
    study = moved / "results/study.toml"
    assert tomllib.loads(study.read_text())["seed"] == 1
    done = command("run", "--study", study, "--out", "again", "--jobs", 1, cwd=tmp_path)
    assert "changed" not in done.stderr
    for name in TABLES:
        assert (tmp_path / f"again/{name}.csv").read_text() == (
            home / f"results/{name}.csv"
        ).read_text()

    export = moved / "downloads/data_94000002_0.csv"
    export.write_text(export.read_text().replace(";202;", ";201;", 1))
    done = command("run", "--study", study, "--out", "again", "--y", "nothing", cwd=tmp_path)
    assert "changed: 'series/data_94000002_0.csv'" in done.stderr


def test_a_misspelt_key_is_refused_and_a_study_of_ones_own_is_not_replaced(home, tmp_path):
    (tmp_path / "study.toml").write_text("preiod = 'x'")
    assert "Did you mean 'period'" in command("run", "--study", tmp_path / "study.toml").stderr
    done = command("run", "--study", home / "mine.toml", "--out", tmp_path)
    assert "would replace your" in done.stderr


def test_check_keeps_exclusions_that_were_edited(home, tmp_path):
    (tmp_path / "exclusions.csv").write_text("plot\nP01\n")
    done = command("check", "--study", home / "mine.toml", "--out", tmp_path)
    assert (tmp_path / "exclusions.csv").read_text() == "plot\nP01\n"
    assert set(pd.read_csv(tmp_path / "exclusions-2.csv")["plot"]) == {"P05", "P08", "P11"}
    assert done.stdout.rstrip().endswith("exclusions-2.csv")


def test_options_by_sensor_keep_a_plugins_settings():
    given = ["mean", "air=min,percentile:q=90", "rain=sum,soil=snow_cover_days:days=3,max_range=2"]
    assert by_sensor(given) == {
        "*": ["mean"],
        "air": ["min", "percentile:q=90"],
        "rain": ["sum"],
        "soil": ["snow_cover_days:days=3,max_range=2"],
    }


def test_a_users_own_numbered_figure_is_not_replaced(home, tmp_path):
    mine = tmp_path / "figures" / min((home / "results/figures").glob("*.svg")).name
    mine.parent.mkdir()
    mine.write_text("mine")
    done = command("run", "--study", home / "mine.toml", "--out", tmp_path)
    assert done.returncode and mine.name in done.stderr
    assert mine.read_text() == "mine" and not (tmp_path / "cache").exists()


def test_a_typed_scheme_takes_the_place_of_the_files_folds(home, tmp_path):
    words = ["--study", home / "results/study.toml", "--out", tmp_path, "--resampling", "cv:v=3"]
    assert "Drop one" in command("run", *words, "--folds", "4").stderr
    done = command("run", *words)
    assert done.returncode == 0, done.stderr
    assert ts.load(tmp_path / "run.timesift").folds.v == 3
