"""Long species tables."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import timesift_core as ts

RNG = np.random.default_rng(0)
NAMES = ["Carex curvula", "Poa alpina", "Salix herbacea"]
WIDE = pd.DataFrame(RNG.integers(11, 60, (30, 3)) * (RNG.random((30, 3)) < 0.6), columns=NAMES)
WIDE.loc[0] = 0
PLOTS = pd.DataFrame({"plot": [f"p{at:02}" for at in range(30)], "height": RNG.normal(size=30)})
LONG = (
    PLOTS.join(WIDE)
    .melt(["plot", "height"], var_name="taxon", value_name="cover")
    .query("cover > 0")
)
LONG = pd.concat([PLOTS[~PLOTS["plot"].isin(LONG["plot"])], LONG], ignore_index=True)


def run_on(table, **more):
    usual = {
        "y": "cover",
        "species": "taxon",
        "static": "height",
        "learners": "tree",
        "n_inner": None,
    }
    return ts.timesift(table, id="plot", resampling=ts.cv(2), **usual | more)


def responses(run):
    y = run.ladder.design.y
    return y.label(y.values).sort_index()


@pytest.mark.parametrize("y", ["cover", None])
def test_a_species_that_is_not_listed_is_absent(y):
    run = run_on(LONG, y=y)
    assert_allclose(responses(run), WIDE > 0)
    assert_allclose(run.predict(LONG).sort_index(), run.predict(PLOTS))


def test_repeats_are_averaged_whatever_their_spelling():
    again = LONG.dropna().assign(
        cover=lambda t: t["cover"] + 2, taxon=lambda t: t["taxon"].str.upper() + " "
    )
    run = run_on(pd.concat([LONG, again]), response="cover")
    assert_allclose(responses(run), (WIDE + (WIDE > 0)) / 100)


def test_codes_of_cover_are_presences_or_covers():
    coded = LONG.assign(
        cover=LONG["cover"]
        .map(lambda value: "+" if value < 30 else "3")
        .where(LONG["taxon"].notna())
    )
    assert_allclose(responses(run_on(coded)), WIDE > 0)
    expected = np.select([WIDE == 0, WIDE < 30], [0, 0.005], 0.375)
    assert_allclose(responses(run_on(coded, response="cover")), expected)


def test_surveys_of_other_years_are_other_targets():
    both = pd.concat([LONG.assign(year=2020), LONG.assign(year=2021)])
    assert len(run_on(both, group=["plot", "year"]).keys) == 60


def test_rare_species_are_left_out_and_named():
    rare = LONG.dropna().head(2).assign(taxon="Androsace alpina")
    with pytest.warns(ts.TimesiftWarning, match="under 3 presences: 'Androsace alpina'"):
        run = run_on(pd.concat([LONG, rare]), min_presences=3)
    assert list(run.held_out) == NAMES
    assert "Androsace alpina" in repr(run)


@pytest.mark.parametrize("name", ["taxon", "what"])
def test_a_long_table_is_not_run_as_one_response(name):
    with pytest.raises(ts.TimesiftError, match=f"species='{name}'"):
        run_on(LONG.rename(columns={"taxon": name}), species=None, response="abundance")


def test_a_predictor_that_differs_within_a_plot_is_refused():
    with pytest.raises(ts.TimesiftError, match="'height' differs between the rows"):
        run_on(LONG.assign(height=np.arange(len(LONG))))


def test_a_plots_spelling_makes_no_other_target():
    typed = LONG.assign(plot=LONG["plot"].mask(LONG.index >= 40, LONG["plot"].str.upper() + " "))
    assert_allclose(responses(run_on(typed)).sum(), (WIDE > 0).sum())


def test_zeros_are_not_taken_for_a_list_of_presences():
    with pytest.raises(ts.TimesiftError, match="'cover' may mark absences"):
        run_on(LONG.assign(cover=LONG["cover"] // 30), y=None)
