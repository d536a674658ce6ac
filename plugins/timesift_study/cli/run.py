"""`timesift run`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

import timesift_core as ts
from timesift_core.contracts import LearnerLike
from timesift_core.data import has_column, warn
from timesift_core.engine import stages_of
from timesift_core.registry import files_named_by
from timesift_core.storage import check_folder
from timesift_records.api import SiftLike
from timesift_study.cli import options, study_file
from timesift_study.cli.cluster import on_cluster
from timesift_study.cli.options import by_sensor, items
from timesift_study.cli.outputs import FIGURES
from timesift_study.cli.resampling import USUAL_FOLDS, resampling_of
from timesift_study.cli.results import deliver, result_files
from timesift_study.cli.rules import files_among, with_rules
from timesift_study.run.defaults import LEARNERS, DefaultLearners

_RULES_WITH_DEFAULTS = ("min_coverage", "duplicates", "encoding", "extremes", "out_of_soil")


@with_rules
def run(
    targets: options.Targets,
    series: options.Series,
    rules: dict[str, Any],
    typed: dict[str, Any],
    out: Annotated[Path, Option(help="The folder for the results.")],
    y: Annotated[list[str] | None, Option(help="Response columns, by name or as 'sp_*'.")] = None,
    species: Annotated[
        str | None, Option(help="A long table's column of species; --y is then its values.")
    ] = None,
    min_presences: Annotated[
        int | None, Option(help="Leave out the species that have fewer.")
    ] = None,
    id: Annotated[
        str | None,
        Option(help="The column that links targets to readings, or none. [default: id, if any]"),
    ] = None,
    time: options.Time = None,
    value: options.Value = None,
    static: Annotated[list[str] | None, Option(help="Columns of TARGETS to predict from.")] = None,
    categorical: Annotated[
        list[str] | None, Option(help="Such columns whose numbers are codes for categories.")
    ] = None,
    grains: Annotated[str | None, Option(help="[default: day,week,month,season]")] = None,
    recurring: Annotated[str | None, Option(help="true, or a span such as 11-01,04-30.")] = None,
    lookbacks: Annotated[str | None, Option(help="Spans such as '30 days,90 days'.")] = None,
    lag: Annotated[
        str | None, Option(help="How long before each target the lookbacks end.")
    ] = None,
    target_time: Annotated[str | None, Option(help="The column that dates each target.")] = None,
    stats: Annotated[
        list[str] | None,
        Option(help="The statistics of each bin; or SENSOR=A,B, repeatable. [default: mean]"),
    ] = None,
    year_start: Annotated[str, Option(help="Where seasons and years begin, as MM-DD.")] = "01-01",
    learner: Annotated[
        list[str] | None,
        Option(
            help="NAME[:key=value,...]; repeatable. [default: elasticnet, extra_trees, kernel, "
            "window]"
        ),
    ] = None,
    response: Annotated[str, Option(help="The response head.")] = "presence_absence",
    metric: Annotated[str | None, Option(help="[default: the head's own]")] = None,
    transform: Annotated[
        list[str] | None, Option(help="A step before every learner, such as pca; repeatable.")
    ] = None,
    offset: Annotated[str | None, Option(help="A column to add on the scale of the link.")] = None,
    weights: Annotated[str | None, Option(help="A column of case weights.")] = None,
    role: Annotated[
        list[str] | None, Option(help="ROLE=COLUMN, for a plugin that reads it; repeatable.")
    ] = None,
    resampling: Annotated[
        str | None, Option(help="A fold scheme, as forward_cv:period=year, or a fold map's file.")
    ] = None,
    choose: Annotated[str, Option(help="The rule that chooses a candidate.")] = "argmax",
    ensemble: Annotated[
        str | None, Option(help="The combiner, or none. [default: hedged; with --learner, stack]")
    ] = None,
    folds: Annotated[
        int | None,
        Option(
            help="Outer folds. [default: 5, or those of --resampling]",
            callback=study_file.folds_that_apply,
        ),
    ] = None,
    inner: Annotated[
        str, Option(help="Inner folds: a number, or shared; 0 fits the ladder alone.")
    ] = "auto",
    group: Annotated[
        list[str] | None, Option(help="Columns that make targets alike, such as site,nest.")
    ] = None,
    coords: Annotated[str | None, Option(help="Two columns, for spatial folds: lon,lat.")] = None,
    buffer: Annotated[float, Option(help="With --coords: keep training plots this far away.")] = 0,
    seed: Annotated[int, Option(help="Seeds the folds and the learners.")] = 1,
    permutations: Annotated[
        int, Option(min=0, help="Repeat the search on this many permutations.")
    ] = 0,
    swap: Annotated[
        str | None, Option(help="With --permutations: swap the records between these groups.")
    ] = None,
    cache: Annotated[Path | None, Option(help="Keeps finished fits. [default: OUT/cache]")] = None,
    no_cache: Annotated[bool, Option("--no-cache", help="Keep and reuse no fits.")] = False,
    scheduler: Annotated[
        str | None, Option(help="A Dask scheduler's address, to fit there.")
    ] = None,
    jobs: options.Jobs = None,
    study: study_file.Study = None,
) -> None:
    """Compare grains on a table of targets and their readings."""
    if swap and not permutations:
        raise ts.TimesiftError("--swap needs --permutations.")
    learners = _learners(items(learner), items(transform))
    cache = None if no_cache else cache or out / "cache"
    outputs = result_files(out, study_file.NAME)
    statistics = by_sensor(stats or ["mean"])
    is_file = resampling is not None and Path(resampling).is_file()
    inputs = {"targets": targets, "series": series, **files_among(rules)}
    inputs["resampling"] = Path(str(resampling)) if is_file else None
    plugins = [items(learner), items(transform), statistics, rules.get("derive"), response, metric]
    inputs |= {str(path): path for path in files_named_by(*plugins, choose, ensemble)}
    outputs.check(series, study, *(path for name, path in inputs.items() if name != "series"))
    outputs.check_spares(*files_named_by(resampling))
    check_folder(out / FIGURES)
    outputs.check_written_by_us()
    sums = study_file.checksums(inputs)
    if changes := study and study_file.changed_inputs(study, sums, inputs):
        warn(changes)
    if cache:
        outputs.check_cache(cache)
    scheme = resampling_of(resampling, folds, bool(group), bool(coords), buffer)
    own_stats = statistics["*"] if list(statistics) == ["*"] else statistics
    sift = _sift(items(grains), items(lookbacks), own_stats, year_start, recurring, lag)
    with on_cluster(scheduler):
        result = ts.timesift(
            targets,
            series,
            y=items(y) or None,
            species=species,
            min_presences=min_presences,
            id=_id_column(id, targets, rules.get("encoding")),
            time=options.time_columns(time),
            x=items(value) or None,
            static=items(static),
            categorical=items(categorical),
            learners=learners,
            sift=sift,
            target_time=target_time,
            coords=items(coords) or None,
            group=items(group),
            offset=offset,
            weights=weights,
            roles=_roles(role),
            resampling=scheme,
            choose=choose,
            ensemble=_ensemble(ensemble),
            n_inner=_inner(inner),
            response=response,
            metric=metric,
            keep_fits=True,
            seed=seed,
            n_jobs=jobs,
            cache=cache,
            **rules,
        )
        test = None
        if permutations:
            test = ts.permutation_test(
                result, permutations, seed, n_jobs=jobs, cache=cache, swap=swap
            )
    if study:
        study_file.warn_of_other_versions(study, result.settings.versions)
    settled = {**_defaults_taken(result, typed), "resampling": inputs["resampling"] or resampling}
    text = study_file.study_text(typed | settled, out, sums, result.settings.versions)
    deliver(result, outputs, test, {study_file.NAME: text})
    if changes:
        warn(f"Once more: {changes}")


def _defaults_taken(run: ts.Run, typed: dict[str, Any]) -> dict[str, Any]:
    """What the options that were left alone stood for, as a later release may choose otherwise."""
    settings = run.settings
    rules = run.recipe.rules
    fitted = {stages_of(arm.learner)[1].name for arm in run.ladder.arms.values()}
    taken = {
        "learner": [name for name in LEARNERS if name.partition(":")[0] in fitted],
        "ensemble": settings.ensemble.combiner.name if settings.ensemble else "none",
        "id": run.recipe.id or "none",
        "metric": run.metric,
        "stats": ["mean"],
        "gaps": [rules.gaps],
        "folds": None if typed["resampling"] else USUAL_FOLDS,
        "grains": "usual" if typed["recurring"] or not typed["lookbacks"] else None,
        **{name: getattr(rules, name) for name in _RULES_WITH_DEFAULTS},
    }
    unset = {name: value for name, value in taken.items() if typed[name] in (None, [])}
    return {**unset, "inner": str(settings.n_inner or 0)}


def _id_column(given: str | None, targets: Path, encoding: str | None) -> str | None:
    """None for one series that all targets share."""
    if given is None and has_column(ts.read_table(targets, encoding or "utf-8"), "id"):
        return "id"
    return None if given == "none" else given


def _learners(named: list[str], transforms: list[str]) -> list[LearnerLike] | DefaultLearners:
    """The learners, each behind the transforms."""
    if not named:
        return DefaultLearners(transforms)
    return [ts.pipeline(*transforms, name) if transforms else name for name in named]


def _ensemble(given: str | None) -> str | bool:
    if given is None:
        return True
    return False if given.lower() in ("none", "false") else given


def _inner(given: str) -> Any:
    """A number, or None for 0. Any other word is passed on, for the run to take or refuse."""
    return (int(given) or None) if given.isdecimal() else given


def _roles(pairs: list[str] | None) -> dict[str, list[str]]:
    roles = {}
    for pair in pairs or ():
        role, _, columns = pair.partition("=")
        if not columns:
            raise ts.TimesiftError(f"--role takes ROLE=COLUMN, such as event=died, not {pair!r}.")
        roles[role.strip()] = items(columns)
    return roles


def _sift(
    grains: list[str],
    lookbacks: list[str],
    stats: list[str] | dict[str, list[str]],
    start: str,
    recurring: str | None,
    lag: str | None,
) -> SiftLike:
    """The representations to compare. Lookbacks alone take the place of the default grains."""
    if lag and not lookbacks:
        raise ts.TimesiftError("--lag needs --lookbacks.")
    if not grains and (recurring or not lookbacks):
        grains = ["usual"]
    return [
        *(ts.grain(name, stats, start, recurring=_recurring(recurring)) for name in grains),
        *(ts.lookback(span, lag or "0 days", stats=stats) for span in lookbacks),
    ]


def _recurring(given: str | None) -> Any:
    """True, False or a span. Anything else is passed on, for `ts.grain` to refuse."""
    words = items(given)
    if not words:
        return False
    if len(words) > 1:
        return tuple(words)
    return True if words[0].lower() in ("true", "yes") else given
