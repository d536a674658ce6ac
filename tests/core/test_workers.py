"""Learners that end their process, or cannot travel to another."""

import threading

import numpy as np
import pytest

import timesift_core as ts
from support import python

LADDER = """
import os, sys, numpy as np, timesift_core as ts
x = ts.TimesiftMatrix.from_array(np.eye(20))
level = lambda model, x: np.full(len(x.units), 0.5)
sound = ts.learner("sound", lambda x, y: 0, level)
learners = [sound, ts.learner("quitter", lambda x, y: {}, level)]
try:
    ts.grain_ladder(x, [0, 1] * 10, learners, ts.cv(2), n_jobs={})
except ts.FitError as error:
    print(error)
"""


@pytest.mark.parametrize(
    ("death", "n_jobs"), [("sys.exit(0)", 1), ("sys.exit(0)", 2), ("os._exit(3)", 2)]
)
def test_the_error_names_the_learner_that_quit(death, n_jobs):
    done = python(LADDER.format(death, n_jobs))
    assert ("quitter" in done.stdout, "sound" in done.stdout, done.returncode) == (True, False, 0)
    assert "died" not in done.stderr


@pytest.mark.parametrize("n_jobs", [1, None])
def test_a_learner_that_takes_the_program_down_is_named_too(n_jobs):
    done = python(LADDER.format("os._exit(3)", n_jobs))
    assert (done.returncode, "while fitting 'quitter'." in done.stderr) == (3, True)


def test_a_model_that_cannot_travel_is_fitted_here(sim, x):
    learner = ts.learner("locked", lambda x, y: threading.Lock(), lambda _, x: np.zeros(120))
    fit = ts.fit_learner(learner, x["month"], sim.y["v01"], n_jobs=2)
    assert not fit.model.locked()
