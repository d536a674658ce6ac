"""Compiled functions are kept between runs, but never past a change in what they call."""

import pytest

from support import python

PART = """
from numba.extending import register_jitable

@register_jitable
def changed(value):
    return value * {}
"""
WHOLE = """
import timesift_core as ts
{}from part import changed

@ts.lean_kernel
def first(values):
    return changed(values[0])
"""


@pytest.mark.parametrize("manner", ["", "lazy "])
def test_a_kernel_is_compiled_again_only_when_a_part_in_another_file_changes(tmp_path, manner):
    (tmp_path / "whole.py").write_text(WHOLE.format(manner))
    seen = []
    for factor in (2, 2, 3):
        (tmp_path / "part.py").write_text(PART.format(factor))
        done = python("import numpy, whole; print(whole.first(numpy.ones(1)))", cwd=tmp_path)
        seen.append((done.stdout.strip(), "Compiling" in done.stderr))
    assert seen == [("2.0", True), ("2.0", False), ("3.0", True)]
