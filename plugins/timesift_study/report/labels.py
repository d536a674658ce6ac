"""Labels that stay legible and literal, whatever the names are."""

import math
import re
from collections.abc import Sequence

lazy from matplotlib.axes import Axes

from timesift_core.data import printable

_CHARACTERS_ACROSS = 70
_TIME_OF_DAY = re.compile(r"T\d\d:\d\d:\d\d(Z|[+-]\d\d:\d\d)")
_DATE_RANGE = re.compile(r"^([\d-]+) to [\d-]+$")


def plain_text(text: object, longest: int = 40) -> str:
    """A user's text as a label that matplotlib will not read as mathematics.

    Args:
        text: A name, or anything that prints as one.
        longest: Longer text is cut to this many characters.

    Returns:
        The label.

    Examples:
        >>> ts.plain_text("Saxifraga oppositifolia", longest=12)
        'Saxifraga o…'
    """
    label = printable(str(text))
    if len(label) > longest:
        label = label[: longest - 1] + "…"
    if label.startswith("_"):  # a legend would hide it
        label = "\N{ZERO WIDTH SPACE}" + label
    return label.replace("$", r"\$")


def thin_ticks(
    ax: Axes, labels: Sequence[object], axis: str = "x", most: int = 12, longest: int = 40
) -> None:
    """Label positions 0, 1, ... with at most `most` evenly spaced names."""
    shown = range(0, len(labels), math.ceil(len(labels) / most))
    texts = [plain_text(labels[at], longest) for at in shown]
    if axis == "y":
        ax.set_yticks(shown, texts)
    elif len(texts) * max(map(len, texts)) > _CHARACTERS_ACROSS:
        ax.set_xticks(shown, texts, rotation=35, ha="right", rotation_mode="anchor")
    else:
        ax.set_xticks(shown, texts)


def bin_names(bins: Sequence[str]) -> list[str]:
    """Bin labels without the time of day, where the dates alone tell them apart."""
    dates = [_TIME_OF_DAY.sub("", str(each)) for each in bins]
    short = [_DATE_RANGE.sub(r"from \1", each) for each in dates]
    if len(set(short)) == len(set(bins)):
        return short
    return [str(each)[: len("YYYY-MM-DDTHH:MM")] for each in bins]
