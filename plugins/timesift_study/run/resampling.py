"""A run's outer folds."""

from collections.abc import Container, Sequence

import attrs
import numpy as np
import pandas as pd

from timesift_core.contracts import FoldScheme, FoldsLike, Head, settings_of
from timesift_core.data import (
    Array,
    Folds,
    Grouping,
    Response,
    TimesiftError,
    TimesiftMatrix,
    as_list,
    column,
    declared_groupings,
    refuse_lone_groups,
)
from timesift_core.engine import Design, find_groupings, fold_maps, is_fold_map
from timesift_core.registry import as_fold_scheme
from timesift_study.run.candidates import Candidates
from timesift_study.run.columns import ColumnsLike, coordinates
from timesift_study.run.few_groups import FEWEST_HELD_OUT
from timesift_study.run.roles import RoleColumns


@attrs.frozen(eq=False)
class Resampling:
    """A fold scheme or a fold map, with the run's coordinates, groups and seed."""

    scheme: FoldScheme | None
    fold_map: FoldsLike | None
    coords: list[str] | None
    groups: list[str]
    run_seed: int

    @classmethod
    def of(
        cls,
        given: FoldsLike | None,
        coords: Sequence[str] | None,
        group: ColumnsLike | None,
        seed: int,
    ) -> Resampling:
        if isinstance(given, int):
            raise TimesiftError(
                f"resampling takes a scheme, such as ts.cv(v={given}), or a fold map."
            )
        groups = [] if group is None else as_list(group)
        if not all(isinstance(name, str) for name in groups):
            raise TimesiftError("`group` takes the names of columns of the targets' table.")
        names = None if coords is None else as_list(coords)
        if is_fold_map(given):
            return cls(None, given, names, groups, seed)
        default = "spatial_cv" if names else None
        return cls(as_fold_scheme(given or default), None, names, groups, seed)

    @property
    def columns(self) -> list[str]:
        """The columns of the targets' table that the folds depend on."""
        own = self.scheme.columns() if self.scheme else ()
        return [*(self.coords or ()), *self.groups, *own]

    @property
    def _grouped_by(self) -> list[str]:
        """The run's `group`, and that of its scheme."""
        own = settings_of(self.scheme).get("group") if self.scheme else None
        return [*self.groups, own] if isinstance(own, str) else self.groups

    def roles(self, wanted: Container[str]) -> dict[str, list[str]]:
        """The columns that place and group the targets, for the plugins that ask for them."""
        roles = {}
        if self.coords and "coords" in wanted:
            roles["coords"] = self.coords
        if self.groups or (self._grouped_by and "group" in wanted):
            roles["group"] = self._grouped_by[:1]
        return roles

    def declared(self, table: pd.DataFrame, y: Response, by_role: RoleColumns) -> list[Grouping]:
        """The groupings that the user named, for all targets."""
        names = [*self._grouped_by, *by_role.get("group", ())[:1]]
        columns = {name: column(table, name).set_axis(y.units) for name in names}
        declared = declared_groupings(columns, y.units)
        refuse_lone_groups(declared)
        return declared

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
        if self.scheme.name == "cv" and dealt.crossed is not None:
            return "crossed"
        if self.scheme.name == "cv":
            return "random" if dealt.group is None else "grouped"
        return self.scheme.name.removesuffix("_cv")

    def groupings(
        self, declared: Sequence[Grouping], y: Response, candidates: Candidates
    ) -> list[Grouping]:
        """All groupings of the targets that the matrices kept, from the `declared` ones of all."""
        matrices = [arm.x for arm in candidates.arms]
        rows = rows_of(y, matrices[0])
        surveyed = np.flatnonzero(~np.isnan(y.values[rows]).all(axis=1))
        groupings = []
        for each in find_groupings(y.take(rows), matrices, [own.take(rows) for own in declared]):
            if each.origin == "logger":
                each = attrs.evolve(each, name=candidates.recipe.id or each.name)
            few = 1 < each.take(surveyed).count < FEWEST_HELD_OUT and bool(
                candidates.recipe.representations
            )
            groupings.append(attrs.evolve(each, is_predictor=few and self._may_part(each)))
        return groupings

    def _may_part(self, grouping: Grouping) -> bool:
        """Not what was declared; nor loggers, where the user chose folds that keep them whole."""
        if grouping.origin == "logger":
            return self.scheme is not None and (self.scheme.name == "cv" or self.scheme.same_places)
        return grouping.origin != "declared"

    def design(
        self,
        table: pd.DataFrame,
        y: Response,
        head: Head,
        x: TimesiftMatrix,
        groupings: Sequence[Grouping],
    ) -> Design:
        """Deal the targets that `x` kept. `table` and `y` hold every target.

        Folds are dealt in the table's order. The design has the matrix's, as a ladder's does.
        """
        rows = rows_of(y, x)
        table_order = np.argsort(rows)
        kept = rows[table_order]
        folds = self.scheme or [
            each.take(kept) for each in fold_maps(self.fold_map, y, groupings=())
        ]
        table = table.iloc[kept]
        maps = fold_maps(
            folds,
            y.take(kept),
            x.take(table_order),
            table,
            coordinates(table, self.coords),
            self.run_seed,
            groupings=[each.take(table_order) for each in groupings],
        )
        aligned = tuple(each.align(x.units) for each in maps)
        return Design(y.take(rows), aligned, head)


def rows_of(y: Response, x: TimesiftMatrix) -> Array:
    """Where the matrix's units stand among all targets."""
    return pd.Index(y.units).get_indexer(pd.Index(x.units))
