"""A user's response, checked against its head."""

from collections.abc import Sequence

import attrs
import numpy as np

from timesift_core.contracts.head import Head
from timesift_core.data.errors import TimesiftError, counted, listed
from timesift_core.data.numeric import refuse_missing_codes
from timesift_core.data.response import Response, ResponseLike, as_response
from timesift_core.registry.resolving import all_heads


def checked_response(
    y: ResponseLike,
    head: Head,
    units: Sequence[str] | None = None,
    asker: str = "the matrix",
) -> Response:
    """The response in the order of `units`, once its head accepts every value."""
    response = as_response(y, units, asker=asker, read=head.read)
    for name, values in zip(response.variables, response.values.T):
        refuse_missing_codes(values, f"Response {name!r}")
        observed = np.flatnonzero(~np.isnan(values))
        with np.errstate(invalid="ignore"):
            bad = observed[~(np.isfinite(values[observed]) & head.valid(values[observed]))]
        if len(bad):
            others = (each.name for each in all_heads() if each.name != head.name)
            raise TimesiftError(
                f"Response {name!r} is {values[bad[0]]:g} at unit {response.units[bad[0]]!r} "
                f"({counted(len(bad), 'such unit')}), but {head.name!r} takes {head.expects}. "
                f"Correct the values, or set `response` to another of {listed(others, 12)}."
            )
    return attrs.evolve(response, classes=head.kind == "class")
