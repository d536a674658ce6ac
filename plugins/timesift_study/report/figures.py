"""A section's figure as SVG, for the page and for files."""

import io
import re
import warnings
from collections.abc import Sequence

lazy import matplotlib

from timesift_core.contracts import Section
from timesift_study.report.plots import plot
from timesift_study.report.style import off_screen

_LONGEST_NAME = 60


def svg_of(result: object) -> bytes:
    """With its text as text, so that it can be edited, and the same bytes each time."""
    image = io.BytesIO()
    style = {"svg.fonttype": "none", "svg.hashsalt": "timesift"}
    with matplotlib.rc_context(style), off_screen(), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph")  # the reader's browser draws the text
        plot(result).figure.savefig(image, format="svg", metadata={"Date": None})  # type: ignore[union-attr]
    return image.getvalue()


def figures_of(sections: Sequence[Section]) -> list[bytes | None]:
    return [None if each.figure is None else svg_of(each.figure) for each in sections]


def by_file_name(sections: Sequence[Section], figures: Sequence[bytes | None]) -> dict[str, bytes]:
    """Numbered in the report's order. A title may hold users' text, so few characters pass."""
    drawn = [(each.title, svg) for each, svg in zip(sections, figures) if svg]
    return {
        f"{at:02}-{re.sub(r'[^a-z0-9]+', '-', title.lower()).strip('-')[:_LONGEST_NAME]}.svg": svg
        for at, (title, svg) in enumerate(drawn, 1)
    }
