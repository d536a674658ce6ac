"""Records with a planted answer."""

from typing import Any

import attrs
import numpy as np
import pandas as pd

from timesift_core.data import Array, Printed, TimesiftError, check_choice, check_number
from timesift_records.calendars.grains import clock_edges
from timesift_records.calendars.layout import check_size
from timesift_records.calendars.recurring import recurring_template
from timesift_records.files.dates import as_times
from timesift_records.files.zones import ONE_DAY
from timesift_records.simulated_plots import Plots, in_year, long_table
from timesift_records.simulated_responses import (
    COVARIATES,
    RESPONSES,
    covariate_of,
    drawn,
    link_of,
    other_effects,
)

_STATION = "station"


@attrs.frozen(eq=False)
class _Mechanism:
    """A driver weighs consecutive bins of this grain in this proportion."""

    grain: str
    shape: Array


_MECHANISMS = {
    "none": None,
    "event": _Mechanism("day", np.ones(3)),
    "season": _Mechanism("season", np.ones(1)),
    "lag": _Mechanism("week", np.exp(-np.arange(4.0))),
}


@attrs.frozen(eq=False, repr=False)
class Simulation(Printed):
    """A simulated study.

    Attributes:
        readings: The long table of `unit`, `time` and `reading`.
        y: The responses, indexed by unit; by row number where units repeat.
        targets: The table for `timesift`: `unit`, the responses, and whichever of `plot`, `site`,
            `year`, `date` and `covariate` the study has.
        span: Over several years, the part of each that was recorded, as `recurring` takes it.
        driver: [target, variable] standardised quantity behind each response.
        grain: The coarsest grain that holds the driver exactly; None where there is no signal.
        weights: [time, variable] weights that turn a unit's anomaly into its driver.
        design: The arguments, and `bins`, `anchor` (bin positions from 0), `sigma`, `b0`, `b1`.
    """

    readings: pd.DataFrame
    y: pd.DataFrame
    driver: Array
    grain: str | None
    weights: Array
    design: dict[str, Any]
    targets: pd.DataFrame
    span: tuple[str, str] | None

    def describe(self) -> str:
        design = self.design
        truth = f"{self.grain} ({design['bins']} bins), stat mean" if self.grain else "none"
        strength = f"of which the driver explains {design['r_squared']:.2f}"
        if design["response"] == "presence_absence":
            strength = (
                f"at prevalence {design['prevalence']:.3f} (drawn {self.y.to_numpy().mean():.3f}), "
                f"population AUC {design['auc']:.2f}"
            )
        years = f" x {design['years']} years" if self.span else ""
        return (
            f"<timesift simulation> {design['mechanism']} over {design['n']} units x "
            f"{len(self.weights)} readings{years}\ntrue grain: {truth}\n"
            f"{design['variables']} variables {strength}"
        )


