"""Inputs that could be matched up wrongly without anyone noticing."""

import attrs
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

import timesift_core as ts
from support import fit_ridge, predict_ridge, ridge, run_on
from timesift_core.contracts import label_of


def test_whole_numbered_ids_are_never_confused_with_row_numbers():
    y = pd.DataFrame({"sp": np.arange(12) % 2}, np.arange(12)[::-1])
    sites = pd.Series(np.arange(12) // 3)
    with pytest.raises(ts.TimesiftError, match="ids or row numbers"):
        ts.fold_map(y, 2, group=sites)
    assert ts.fold_map(y, 2, group=sites.rename_axis("id")).group[0] == "3"
    assert ts.fold_map(y, 2, group=sites.to_numpy()).group[0] == "0"
    with pytest.raises(ts.TimesiftError, match="'12'"):
        ts.fold_map(y, 2, group=sites.set_axis(np.arange(1, 13)))


def test_labelled_output_of_plugins_aligns_by_name(sim, x, folds):
    def predict(model, x):
        return pd.DataFrame(predict_ridge(model, x), list(x.units), sim.y.columns).iloc[::-1, ::-1]

    one, other = (
        ts.grain_ladder(x, sim.y, each, folds)
        for each in (ridge, ts.learner("l", fit_ridge, predict))
    )
    assert_allclose(one.score, other.score)
    assert ts.roc_auc(sim.y["v01"], sim.y["v01"][::-1]) == 1
    ts.register_fold_scheme("sorted", lambda targets: targets.table["year"].sort_values(), ["year"])
    run = run_on(sim, sim.y.reset_index().assign(year=[9, 10, 11] * 40), resampling="sorted")
    assert_array_equal(run.folds.fold, [1, 2, 3] * 40)


def test_a_later_download_does_not_lengthen_a_partial_bin(sim):
    early, targets = sim.readings[sim.readings["time"] < "2021-12-10 12:00"], sim.y.reset_index()
    run = run_on(attrs.evolve(sim, readings=early), sift="month")
    assert_allclose(run.predict(targets, sim.readings), run.predict(targets, early))


@pytest.mark.filterwarnings("ignore::timesift_core.TimesiftWarning")
def test_one_plots_gap_is_filled_from_all_the_loggers_given(sim):
    table, targets = sim.readings, sim.y.reset_index()
    holed = table[
        ~((table["unit"] == "d001u00001") & table["time"].between("2021-10-01", "2021-10-12"))
    ]
    run = run_on(sim, gaps="fill", n_inner=None)
    assert_allclose(run.predict(targets[:1], holed), run.predict(targets, holed)[:1], atol=1e-6)
    assert ts.check_records(holed, "unit", gaps="fill").ok


def test_folds_that_part_a_loggers_targets_say_so(sim):
    targets = pd.concat(
        [sim.y.reset_index().assign(round=at) for at in range(3)], ignore_index=True
    )
    with pytest.warns(ts.TimesiftWarning, match="part the targets of 120 loggers"):
        run = run_on(sim, targets, resampling=ts.grouped_cv("round"), n_inner=None)
    assert run.predict(targets[130:132], sim.readings).index.tolist() == [130, 131]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"static": ["slope"]}, "'slope' holds -9999"),
        ({"y": "slope", "response": "continuous"}, "'slope' holds -9999"),
        ({"static": pd.Index(["visit"])}, "holds dates"),
        ({"y": 101}, "no column 101"),
        ({"metric": lambda y, p: 0}, "register_metric"),
        ({"resampling": 5}, r"ts.cv\(v=5\)"),
        ({"cache": True}, "folder's path"),
    ],
)
def test_slips_get_a_clear_error(sim, options, message):
    targets = sim.y.reset_index().assign(
        slope=[-9999, *range(119)], visit=pd.Timestamp("2022-01-01")
    )
    with pytest.raises(ts.TimesiftError, match=message):
        run_on(sim, **{"targets": targets, "y": ["v01"], **options})


def test_xarray_goes_by_its_labels(sim, x, folds):
    expected = ts.grain_ladder(x["month"], sim.y, ridge, folds)
    backwards = sim.y[::-1]
    by_unit = xr.DataArray(pd.Series(folds.fold, sim.y.index)[::-1])
    for y in (xr.DataArray(backwards), backwards.to_xarray(), xr.DataArray(sim.y.to_numpy())):
        assert_array_equal(ts.grain_ladder(x["month"], y, ridge, by_unit).score, expected.score)
    p = xr.DataArray(backwards.iloc[:, ::-1])
    assert set(ts.score_predictions(sim.y, p, folds)["score"]) == {1}
    assert ts.roc_auc(sim.y["v01"].to_xarray(), backwards["v01"].to_xarray()) == 1
    with pytest.raises(ts.TimesiftError, match="not in the response"):
        ts.grain_ladder(x["month"], xr.DataArray(sim.y.T), ridge, folds)


def test_a_metric_matches_labelled_values_or_refuses_them():
    y = pd.DataFrame({"sp": [0, 0, 1, 1]}, [1, 2, 10, 11])
    p = pd.DataFrame({"sp": [0.9, 0.1, 0.8, 0.2]}, ["10", "1", "11", "2"])
    assert ts.roc_auc(y, p) == ts.roc_auc(y["sp"], p) == 1
    with pytest.raises(ts.TimesiftError, match="in the observations but not in the predictions"):
        ts.roc_auc(y["sp"], p["sp"].rename({"10": "12"}))


def test_an_xarray_is_labelled_by_its_coordinate_of_names():
    coords = {"plot": ("station", ["b", "a"]), "height": ("station", [1.5, 2.5])}
    values = xr.DataArray([[1.0], [2.0]], coords, ("station", "bin"))
    assert ts.TimesiftMatrix.from_array(values).units == ("b", "a")
    x = ts.TimesiftMatrix.from_array(np.zeros((2, 1)), ["a", "b"])
    echo = ts.learner("echo", lambda x, y: y, lambda y, x: y, "separate")
    fitted = ts.fit_learner(echo, x, values[:, 0], "continuous")
    assert fitted.predict(x).ravel().tolist() == [2, 1]
    with pytest.raises(ts.TimesiftError, match="swap_dims"):
        ts.TimesiftMatrix.from_array(values.assign_coords(logger=("station", [7, 8])))


def test_long_settings_are_compared_in_full():
    @attrs.frozen
    class Seasonal(ts.BaseLearner):
        name = "seasonal"
        by_day: pd.Series = pd.Series(np.ones(365))

        def fit(self, task): ...

    edited = pd.Series(np.where(np.arange(365) == 180, 5.0, 1.0))
    assert label_of(Seasonal(pd.Series(np.ones(365)))) == "seasonal" != label_of(Seasonal(edited))
