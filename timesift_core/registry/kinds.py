"""The kinds of plugin. A new kind is a protocol, a hook and a line here."""

import typing
from functools import cache
from typing import Any

import attrs

from timesift_core.contracts.chooser import Chooser
from timesift_core.contracts.combiner import Combiner
from timesift_core.contracts.conversion import Conversion
from timesift_core.contracts.fold_scheme import FoldScheme
from timesift_core.contracts.head import Head
from timesift_core.contracts.learner import Learner
from timesift_core.contracts.metric import Metric
from timesift_core.contracts.reader import Reader
from timesift_core.contracts.statistic import Statistic
from timesift_core.contracts.transform import Transform


@attrs.frozen
class Kind:
    """`method` is the one that does a plugin's work, and tells its kind."""

    name: str
    protocol: Any
    hook: str
    method: str

    @property
    def traits(self) -> dict[str, Any]:
        """The type of each value that such a plugin declares."""
        return _declared(self.protocol)


@cache
def _declared(protocol: type) -> dict[str, Any]:
    return typing.get_type_hints(protocol)


LEARNER = Kind("learner", Learner, "timesift_learners", "fit")
METRIC = Kind("metric", Metric, "timesift_metrics", "score")
HEAD = Kind("response", Head, "timesift_responses", "valid")
STATISTIC = Kind("statistic", Statistic, "timesift_statistics", "reduce")
FOLD_SCHEME = Kind("fold scheme", FoldScheme, "timesift_fold_schemes", "split")
READER = Kind("reader", Reader, "timesift_readers", "recognises")
TRANSFORM = Kind("transform", Transform, "timesift_transforms", "fit")
CHOOSER = Kind("chooser", Chooser, "timesift_choosers", "choose")
COMBINER = Kind("combiner", Combiner, "timesift_combiners", "weigh")
CONVERSION = Kind("conversion", Conversion, "timesift_conversions", "derive")
KINDS = {
    kind.name: kind
    for kind in (
        LEARNER,
        METRIC,
        HEAD,
        STATISTIC,
        FOLD_SCHEME,
        READER,
        TRANSFORM,
        CHOOSER,
        COMBINER,
        CONVERSION,
    )
}


def declared_kind(plugin: object) -> Kind | None:
    """The kind whose protocol a class or an instance extends."""
    bases = (plugin if isinstance(plugin, type) else type(plugin)).__mro__
    return next((kind for kind in KINDS.values() if kind.protocol in bases), None)


def kind_of(plugin: object) -> Kind | None:
    """The declared kind, or else the first whose method the object has."""
    alike = (kind for kind in KINDS.values() if hasattr(plugin, kind.method))
    return declared_kind(plugin) or next(alike, None)
