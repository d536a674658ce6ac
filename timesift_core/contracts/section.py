"""A section that a pack adds to the report."""

from typing import Any

import attrs
import pandas as pd


@attrs.frozen(eq=False)
class Section:
    """A heading, a paragraph of plain text, and optionally a figure and a table.

    Attributes:
        figure: Any result that `ts.plot` draws.
        is_finding: Whether the command line prints the text too.
        files: Rows for the command's tables "contrasts", "windows", "importance" and "responses".
    """

    title: str
    text: str
    figure: Any = None
    table: pd.DataFrame | None = None
    is_finding: bool = False
    files: dict[str, pd.DataFrame] = attrs.Factory(dict)
