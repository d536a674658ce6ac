"""Frozen values that every layer shares, and the error types."""

from timesift_core.data.absurd import sensible_range
from timesift_core.data.alignment import (
    ForeignTable,
    PerUnit,
    as_pandas,
    is_unindexed,
    is_xarray,
    lookalike_hint,
    match_names,
    refuse_repeats,
)
from timesift_core.data.arm_key import ArmKey, ByArm, by_arm, find_arm
from timesift_core.data.arrays import Array, correlation, expit, finite_mean
from timesift_core.data.columns import (
    Column,
    as_list,
    column,
    column_name,
    has_column,
    place,
    select_columns,
)
from timesift_core.data.compiling import kernel, lean_kernel
from timesift_core.data.errors import (
    FitError,
    PluginError,
    TimesiftError,
    check_choice,
    check_number,
    counted,
    listed,
    suggest,
    warn,
)
from timesift_core.data.fold_tables import folds_from_table, folds_to_table
from timesift_core.data.folds import Cells, Folds, Split
from timesift_core.data.groupings import (
    Grouping,
    GroupsLike,
    declared_groupings,
    refuse_lone_groups,
)
from timesift_core.data.ids import as_ids, escape, factorise_ids, id_text, unescape
from timesift_core.data.long_passes import in_parts
from timesift_core.data.matrix import MatrixLike, TimesiftMatrix, check_bins
from timesift_core.data.numeric import as_numbers, parse_numbers, refuse_missing_codes
from timesift_core.data.printing import Printed, printable
from timesift_core.data.response import Response, ResponseLike
from timesift_core.data.roles import Roles, RolesLike, as_roles
from timesift_core.data.years import year_cut, year_labels

__all__ = [
    "ArmKey",
    "Array",
    "ByArm",
    "Cells",
    "Column",
    "FitError",
    "Folds",
    "ForeignTable",
    "Grouping",
    "GroupsLike",
    "MatrixLike",
    "PerUnit",
    "PluginError",
    "Printed",
    "Response",
    "ResponseLike",
    "Roles",
    "RolesLike",
    "Split",
    "TimesiftError",
    "TimesiftMatrix",
    "as_ids",
    "as_list",
    "as_numbers",
    "as_pandas",
    "as_roles",
    "by_arm",
    "check_bins",
    "check_choice",
    "check_number",
    "column",
    "column_name",
    "correlation",
    "counted",
    "declared_groupings",
    "escape",
    "expit",
    "factorise_ids",
    "find_arm",
    "finite_mean",
    "folds_from_table",
    "folds_to_table",
    "has_column",
    "id_text",
    "in_parts",
    "is_unindexed",
    "is_xarray",
    "kernel",
    "lean_kernel",
    "listed",
    "lookalike_hint",
    "match_names",
    "parse_numbers",
    "place",
    "printable",
    "refuse_lone_groups",
    "refuse_missing_codes",
    "refuse_repeats",
    "select_columns",
    "sensible_range",
    "suggest",
    "unescape",
    "warn",
    "year_cut",
    "year_labels",
]
