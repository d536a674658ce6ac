"""One call of a learner's `fit`, and the checks on everything it predicts."""

from collections.abc import Sequence
from typing import Any, cast

import attrs
import numpy as np
import pandas as pd

from timesift_core.contracts.head import Head
from timesift_core.contracts.learner import Learner, OutOfBag, Training
from timesift_core.contracts.settings import with_traits
from timesift_core.data.alignment import as_pandas
from timesift_core.data.arrays import Array, expit
from timesift_core.data.matrix import TimesiftMatrix
from timesift_core.data.roles import OFFSET, WEIGHTS, Roles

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
    def load(cls, learner: Learner, stored: list[Any]) -> Part:
        columns, state, constant, shift = stored
        return cls(columns, None if state is None else learner.load(state), constant, shift)

    def predict(
        self, learner: Learner, x: TimesiftMatrix, head: Head, variables: Sequence[str]
    ) -> Array:
        if self.model is None:
            p = np.tile(self.constant, (len(x.units), 1))
        else:
            predicted = self.model.predict(x.showing(learner.roles))
            fitted_to = _as_learner_sees(head, learner, x)
            p = _checked(predicted, x, fitted_to, self.constant, variables)
        if self.shift.any():
            p = np.where(self.shift == 0, p, _shifted(p, self.shift))
        if (offset := _offset_left_to_engine(learner, x)) is None:
            return p
        p = p + offset if head.activation == "identity" else p * np.exp(offset)
        return np.asarray(p.clip(*head.bounds))


def fits_apart(learner: Learner, head: Head) -> bool:
    """Whether the learner gets one variable at a time. Classes only make sense together."""
    return learner.multi == "separate" and head.kind != "class"


def fit_part(learner: Learner, task: Training, columns: Array) -> Part:
    """Fit to a task whose `y` and `weights` are [unit, variable] whatever the learner."""
    task = _as_learner_gets(task, learner)
    constant = _constants(task.y, task.head)
    if OFFSET in task.x.roles:  # the same value beside different offsets is still a pattern
        constant = np.where(np.isin(constant, task.head.bounds), constant, np.nan)
    shift = np.zeros(len(columns))
    if not np.isnan(constant).any():
        return Part(columns, None, constant, shift)
    own = (slice(None), 0) if fits_apart(learner, task.head) else ()
    model = learner.fit(attrs.evolve(task, y=task.y[own].copy(), weights=task.weights[own].copy()))
    if not callable(getattr(model, "predict", None)):
        raise TypeError(
            f"fit must return a model with a `predict` method, not {type(model).__name__}"
        )
    is_balanced = learner.weighted and learner.balances
    if is_balanced and learner.output == "mean" and task.head.activation == "sigmoid":
        shift = _shift_of_weights(model, task, constant)
    return Part(columns, model, constant, shift)


def _offset_left_to_engine(learner: Learner, x: TimesiftMatrix) -> Array | None:
    return x.roles[OFFSET][:, None] if OFFSET in x.roles and OFFSET not in learner.roles else None


def _as_learner_sees(head: Head, learner: Learner, x: TimesiftMatrix) -> Head:
    """A response less its offset has no bounds."""
    if head.activation == "identity" and _offset_left_to_engine(learner, x) is not None:
        return with_traits(head, {"bounds": Head.bounds})
    return head


def _as_learner_gets(task: Training, learner: Learner) -> Training:
    """Without an offset that the learner knows nothing of.

    A difference has the same squared error. A rate, weighed by its exposure, has the same Poisson
    likelihood.
    """
    offset = _offset_left_to_engine(learner, task.x)
    if offset is None:
        return task
    head = _as_learner_sees(task.head, learner, task.x)
    roles = {name: values for name, values in task.roles.items() if name != OFFSET}
    task = attrs.evolve(task, x=task.x.showing(learner.roles), head=head, roles=roles)
    if head.activation == "identity":
        return attrs.evolve(task, y=task.y - offset)
    exposure = np.exp(offset)
    share = exposure / exposure.mean()
    roles[WEIGHTS] = roles.get(WEIGHTS, 1.0) * share[:, 0]
    return attrs.evolve(task, y=task.y / exposure, weights=task.weights * share)