def simulate_records(
    n: int = 300,
    mechanism: str = "none",
    variables: int = 10,
    prevalence: float = 0.1,
    auc: float = 0.75,
    from_: str = "2021-09-01",
    days: int = 365,
    step_hours: float = 3,
    seasonal: float = 8,
    offset_sd: float = 1,
    anomaly_sd: float = 1,
    anomaly_days: float = 2,
    offset_effect: float = 0,
    sensor_sd: float = 0.3,
    year_start: str = "09-01",
    seed: int = 1,
    draw: int = 1,
    *,
    response: str = "presence_absence",
    r_squared: float = 0.5,
    sites: int | None = None,
    site_share: float = 0.8,
    site_effect: float = 0,
    years: int = 1,
    regional: float = 0.5,
    year_effect: float = 0,
    surveyed: float = 1,
    station: bool = False,
    covariate: str | None = None,
    covariate_effect: float = 1,
) -> Simulation:
    """Draw a record whose responses depend on it at one known grain.

    Args:
        n: The number of units.
        mechanism: "event" (three days), "lag" (four decaying weeks), "season", or "none".
        variables: The number of responses.
        prevalence: The expected share of units at which each is present.
        auc: The AUC of the driver itself, which is the ceiling for any learner.
        from_: When the record starts. It lasts `days`, with a reading every `step_hours`.
        seasonal: The amplitude of the yearly cycle that all units share.
        offset_sd: The spread of the units' constant offsets.
        anomaly_sd: The spread of each unit's own weather, which fades over `anomaly_days`.
        offset_effect: How much of the offset enters the driver.
        sensor_sd: The noise of each reading.
        year_start: The month and day that seasons count from.
        seed: Fixes the random numbers.
        draw: Another draw gives new units from the same population.
        response: "presence_absence"; or "continuous" or "count", for which `r_squared`, the
            driver's share of the variance, takes the place of `prevalence` and `auc`. For counts
            it is that of the log of their mean.
        sites: The units cluster in so many sites, which make `site_share` of their weather.
        site_effect: The spread of an effect of each site, or else of each unit, that owes nothing
            to the record. It is in log-odds, or in spreads of a number's own noise.
        years: Each unit is recorded and surveyed in so many years. `regional` is the share of a
            year's weather that all have in common, and `year_effect` is like `site_effect`.
        surveyed: The share of the surveys that take place.
        station: All units read one logger.
        covariate: "straight" or "curved" adds one that acts by `covariate_effect`. It follows the
            unit's offset, so the record can stand in for it.

    Returns:
        The readings, the responses and the truth behind them.

    Examples:
        >>> sim = ts.simulate_records(20, "lag", variables=2, days=60, step_hours=24)
        >>> sim.grain, sim.readings.shape, sim.y.shape
        ('week', (1200, 3), (20, 2))
    """
    design = dict(locals())
    _check(design)
    step = np.timedelta64(round(step_hours * 3600e6), "us")
    count = int(np.timedelta64(round(days * 86400e6), "us") // step)
    check_size("native", count, n * years)
    start = as_times(pd.Series([from_], name="from_")).tz_localize(None).to_numpy("M8[us]")[0]
    first_year = pd.Timestamp(start).year
    if years > 1:  # every year follows the calendar of one that has no leap day
        start = (pd.Timestamp(start) + pd.DateOffset(year=2001)).to_datetime64().astype("M8[us]")
    times = start + step * np.arange(count)
    rng = np.random.default_rng([seed, draw])
    memory = np.exp(-step_hours / 24 / anomaly_days)
    plots = Plots.of(n, sites, years, 1 if station else regional, site_share)
    anomaly = plots.weather(rng, count, memory)
    anomaly *= anomaly_sd
    warmth = plots.offsets(rng)
    offset = warmth * (0 if station else offset_sd)

    planted = _MECHANISMS[mechanism]
    if planted is None:
        weights = np.zeros((count, variables))
        driver = rng.standard_normal((n * years, variables))
        design.update(bins=None, anchor=None, sigma=np.ones(variables))
    else:
        edges = _edges(planted.grain, times, year_start, recurring=years > 1)
        weights, anchors, bins = _weights(times, step, planted, edges, variables)
        variance = anomaly_sd**2 * _anomaly_variance(weights, memory)
        sigma = np.sqrt(variance + (offset_effect * offset_sd * (not station)) ** 2)
        driver = (anomaly.T @ weights + offset_effect * offset[:, None]) / sigma
        design.update(bins=bins, anchor=anchors, sigma=sigma)
    driver *= (-1.0) ** np.arange(variables)
    design["b0"], design["b1"] = link_of(design)
    aside = np.random.default_rng([seed, draw, 1])  # so that further effects leave the record as is
    measured = covariate_of(warmth, aside)
    eta = design["b0"] + design["b1"] * driver + other_effects(plots, measured, design, aside)
    y = pd.DataFrame(drawn(eta, design, rng), columns=[f"v{at + 1:02}" for at in range(variables)])

    elapsed = np.arange(count) * step_hours / 24
    reading = rng.normal(offset, sensor_sd, anomaly.shape)
    reading += anomaly
    reading += seasonal * np.cos(2 * np.pi * elapsed / 365.25)[:, None]
    units = pd.Index([f"d{draw:03}u{unit + 1:05}" for unit in range(n)], name="unit")
    targets = _one_row_each(plots, units, design)
    span = None
    if years == 1:
        readings = long_table(units, times, reading)
    else:
        loggers = pd.Index([_STATION]) if station else units
        readings, ends = _over_years(loggers, times, reading, range(first_year, first_year + years))
        targets["year"] = pd.DatetimeIndex(ends - ONE_DAY).year[plots.year]
        targets["date"] = ends[plots.year]
        span = str(times[0])[5:10], str(times[-1])[5:10]
    if covariate:
        targets["covariate"] = measured

    kept = np.sort(aside.permutation(len(y))[: max(2, round(surveyed * len(y)))])
    targets = targets.join(y).iloc[kept].reset_index(drop=True)
    y = (targets if span else targets.set_index("unit"))[y.columns]
    grain = planted.grain if planted else None
    return Simulation(readings, y, driver[kept], grain, weights, design, targets, span)


def _one_row_each(plots: Plots, units: pd.Index[str], design: dict[str, Any]) -> pd.DataFrame:
    """The surveys' loggers, and their plots, sites and years where those say more."""
    table = pd.DataFrame({"unit": units[plots.plot]})
    if design["station"]:
        table = table.assign(plot=table["unit"], unit=_STATION)
    if design["sites"]:
        table["site"] = [f"s{site + 1:03}" for site in plots.site[plots.plot]]
    return table


def _over_years(
    loggers: pd.Index[str], times: Array, reading: Array, years: range
) -> tuple[pd.DataFrame, Array]:
    """The readings of every year from [time, survey] ones, and the day after each year's."""
    tables = []
    ends = []
    for year, own in zip(years, np.split(reading, len(years), axis=1)):
        moved, source = in_year(times, year)
        tables.append(long_table(loggers, moved, own[source, : len(loggers)]))
        ends.append(moved[-1].astype("M8[D]") + ONE_DAY)
    return pd.concat(tables, ignore_index=True), np.array(ends)


def _check(design: dict[str, Any]) -> None:
    check_choice("mechanism", design["mechanism"], _MECHANISMS)
    check_choice("response", design["response"], RESPONSES)
    check_choice("covariate", design["covariate"], COVARIATES)
    for name, least in (("n", 2), ("variables", 1), ("seed", 0), ("draw", 0)):
        check_number(name, design[name], least, whole=True)
    for name in ("offset_sd", "anomaly_sd", "sensor_sd", "site_effect", "year_effect"):
        check_number(name, design[name], 0)
    check_number("days", design["days"], 1)
    check_number("step_hours", design["step_hours"], 1 / 3600, 24)
    check_number("anomaly_days", design["anomaly_days"], 1e-6)
    check_number("prevalence", design["prevalence"], 0.001, 0.999)
    check_number("auc", design["auc"], 0.5, 0.999)
    check_number("r_squared", design["r_squared"], 0, 0.999)
    check_number("covariate_effect", design["covariate_effect"])
    check_number("years", design["years"], 1, 200, whole=True)
    for name in ("site_share", "regional", "surveyed"):
        check_number(name, design[name], 0, 1)
    if design["sites"] is not None:
        check_number("sites", design["sites"], 2, design["n"], whole=True)
    if design["years"] > 1:
        check_number("With several years, days", design["days"], 1, 365, whole=True)
    elif design["station"] or design["year_effect"]:
        raise TimesiftError("A shared station and a year effect need several `years`.")


def _edges(grain: str, times: Array, year_start: str, recurring: bool) -> Array:
    """Recurring weeks count from the start of their span, and not from Monday."""
    if not recurring:
        return clock_edges(grain, times[0], times[-1], year_start)
    template = recurring_template(grain, *(str(each)[5:10] for each in times[[0, -1]]))
    return template.astype("M8[us]")


def _weights(
    times: Array, step: np.timedelta64, planted: _Mechanism, edges: Array, variables: int
) -> tuple[Array, Array, int]:
    """[time, variable] weights, the first bin that each variable reads, and the number of bins."""
    grain = planted.grain
    shape = planted.shape
    complete = np.flatnonzero((edges[:-1] >= times[0]) & (edges[1:] <= times[-1] + step))
    positions = complete[: max(0, len(complete) - len(shape) + 1)]
    if len(positions) == 0:
        raise TimesiftError(
            f"The record holds under {len(shape)} whole {grain} bins. Raise `days`."
        )
    spread = np.floor(np.linspace(0, len(positions) - 1, min(variables, len(positions))) + 0.5)
    anchors = np.resize(positions[spread.astype(int)], variables)
    bin_of = np.searchsorted(edges, times, side="right") - 1
    by_bin = np.zeros((len(edges) - 1, variables))
    for variable, anchor in enumerate(anchors):
        by_bin[anchor : anchor + len(shape), variable] = shape / shape.sum()
    return by_bin[bin_of] / np.bincount(bin_of)[bin_of, None], anchors, len(by_bin)


def _anomaly_variance(weights: Array, memory: float) -> Array:
    """The exact variance of weighted sums of a unit-variance AR(1) series."""
    variances = []
    for column in weights.T:
        used = np.trim_zeros(column)
        overlap = np.correlate(used, used, "full")
        variances.append(overlap @ memory ** np.abs(np.arange(1 - len(used), len(used))))
    return np.array(variances)
