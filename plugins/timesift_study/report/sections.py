"""What the report says, section by section."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from timesift_core.contracts import Section
from timesift_core.data import Column, counted, finite_mean, warn
from timesift_core.procedures import grain_contrasts
from timesift_core.registry import packs
from timesift_study.explain.importance import ALWAYS, importance
from timesift_study.explain.inflation import implied_skill, tss_inflation
from timesift_study.explain.permutation import PermutationTest
from timesift_study.run.findings import best_by_response
from timesift_study.run.result import Run

_AVERAGES = {"binary": "prevalence", "class": "share"}
_TSS_REPLICATES = 50
_Maker = Callable[[Run], Iterator[Section]]


def sections(run: Run, test: PermutationTest | None) -> Iterator[Section]:
    """Every section that applies. One that fails is reported, and costs no other."""
    if test:
        yield Section("Against chance", test.describe(), test)
    own = [_ladder, _contrasts, _responses, _what_mattered]
    yield from _made(run, [*own, *_of_packs(), _source, _repairs, _tss])


def findings(run: Run) -> list[str]:
    """The texts that packs want printed beside the verdict."""
    return [section.text for section in _made(run, _of_packs()) if section.is_finding]


def _of_packs() -> list[_Maker]:
    return [partial(_of_a_pack, pack.hook) for pack in packs() if pack.hook]


def _made(run: Run, makers: list[_Maker]) -> Iterator[Section]:
    for make in makers:
        try:
            yield from make(run)
        except Exception as error:
            warn(f"A section of the report is left out: {error}")
            yield Section("A section is left out", f"It could not be worked out: {error}")


def _of_a_pack(hook: Any, run: Run) -> Iterator[Section]:
    for offered in hook.timesift_sections(run=run):
        yield from offered


def _ladder(run: Run) -> Iterator[Section]:
    table = run.candidates[["candidate", "bins", "score", "won"]].copy()
    if run.selected is not None:
        counts = run.selected["candidate"].value_counts()
        table["chosen in folds"] = table["candidate"].map(counts).fillna(0).astype(int)
    if run.weights:
        table["ensemble weight"] = table["candidate"].map(run.weights)
    skipped = "".join(f" {name} was not fitted, as {why}." for name, why in run.skipped.items())
    if run.ladder.scope == "all":
        table = table.drop(columns="won")
    if run.record_matters is False and run.recipe.representations:
        skipped += " As the record adds nothing measurable, their order may be chance."
    yield Section(
        "The ladder",
        "Every candidate was scored on the same held-out targets. The best of them is flattered by "
        f"being picked on those scores, so the figure to quote is the procedure's.{skipped}",
        figure=run,
        table=table.rename(columns={"score": run.metric, "won": "responses won"}),
    )


def _contrasts(run: Run) -> Iterator[Section]:
    """Those of the learner that names the grain are shown, and all go to the file."""
    sizes = run.candidates.groupby("learner", sort=False).size()
    every = [grain_contrasts(run, learner) for learner in sizes.index[sizes > 1]]
    if not every:
        return
    contrasts = grain_contrasts(run)
    learner, reference = contrasts[["learner", "reference"]].iloc[0]
    shown = contrasts.drop(columns=["learner", "reference"])
    yield Section(
        f"Contrasts between grains: {learner}",
        f"Each grain against the best one, {reference}. The intervals hold together, and allow for "
        "the best having been picked. One that crosses zero means that these data cannot tell the "
        "two grains apart.",
        figure=contrasts,
        table=shown.rename(columns={"diff": "difference", "p_value": "p"}),
        files={"contrasts": pd.concat(every)},
    )


def _responses(run: Run) -> Iterator[Section]:
    design = run.ladder.design
    if run.procedure:
        scores = run.procedure.scores[run.headline_key]
        whose = "the procedure's"
    else:
        scores = run.ladder.scores[run.choice]
        whose = f"that of {run.choice}"
    table = pd.DataFrame(
        {
            "response": design.y.variables,
            "surveyed": (~np.isnan(design.y.values)).sum(axis=0),
            _AVERAGES.get(design.head.kind, "mean"): finite_mean(design.y.values, axis=0),
        }
    )
    if run.ladder.scope == "all":
        if design.y.classes:
            table = table.rename(columns={"response": "class"}).drop(columns="surveyed")
        title = "Each class" if design.y.classes else "Each response"
        yield Section(title, f"{run.metric} reads them all at once.", table=table)
        return
    if run.ladder.scope == "cell":
        table["folds scored"] = run.ladder.view.mask.sum(axis=1)
    table[run.metric] = finite_mean(scores, axis=1)
    winners = [str(arm.titled) if arm else "" for arm in best_by_response(run.ladder)]
    text = f"The score is {whose}. One response's score is noisy, and its best candidate more so."
    gains = run.by_response if run.recipe.representations else None
    if gains is None:
        yield Section("Each response", text, table=table.assign(**{"best candidate": winners}))
        return
    matters = gains["record_matters"].to_numpy()
    table["95% interval"] = _ranges(gains["lower"], gains["upper"])
    table["gain"] = gains["gain"].to_numpy()
    table["its interval"] = _ranges(gains["gain_lower"], gains["gain_upper"])
    table["q"] = gains["q_value"].to_numpy()
    table["best candidate"] = np.where(matters, winners, "")
    text += (
        f" The gain is that score less the one without the record. It is clear for {matters.sum()} "
        f"of {counted(len(table), 'response')} at a false discovery rate of 5% (q under 0.05), and "
        "only those have a candidate named."
    )
    yield Section(
        "Each response",
        text,
        gains if len(gains) > 1 else None,
        table,
        files={"responses": gains.reset_index()},
    )


def _ranges(lower: Column, upper: Column) -> list[str]:
    return ["" if np.isnan(a) else f"{a:.3g} to {b:.3g}" for a, b in zip(lower, upper)]


def _what_mattered(run: Run) -> Iterator[Section]:
    table = importance(run)
    is_whole = table["time"].isin(("", ALWAYS))
    whole, timed = table[is_whole], table[~is_whole]
    gains = run.by_response if run.recipe.representations else None
    clear = table["variable"].unique() if gains is None else gains.index[gains["record_matters"]]
    if len(clear) == 0 and run.record_matters:
        clear = table["variable"].unique()
    text = (
        f"The models of {run.choice} predicted their held-out targets again, with one predictor "
        "shuffled between the targets: as a whole, and a stretch at a time. The direction is what "
        "the prediction does as the predictor grows. Related predictors share the credit."
    )
    if len(clear) < table["variable"].nunique():
        text += " A response for which the record adds nothing measurable is not shown."
    shown = timed[timed["variable"].isin(clear)]
    yield Section(
        "What part of the record mattered, and in which direction",
        text,
        figure=None if shown.empty else shown,
        table=_leading_parts(whole[whole["variable"].isin(clear)], shown) if len(clear) else None,
        files={"importance": table},
    )
    if whole["predictor"].nunique() > 1:
        means = whole.groupby("predictor", sort=False)["weight"].mean().sort_values(ascending=False)
        yield Section(
            "Which predictors mattered",
            "The score lost when one predictor is shuffled, as a mean over the responses.",
            table=means.reset_index(name="score lost"),
        )


def _leading_parts(whole: pd.DataFrame, timed: pd.DataFrame) -> pd.DataFrame:
    """For each response, the predictor that it misses most, and that one's main stretch."""

    def heaviest(table: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
        useful = table[table["weight"] > 0].sort_values("weight", ascending=False, kind="stable")
        return useful.drop_duplicates(keys).set_index(keys)

    leading = heaviest(whole, ["variable"]).set_index("predictor", append=True)
    leading.update(heaviest(timed, ["variable", "predictor"])[["time", "direction"]])
    order = [name for name in whole["variable"].unique() if name in leading.index]
    table = leading.loc[order, ["weight", "time", "direction"]].reset_index()
    return table.rename(
        columns={"variable": "response", "weight": "score lost", "time": "mostly in"}
    )


def _source(run: Run) -> Iterator[Section]:
    if run.recipe.source:
        first, *others = (line.strip() for line in str(run.recipe.source).splitlines())
        table = pd.DataFrame([line.split(": ", 1) for line in others], columns=["what", "how"])
        yield Section("How the record was read", f"We {first}.", table=table)


def _repairs(run: Run) -> Iterator[Section]:
    repairs = run.repairs
    if repairs.empty:
        text = "The record needed no repair, and no target was left out."
        table = None
    else:
        counts = repairs["problem"].value_counts(sort=False)
        kinds = ", ".join(f"{kind} ({count})" for kind, count in counts.items())
        text = f"Noted in the record: {kinds}."
        table = repairs.drop(columns="n")
    if rare := run.settings.rare:
        text += f" These had under {run.settings.min_presences} presences: {', '.join(rare)}."
    if unscorable := run.unscorable:
        names = ", ".join(unscorable)
        text += f" No fold could score these responses, so they are in no figure: {names}."
    yield Section("What was repaired or left out", text, table=table)


def _tss(run: Run) -> Iterator[Section]:
    if run.estimate is None or run.ladder.scope != "cell":
        return
    scores = run.estimate.query(f"metric == 'tss' and arm == {run.headline_arm!r}")[
        "score"
    ].dropna()
    if scores.empty:
        return
    observed = scores.iloc[0]
    y = run.ladder.design.y
    skill = _true_skill(run, observed)
    yield Section(
        "TSS, and the skill that it implies",
        f"The procedure's TSS is {observed:.2f}. TSS picks its cut on the very targets that it "
        f"scores, which inflates it; at these fold sizes that figure implies a true skill {skill}.",
        figure=tss_inflation(y, run.folds, [0, 0.2, 0.4, 0.6, 0.8, 0.95], _TSS_REPLICATES),
    )


def _true_skill(run: Run, observed: float) -> str:
    implied = implied_skill(run.ladder.design.y, run.folds, observed, _TSS_REPLICATES).iloc[0]
    if implied["within_grid"]:
        return f"near {implied['skill']:.2f}"
    return "above 0.95" if implied["skill"] > 0 else "of zero"
