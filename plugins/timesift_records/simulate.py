"""Records with a planted answer."""

from typing import Any

import attrs
import numpy as np
import pandas as pd

from timesift_core.data import Array, Printed, TimesiftError, check_choice, check_number, expit
from timesift_records.calendars.grains import clock_edges
from timesift_records.calendars.layout import check_size
from timesift_records.files.dates import as_times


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
        y: The 0/1 responses, indexed by unit.
        driver: [unit, variable] standardised quantity behind each response.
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

    def describe(self) -> str:
        design = self.design
        truth = f"{self.grain} ({design['bins']} bins), stat mean" if self.grain else "none"
        return (
            f"<timesift simulation> {design['mechanism']} over {design['n']} units x "
            f"{len(self.weights)} readings\ntrue grain: {truth}\n"
            f"{design['variables']} variables at prevalence {design['prevalence']:.3f} "
            f"(drawn {self.y.to_numpy().mean():.3f}), population AUC {design['auc']:.2f}"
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
    check_size("native", count, n)
    start = as_times(pd.Series([from_], name="from_")).tz_localize(None).to_numpy("M8[us]")[0]
    times = start + step * np.arange(count)
    rng = np.random.default_rng([seed, draw])
    memory = np.exp(-step_hours / 24 / anomaly_days)
    anomaly = _fading_noise(rng, count, n, memory)
    anomaly *= anomaly_sd
    offset = rng.normal(0, offset_sd, n)

    planted = _MECHANISMS[mechanism]
    if planted is None:
        weights = np.zeros((count, variables))
        driver = rng.standard_normal((n, variables))
        design.update(bins=None, anchor=None, sigma=np.ones(variables))
    else:
        weights, anchors, bins = _weights(times, step, planted, year_start, variables)
        variance = anomaly_sd**2 * _anomaly_variance(weights, memory)
        sigma = np.sqrt(variance + (offset_effect * offset_sd) ** 2)
        driver = (anomaly.T @ weights + offset_effect * offset[:, None]) / sigma
        design.update(bins=bins, anchor=anchors, sigma=sigma)
    driver *= (-1.0) ** np.arange(variables)
    design["b0"], design["b1"] = _link(prevalence, auc)
    present = rng.random(driver.shape) < expit(design["b0"] + design["b1"] * driver)

    elapsed = np.arange(count) * step_hours / 24
    reading = rng.normal(offset, sensor_sd, anomaly.shape)
    reading += anomaly
    reading += seasonal * np.cos(2 * np.pi * elapsed / 365.25)[:, None]
    units = pd.Index([f"d{draw:03}u{unit + 1:05}" for unit in range(n)], name="unit")
    y = pd.DataFrame(present.astype(int), units, [f"v{at + 1:02}" for at in range(variables)])
    grain = planted.grain if planted else None
    return Simulation(_long_table(units, times, reading), y, driver, grain, weights, design)


def _fading_noise(rng: np.random.Generator, count: int, units: int, memory: float) -> Array:
    """[time, unit] AR(1) series of unit variance."""
    noise = rng.standard_normal((count, units))
    noise[1:] *= np.sqrt(1 - memory**2)
    for at in range(1, count):
        noise[at] += memory * noise[at - 1]
    return noise


def _long_table(units: "pd.Index[str]", times: Array, reading: Array) -> pd.DataFrame:
    columns = {
        "unit": units.take(np.tile(np.arange(len(units)), len(times))),
        "time": np.repeat(times, len(units)),
        "reading": reading.ravel(),
    }
    return pd.DataFrame(columns, copy=False)


def _check(design: dict[str, Any]) -> None:
    check_choice("mechanism", design["mechanism"], _MECHANISMS)
    for name, least in (("n", 2), ("variables", 1), ("seed", 0), ("draw", 0)):
        check_number(name, design[name], least, whole=True)
    for name in ("offset_sd", "anomaly_sd", "sensor_sd"):
        check_number(name, design[name], 0)
    check_number("days", design["days"], 1)
    check_number("step_hours", design["step_hours"], 1 / 3600, 24)
    check_number("anomaly_days", design["anomaly_days"], 1e-6)
    check_number("prevalence", design["prevalence"], 0.001, 0.999)
    check_number("auc", design["auc"], 0.5, 0.999)


def _weights(
    times: Array, step: np.timedelta64, planted: _Mechanism, year_start: str, variables: int
) -> tuple[Array, Array, int]:
    """[time, variable] weights, the first bin that each variable reads, and the number of bins."""
    grain = planted.grain
    shape = planted.shape
    edges = clock_edges(grain, times[0], times[-1], year_start)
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


def _link(prevalence: float, auc: float) -> tuple[float, float]:
    """The logistic intercept and slope that give a normal driver this prevalence and AUC."""
    from scipy import optimize, special

    z = np.linspace(-8, 8, 8001)
    density = np.exp(-z * z / 2)
    density /= density.sum()
    log_odds = np.log(prevalence / (1 - prevalence))

    def miss(link: Array) -> Array:
        intercept, slope = link
        present = density * expit(intercept + slope * z)
        absent = density - present
        area = present @ (np.cumsum(absent) - absent / 2) / present.sum() / absent.sum()
        return np.array([np.log(present.sum() / absent.sum()) - log_odds, area - auc])

    # Start from the slope that two normal groups with this AUC would have.
    guess = np.sqrt(2) * special.ndtri(auc)
    start = [log_odds * np.sqrt(1 + guess**2 / 3), guess]
    intercept, slope = optimize.root(miss, start, tol=1e-11).x
    return float(intercept), float(slope)
