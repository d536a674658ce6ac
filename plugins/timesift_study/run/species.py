"""Species tables with a row per plot and species, and species too rare to model."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from timesift_core.contracts import Head
from timesift_core.data import (
    Array,
    Column,
    Response,
    TimesiftError,
    as_ids,
    as_numbers,
    column,
    column_name,
    counted,
    listed,
    parse_numbers,
    place,
    warn,
)

_NAMES_SPECIES = (
    r"(?i)(.*[ _.])?(species|taxon|taxa|spp?|art|espece|especie|"
    r"(sci(entific)?|latin|common)[ _.]?name)"
    r"([ _.]?(name|id|code))?"
)
_OF_A_DESIGN = r"(?i)plot|site|nest|brood|id$|tree|indiv|observer|visit|season|month|year|trap|rep"
_COVER_CODES = ("r", "+", "2m", "2a", "2b", "x")
_ABSENT = (".", "-")
_FEWEST_NAMES = 5
MAX_SPECIES = 20_000


def target_codes(table: pd.DataFrame, keys: Sequence[str]) -> Array:
    """Each row's target, numbered in the order of appearance."""
    labels = pd.DataFrame({at: as_ids(column(table, key)) for at, key in enumerate(keys)})
    labels = labels.apply(lambda each: each.str.casefold())
    return np.asarray(labels.groupby(list(labels), sort=False).ngroup())


def one_row_each(table: pd.DataFrame, keys: Sequence[str]) -> tuple[pd.DataFrame, list[Any]]:
    """A row per target, and the columns that it lacks as they differ between a target's rows."""
    by_target = table.groupby(target_codes(table, keys))
    own = [column_name(table, key) for key in keys]
    varying = [name for name in table.columns[by_target.nunique().max() > 1] if name not in own]
    targets = by_target.first().drop(columns=varying).reset_index(drop=True)
    targets.attrs = table.attrs
    return targets, varying


def widened(
    table: pd.DataFrame,
    species: str,
    value: str | None,
    keys: Sequence[str],
    needed: Sequence[str],
    head: Head,
) -> tuple[pd.DataFrame, list[str]]:
    """A row per target with a column per species, and the species' names.

    Args:
        value: None if a row says no more than that its species is present.
        keys: The columns that tell one target from another.
        needed: Further columns that the run reads.
    """
    if not keys:
        raise TimesiftError("A long species table needs `id`, the column of its plots.")
    if head.kind == "class" or (value is None and head.kind != "binary"):
        raise TimesiftError(
            f"A {head.name!r} response cannot come from this list of species. Name its values as "
            "`y`, or give a table with a row per target."
        )
    names = _names(column(table, species))
    own = [column_name(table, name) for name in (species, value) if name]
    targets, varying = one_row_each(table.drop(columns=own), keys)
    if unsteady := [name for name in needed if column_name(table, name) in varying]:
        raise TimesiftError(
            f"{listed(unsteady)} differs between the rows of one target. Give each target one "
            "value; or, if they are separate surveys, name their date as `target_time`."
        )
    if value is None:
        _refuse_zeros(table[varying])
    listed_rows = names.notna().to_numpy()
    values = pd.Series(1.0, table.index) if value is None else _values(column(table, value), head)
    if (nameless := ~listed_rows & values.notna() & ~values.isin((0, "0")) & bool(value)).any():
        where = place(column(table, species), int(nameless.argmax()))
        raise TimesiftError(f"{where} is blank, though the row has a value. Name its species.")
    rows = pd.DataFrame(
        {
            "target": target_codes(table, keys),
            "species": names.to_numpy(),
            "value": values.to_numpy(),
        }
    )[listed_rows]
    cells = _one_value_each(rows, head)
    absent = 0 if cells.dtype.kind == "f" else "0"
    wide = cells.unstack(fill_value=absent).reindex(targets.index, fill_value=absent)
    if taken := [name for name in wide.columns if name in targets.columns]:
        raise TimesiftError(f"The species {listed(taken)} is also a column's name. Rename that.")
    joined = pd.concat([targets, wide.rename_axis(columns=None)], axis=1)
    joined.attrs = table.attrs
    return joined, list(wide.columns)


def _refuse_zeros(unread: pd.DataFrame) -> None:
    """In a list of presences, a row that says 0 would count as one."""
    for name, cells in unread.items():
        if cells.astype(str).str.fullmatch(r"(?i)0([.,]0*)?|no|false|absent").any():
            raise TimesiftError(f"Column {name!r} may mark absences. Name it as `y`, or remove it.")


def _names(cells: Column) -> Column:
    """Under the first spelling of each, as spaces and letter case make no other species."""
    text = cells.astype("string").str.split().str.join(" ").replace("", None)
    names = text.groupby(text.str.casefold().to_numpy()).transform("first").astype(object)
    if not 0 < names.nunique() <= MAX_SPECIES:
        raise TimesiftError(
            f"{place(cells)} names {names.nunique():,} species. Is it the right one?"
        )
    return names


