"""What is to be predicted, and how named rows are matched."""

from collections.abc import Sequence

import attrs
import numpy as np
import pandas as pd

from timesift_core.data.arrays import Array
from timesift_core.data.errors import TimesiftError, counted, listed
from timesift_core.data.matrix import as_names


@attrs.frozen(eq=False)
class Response:
    """`values[unit, variable]`, with NaN where a unit was not surveyed for a variable."""

    values: Array
    units: tuple[str, ...] = attrs.field(converter=as_names)
    variables: tuple[str, ...] = attrs.field(converter=as_names)

    def take(self, rows: Array) -> "Response":
        return Response(self.values[rows], tuple(self.units[row] for row in rows), self.variables)

    def label(self, values: Array) -> pd.DataFrame:
        """A [unit, variable] array as a table with this response's names."""
        return pd.DataFrame(values, pd.Index(self.units, name="unit"), list(self.variables))


def observed_together(values: Array) -> list[tuple[Array, Array]]:
    """(rows, columns) for each set of columns that are missing in the same rows."""
    observed = ~np.isnan(values)
    patterns: dict[bytes, list[int]] = {}
    for column in range(values.shape[1]):
        patterns.setdefault(observed[:, column].tobytes(), []).append(column)
    return [(np.flatnonzero(observed[:, same[0]]), np.array(same)) for same in patterns.values()]


def lookalike_hint(missing: Sequence[str], present: Sequence[str]) -> str:
    """Point out ids that differ only in case or leading zeros."""
    plain = {name.casefold().lstrip("0"): name for name in present}
    for name in missing:
        if (twin := plain.get(name.casefold().lstrip("0"))) is not None:
            return (
                f" {name!r} looks like {twin!r}: ids match as text, so spell them alike and read "
                "them as text on both sides."
            )
    return ""


def match_names(
    have: Sequence[str], want: Sequence[str], holder: str, asker: str, noun: str = "unit"
) -> Array:
    """The positions in `have` of the names in `want`. Both must hold the same names, once."""
    if tuple(have) == tuple(want) and len(set(have)) == len(have):
        return np.arange(len(want))
    for names, place in ((have, holder), (want, asker)):
        index = pd.Index(names)
        if not index.is_unique:
            twice = listed(index[index.duplicated()].unique())
            raise TimesiftError(f"{place.capitalize()} lists {noun} {twice} more than once.")
    lacking, extra = sorted(set(want) - set(have)), sorted(set(have) - set(want))
    faults = [
        f"{counted(len(names), noun)} in {inside} but not in {outside}: {listed(names)}."
        for names, inside, outside in ((lacking, asker, holder), (extra, holder, asker))
        if names
    ]
    if faults:
        advice = f" Give both the same {noun}s; a table's index holds its units."
        raise TimesiftError(" ".join(faults) + (lookalike_hint(lacking, extra) or advice))
    return pd.Index(have).get_indexer(pd.Index(want))
