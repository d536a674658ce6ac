"""The names that the study pack may import."""

from timesift_records.calendars.representations import Grain, SiftLike, parts_of
from timesift_records.cleaning.problems import describe_problems, problem_table
from timesift_records.files.exclusions import Exclusion
from timesift_records.files.folders import OUTPUT_LIST, files_in, mark_as_output, outputs_in
from timesift_records.files.tables import RecordLike, TableLike, read_table
from timesift_records.matrices.check import RecordCheck
from timesift_records.matrices.recipe import Recipe
from timesift_records.matrices.suggestions import Traces
from timesift_records.reading.rules import RuleOptions, Rules
from timesift_records.reading.source import Source
from timesift_records.reading.time_columns import TimeLike

__all__ = [
    "OUTPUT_LIST",
    "Exclusion",
    "Grain",
    "Recipe",
    "RecordCheck",
    "RecordLike",
    "RuleOptions",
    "Rules",
    "SiftLike",
    "Source",
    "TableLike",
    "TimeLike",
    "Traces",
    "describe_problems",
    "files_in",
    "mark_as_output",
    "outputs_in",
    "parts_of",
    "problem_table",
    "read_table",
]
