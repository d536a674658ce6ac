# The public names. Each is imported on first use.
from timesift_records.calendars.sift import (
    grain,
    grains,
    lookback,
    lookbacks,
    multigrain,
    native,
)
from timesift_records.cleaning.problems import RecordError
from timesift_records.files.dates import as_times
from timesift_records.files.fold_maps import read_folds, write_folds
from timesift_records.files.logger_exports import read_loggers
from timesift_records.files.tables import read_table, write_table
from timesift_records.files.zones import as_zone
from timesift_records.matrices.channels import bind_channels, calendar_channels
from timesift_records.matrices.check import RecordCheck, check_records
from timesift_records.matrices.from_readings import grain_matrix, lookback_matrix
from timesift_records.reading.rules import Rules
from timesift_records.simulate import Simulation, simulate_records
from timesift_records.simulated_downloads import simulate_downloads
from timesift_sklearn import as_estimator
from timesift_study.explain.curves import response_curve
from timesift_study.explain.importance import importance
from timesift_study.explain.inflation import implied_skill, tss_inflation
from timesift_study.explain.occlusion import occlusion
from timesift_study.explain.permutation import PermutationTest, permutation_test
from timesift_study.report.heat_map import heat_map
from timesift_study.report.labels import plain_text
from timesift_study.report.page import report
from timesift_study.report.plots import plot
from timesift_study.report.style import PALETTE, legend, new_axes, series_style
from timesift_study.run.analyse import timesift
from timesift_study.run.result import Run

from .contracts.chooser import Candidate, Chooser
from .contracts.combiner import Blend, Combiner, Members
from .contracts.conversion import Conversion
from .contracts.fold_scheme import FoldScheme, Splits, Targets
from .contracts.head import CANONICAL, Head, activate, intercept_for, link
from .contracts.hooks import hookimpl
from .contracts.learner import (
    ANY_KIND,
    ANY_LOSS,
    BaseLearner,
    Learner,
    Model,
    OutOfBag,
    TrainControl,
    Training,
    train_control,
)
from .contracts.metric import BatchMetric, Metric, Scope, observed_pairs
from .contracts.plugin import CONTRACT
from .contracts.reader import NoReadings, Reader
from .contracts.sample import Sample as Sample
from .contracts.section import Section
from .contracts.settings import setting
from .contracts.statistic import Bins, Statistic
from .contracts.stored import Stored
from .contracts.transform import Transform
from .data.absurd import sensible_range
from .data.arrays import Array, correlation, expit, ratio
from .data.compiling import lean_kernel
from .data.errors import FitError, PluginError, TimesiftError, TimesiftWarning
from .data.folds import Cells, Folds
from .data.matrix import TimesiftMatrix
from .data.numeric import as_numbers
from .data.pairs import maps_from_pairs
from .data.printing import Printed
from .data.response import Response
from .data.splits import crossed_folds, fold_map, inner_folds
from .engine.cuts import CUT_RULES, Confusion, batch_cuts, decision_threshold, sweep
from .engine.fitting import Fit
from .engine.pipelines import pipeline
from .engine.scoring import scorable_cells, score_predictions
from .procedures.contrasts import grain_contrasts, paired_contrast
from .procedures.ensembles import ensemble
from .procedures.ladder import Ladder, ladder_of
from .procedures.on_matrices import fit_learner, grain_ladder
from .procedures.saving import load, save
from .procedures.selection import Selection, select_grain
from .procedures.tuning import tune
from .registry.function_learner import learner
from .registry.kernel_name import kernel
from .registry.listing import fold_schemes, learners, metrics, plugins, responses, statistics
from .registry.registering import (
    register,
    register_fold_scheme,
    register_learner,
    register_metric,
    register_response,
    register_statistic,
)

__all__ = [
    "ANY_KIND",
    "ANY_LOSS",
    "CANONICAL",
    "CONTRACT",
    "CUT_RULES",
    "PALETTE",
    "Array",
    "BaseLearner",
    "BatchMetric",
    "Bins",
    "Blend",
    "Candidate",
    "Cells",
    "Chooser",
    "Combiner",
    "Confusion",
    "Conversion",
    "Fit",
    "FitError",
    "FoldScheme",
    "Folds",
    "Head",
    "Ladder",
    "Learner",
    "Members",
    "Metric",
    "Model",
    "NoReadings",
    "OutOfBag",
    "PermutationTest",
    "PluginError",
    "Printed",
    "Reader",
    "RecordCheck",
    "RecordError",
    "Response",
    "Rules",
    "Run",
    "Scope",
    "Section",
    "Selection",
    "Simulation",
    "Splits",
    "Statistic",
    "Stored",
    "Targets",
    "TimesiftError",
    "TimesiftMatrix",
    "TimesiftWarning",
    "TrainControl",
    "Training",
    "Transform",
    "activate",
    "as_estimator",
    "as_numbers",
    "as_times",
    "as_zone",
    "batch_cuts",
    "bind_channels",
    "calendar_channels",
    "check_records",
    "correlation",
    "crossed_folds",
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
    "importance",
    "inner_folds",
    "intercept_for",
    "kernel",
    "ladder_of",
    "lean_kernel",
    "learner",
    "learners",
    "legend",
    "link",
    "load",
    "lookback",
    "lookback_matrix",
    "lookbacks",
    "maps_from_pairs",
    "metrics",
    "multigrain",
    "native",
    "new_axes",
    "observed_pairs",
    "occlusion",
    "paired_contrast",
    "permutation_test",
    "pipeline",
    "plain_text",
    "plot",
    "plugins",
    "ratio",
    "read_folds",
    "read_loggers",
    "read_table",
    "register",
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
    "sensible_range",
    "series_style",
    "setting",
    "simulate_downloads",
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
