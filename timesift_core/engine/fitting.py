"""One learner fitted to one training set, and the checks on everything it predicts."""

from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np
import pandas as pd

from timesift_core.contracts.head import Head
from timesift_core.contracts.learner import Learner, Training
from timesift_core.data.alignment import from_xarray
from timesift_core.data.arrays import Array, expit
from timesift_core.data.errors import FitError, TimesiftError, listed
from timesift_core.data.matrix import TimesiftMatrix, check_bins
from timesift_core.data.printing import Printed
from timesift_core.registry.function_learner import FunctionModel

_ROUNDING = 1e-6


@attrs.frozen(eq=False)
class Part:
    """The model for some of the variables.

    Attributes:
        model: None where every variable has one value only.
        constant: The prediction of each variable that has one value only; else NaN.
        shift: What is added to each variable's log-odds to undo the class weights.
    """

    columns: Array
    model: Any
    constant: Array
    shift: Array

    def dump(self, learner: Learner) -> list[Any]:
        state = None if self.model is None else learner.dump(self.model)
        return [self.columns, state, self.constant, self.shift]

    @classmethod
    def load(cls, learner: Learner, stored: list[Any]) -> "Part":
        columns, state, constant, shift = stored
        return cls(columns, None if state is None else learner.load(state), constant, shift)

    def predict(self, x: TimesiftMatrix, head: Head, variables: Sequence[str]) -> Array:
        if self.model is None:
            return np.tile(self.constant, (len(x.units), 1))
        p = _checked(self.model.predict(x), x, head, self.constant, variables)
        return np.where(self.shift == 0, p, _shifted(p, self.shift)) if self.shift.any() else p


def fit_part(learner: Learner, task: Training, columns: Array) -> Part:
    """Fit to a task whose `y` and `weights` are [unit, variable] whatever the learner."""
    constant = _constants(task.y, task.head)
    shift = np.zeros(len(columns))
    if not np.isnan(constant).any():
        return Part(columns, None, constant, shift)
    own = (slice(None), 0) if learner.multi == "separate" else ()
    model = learner.fit(attrs.evolve(task, y=task.y[own].copy(), weights=task.weights[own].copy()))
    if not callable(getattr(model, "predict", None)):
        raise TypeError(
            f"fit must return a model with a `predict` method, not {type(model).__name__}"
        )
    if learner.weighted and learner.output == "mean" and task.head.kind == "binary":
        shift = _shift_of_weights(model, task, constant)
    return Part(columns, model, constant, shift)


def _constants(y: Array, head: Head) -> Array:
    """Each variable's only value, 0 where it has none, and NaN where it varies."""
    low = np.where(np.isnan(y), np.inf, y).min(axis=0, initial=np.inf)
    high = np.where(np.isnan(y), -np.inf, y).max(axis=0, initial=-np.inf)
    return np.where(low < high, np.nan, np.where(low == high, low, np.clip(0, *head.bounds)))


def _shift_of_weights(model: Any, task: Training, constant: Array) -> Array:
    lightest = np.where(task.weights > 0, task.weights, np.inf).min(axis=0)
    imbalance = task.weights.max(axis=0) / lightest
    if not (imbalance > 1).any():
        return np.zeros(len(constant))
    predicted = getattr(model, "held_out", None)
    if predicted is None:
        predicted = model.predict(task.x)
    p = _checked(predicted, task.x, task.head, constant, task.variables)
    return _prevalence_shift(task.y, p, np.log(np.maximum(imbalance, 1)))


def _shifted(p: Array, shift: Array) -> Array:
    odds = p * np.exp(shift)
    return np.asarray(odds / (odds + (1 - p)))


def _prevalence_shift(y: Array, p: Array, log_weight: Array) -> Array:
    """The log-odds shift that brings the mean prediction to the prevalence.

    It is the weight's own shift for a model that learnt nothing, and less for a sharp one.
    """
    inside = np.where(np.isnan(y), 0, p).clip(1e-15, 1 - 1e-15)
    eta = np.log(inside / (1 - inside))
    presences = np.nansum(y, axis=0)
    limit = 2 * log_weight + (log_weight > 0)
    shift = -log_weight
    for _ in range(50):
        mean = expit(eta + shift)
        step = (presences - mean.sum(axis=0)) / np.maximum((mean * (1 - mean)).sum(axis=0), 1e-9)
        before = shift
        shift = np.clip(shift + step.clip(-1, 1), -limit, limit)
        if np.abs(shift - before).max() < 1e-7:
            break
    return shift