def _constants(y: Array, head: Head) -> Array:
    """Each variable's only value, 0 where it has none, and NaN where it varies."""
    low = np.fmin.reduce(y, axis=0, initial=np.inf)
    high = np.fmax.reduce(y, axis=0, initial=-np.inf)
    nearest_zero = min(max(0, head.bounds[0]), head.bounds[1])
    return np.where(low < high, np.nan, np.where(low == high, low, nearest_zero))


def _shift_of_weights(model: Any, task: Training, constant: Array) -> Array:
    cases = _scaled_weights(task.roles, len(task.y))
    by_head = task.weights / cases[:, None]
    imbalance = by_head.max(axis=0) / np.where(by_head > 0, by_head, np.inf).min(axis=0)
    if not (imbalance > 1 + 1e-9).any():
        return np.zeros(len(constant))
    # isinstance on a protocol would cost a tenth of a small fit.
    predicted = cast(OutOfBag, model).held_out if hasattr(model, "held_out") else None
    if predicted is None:
        predicted = model.predict(task.x)
    p = _checked(predicted, task.x, task.head, constant, task.variables)
    return _prevalence_shift(task.y, p, cases, np.log(np.maximum(imbalance, 1)))


def _shifted(p: Array, shift: Array) -> Array:
    odds = p * np.exp(shift)
    return np.asarray(odds / (odds + (1 - p)))


def _prevalence_shift(y: Array, p: Array, cases: Array, log_weight: Array) -> Array:
    """The log-odds shift that brings the mean prediction to the prevalence.

    It is the weight's own shift for a model that learnt nothing, and less for a sharp one.
    """
    missing = np.isnan(y)
    inside = np.where(missing, 0, p).clip(1e-15, 1 - 1e-15)
    eta = np.log(inside / (1 - inside))
    presences = cases @ np.where(missing, 0, y)
    limit = 2 * log_weight + (log_weight > 0)
    shift = -log_weight
    for _ in range(50):
        mean = expit(eta + shift)
        slope = cases @ (mean * (1 - mean))
        step = (presences - cases @ mean) / np.maximum(slope, 1e-9)
        before = shift
        shift = (shift + step.clip(-1, 1)).clip(-limit, limit)
        if np.abs(shift - before).max() < 1e-7:
            break
    return shift


def _in_order(predicted: Any, units: Sequence[str], variables: Sequence[str]) -> Array:
    """Predictions as an array, by their labels where those are the units' or the variables'."""
    predicted = as_pandas(predicted)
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
    if head.kind == "class" and not np.allclose(p.sum(axis=1), 1, atol=1e-4):
        raise ValueError("predict must give each unit probabilities that sum to one")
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
    p = p.clip(low, high)
    if head.kind == "class":  # a class that the training units lack has just lost its share
        p = p + 1e-300 * np.isnan(constant)
        p /= p.sum(axis=1, keepdims=True)
    return p


def _scaled_weights(roles: Roles, units: int) -> Array:
    """The user's weights with a mean of 1, so that their unit of measure changes no fit."""
    return roles[WEIGHTS] / roles[WEIGHTS].mean() if WEIGHTS in roles else np.ones(units)


def case_weights(y: Array, head: Head, roles: Roles | None = None) -> Array:
    """[unit, variable]: the head's weights times the user's; zero where the response is missing."""
    by_variable = np.zeros(y.shape[::-1])
    gaps = np.isnan(y).sum(axis=0).tolist()
    for own, values, missing in zip(by_variable, y.T.copy(), gaps):
        if missing < len(y):
            observed = ~np.isnan(values) if missing else slice(None)
            own[observed] = head.weights(values[observed])
    weights = np.ascontiguousarray(by_variable.T)
    return weights * _scaled_weights(roles, len(y))[:, None] if roles else weights
