"""The head for plant cover, in the three ways that relevés write it."""

import attrs
import numpy as np
import pandas as pd

import timesift_core as ts

_BRAUN_BLANQUET = {
    "0": 0.0,
    "r": 0.1,
    "+": 0.5,
    "1": 3.0,
    "2m": 4.0,
    "2a": 8.75,
    "2": 15.0,
    "2b": 18.75,
    "3": 37.5,
    "4": 62.5,
    "5": 87.5,
}
"""Each code's percent cover: the middle of its class."""
_ONLY_CODES = ("r", "+", "2m", "2a", "2b")
_ABSENT = (".", "-")
_HIGHEST_CODE = 10
"""Domin's scale ends here, and the other ordinal ones below it."""


@attrs.frozen
class Cover(ts.Head):
    """A share of the ground, zeros included. It is fitted, scored and predicted from 0 to 1.

    Args:
        scale: How the table writes it. By default that is read off all responses together.
    """

    name = "cover"
    kind = "proportion"
    loss = "cross_entropy"
    activation = "sigmoid"
    default_metric = "r_squared"
    bounds = (0.0, 1.0)
    expects = "cover from 0 to 1, from 0 to 100 percent, or in Braun-Blanquet codes"
    gives_way = True

    scale: str | None = ts.setting(None, among=("proportion", "percent", "braun_blanquet"))

    def read(self, table: pd.DataFrame) -> pd.DataFrame:
        text = table.apply(_as_text)
        coded = text.isin(_ONLY_CODES).any(axis=None)
        if self.scale == "braun_blanquet" or (self.scale is None and coded):
            shares = text.apply(_from_codes) / 100
        else:
            shares = self._from_numbers(text)
        if shares.isna().any(axis=None) and not shares.eq(0).any(axis=None):
            raise ts.TimesiftError(
                "The cover table has blank cells and no 0. A blank means not surveyed, so absences "
                "would be left out. Write 0 where a species is absent."
            )
        return shares

    def _from_numbers(self, text: pd.DataFrame) -> pd.DataFrame:
        signed = text.apply(lambda column: column.str.endswith("%")).any(axis=None)
        numbers = text.apply(lambda column: ts.as_numbers(column.str.rstrip("% ")))
        scale = self.scale or ("percent" if signed else _scale_of(numbers.to_numpy()))
        whole = 100 if scale == "percent" else 1
        for row, column in np.argwhere((numbers < 0) | (numbers > whole))[:1]:
            value = numbers.to_numpy()[row, column]
            raise ts.TimesiftError(
                f"Response {numbers.columns[column]!r} is {value:g} at unit "
                f"{str(numbers.index[row])!r}, but cover as a {scale} lies from 0 to {whole}. "
                "Correct it, or leave it blank if it is missing."
            )
        return numbers / whole

    def valid(self, y: ts.Array) -> ts.Array:
        return np.asarray((y >= 0) & (y <= 1))


def _as_text(column: pd.Series[str]) -> pd.Series[str]:
    text = column.astype("string").fillna("").str.strip().str.lower().str.removeprefix("'")
    return text.mask(text.isin(_ABSENT), "0").str.removesuffix(".0")


def _from_codes(codes: pd.Series[str]) -> pd.Series[float]:
    percent = codes.map(_BRAUN_BLANQUET).astype(float)
    unknown = codes[percent.isna() & ~codes.isin(("", "na"))]
    if len(unknown):
        raise ts.TimesiftError(
            f"Response {codes.name!r} is {unknown.iloc[0]!r} at unit {str(unknown.index[0])!r}, "
            f"which is no Braun-Blanquet code. Write one of {', '.join(_BRAUN_BLANQUET)}."
        )
    return percent


def _scale_of(values: ts.Array) -> str:
    known = values[~np.isnan(values)]
    highest = known.max(initial=0)
    if highest > _HIGHEST_CODE:
        return "percent"
    if highest <= 1 and (known % 1 != 0).any():
        return "proportion"
    raise ts.TimesiftError(
        f"No cover exceeds {highest:g}, so the values could be percent, shares or class codes. "
        "Say which with response='cover:scale=percent', scale=proportion or scale=braun_blanquet. "
        "Convert other codes to percent first."
    )
