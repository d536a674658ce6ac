"""Any scikit-learn transformer as a step of `ts.pipeline`."""

import inspect
from annotationlib import Format
from typing import Any

import attrs
import numpy as np
lazy from sklearn.base import OneToOneFeatureMixin, clone
lazy from sklearn.feature_selection import SelectorMixin
lazy from sklearn.preprocessing import StandardScaler
lazy from sklearn.utils import get_tags

import timesift_core as ts
from timesift_sklearn.storing import from_bytes, to_bytes
from timesift_sklearn.tasks import fresh_copy, split_as_the_run, steps_of


def _record(x: ts.TimesiftMatrix) -> ts.Array:
    return x.flat()[:, : x.n_columns - len(x.static_names)]


@attrs.frozen(eq=False)
class Transformers:
    """One fitted copy, or one for each response; none where there was nothing to fit to.

    Attributes:
        in_place: Whether it maps each column, static ones too, to a column of the same meaning.
    """

    fitted: list[Any] = attrs.field(converter=from_bytes)
    in_place: bool

    def apply(self, x: ts.TimesiftMatrix) -> ts.Array | ts.TimesiftMatrix:
        if self.in_place:
            return _refilled(x, np.asarray(self.fitted[0].transform(x.flat()), float))
        table = _record(x)
        if not self.fitted:
            return table
        if isinstance(self.fitted[0], SelectorMixin):
            return table[:, np.any([each.get_support() for each in self.fitted], axis=0)]
        made = [each.transform(table.copy()) for each in self.fitted]
        return np.column_stack(
            [each.toarray() if hasattr(each, "toarray") else each for each in made]
        )


def _refilled(x: ts.TimesiftMatrix, table: ts.Array) -> ts.TimesiftMatrix:
    """The inverse of `flat`."""
    units, bins, channels = x.shape
    record, static = np.hsplit(table, [bins * channels])
    values = np.ascontiguousarray(record.reshape(units, channels, bins).transpose(0, 2, 1))
    return attrs.evolve(x, values=values, static=None if x.static is None else static)


@attrs.frozen(eq=False, slots=False, init=False)
class transformer(ts.Transform):
    """A copy of `wrapped`, fitted to the flat record; by default a `StandardScaler`.

    Passing a transformer to `ts.pipeline` makes one of these. A scaler keeps the bins and scales
    static predictors too; beside any other they stay as they are. One that needs a response is
    fitted to each apart, and gives the columns of all.

    Args:
        params: Parameters to set on `wrapped`, as further keywords are. Labels show them.
    """

    name = "transformer"
    needs = ("sklearn",)
    model = Transformers
    keeps_sequence = True
    gives_way = True

    wrapped: Any = attrs.field(default=None, repr=False)
    params: dict[str, object] | None = None

    def __init__(
        self, wrapped: object = None, params: dict[str, object] | None = None, **more: object
    ) -> None:
        changes = {**(params or {}), **more}
        if wrapped is None and not changes:
            vars(self).update(wrapped=None, params=None)
            return
        own = clone(_or_scaler(from_bytes(wrapped)))
        try:
            own.set_params(**changes)
        except ValueError as error:
            raise ts.TimesiftError(f"{type(own).__name__}: {error}") from error
        vars(self).update(
            wrapped=own,
            params=_changed(own) or None,
            name=type(own).__name__,
            keeps_sequence=_works_in_place(own),
            # Steps are shared where their attributes are equal, and a long repr is cut short.
            _parameters=own.get_params(),
        )

    def fit(self, task: ts.Training) -> Transformers:
        wrapped = _or_scaler(self.wrapped)
        in_place = _works_in_place(wrapped)
        table = (task.x.flat() if in_place else _record(task.x)).copy()
        if table.size == 0:
            return Transformers([], in_place=False)
        if not any(map(_is_supervised, steps_of(wrapped))):
            return Transformers([fresh_copy(wrapped, task.seed).fit(table)], in_place)
        fitted = []
        for y in _responses(task):
            known = ~np.isnan(y)
            if len(set(y[known])) > 1:
                fresh = fresh_copy(wrapped, task.seed)
                if known.all():
                    split_as_the_run(fresh, task, y)
                fitted.append(fresh.fit(table[known], y[known]))
        return Transformers(fitted, in_place=False)

    def dump(self, model: Transformers) -> dict[str, Any]:
        return {"fitted": to_bytes(model.fitted), "in_place": model.in_place}

    def stored_settings(self) -> dict[str, Any]:
        return {"wrapped": to_bytes(self.wrapped)}


def _or_scaler(wrapped: Any) -> Any:
    return StandardScaler() if wrapped is None else wrapped


def _changed(wrapped: Any) -> dict[str, object]:
    """The numbers and words among its parameters that are not the default ones."""
    defaults = inspect.signature(type(wrapped), annotation_format=Format.STRING).parameters
    return {
        name: value
        for name, value in wrapped.get_params(deep=False).items()
        if isinstance(value, int | float | str) and name in defaults
        if repr(value) != repr(defaults[name].default)
    }


def _works_in_place(wrapped: Any) -> bool:
    steps = steps_of(wrapped)
    return all(
        isinstance(each, OneToOneFeatureMixin) and not _is_supervised(each) for each in steps
    )


def _is_supervised(step: Any) -> bool:
    if hasattr(step, "transformer_list"):
        parts = (each for _, part in step.transformer_list for each in steps_of(part))
        return any(map(_is_supervised, parts))
    return isinstance(step, SelectorMixin) or _asks_for_y(step)


def _asks_for_y(step: Any) -> bool:
    y = inspect.signature(step.fit, annotation_format=Format.STRING).parameters.get("y")
    return get_tags(step).target_tags.required or (y is not None and y.default is y.empty)


def _responses(task: ts.Training) -> list[ts.Array]:
    if task.head.kind == "class":
        return [task.y @ np.arange(task.y.shape[1])]
    return list(task.y.T)
