"""Discovery, validation and look-up of plugins."""

from timesift_core.registry.discovery import lacking, packs
from timesift_core.registry.listing import versions
from timesift_core.registry.named_files import files_named_by
from timesift_core.registry.resolving import (
    all_readers,
    as_chooser,
    as_conversion,
    as_fold_scheme,
    as_head,
    as_learner,
    as_metric,
    as_statistic,
    as_transform,
    parse_plugin,
    with_settings,
)

__all__ = [
    "all_readers",
    "as_chooser",
    "as_conversion",
    "as_fold_scheme",
    "as_head",
    "as_learner",
    "as_metric",
    "as_statistic",
    "as_transform",
    "files_named_by",
    "lacking",
    "packs",
    "parse_plugin",
    "versions",
    "with_settings",
]
