"""The columns of the targets' table that travel with the units, and are no predictors."""

from collections.abc import Iterable, Mapping, Sequence

import pandas as pd

from timesift_core.data import Roles, TimesiftError, as_list, as_roles, column, has_column

type RoleColumns = dict[str, list[str]]


def role_columns(
    table: pd.DataFrame, given: Mapping[str, str | Sequence[str] | None], wanted: Mapping[str, str]
) -> RoleColumns:
    """Each role's columns. One that a plugin wants is, unless given, the column of its name.

    Args:
        wanted: The name of a plugin that reads each role.
    """
    columns = {}
    for role, names in given.items():
        if names is None:
            continue
        if not all(isinstance(name, str) for name in as_list(names)):
            raise TimesiftError(f"`{role}` takes the name of a column of the targets' table.")
        columns[role] = as_list(names)
    for role in wanted.keys() - columns.keys():
        if not has_column(table, role):
            way = "coords=(..., ...)" if role == "coords" else f"roles={{{role!r}: ...}}"
            raise TimesiftError(
                f"{wanted[role]!r} reads the column {role!r}, and the targets have none of that "
                f"name. Name yours with {way}."
            )
        columns[role] = [role]
    return dict(sorted(columns.items()))


def read_roles(table: pd.DataFrame, columns: RoleColumns, units: Sequence[str]) -> Roles:
    """The checked values of a table whose rows are these units."""
    by_unit = pd.Index(units)
    values = {}
    for role, names in columns.items():
        own = [column(table, name).set_axis(by_unit) for name in names]
        values[role] = own[0] if len(own) == 1 else pd.concat(own, axis=1)
    return as_roles(values, units)


def for_predicting(table: pd.DataFrame, columns: RoleColumns, needed: Iterable[str]) -> RoleColumns:
    """The columns of the `needed` roles, which a table of new targets must have too."""
    own = {role: columns[role] for role in needed}
    for role, names in own.items():
        for name in names:
            if not has_column(table, name):
                raise TimesiftError(
                    f"This run was fitted with the column {name!r} as its `{role}`, and needs it "
                    "for the targets to predict too. Add it to their table."
                )
    return own
