"""The folds' models of a run, which are fitted again where it kept none."""

import weakref

import attrs

from timesift_core.data import ArmKey
from timesift_core.engine import Engine, Fit
from timesift_core.procedures import Ladder, climb
from timesift_study.run.predictor import Predictor
from timesift_study.run.result import Run

_fitted_again = weakref.WeakKeyDictionary[Ladder, dict[ArmKey, dict[int, Fit]]]()


def with_fold_models(run: Run, source: Predictor) -> Predictor:
    """The predictor, on a ladder that holds its members' fits."""
    ladder = run.ladder
    fits = _fitted_again.setdefault(ladder, dict(ladder.fits))
    if lacking := [ladder.arms[name] for name in source.members if name not in fits]:
        design = ladder.design
        engine = Engine(design.y, design.head, run.settings.control, run.settings.seed)
        fits.update(climb(engine, design, lacking, ladder.scorer, keep_fits=True).fits)
    return attrs.evolve(source, ladder=attrs.evolve(ladder, fits=fits))
