"""Every public function has typed arguments, says what it returns, and has an example that runs."""

import doctest
import inspect
import re

import numpy as np
import pandas as pd
import pytest

import timesift_core as ts
from timesift_core import testing

EXPORTED = ts.plugins().query("kind == 'function'")["name"]
PUBLIC = {
    **{name: getattr(ts, name) for name in (*ts.__all__, *EXPORTED)},
    **{name: getattr(testing, name) for name in testing.__all__},
}
FUNCTIONS = {name: each for name, each in PUBLIC.items() if inspect.isfunction(each)}
METHODS = {
    each.__qualname__: each
    for each in (ts.Run.predict, ts.Run.predict_each, ts.Fit.predict, ts.TimesiftMatrix.from_array)
}
CALLABLES = {**FUNCTIONS, **METHODS}


@pytest.mark.parametrize("name", CALLABLES)
def test_the_arguments_are_typed_and_the_result_is_described(name):
    signature = inspect.signature(CALLABLES[name])
    untyped = [
        parameter.name
        for parameter in signature.parameters.values()
        if re.fullmatch(r"(typing\.)?Any( \| None)?", str(parameter.annotation))
    ]
    assert untyped == []
    assert signature.return_annotation is None or "Returns:" in CALLABLES[name].__doc__


@pytest.mark.filterwarnings("ignore::timesift_core.TimesiftWarning")
@pytest.mark.parametrize("name", [*CALLABLES, "ensemble", "train_control", "tune"])
def test_the_example_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = {**PUBLIC, **METHODS}[name].__doc__
    example = doctest.DocTestParser().get_doctest(text, {"ts": ts, "np": np, "pd": pd}, name, "", 0)
    failed, attempted = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE).run(example)
    assert (failed, attempted > 0) == (0, True)
