"""The hooks that a pack may implement. Each docstring is the hook's contract."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import pluggy

from timesift_core.contracts.chooser import Chooser
from timesift_core.contracts.combiner import Combiner
from timesift_core.contracts.conversion import Conversion
from timesift_core.contracts.fold_scheme import FoldScheme
from timesift_core.contracts.head import Head
from timesift_core.contracts.learner import Learner
from timesift_core.contracts.metric import Metric
from timesift_core.contracts.plugin import Plugin
from timesift_core.contracts.reader import Reader
from timesift_core.contracts.sample import Sample
from timesift_core.contracts.section import Section
from timesift_core.contracts.statistic import Statistic
from timesift_core.contracts.stored import Stored
from timesift_core.contracts.transform import Transform

GROUP = "timesift_core"
hookspec = pluggy.HookspecMarker(GROUP)
hookimpl = pluggy.HookimplMarker(GROUP)


@hookspec
def timesift_learners() -> Iterable[Learner | type[Learner]]:
    """The pack's learners. A class must be callable with no arguments."""
    return ()


@hookspec
def timesift_responses() -> Iterable[Head | type[Head]]:
    """The pack's response heads."""
    return ()


@hookspec
def timesift_metrics() -> Iterable[Metric | type[Metric]]:
    """The pack's metrics. Return instances, so that `ts.<name>(y, p)` scores a cell."""
    return ()


@hookspec
def timesift_statistics() -> Iterable[Statistic | type[Statistic]]:
    """The pack's grain statistics."""
    return ()


@hookspec
def timesift_fold_schemes() -> Iterable[FoldScheme | type[FoldScheme]]:
    """The pack's fold schemes."""
    return ()


@hookspec
def timesift_transforms() -> Iterable[Transform | type[Transform]]:
    """The pack's steps for `ts.pipeline`."""
    return ()


@hookspec
def timesift_choosers() -> Iterable[Chooser | type[Chooser]]:
    """The pack's rules for choosing a candidate."""
    return ()


@hookspec
def timesift_combiners() -> Iterable[Combiner | type[Combiner]]:
    """The pack's ways of combining candidates."""
    return ()


@hookspec
def timesift_readers() -> Iterable[Reader | type[Reader]]:
    """The pack's readers of logger exports. The first that recognises a file reads it."""
    return ()


@hookspec
def timesift_conversions() -> Iterable[Conversion | type[Conversion]]:
    """The pack's conversions of raw sensors, for `derive`."""
    return ()


@hookspec
def timesift_exports() -> Mapping[str, Callable[..., Any]]:
    """Functions to offer as `ts.<name>`. They import what is heavy when they are called."""
    return {}


@hookspec
def timesift_defaults() -> Mapping[str, str]:
    """The plugin to use where the user names none, by kind, such as "response" or "chooser"."""
    return {}


@hookspec
def timesift_stored() -> Iterable[Stored]:
    """The pack's classes that can be part of a saved result. Asked on saving and on loading."""
    return ()


@hookspec
def timesift_checks(kind: str, plugin: Any) -> Iterable[Callable[[Any], None]]:
    """Further conformance checks for a plugin of a kind that this pack puts to work."""
    return ()


@hookspec
def timesift_samples() -> Mapping[str, Sample]:
    """The conformance kit's data for those of the pack's plugins that need their own, by name."""
    return {}


@hookspec(firstresult=True)
def timesift_plot(result: object, ax: Any) -> Any:
    """Draw one of the pack's results on `ts.new_axes(ax)` and return those; None for any other."""


@hookspec
def timesift_sections(run: Any) -> Iterable[Section]:
    """Sections to add to a run's report; none where the pack has nothing to say about it."""
    return ()


@hookspec
def timesift_adapt(candidate: object, kind: str) -> Plugin | None:
    """A plugin that wraps a foreign object; None for any other.

    `kind` is what is wanted: "learner", "transform" or "fold scheme". A pack may leave it out.
    """
