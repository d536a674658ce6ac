"""The report: one self-contained HTML page."""

import base64
from collections.abc import Sequence
from importlib import resources
from typing import Any

import pandas as pd
lazy import jinja2

from timesift_core.contracts import Section
from timesift_core.data import TimesiftError
from timesift_core.storage import PathLike, write_text
from timesift_study.explain.permutation import PermutationTest
from timesift_study.report.figures import figures_of
from timesift_study.report.methods import methods, seeds
from timesift_study.report.sections import sections
from timesift_study.run.result import Run


def report(run: Run, path: PathLike, test: PermutationTest | None = None) -> None:
    """Write a run as a page that needs no other file, to send to a co-author.

    Args:
        run: A finished run. If it kept no fold models, those of its chosen candidate are fitted
            again for the page.
        path: The HTML file to write.
        test: A permutation test of the run, which gets a section of its own.

    Examples:
        >>> plots = pd.DataFrame({"height": np.arange(40.0), "fern": np.arange(40) >= 20})
        >>> run = ts.timesift(plots, y="fern", static="height", learners="tree", n_inner=None)
        >>> ts.report(run, "ferns.html")
        >>> from pathlib import Path
        >>> run.verdict in Path("ferns.html").read_text("utf-8")
        True
    """
    if not isinstance(run, Run):
        raise TimesiftError(f"report takes a run from ts.timesift, not {type(run).__name__}.")
    made = list(sections(run, test))
    write_text(path, page_of(run, made, figures_of(made)))


def page_of(run: Run, made: Sequence[Section], figures: Sequence[bytes | None]) -> str:
    return _template().render(
        run=run,
        headline=run.headline(),
        gain=run.gain if run.recipe.representations else None,
        sections=zip(made, figures),
        methods=methods(run),
        seeds=seeds(run),
    )


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True
    )
    environment.filters.update(picture=_picture, cell=_cell)
    return environment.from_string((resources.files(__package__) / "page.html").read_text("utf-8"))


def _picture(svg: bytes) -> str:
    """An image's data URL, inside which no text can act as markup."""
    return f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}"


def _cell(value: Any) -> str:
    if pd.isna(value):
        return "–"
    if isinstance(value, float):
        plain = value == 0 or 5e-4 <= abs(value) < 1e6
        return f"{value:.3f}" if plain else f"{value:.1e}"
    return str(value)
