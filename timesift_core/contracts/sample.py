"""What a plugin needs from the conformance kit, where planted data would not do."""

from collections.abc import Mapping

import attrs
from numpy.typing import ArrayLike

from timesift_core.contracts.head import HeadLike
from timesift_core.data.matrix import TimesiftMatrix


@attrs.frozen(eq=False, kw_only=True)
class Sample:
    """A plugin's own data for the conformance kit, which plants whatever is left out.

    Arrays have a row per unit, in one order. About a hundred units are enough.

    Attributes:
        settings: Those to check the plugin under, where its defaults cannot run.
        x: A matrix that it has no objection to.
        y: [unit] or [unit, variable] numbers, as the head's `read` gives them.
        p: Good predictions of `y`, where those are not simply close to it.
        response: The head of `y`; by default those that the plugin suits.
        roles: Further columns by role, and those that a fold scheme reads.
        files: For a reader: the text or the bytes of some exports, by file name.
        readings: For a conversion: values of the sensors that it reads, and a plot's `columns`.
    """

    settings: Mapping[str, object] = attrs.Factory(dict)
    x: TimesiftMatrix | None = None
    y: ArrayLike | None = None
    p: ArrayLike | None = None
    response: HeadLike | None = None
    roles: Mapping[str, ArrayLike] = attrs.Factory(dict)
    files: Mapping[str, str | bytes] = attrs.Factory(dict)
    readings: Mapping[str, ArrayLike] = attrs.Factory(dict)
