"""A run's outer folds."""

from collections.abc import Container, Sequence

import attrs
import numpy as np
import pandas as pd

from timesift_core.contracts import FoldScheme, FoldsLike, Head, settings_of
from timesift_core.data import Folds, Response, TimesiftError, TimesiftMatrix, as_list
from timesift_core.engine import Design, fold_maps, is_fold_map
from timesift_core.registry import as_fold_scheme
from timesift_study.run.columns import coordinates


@attrs.frozen(eq=False)
class Resampling:
    """A fold scheme or a fold map, with the run's coordinate columns and its seed."""

    scheme: FoldScheme | None
    fold_map: FoldsLike | None
    coords: list[str] | None
    run_seed: int

    @classmethod
    def of(cls, given: FoldsLike | None, coords: Sequence[str] | None, seed: int) -> "Resampling":
        if isinstance(given, int):
            raise TimesiftError(
                f"resampling takes a scheme, such as ts.cv(v={given}), or a fold map."
            )
        names = None if coords is None else as_list(coords)
        if is_fold_map(given):
            return cls(None, given, names, seed)
        default = "spatial_cv" if names else None
        return cls(as_fold_scheme(given or default), None, names, seed)

    @property
    def columns(self) -> list[str]:
        """The columns of the targets' table that the folds depend on."""
        own = self.scheme.columns() if self.scheme else ()
        return [*(self.coords or ()), *own]

    def roles(self, wanted: Container[str]) -> dict[str, list[str]]:
        """The columns that place and group the targets, for the plugins that ask for them."""
        roles = {}
        if self.coords and "coords" in wanted:
            roles["coords"] = self.coords
        grouping = settings_of(self.scheme).get("group") if self.scheme else None
        if isinstance(grouping, str) and "group" in wanted:
            roles["group"] = [grouping]
        return roles

    @property
    def seed(self) -> int | None:
        """The seed that deals the folds, if any does."""
        settings = settings_of(self.scheme) if self.scheme else {}
        if "seed" not in settings:
            return None
        own: int | None = settings["seed"]
        return self.run_seed if own is None else own

    def kind(self, dealt: Folds) -> str:
        """The folds in a word, for the printed run and the methods."""
        if self.scheme is None:
            return "given"
        if self.scheme.name == "cv":
            return "random" if dealt.group is None else "grouped"
        return self.scheme.name.removesuffix("_cv")

    def design(self, table: pd.DataFrame, y: Response, head: Head, x: TimesiftMatrix) -> Design:
        """Deal the targets that `x` kept. `table` and `y` hold every target.

        Folds are dealt in the table's order. The design has the matrix's, as a ladder's does.
        """
        rows = pd.Index(y.units).get_indexer(pd.Index(x.units))
        table_order = np.argsort(rows)
        kept = rows[table_order]
        folds = self.scheme or [each.take(kept) for each in fold_maps(self.fold_map, y)]
        table = table.iloc[kept]
        places = coordinates(table, self.coords)
        maps = fold_maps(folds, y.take(kept), x.take(table_order), table, places, self.run_seed)
        aligned = tuple(each.align(x.units) for each in maps)
        return Design(y.take(rows), aligned, head)