def _values(cells: Column, head: Head) -> Column:
    """Numbers; or for the head to read, the text of a cover that is written in codes."""
    text = cells.astype("string").str.strip().str.casefold().str.removeprefix("'")
    is_code = (text.isin(_COVER_CODES) | text.str.endswith("%")).fillna(False).astype(bool)
    if is_code.any() and head.kind == "proportion":
        return text.astype(object)
    plain = cells.mask(text.isin(_ABSENT), "0") if text.isin(_ABSENT).any() else cells
    if head.kind != "binary":
        return pd.Series(as_numbers(plain), cells.index)
    numbers = as_numbers(plain.mask(is_code, "1") if is_code.any() else plain, words=True)
    if (numbers < 0).any():
        where = place(cells, int((numbers < 0).argmax()))
        raise TimesiftError(f"{where} is below 0. Correct it, or leave it blank if it is unknown.")
    return pd.Series(numbers, cells.index)


def _one_value_each(rows: pd.DataFrame, head: Head) -> Column:
    grouped = rows.groupby(["target", "species"])["value"]
    if rows["value"].dtype.kind == "f":
        means = grouped.mean()
        if head.kind == "binary":
            return means.mask(means > 0, 1)
        if repeats := (grouped.size() > 1).sum():
            warn(
                f"A species has several values in one target {counted(repeats, 'time')}, and gets "
                "their mean. If those are subplots, one that does not list it is not counted as 0."
            )
        differ = (grouped.nunique() > 1) & (means % 1 > 0) & (head.kind == "count")
        advice = "their mean is no count. Add them up, or use response='abundance'"
    else:
        means = grouped.first()
        differ = grouped.nunique() > 1
        advice = "codes cannot be averaged. Write them as percent"
    if differ.any():
        _, name = differ.index[differ][0]
        raise TimesiftError(f"{name!r} has several values in one target, and {advice}.")
    return means


def refuse_long_table(
    table: pd.DataFrame, keys: Sequence[str], used: Sequence[str], by_look: bool
) -> None:
    """Every species' rows would be pooled as if they were targets.

    Args:
        by_look: Whether a column may also give itself away by what it holds, and not by its name.
    """
    if not keys:
        return
    target = target_codes(table, keys)
    if len(table) < 1.5 * (target.max() + 1):
        return
    taken = [column_name(table, name) for name in (*keys, *used)]
    for name in table.columns.drop(taken):
        if _lists_species(table[name], target, by_look):
            raise TimesiftError(
                f"The targets have several rows each, and column {name!r} tells them apart, as in "
                f"a long species table. Give species={str(name)!r}. If the rows are targets of "
                "their own, name that column in `static` or `group`, or remove it."
            )


def _lists_species(cells: Column, target: Array, by_look: bool) -> bool:
    pairs = pd.DataFrame({"target": target, "name": cells.to_numpy()}).dropna().drop_duplicates()
    distinct = pairs["name"].nunique()
    if len(pairs) < 1.5 * (target.max() + 1):
        return False
    if re.fullmatch(_NAMES_SPECIES, str(cells.name)):
        return True
    texts = pairs["name"].drop_duplicates().astype(str)
    if not by_look or cells.dtype.kind in "biufM" or not parse_numbers(texts)[1].all():
        return False
    if re.search(_OF_A_DESIGN, str(cells.name)) or texts.str.match(r"\d+[-./]").any():
        return False
    if (
        texts.str.match(
            r"[A-Z][a-z]+[ _][a-z]{3}|[A-Z]{3,4}[ ._]?[A-Z]{3,4}$|(?i:sp)\w{0,5}[ _.]?\d"
        ).mean()
        > 0.5
    ):
        return True
    # Subplots and visits recur too, but a design gives most targets the same ones.
    sizes = pairs.groupby("target").size()
    is_a_list = (sizes == sizes.max()).mean() < 0.5 and len(pairs) >= max(
        2 * distinct, 0.8 * len(cells)
    )
    return bool(is_a_list and distinct >= _FEWEST_NAMES)


def without_rare(y: Response, min_presences: int | None) -> tuple[Response, list[str]]:
    """The responses that are above 0 in so many targets, and the names of the others."""
    if not min_presences:
        return y, []
    if y.classes:
        raise TimesiftError("min_presences leaves out species, not classes. Drop it.")
    presences = (y.values > 0).sum(axis=0)
    common = presences >= min_presences
    if not common.any():
        raise TimesiftError(
            f"No response has {counted(min_presences, 'presence')}; the commonest has "
            f"{presences.max()}. Lower min_presences."
        )
    names = np.array(y.variables, object)
    kept = Response(y.values[:, common], y.units, tuple(names[common]), y.roles)
    if rare := names[~common].tolist():
        warn(f"Left out, with under {min_presences} presences: {listed(rare)}.")
    return kept, rare
