"""The fold scheme that the options of `timesift run` stand for."""

from pathlib import Path

import timesift_core as ts
from timesift_core.contracts import FoldsLike, settings_of
from timesift_core.registry import as_fold_scheme, parse_plugin

USUAL_FOLDS = 5


def resampling_of(
    named: str | None, folds: int | None, grouped: bool, coords: bool, buffer: float
) -> FoldsLike:
    """A fold map from a file, or a scheme with its settings. A scheme takes the run's seed."""
    if buffer and not coords:
        raise ts.TimesiftError("--buffer needs --coords.")
    given = {"v": folds, "buffer": buffer or None}
    settings = {name: value for name, value in given.items() if value is not None}
    if named is None:
        if grouped and not coords:
            settings["strata"] = 1  # the deal of grouped_cv
        return _spelt("spatial_cv" if coords else "cv", {"v": USUAL_FOLDS, **settings})
    if Path(named).is_file() or Path(named).suffix.lower() in (".csv", ".tsv", ".txt"):
        if settings:
            raise ts.TimesiftError("A fold map sets the folds. Drop --folds and --buffer.")
        return ts.read_folds(named)
    scheme, own = parse_plugin(named)
    known = settings_of(as_fold_scheme(named))
    for setting in settings:
        option = "--folds" if setting == "v" else f"--{setting}"
        if setting in own:
            raise ts.TimesiftError(f"--resampling and {option} both set {setting}. Drop one.")
        if setting not in known:
            raise ts.TimesiftError(f"{option} does not apply to {scheme}. Drop it.")
    return _spelt(scheme, {**own, **settings})


def _spelt(scheme: str, settings: dict[str, object]) -> str:
    pairs = ",".join(f"{name}={value!r}" for name, value in settings.items())
    return f"{scheme}:{pairs}" if pairs else scheme
