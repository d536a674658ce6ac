"""What `timesift run` and `timesift demo` print and write."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

import timesift_core as ts
from timesift_core.contracts import Section
from timesift_core.data import printable
from timesift_study.cli.outputs import FIGURES, Outputs
from timesift_study.report.figures import by_file_name, figures_of
from timesift_study.report.page import page_of
from timesift_study.report.sections import findings, sections

_OF_SECTIONS = {
    "contrasts": ["learner", "grain", "reference", "diff", "lower", "upper", "p_value"],
    "windows": ["variable", "window", "probability", "found"],
    "importance": ["variable", "predictor", "sensor", "time", "weight", "direction"],
    "responses": ["variable", "score"],
}
"""With the header that each has if a run has nothing to put in it."""
_TABLES = ("estimate", "held_out", *_OF_SECTIONS, "summary", "scores", "repairs")
_FILES = ("report.html", "run.timesift", *(f"{name}.csv" for name in _TABLES))


def result_files(folder: Path, *more: str) -> Outputs:
    return Outputs(folder, [*_FILES, *more])


def deliver(
    run: ts.Run,
    outputs: Outputs | None,
    test: ts.PermutationTest | None = None,
    texts: dict[str, str] | None = None,
) -> None:
    """Print the run, write its files and any further `texts`, and end with the verdict."""
    print(run, end="\n\n", flush=True)
    for text in findings(run):
        print(printable(text), end="\n\n", flush=True)
    if test:
        print(test, end="\n\n", flush=True)
    if outputs:
        made = list(sections(run, test))
        figures = figures_of(made)
        with outputs.writing() as paths:
            for name, table in _tables(run, made).items():
                ts.write_table(table, paths[f"{name}.csv"])
            for name, text in {"report.html": page_of(run, made, figures), **(texts or {})}.items():
                paths[name].write_text(text, "utf-8", newline="")
            ts.save(run, paths["run.timesift"])
        Outputs.fill_folder(outputs.folder / FIGURES, by_file_name(made, figures))
        print(f"Wrote {', '.join(outputs.names)} and figures/ to {outputs.folder}\n")
    print(printable(run.verdict))


def _tables(run: ts.Run, made: Sequence[Section]) -> dict[str, pd.DataFrame]:
    tables = {
        "estimate": _estimate(run),
        "held_out": _held_out(run),
        "summary": run.summary()[["grain", "learner", "score", "n_variable", "best"]],
        "scores": run.ladder.table.drop(columns="seconds"),
        "repairs": run.repairs,
    }
    for name, header in _OF_SECTIONS.items():
        parts = [each.files[name] for each in made if name in each.files]
        tables[name] = pd.concat(parts) if parts else pd.DataFrame(columns=header)
    return tables


def _estimate(run: ts.Run) -> pd.DataFrame:
    """The headline with its gain comes first, and then the procedures under every metric."""
    gain = run.gain if run.gain is not None else pd.Series(dtype=float)
    answer = {
        "baseline": run.baseline,
        **{f"gain_{name}".removesuffix("_diff"): value for name, value in gain.items()},
        "record_matters": run.record_matters,
        "best_grain": run.best_grain,
    }
    if run.estimate is None:  # the leading candidate's score is flattered, and has no interval
        own = {"arm": run.choice, "metric": run.metric, "score": run.ladder.levels[run.choice]}
        return pd.DataFrame([{**own, "se": None, "lower": None, "upper": None, **answer}])
    table = run.estimate.query("interval == 'shared_units'")
    table = table[["arm", "metric", "score", "se", "lower", "upper"]]
    is_headline = (table["arm"] == run.headline_arm) & (table["metric"] == run.metric)
    return pd.concat([table[is_headline].assign(**answer), table[~is_headline]])


def _held_out(run: ts.Run) -> pd.DataFrame:
    table = run.held_out
    keys = table.index.to_frame() if run.keys is None else run.keys.loc[table.index]
    return pd.concat([keys, table], axis=1)
