"""scikit-learn's objects to bytes and back. Only listed types are ever rebuilt."""

import inspect
from functools import cache
from importlib import import_module
from typing import Any

lazy from skops import io

import timesift_core as ts

_NAMES = (
    "numpy.dtype",
    "numpy.mean",
    "scipy._lib.array_api_compat.numpy._aliases.asarray",
    "scipy.interpolate._bsplines.BSpline",
    "sklearn.calibration._CalibratedClassifier",
    "sklearn.calibration._SigmoidCalibration",
    "sklearn.calibration._TemperatureScaling",
    "sklearn.cluster._bisect_k_means._BisectingTree",
    "sklearn.cluster._kmeans._kmeans_single_elkan",
    "sklearn.cluster._kmeans._kmeans_single_lloyd",
    "sklearn.ensemble._hist_gradient_boosting.binning._BinMapper",
    "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor",
    "sklearn.gaussian_process._gpc._BinaryGaussianProcessClassifierLaplace",
    "sklearn.metrics._scorer._CurveScorer",
    "sklearn.metrics._scorer._MultimetricScorer",
    "sklearn.metrics._scorer._PassthroughScorer",
    "sklearn.metrics._scorer._Scorer",
    "sklearn.multiclass._ConstantPredictor",
    "sklearn.neighbors._ball_tree.BallTree",
    "sklearn.neighbors._kd_tree.KDTree",
    "sklearn.tree._tree.Tree",
    "sklearn.utils._bunch.Bunch",
    "sklearn.utils._metadata_requests.MetadataRequest",
    "sklearn.utils._metadata_requests.MethodMetadataRequest",
)
_CLASSES_OF = (
    "sklearn._loss.loss",
    "sklearn.gaussian_process.kernels",
    "sklearn.metrics._dist_metrics",
    "sklearn.model_selection._split",
    "sklearn.neural_network._stochastic_optimizers",
)
_FUNCTIONS_OF = (
    "sklearn.feature_selection._mutual_info",
    "sklearn.feature_selection._univariate_selection",
    "sklearn.metrics._classification",
    "sklearn.metrics._ranking",
    "sklearn.metrics._regression",
)


@cache
def _trusted() -> list[str]:
    """Beyond skops's own list: parts of estimators that hold numbers or compute with them."""
    classes = [name for module in _CLASSES_OF for name in _defined_in(module, inspect.isclass)]
    functions = [name for module in _FUNCTIONS_OF for name in _defined_in(module, _is_public)]
    return [*_NAMES, *classes, *functions]


def _is_public(value: object) -> bool:
    return inspect.isfunction(value) and not value.__name__.startswith("_")


def _defined_in(module: str, wanted: Any) -> list[str]:
    """Not what the module imports, which could be anything."""
    members = inspect.getmembers(import_module(module), wanted)
    return [f"{module}.{name}" for name, value in members if value.__module__ == module]


def to_bytes(value: object) -> bytes | None:
    if value is None:
        return None
    data: bytes = io.dumps(value)
    if foreign := set(io.get_untrusted_types(data=data)).difference(_trusted()):
        raise ts.TimesiftError(f"loading it would run {', '.join(sorted(foreign))}")
    return data


def from_bytes(value: object) -> Any:
    """The object that `to_bytes` stored; a live one passes through."""
    if not isinstance(value, bytes):
        return value
    return io.loads(value, trusted=_trusted())
