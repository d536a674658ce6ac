"""Find the temporal grain at which a sensor record predicts best.

`import timesift_core as ts`. Besides the names below, every registered plugin resolves on the
package: `ts.elasticnet()`, `ts.roc_auc`, `ts.cv()`. Typed code imports those from their pack.
"""

from typing import Any

from timesift_core.binning.channels import bind_channels, calendar_channels
from timesift_core.binning.check import RecordCheck, check_records
from timesift_core.binning.matrices import grain_matrix, lookback_matrix
from timesift_core.binning.problems import RecordError
from timesift_core.binning.record import Rules
from timesift_core.binning.representations import (
    grain,
    grains,
    lookback,
    lookbacks,
    multigrain,
    native,
)
from timesift_core.binning.simulate import Simulation, simulate_records
from timesift_core.contracts.fold_scheme import FoldScheme, Targets
from timesift_core.contracts.head import CANONICAL, Head, activate
from timesift_core.contracts.hooks import hookimpl
from timesift_core.contracts.learner import (
    BaseLearner,
    Learner,
    Model,
    TrainControl,
    Training,
    train_control,
)
from timesift_core.contracts.metric import BatchMetric, Metric
from timesift_core.contracts.plugin import CONTRACT, setting
from timesift_core.contracts.reader import NoReadings, Reader
from timesift_core.contracts.statistic import Bins, Statistic
from timesift_core.data.arrays import Array, correlation, expit, kernel, ratio
from timesift_core.data.errors import FitError, PluginError, TimesiftError, TimesiftWarning
from timesift_core.data.folds import Cells, Folds
from timesift_core.data.matrix import TimesiftMatrix
from timesift_core.data.response import Response
from timesift_core.engine.cuts import Confusion, batch_cuts, decision_threshold, sweep
from timesift_core.engine.dealing import fold_map, inner_folds
from timesift_core.engine.fitting import Fit
from timesift_core.engine.functions import learner
from timesift_core.engine.registering import (
    register_fold_scheme,
    register_learner,
    register_metric,
    register_response,
    register_statistic,
)
from timesift_core.engine.runner import fit_learner
from timesift_core.engine.scoring import scorable_cells, score_predictions
from timesift_core.explain.inflation import implied_skill, tss_inflation
from timesift_core.procedures.contrasts import grain_contrasts, paired_contrast
from timesift_core.procedures.ensemble import ensemble
from timesift_core.procedures.ladder import Ladder, grain_ladder, ladder_of
from timesift_core.procedures.one_call import timesift
from timesift_core.procedures.run import Run
from timesift_core.procedures.selection import Selection, select_grain
from timesift_core.procedures.tuning import tune
from timesift_core.registry import lookup as _lookup
from timesift_core.registry.listing import plugins
from timesift_core.registry.lookup import fold_schemes, learners, metrics, responses, statistics
from timesift_core.report.plots import plot
from timesift_core.report.style import PALETTE, new_axes, plain_text, thin_ticks
from timesift_core.storage.tables import write_folds, write_table
from timesift_core.tables.columns import as_numbers
from timesift_core.tables.dates import as_times
from timesift_core.tables.files import read_table
from timesift_core.tables.fold_files import read_folds
from timesift_core.tables.loggers import read_loggers
from timesift_core.tables.zones import as_zone

__all__ = [
    "CANONICAL",
    "CONTRACT",
    "PALETTE",
    "Array",
    "BaseLearner",
    "BatchMetric",
    "Bins",
    "Cells",
    "Confusion",
    "Fit",
    "FitError",
    "FoldScheme",
    "Folds",
    "Head",
    "Ladder",
    "Learner",
    "Metric",
    "Model",
    "NoReadings",
    "PluginError",
    "Reader",
    "RecordCheck",
    "RecordError",
    "Response",
    "Rules",
    "Run",
    "Selection",
    "Simulation",
    "Statistic",
    "Targets",
    "TimesiftError",
    "TimesiftMatrix",
    "TimesiftWarning",
    "TrainControl",
    "Training",
    "activate",
    "as_numbers",
    "as_times",
    "as_zone",
    "batch_cuts",
    "bind_channels",
    "calendar_channels",
    "check_records",
    "correlation",
    "decision_threshold",
    "ensemble",
    "expit",
    "fit_learner",
    "fold_map",
    "fold_schemes",
    "grain",
    "grain_contrasts",
    "grain_ladder",
    "grain_matrix",
    "grains",
    "hookimpl",
    "implied_skill",
    "inner_folds",
    "kernel",
    "ladder_of",
    "learner",
    "learners",
    "lookback",
    "lookback_matrix",
    "lookbacks",
    "metrics",
    "multigrain",
    "native",
    "new_axes",
    "paired_contrast",
    "plain_text",
    "plot",
    "plugins",
    "ratio",
    "read_folds",
    "read_loggers",
    "read_table",
    "register_fold_scheme",
    "register_learner",
    "register_metric",
    "register_response",
    "register_statistic",
    "responses",
    "scorable_cells",
    "score_predictions",
    "select_grain",
    "setting",
    "simulate_records",
    "statistics",
    "sweep",
    "thin_ticks",
    "timesift",
    "train_control",
    "tss_inflation",
    "tune",
    "write_folds",
    "write_table",
]


def __getattr__(name: str) -> Any:
    if name == "__version__":
        from importlib.metadata import version

        return version("timesift-core")
    if name.startswith("_"):
        raise AttributeError(name)
    if all(entry.name != name for entry in _lookup.entries()):
        raise _lookup.UnknownName(
            f"timesift_core has no {name!r}. {_lookup.advice(name, __dir__())}"
        )
    return _lookup.find(None, name).plugin


def __dir__() -> list[str]:
    return sorted({*__all__, *_lookup.names(None)})
