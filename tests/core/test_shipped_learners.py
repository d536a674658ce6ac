"""What holds across the learners of all shipped packs."""

import numpy as np
import pytest

import timesift_core as ts
from support import matrix_of
from timesift_core.contracts import can_fit
from timesift_core.registry import as_head


@pytest.mark.parametrize("name", ["forest", "tree", "boosting", "mlp"])
def test_a_planted_signal_is_found_and_predictions_are_probabilities(name):
    sim = ts.simulate_records(200, "event", 4, 0.15, 0.95, days=14, step_hours=24, offset_sd=0)
    x = ts.grain_matrix(sim.readings, "unit", "time", "reading")
    ladder = ts.grain_ladder(x, sim.y, name, ts.cv(3), n_jobs=1)
    assert ladder.summary()["score"][0] > 0.72
    assert ladder.predictions[f"day|{name}"].mean() == pytest.approx(sim.y.mean().mean(), abs=0.05)


@pytest.mark.parametrize("response", ["abundance", "ordinal"])
def test_abundance_and_ordinal_responses(sim, x, response):
    y = np.clip(sim.driver + 1, 0, 3).round()
    ladder = ts.grain_ladder(x["week"], y, "elasticnet", ts.cv(3), response)
    assert ladder.summary()["score"][0] > 0.5
    assert response == "ordinal" or ladder.predictions["week|elasticnet"].min() == 0


@pytest.mark.parametrize("name", ts.learners())
def test_every_learner_copes_with_degenerate_training_sets(name):
    rng = np.random.default_rng(0)
    learner = getattr(ts, name)()
    tables = [
        np.full((12, 3), 0.1),
        rng.normal(size=(4, 1)),
        rng.normal(size=(9, 40)),
        np.eye(2)[np.arange(30) % 2],
    ]
    plain = ("presence_absence", "count", "continuous", "negative_binomial", "cover:scale=percent")
    heads = [head for head in map(as_head, (*plain, "multiclass")) if can_fit(learner, head)]
    for table in tables:
        for y in (np.arange(len(table)) % 2, 1 * (np.arange(len(table)) == 0)):
            for head in heads:
                fit = ts.fit_learner(
                    learner, matrix_of(table), y, head, ts.train_control(epochs=1), n_jobs=1
                )
                assert np.isfinite(fit.predict(matrix_of(table + 1))).all()
