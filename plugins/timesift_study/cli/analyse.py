"""`timesift demo` and `timesift run`."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import timesift_core as ts
from timesift_core.data import printable
from timesift_study.cli import options
from timesift_study.cli.options import items, with_rules
from timesift_study.cli.outputs import Outputs

_FILES = ["summary.csv", "scores.csv", "repairs.csv", "run.timesift", "report.html"]


def _finish(result: ts.Run, out: Path | None, test: "ts.PermutationTest | None" = None) -> None:
    print(*filter(None, [result, test]), sep="\n\n", end="\n\n", flush=True)
    if out:
        with Outputs(out, _FILES).writing() as paths:
            summary = result.summary()[["grain", "learner", "score", "n_variable", "best"]]
            ts.write_table(summary, paths["summary.csv"])
            ts.write_table(result.ladder.table, paths["scores.csv"])
            ts.write_table(result.repairs, paths["repairs.csv"])
            ts.save(result, paths["run.timesift"])
            ts.report(result, paths["report.html"], test)
        print(f"Wrote {', '.join(_FILES)} to {out}\n")
    print(printable(result.verdict))


@contextmanager
def _cluster(address: str | None) -> Iterator[None]:
    if address is None:
        yield
        return
    import joblib

    try:
        from distributed import Client

        client = Client(address, timeout=10)  # type: ignore[no-untyped-call]
    except ImportError:
        raise ts.TimesiftError('--scheduler needs Dask: pip install "dask[distributed]"') from None
    except (OSError, ValueError) as error:
        raise ts.TimesiftError(f"No Dask scheduler answers at {address}: {error}") from error
    with client, joblib.parallel_config(backend="dask"):
        yield


def demo(out: Annotated[Path | None, Option(help="A folder for the results.")] = None) -> None:
    """Plant a weekly signal in a simulated record, and find it."""
    if out:
        Outputs(out, _FILES).check()
    sim = ts.simulate_records(200, "lag", 8, prevalence=0.3, auc=0.9, step_hours=6, seed=2)
    print(sim, end="\n\n")
    result = ts.timesift(
        sim.y.reset_index(),
        sim.readings,
        y="v*",
        id="unit",
        time="time",
        learners="elasticnet:n_inner=5,n_lambda=50,tol=1e-6",
        sift=ts.grains("day", "week", "month", "season", year_start="09-01"),
        resampling="cv:v=5",
        n_inner=3,
        keep_fits=True,
    )
    _finish(result, out)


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
    Outputs(out, _FILES).check(series, targets, rules.get("plots"))
    if buffer and not coords:
        raise ts.TimesiftError("--buffer needs --coords.")
    if group and coords:
        raise ts.TimesiftError("--group and --coords each set the folds. Give one of them.")
    scheme = (
        f"spatial_cv:buffer={buffer},"
        if coords
        else f"grouped_cv:group={group!r},"
        if group
        else "cv:"
    )
    span = items(recurring)
    calendar = items(grains) or (
        [] if lookbacks and not span else ["day", "week", "month", "season"]
    )
    recurs = (
        tuple(span)
        if len(span) > 1
        else [each.lower() for each in span] in (["true"], ["yes"]) or recurring or False
    )
    sift = [
        *(ts.grain(each, items(stats), year_start, recurring=recurs) for each in calendar),
        *(ts.lookback(each, stats=items(stats)) for each in items(lookbacks)),
    ]
    engine: dict[str, Any] = {"n_jobs": jobs, "cache": None if no_cache else cache or out / "cache"}
    analyse = partial(
        ts.timesift,
        targets,
        series,
        y=items(y),
        id=id,
        time=time,
        x=items(value) or None,
        static=items(static),
        learners=items(learner) or ["elasticnet", "window:data=finest"],
        sift=sift,
        target_time=target_time,
        coords=items(coords) or None,
        resampling=f"{scheme}v={folds},seed={seed}",
        n_inner=inner or None,
        response=response,
        metric=metric,
        keep_fits=True,
        seed=seed,
        **rules,
    )
    with _cluster(scheduler):
        result = analyse(**engine)
        test = ts.permutation_test(result, permutations, seed, **engine) if permutations else None
    _finish(result, out, test)
