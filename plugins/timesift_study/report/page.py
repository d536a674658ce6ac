"""The report: one self-contained HTML page."""

import base64
import io
import warnings
from importlib import resources
from typing import Any

import pandas as pd

from timesift_core.contracts import Section, label_of
from timesift_core.data import TimesiftError
from timesift_core.storage import PathLike, write_text
from timesift_study.explain.permutation import PermutationTest
from timesift_study.report.methods import methods
from timesift_study.report.plots import plot
from timesift_study.report.sections import sections
from timesift_study.report.style import off_screen
from timesift_study.run.result import Run


def report(run: Run, path: PathLike, test: PermutationTest | None = None) -> None:
    """Write a run as a page that needs no other file, to send to a co-author.

    If the run kept no fold models, those of its chosen candidate are fitted again for the page.
    A permutation `test` of the run gets a section of its own.
    """
    import jinja2

    if not isinstance(run, Run):
        raise TimesiftError(f"report takes a run from ts.timesift, not {type(run).__name__}.")
    source = (resources.files(__package__) / "page.html").read_text("utf-8")
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True
    )
    environment.filters.update(picture=_picture, cell=_cell, label=label_of)
    learners = {arm.label: arm.learner for arm in run.ladder.arms.values()}
    seeds = {
        "run": run.settings.seed,
        "folds": run.settings.fold_seed,
        "training": run.settings.control.seed,
    }
    seeds.update({label: learner.seed for label, learner in learners.items()})
    page = environment.from_string(source).render(
        run=run,
        headline=run.headline(),
        sections=[
            *([Section("Against chance", test.describe(), test)] if test else []),
            *sections(run),
        ],
        methods=methods(run),
        seeds={name: seed for name, seed in seeds.items() if seed is not None},
    )
    write_text(path, page)


def _picture(result: Any) -> str:
    """A plot as an image's data URL, inside which no text can act as markup."""
    import matplotlib

    image = io.BytesIO()
    style = {"svg.fonttype": "none", "svg.hashsalt": "timesift"}
    with matplotlib.rc_context(style), off_screen(), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph")  # the reader's browser draws the text
        plot(result).figure.savefig(image, format="svg", metadata={"Date": None})  # type: ignore[union-attr]
    return f"data:image/svg+xml;base64,{base64.b64encode(image.getvalue()).decode()}"


def _cell(value: Any) -> str:
    if pd.isna(value):
        return "–"
    if isinstance(value, float):
        return f"{value:.3f}" if value == 0 or 5e-4 <= abs(value) < 1e6 else f"{value:.1e}"
    return str(value)
