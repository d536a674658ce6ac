"""The data of the checks: a plugin's own sample, with a signal planted where it gives none."""

from collections.abc import Iterable, Sequence

import attrs
import numpy as np
from numpy.typing import ArrayLike

from timesift_core.contracts.head import Head, activate
from timesift_core.contracts.learner import TrainControl, Training
from timesift_core.contracts.sample import Sample
from timesift_core.data.arrays import Array, expit
from timesift_core.data.errors import PluginError
from timesift_core.data.matrix import TimesiftMatrix
from timesift_core.data.roles import COORDS, GROUP, NULL, OPTIONAL, Roles, only, take_roles
from timesift_core.engine.parts import case_weights
from timesift_core.registry.resolving import all_heads, as_head, as_metric

UNITS = 135
_KINDS = ("binary", "number", "count", "proportion", "class")


@attrs.frozen(eq=False)
class Data:
    """`good` holds good predictions of the [unit, variable] `y`; None where none are known."""

    head: Head
    x: TimesiftMatrix
    y: Array
    good: Array | None
    roles: Roles

    def take(self, rows: Array) -> Data:
        good = None if self.good is None else self.good[rows]
        return Data(self.head, self.x.take(rows), self.y[rows], good, take_roles(self.roles, rows))

    def halves(self) -> tuple[Data, Data]:
        """Two units in three to train on, and the others to predict."""
        new = np.arange(len(self.y)) % 3 == 2
        return self.take(np.flatnonzero(~new)), self.take(np.flatnonzero(new))

    def shown(self, roles: Sequence[str]) -> TimesiftMatrix:
        """The matrix as a plugin that declares these roles gets it."""
        return attrs.evolve(self.x, roles=only(self.roles, roles))

    def task(self, roles: Sequence[str]) -> Training:
        return Training(
            x=self.shown(roles),
            y=self.y,
            weights=case_weights(self.y, self.head),
            head=self.head,
            control=TrainControl(epochs=12, batch_size=32, device="cpu"),
            groups=None,
            seed=7,
            variables=tuple(f"v{at}" for at in range(self.y.shape[1])),
            metric=as_metric(None, self.head),
            roles=only(self.roles, (*roles, *self.head.roles)),
        )


def heads_for(sample: Sample) -> list[Head]:
    """The sample's head, or else all that are registered, with the plainest first."""
    return all_heads() if sample.response is None else [as_head(sample.response)]


def one_of_each(heads: Iterable[Head]) -> list[Head]:
    """The first head of each kind and loss."""
    firsts: dict[tuple[str, str], Head] = {}
    for head in heads:
        firsts.setdefault((head.kind, head.loss), head)
    return list(firsts.values())


def plantable(head: Head) -> bool:
    return head.kind in _KINDS


def matrix(sample: Sample, units: int = UNITS, bins: int = 6, channels: int = 1) -> TimesiftMatrix:
    """The sample's matrix, or weeks of noise for as many units as it has."""
    if sample.x is not None:
        return sample.x.take(np.arange(len(sample.x.units)))
    given = [each for each in (sample.y, *sample.roles.values()) if each is not None]
    units = len(np.asarray(given[0])) if given else units
    x = TimesiftMatrix.from_array(
        np.random.default_rng(0).normal(size=(units, bins, channels)),
        [f"u{at:03}" for at in range(units)],
        [f"b{at}" for at in range(bins)],
        ["mean", "low", "high"][:channels],
        "week",
    )
    return attrs.evolve(x, bin_days=np.full(bins, 7.0))


def planted(head: Head, sample: Sample, x: TimesiftMatrix, roles: Sequence[str] = ()) -> Data:
    """Responses for these units, with the head's roles and those of `roles` that are required."""
    columns = roles_for((*head.roles, *roles), sample, len(x.units))
    if sample.y is not None:
        good = None if sample.p is None else _by_unit(sample.p)
        return Data(head, x, _by_unit(sample.y), good, columns)
    if not plantable(head):
        raise PluginError(f"the kit cannot plant a {head.kind!r} response. Give a ts.Sample of it")
    for kind in dict.fromkeys((head.kind, "count", "proportion", *_KINDS[:2])):
        y, mean = _responses(kind, _drivers(x))
        if np.all(head.valid(y.ravel())):
            return Data(head, x, y, mean, columns)
    raise PluginError(f"{head.name!r} accepts no planted response. Give a ts.Sample of it")


def roles_for(names: Sequence[str], sample: Sample, units: int) -> Roles:
    required = (name for name in names if name not in (*OPTIONAL, NULL))
    own = {name: np.array(values) for name, values in sample.roles.items()}
    return {**{name: role(name, units) for name in required}, **own}


def role(name: str, units: int) -> Array:
    rng = np.random.default_rng(list(name.encode()))
    if name == COORDS:
        return rng.uniform(0, 50, (units, 2))
    if name == GROUP:
        # The last unit is one to predict, and its group is new.
        return np.append(np.arange(units - 1) // 9, units).astype(str)
    return rng.uniform(0.5, 1.5, units)


def _by_unit(values: ArrayLike) -> Array:
    array = np.array(values, float)
    return array.reshape(len(array), -1)


def _drivers(x: TimesiftMatrix) -> Array:
    """[unit, 2]: each is one column plus the mean of all."""
    table = x.flat()
    table = (table - table.mean(axis=0)) / np.maximum(table.std(axis=0), 1e-12)
    return np.asarray(table.take([1, 4], axis=1, mode="wrap") + table.mean(axis=1, keepdims=True))


def _responses(kind: str, drivers: Array) -> tuple[Array, Array]:
    """Values of one kind, and their true means."""
    rng = np.random.default_rng(1)
    if kind == "class":
        mean = activate("softmax", 2 * np.column_stack([drivers, np.zeros(len(drivers))]))
        return rng.multinomial(1, mean).astype(float), mean
    if kind == "count":
        mean = np.exp(1.5 + drivers / 2)
        return rng.poisson(mean).astype(float), mean
    if kind == "number":
        mean = 3 * drivers - 10
        return rng.normal(mean), mean
    mean = expit(2 * drivers - 1.2)
    trials = 1 if kind == "binary" else 10
    return rng.binomial(trials, mean) / trials, mean
