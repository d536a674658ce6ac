"""`ts.save` and `ts.load`, and how the core's own classes are stored."""

import os
from typing import Any

from timesift_core.contracts.fold_scheme import Targets
from timesift_core.contracts.learner import TrainControl
from timesift_core.contracts.settings import settings_of
from timesift_core.contracts.stored import Saving, Stored
from timesift_core.data.arm_key import ArmKey, ByArm, by_arm
from timesift_core.data.errors import TimesiftError, warn
from timesift_core.data.folds import Folds
from timesift_core.data.groupings import Grouping
from timesift_core.data.matrix import TimesiftMatrix
from timesift_core.data.response import Response
from timesift_core.engine.arms import Arm
from timesift_core.engine.design import Design
from timesift_core.engine.fitting import Fit
from timesift_core.engine.parts import Part
from timesift_core.engine.pipelines import Pipeline, dump_steps, load_steps, stages_of
from timesift_core.engine.resampling import SchemeResplitter
from timesift_core.procedures.ensembles import ensemble
from timesift_core.procedures.influence import Influence
from timesift_core.procedures.inner_cuts import InnerCut
from timesift_core.procedures.ladder import Ladder, LadderLike
from timesift_core.procedures.nested import Terms
from timesift_core.procedures.selection import Selection
from timesift_core.procedures.stack import Stack
from timesift_core.procedures.tuning import tune
from timesift_core.registry.kinds import LEARNER
from timesift_core.storage.atomic import PathLike
from timesift_core.storage.plugins import StandIn, stand_in, traits_of
from timesift_core.storage.results import ResultReader, ResultWriter, with_those_of_packs

Fields = dict[str, Any]


def save(result: LadderLike | Fit, path: PathLike) -> None:
    """Write a run, ladder, selection or fit to one file, with its models and its recipe.

    A model that cannot be stored exactly is left out, with a warning. The results are always
    stored.

    Examples:
        >>> x = ts.TimesiftMatrix.from_array(np.arange(40.0)[:, None])
        >>> ts.save(ts.fit_learner("tree", x, np.arange(40) >= 20), "tree.timesift")
        >>> ts.load("tree.timesift").predict(x)[[0, -1]].tolist()
        [[0.0], [1.0]]
    """
    classes = with_those_of_packs(_CLASSES)
    if not any(stored.is_result and stored.kind is type(result) for _, stored in classes):
        raise TimesiftError(
            f"save takes a run, ladder, selection or fit, not {type(result).__name__}."
        )
    if isinstance(result, Fit) and _models_of(result, trial := ResultWriter(classes)) is None:
        raise TimesiftError(f"This fit cannot be stored: {trial.losses}.")
    writer = ResultWriter(classes)
    writer.save(result, path)
    if writer.losses:
        warn(f"The results are saved, but these could not be stored with them: {writer.losses}.")


def load(path: PathLike, models: bool = True) -> Any:
    """Open what `save` wrote, in this release or any earlier one. No code from the file is run.

    Args:
        models: False opens the results alone, without the packs of their learners and metrics.

    Returns:
        The run, ladder, selection or fit.

    Examples:
        >>> x = ts.TimesiftMatrix.from_array(np.arange(40.0)[:, None])
        >>> ts.save(ts.grain_ladder(x, np.arange(40) >= 20, "tree", ts.cv(v=2)), "ladder.timesift")
        >>> list(ts.load("ladder.timesift").predictions)
        ['features|tree']
    """
    result = ResultReader(path, with_those_of_packs(_CLASSES), models).read()
    if result is None:
        raise TimesiftError(f"{os.fspath(path)!r} holds one fit, and its learner is not available.")
    return result


def _models_of(fit: Fit, saving: Saving) -> Fields | None:
    if not saving.keeps(fit.learner):
        return None
    try:
        learner = stages_of(fit.learner)[1]
        parts = saving.encoded([part.dump(learner) for part in fit.parts])
        return {"parts": parts, "steps": saving.encoded(dump_steps(fit.steps))}
    except Exception as error:  # whatever a pack's `dump` does, the results are still saved
        saving.lose(f"the models of {fit.learner.name!r}", str(error))
        return None


def _dump_fit(fit: Fit, saving: Saving) -> Fields:
    return {**settings_of(fit), "parts": None, "steps": [], **(_models_of(fit, saving) or {})}


def _load_fit(fields: Fields) -> Fit | None:
    learner = fields["learner"]
    if fields["parts"] is None or isinstance(learner, StandIn):
        return None
    transforms, last = stages_of(learner)
    fields["parts"] = tuple(Part.load(last, each) for each in fields["parts"])
    fields["steps"] = load_steps(transforms, fields.get("steps", ()))
    return Fit(**fields)


def _dump_design(design: Design, saving: Saving) -> Fields:
    """With the mask, so that the cells can be read without the head's pack."""
    return {**settings_of(design), "mask": design.mask}


def _load_design(fields: Fields) -> Design:
    mask = fields.pop("mask")
    design = Design(**fields)
    vars(design)["mask"] = mask
    return design


def _dump_ladder(ladder: Ladder, saving: Saving) -> Fields:
    """With the influences and the cells, so that they can be read without the metric's pack."""
    influences = {arm: ladder.influence(arm) for arm in ladder.scores}
    return {
        **settings_of(ladder),
        "influences": influences,
        "cells": [ladder.scope, ladder.view.mask],
    }


def _load_ladder(fields: Fields) -> Ladder:
    influences = fields.pop("influences")
    cells = fields.pop("cells", None) or ["cell", fields["design"].mask]
    fields["fits"] = {arm: fits for arm, fits in fields["fits"].items() if all(fits.values())}
    fields["ncv"] = fields["ncv"] and by_arm(fields["ncv"])
    ladder = Ladder(**fields)
    ladder.influences.update(influences)
    vars(ladder)["view"] = ladder.design.view_with(*cells)
    return ladder


def _load_tune(fields: Fields) -> object:
    return fields["learner"] if isinstance(fields["learner"], StandIn) else tune(**fields)


def _load_pipeline(fields: Fields) -> object:
    if any(isinstance(part, StandIn) for part in (*fields["steps"], fields["learner"])):
        return stand_in(LEARNER, traits_of(Pipeline(**fields), LEARNER))
    return Pipeline(**fields)


_CLASSES = [
    Stored("ladder", Ladder, _dump_ladder, _load_ladder, is_result=True),
    Stored("selection", Selection, is_result=True),
    Stored("fit", Fit, _dump_fit, _load_fit, is_result=True, is_model=True),
    Stored("design", Design, _dump_design, _load_design),
    Stored("response", Response),
    Stored("folds", Folds),
    Stored("grouping", Grouping),
    Stored("matrix", TimesiftMatrix),
    Stored("arm", Arm),
    Stored("arm key", ArmKey, lambda key, _: {**vars(key), "text": str(key)}),
    Stored("by arm", ByArm, lambda values, _: dict(values), by_arm),
    Stored("terms", Terms),
    Stored("influence", Influence),
    Stored("ensemble", ensemble),
    Stored("stack", Stack),
    Stored("control", TrainControl),
    Stored("tune", tune, load=_load_tune),
    Stored("pipeline", Pipeline, load=_load_pipeline),
    Stored("resplitter", SchemeResplitter),
    Stored("targets", Targets),
    Stored("inner cut", InnerCut),
]
