# The public names. Each is imported on first use.
from .binning.channels import bind_channels, calendar_channels
from .binning.check import RecordCheck, check_records
from .binning.matrices import grain_matrix, lookback_matrix
from .binning.problems import RecordError
from .binning.record import Rules
from .binning.representations import grain, grains, lookback, lookbacks, multigrain, native
from .binning.simulate import Simulation, simulate_records
from .contracts.fold_scheme import FoldScheme, Targets
from .contracts.head import CANONICAL, Head, activate
from .contracts.hooks import hookimpl
from .contracts.learner import BaseLearner, Learner, Model, TrainControl, Training, train_control
from .contracts.metric import BatchMetric, Metric
from .contracts.plugin import CONTRACT, setting
from .contracts.reader import NoReadings, Reader
from .contracts.section import Section
from .contracts.statistic import Bins, Statistic
from .data.arrays import Array, correlation, expit, kernel, ratio
from .data.errors import FitError, PluginError, TimesiftError, TimesiftWarning
from .data.folds import Cells, Folds
from .data.matrix import TimesiftMatrix
from .data.printing import Printed
from .data.response import Response
from .engine.cuts import Confusion, batch_cuts, decision_threshold, sweep
from .engine.dealing import fold_map, inner_folds
from .engine.fitting import Fit
from .engine.functions import learner
from .engine.registering import (
    register_fold_scheme,
    register_learner,
    register_metric,
    register_response,
    register_statistic,
)
from .engine.runner import fit_learner
from .engine.scoring import scorable_cells, score_predictions
from .explain.curves import response_curve
from .explain.inflation import implied_skill, tss_inflation
from .explain.occlusion import occlusion
from .explain.permutation import PermutationTest, permutation_test
from .procedures.contrasts import grain_contrasts, paired_contrast
from .procedures.ensemble import ensemble
from .procedures.ladder import Ladder, grain_ladder, ladder_of
from .procedures.one_call import timesift
from .procedures.run import Run
from .procedures.selection import Selection, select_grain
from .procedures.tuning import tune
from .registry.listing import plugins
from .registry.lookup import fold_schemes, learners, metrics, responses, statistics
from .report.page import report
from .report.plots import plot
from .report.saving import load, save
from .report.style import PALETTE, heat_map, legend, new_axes, plain_text, series_style
from .storage.tables import write_folds, write_table
from .tables.columns import as_numbers
from .tables.dates import as_times
from .tables.files import read_table
from .tables.fold_files import read_folds
from .tables.loggers import read_loggers
from .tables.zones import as_zone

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
    "PermutationTest",
    "PluginError",
    "Printed",
    "Reader",
    "RecordCheck",
    "RecordError",
    "Response",
    "Rules",
    "Run",
    "Section",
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
    "heat_map",
    "hookimpl",
    "implied_skill",
    "inner_folds",
    "kernel",
    "ladder_of",
    "learner",
    "learners",
    "legend",
    "load",
    "lookback",
    "lookback_matrix",
    "lookbacks",
    "metrics",
    "multigrain",
    "native",
    "new_axes",
    "occlusion",
    "paired_contrast",
    "permutation_test",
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
    "report",
    "response_curve",
    "responses",
    "save",
    "scorable_cells",
    "score_predictions",
    "select_grain",
    "series_style",
    "setting",
    "simulate_records",
    "statistics",
    "sweep",
    "timesift",
    "train_control",
    "tss_inflation",
    "tune",
    "write_folds",
    "write_table",
]
