"""The neural learners."""

import json
from pathlib import Path

import attrs
import numpy as np
import pandas as pd
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal

import timesift_core as ts
from timesift_torch.architectures import Convolution

STORED = Path(__file__).parent / "stored"
QUICK = ts.train_control(epochs=4, device="cpu")


@pytest.mark.parametrize(("length", "dilation"), [(20, 1), (6, 4), (6, 8)])
def test_trimmed_convolutions_equal_torchs_own(length, dilation):
    torch.manual_seed(0)
    layer = Convolution(3, 4, length, 7, dilation).eval()
    record = torch.randn(5, 3, 1, length)
    ours = layer(record)
    kept = layer.weight[:, :, 0]
    whole = torch.nn.functional.pad(kept, [(7 - kept.shape[-1]) // 2] * 2, value=9.0)
    theirs = torch.nn.functional.conv1d(record[:, :, 0], whole, padding="same", dilation=dilation)
    assert torch.allclose(ours[:, :, 0], theirs, atol=1e-4)


def test_networks_depend_on_neither_workers_nor_the_global_generator(sim, x):
    state = torch.get_rng_state()
    one, two = (
        ts.grain_ladder(x["week"], sim.y, ["cnn", "mlp"], ts.cv(2), control=QUICK, n_jobs=jobs)
        for jobs in (1, 2)
    )
    assert torch.equal(state, torch.get_rng_state())
    assert_array_equal(one.score, two.score)


def test_a_learners_own_settings_override_the_control(sim, x):
    def predictions(learner, **control):
        fit = ts.fit_learner(learner, x["month"], sim.y, control=ts.train_control(**control))
        return fit.predict(x["month"])

    plain = predictions(ts.cnn(), epochs=5)
    assert_array_equal(predictions(ts.cnn(epochs=5), epochs=50), plain)
    for change in ({"swa": True}, {"val_frac": 0.3, "early_stopping": 1}, {"seed": 9}):
        assert not np.allclose(predictions(ts.cnn(), epochs=5, **change), plain)


def test_calendar_channels_place_each_bin_in_the_year(x):
    bound = ts.bind_channels(x["day"], ts.calendar_channels(x["day"]))
    angle = 2 * np.pi * (pd.to_datetime(bound.bins).day_of_year - 0.5) / 365
    assert bound.channels == ("mean", "year_sin", "year_cos")
    assert_allclose(bound.values[7, :, 1:], np.c_[np.sin(angle), np.cos(angle)], atol=1e-9)
    with pytest.raises(ts.TimesiftError, match="different bins"):
        ts.bind_channels(x["day"], x["week"])


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("name", ["mlp", "cnn", "rescnn"])
def test_networks_of_earlier_formats_predict_as_they_did(name, version, tmp_path):
    values = np.sin(np.arange(120.0) ** 2).reshape(12, 5, 2)
    x = ts.TimesiftMatrix.from_array(values, bins=list("abcde"), channels=["s", "t"])
    x = attrs.evolve(x, static=values[:, 0, :1] ** 2, static_names=("u",))
    expected = json.loads((STORED / f"expected-{version}.json").read_text())[name]
    ts.save(ts.load(STORED / f"{name}-{version}.timesift"), tmp_path / "again")
    for path in (STORED / f"{name}-{version}.timesift", tmp_path / "again"):
        assert_allclose(ts.load(path).predict(x), expected, atol=1e-5)
