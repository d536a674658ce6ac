"""Held-out predictions of methods from other libraries, at their usual settings.

It runs in a Python that has aeon, whose pins would hold back our own environment.

Usage: python tests/benchmarks/outside_methods.py INPUT.npz OUTPUT.npz
"""

import sys
import warnings

import numpy as np
from aeon.transformations.collection.convolution_based import MiniRocket
from aeon.transformations.collection.interval_based import QUANTTransformer
from lightgbm import LGBMRegressor
from sklearn.ensemble import ExtraTreesRegressor, RandomForestRegressor
from sklearn.linear_model import RidgeCV
from sklearn.model_selection import PredefinedSplit
from sklearn.multioutput import MultiOutputRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler


def ridge(fold):
    """Tuned on the other folds, as leaving out one unit would reward recognising its group."""
    search = RidgeCV(
        np.logspace(-1, 6, 8), cv=PredefinedSplit(fold), scoring="neg_mean_squared_error"
    )
    return make_pipeline(StandardScaler(), search)


def trees(kind, share):
    return MultiOutputRegressor(kind(200, max_features=share, min_samples_leaf=3, random_state=1))


def boosting(_):
    settings = {"min_child_samples": 10, "colsample_bytree": 0.3, "num_leaves": 8, "n_jobs": 1}
    return MultiOutputRegressor(
        LGBMRegressor(n_estimators=300, learning_rate=0.03, verbose=-1, **settings)
    )


METHODS = {
    "Ridge": (None, ridge),
    "Random forest": (None, lambda _: trees(RandomForestRegressor, 0.2)),
    "Extra trees": (None, lambda _: trees(ExtraTreesRegressor, 0.2)),
    "LightGBM": (None, boosting),
    "MiniRocket": (lambda: MiniRocket(random_state=1), ridge),
    "QUANT": (QUANTTransformer, lambda _: trees(ExtraTreesRegressor, 0.1)),
}


def held_out(x, y, fold, transformer, model):
    """`x` is [unit, channel, bin]. Presences are fitted as numbers, which AUC does not mind."""
    predictions = np.empty(y.shape)
    for label in np.unique(fold):
        train = fold != label
        table = transformer().fit(x[train]).transform(x) if transformer else x.reshape(len(x), -1)
        table = np.asarray(table)
        predicted = model(fold[train]).fit(table[train], y[train]).predict(table[~train])
        predictions[~train] = predicted.reshape(-1, y.shape[1])
    return predictions


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    given = np.load(sys.argv[1])
    inputs = given["x"], given["y"], given["fold"]
    np.savez(sys.argv[2], **{name: held_out(*inputs, *each) for name, each in METHODS.items()})