def _in_order(predicted: Any, units: Sequence[str], variables: Sequence[str]) -> Array:
    """Predictions as an array, by their labels where those are the units' or the variables'."""
    predicted = from_xarray(predicted)
    if isinstance(predicted, pd.Series | pd.DataFrame):
        if predicted.index.is_unique and set(predicted.index) == set(units):
            predicted = predicted.loc[list(units)]
        if isinstance(predicted, pd.DataFrame) and set(predicted.columns) == set(variables):
            predicted = predicted[list(variables)]
    return np.asarray(predicted, dtype=float)


def _checked(
    predicted: Any, x: TimesiftMatrix, head: Head, constant: Array, variables: Sequence[str]
) -> Array:
    p = _in_order(predicted, x.units, variables)
    wanted = (len(x.units), len(constant))
    if p.shape != wanted and not (wanted[1] == 1 and p.shape == wanted[:1]):
        raise ValueError(
            f"predict gave shape {p.shape} for {wanted[0]} units and {wanted[1]} responses; "
            f"return shape {wanted}"
        )
    p = np.where(np.isnan(constant), p.reshape(wanted), constant)
    low, high = head.bounds
    inside = (p >= low - _ROUNDING) & (p <= high + _ROUNDING)
    bad = ~(np.isfinite(p) & (inside | head.clips))
    if bad.any():
        row, column = np.argwhere(bad)[0]
        logits = head.activation == "sigmoid" and np.isfinite(p).all()
        hint = "; pass logits through a sigmoid" if logits else ""
        raise ValueError(
            f"predict gave {p[row, column]:g} for unit {x.units[row]!r}; {head.name} predictions "
            f"must be finite and in the range [{low:g}, {high:g}]{hint}"
        )
    return p.clip(low, high)


def case_weights(y: Array, head: Head) -> Array:
    """The head's [unit, variable] weights; zero where the response is missing."""
    weights = np.zeros(y.shape)
    for column, values in enumerate(y.T):
        if (observed := ~np.isnan(values)).any():
            weights[observed, column] = head.weights(values[observed])
    return weights


def _as_the_user_made_it(model: Any) -> Any:
    return model.fitted if isinstance(model, FunctionModel) else model


@attrs.frozen(eq=False, repr=False)
class Fit(Printed):
    """A fitted learner, with the variables, bins and channels that it was fitted on."""

    learner: Learner
    parts: tuple[Part, ...]
    variables: tuple[str, ...]
    head: Head
    bins: tuple[str, ...]
    channels: tuple[str, ...]
    static_names: tuple[str, ...] = ()

    @property
    def response(self) -> str:
        return self.head.name

    @property
    def model(self) -> Any:
        """A joint learner's model; else a dict of each variable's, None where it is constant."""
        models = {
            self.variables[column]: _as_the_user_made_it(part.model)
            for part in self.parts
            for column in part.columns
        }
        joint = self.learner.multi == "joint" and len(self.parts) == 1
        return models[self.variables[0]] if joint else models

    def predict(self, x: TimesiftMatrix) -> Array:
        """Predict the units of a matrix that has the bins and channels of the fit.

        Returns:
            A [unit, variable] array on the scale of the response.

        Examples:
            >>> x = ts.TimesiftMatrix.from_array(np.arange(40.0)[:, None])
            >>> fit = ts.fit_learner("tree", x, x.values[:, 0, 0] >= 20)
            >>> fit.predict(ts.TimesiftMatrix.from_array([[3], [35]])).tolist()
            [[0.0], [1.0]]
        """
        x = self._as_fitted(x)
        predicted = np.empty((len(x.units), len(self.variables)))
        for part in self.parts:
            own = [self.variables[column] for column in part.columns]
            try:
                predicted[:, part.columns] = part.predict(x, self.head, own)
            except (Exception, SystemExit) as error:
                raise FitError(
                    f"{self.learner.name} failed to predict {listed(own)}: {error}"
                ) from error
        return predicted

    def _as_fitted(self, x: TimesiftMatrix) -> TimesiftMatrix:
        """The matrix with its channels in the order of the fit."""
        if not isinstance(x, TimesiftMatrix):
            raise TimesiftError(f"predict takes one TimesiftMatrix, not {type(x).__name__}.")
        check_bins(self.bins, x.bins)
        if sorted(x.channels) != sorted(self.channels) or x.static_names != self.static_names:
            raise TimesiftError(
                f"The fit reads the channels {listed(self.channels + self.static_names)}, and "
                f"this matrix has {listed(x.channels + x.static_names)}. Build it the same way."
            )
        if x.channels == self.channels:
            return x
        order = [x.channels.index(name) for name in self.channels]
        return attrs.evolve(x, values=x.values[..., order], channels=self.channels)

    def describe(self) -> str:
        return (
            f"<timesift fit> {self.learner.name} for {len(self.variables)} {self.response} "
            f"responses on {len(self.bins)} bins x {len(self.channels)} channels"
        )
