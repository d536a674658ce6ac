"""`timesift run`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

import timesift_core as ts
from timesift_records.api import SiftLike
from timesift_study.cli import options
from timesift_study.cli.cluster import on_cluster
from timesift_study.cli.named_files import files_named_by
from timesift_study.cli.options import items
from timesift_study.cli.results import deliver, result_files
from timesift_study.cli.rules import with_rules

_DEFAULT_GRAINS = ["day", "week", "month", "season"]
_DEFAULT_LEARNERS = ["elasticnet", "window:data=finest"]


@with_rules
def run(
    targets: options.Targets,
    series: options.Series,
    rules: dict[str, Any],
    y: Annotated[list[str], Option(help="Response columns, by name or as 'sp_*'.")],
    out: Annotated[Path, Option(help="The folder for the results.")],
    id: options.Id = "id",
    time: options.Time = None,
    value: options.Value = None,
    static: Annotated[list[str] | None, Option(help="Columns of TARGETS to predict from.")] = None,
    grains: Annotated[str | None, Option(help="[default: day,week,month,season]")] = None,
    recurring: Annotated[str | None, Option(help="true, or a span such as 11-01,04-30.")] = None,
    lookbacks: Annotated[str | None, Option(help="Spans such as '30 days,90 days'.")] = None,
    target_time: Annotated[str | None, Option(help="The column that dates each target.")] = None,
    stats: Annotated[str, Option(help="The statistics of each bin.")] = "mean",
    year_start: Annotated[str, Option(help="Where seasons and years begin, as MM-DD.")] = "01-01",
    learner: Annotated[
        list[str] | None,
        Option(help="NAME[:key=value,...]; repeatable. [default: elasticnet, window]"),
    ] = None,
    response: Annotated[str, Option(help="The response head.")] = "presence_absence",
    metric: Annotated[str | None, Option(help="[default: the head's own]")] = None,
    folds: Annotated[int, Option(help="Outer folds.")] = 5,
    inner: Annotated[int, Option(help="Inner folds; 0 fits the ladder alone.")] = 5,
    group: Annotated[str | None, Option(help="A column of groups to keep in one fold.")] = None,
    coords: Annotated[str | None, Option(help="Two columns, for spatial folds: lon,lat.")] = None,
    buffer: Annotated[float, Option(help="With --coords: keep training plots this far away.")] = 0,
    seed: Annotated[int, Option(help="Seeds the folds and the learners.")] = 1,
    permutations: Annotated[
        int, Option(min=0, help="Repeat the search on this many permutations.")
    ] = 0,
    cache: Annotated[Path | None, Option(help="Keeps finished fits. [default: OUT/cache]")] = None,
    no_cache: Annotated[bool, Option("--no-cache", help="Keep and reuse no fits.")] = False,
    scheduler: Annotated[
        str | None, Option(help="A Dask scheduler's address, to fit there.")
    ] = None,
    jobs: options.Jobs = None,
) -> None:
    """Compare grains on a table of targets and their readings."""
    learners = items(learner) or _DEFAULT_LEARNERS
    cache = None if no_cache else cache or out / "cache"
    outputs = result_files(out)
    named_files = files_named_by(learners, items(stats), response, metric)
    outputs.check(series, targets, rules.get("plots"), *named_files)
    if cache:
        outputs.check_cache(cache)
    scheme = _scheme(folds, group, coords, buffer)
    sift = _sift(items(grains), items(lookbacks), items(stats), year_start, recurring)
    with on_cluster(scheduler):
        result = ts.timesift(
            targets,
            series,
            y=items(y),
            id=id,
            time=time,
            x=items(value) or None,
            static=items(static),
            learners=learners,
            sift=sift,
            target_time=target_time,
            coords=items(coords) or None,
            resampling=scheme,
            n_inner=inner or None,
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
            test = ts.permutation_test(result, permutations, seed, n_jobs=jobs, cache=cache)
    deliver(result, outputs, test)


def _scheme(folds: int, group: str | None, coords: str | None, buffer: float) -> str:
    """The fold scheme with its settings. It takes the run's seed."""
    if buffer and not coords:
        raise ts.TimesiftError("--buffer needs --coords.")
    if group and coords:
        raise ts.TimesiftError("--group and --coords each set the folds. Give one of them.")
    if coords:
        return f"spatial_cv:buffer={buffer},v={folds}"
    if group:
        return f"grouped_cv:group={group!r},v={folds}"
    return f"cv:v={folds}"


def _sift(
    grains: list[str], lookbacks: list[str], stats: list[str], start: str, recurring: str | None
) -> SiftLike:
    """The representations to compare. Lookbacks alone take the place of the default grains."""
    if not grains and (recurring or not lookbacks):
        grains = _DEFAULT_GRAINS
    return [
        *(ts.grain(name, stats, start, recurring=_recurring(recurring)) for name in grains),
        *(ts.lookback(span, stats=stats) for span in lookbacks),
    ]


def _recurring(given: str | None) -> Any:
    """True, False or a span. Anything else is passed on, for `ts.grain` to refuse."""
    words = items(given)
    if not words:
        return False
    if len(words) > 1:
        return tuple(words)
    return True if words[0].lower() in ("true", "yes") else given
