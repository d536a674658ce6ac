"""One typed protocol per plugin kind, and the hooks that deliver plugins."""

from timesift_core.contracts.chooser import Chooser, ChooserLike
from timesift_core.contracts.conversion import Conversion, ConversionLike
from timesift_core.contracts.fold_scheme import FoldScheme, FoldsLike
from timesift_core.contracts.head import Head, HeadLike
from timesift_core.contracts.learner import (
    FINEST,
    Learner,
    LearnerLike,
    LearnersLike,
    Pin,
    TrainControl,
    can_fit,
)
from timesift_core.contracts.metric import (
    Metric,
    MetricLike,
    best_of,
    merit,
    require_direction,
    score_cells,
)
from timesift_core.contracts.reader import NoReadings, Reader
from timesift_core.contracts.section import Section
from timesift_core.contracts.settings import label_of, same_state, setting, settings_of
from timesift_core.contracts.statistic import Statistic, StatisticLike, Summary
from timesift_core.contracts.stored import Saving, Stored
from timesift_core.contracts.transform import TransformLike

__all__ = [
    "FINEST",
    "Chooser",
    "ChooserLike",
    "Conversion",
    "ConversionLike",
    "FoldScheme",
    "FoldsLike",
    "Head",
    "HeadLike",
    "Learner",
    "LearnerLike",
    "LearnersLike",
    "Metric",
    "MetricLike",
    "NoReadings",
    "Pin",
    "Reader",
    "Saving",
    "Section",
    "Statistic",
    "StatisticLike",
    "Stored",
    "Summary",
    "TrainControl",
    "TransformLike",
    "best_of",
    "can_fit",
    "label_of",
    "merit",
    "require_direction",
    "same_state",
    "score_cells",
    "setting",
    "settings_of",
]
