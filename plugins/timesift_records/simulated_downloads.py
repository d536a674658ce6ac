"""A made-up field study as it comes home: TOMST downloads and two tables, with their troubles."""

from pathlib import Path

import numpy as np
import pandas as pd
lazy from scipy.signal import lfilter

from timesift_core.data import Array, TimesiftError, check_number, expit
from timesift_core.storage import PathLike

_TIMES = pd.date_range("2021-05-03", "2021-10-06 03:00", freq="h")
_BURIED = pd.Timestamp("2021-06-14 10:00")
_DUG_UP = pd.Timestamp("2021-10-01 14:00")
_CAMPAIGN_DAYS = 3
_FIRST_SERIAL = 94_000_001
_PLANTED = {
    "Salix herbacea": ("T3", "2021-07-05", "2021-07-18", -1),
    "Carex curvula": ("T3", "2021-07-05", "2021-07-18", 1),
    "Nardus stricta": ("T3", "2021-08-23", "2021-09-05", 1),
    "Poa alpina": ("T3", "2021-08-23", "2021-09-05", -1),
    "Viola palustris": ("moisture", "2021-08-02", "2021-08-15", 1),
}
_RARE = "Androsace alpina"


def simulate_downloads(folder: PathLike, plots: int = 100, seed: int = 1) -> pd.DataFrame:
    """Write `downloads/`, `plots.csv` and a long `species.csv` of a made-up summer.

    All loggers ran for weeks before they were buried, and for days after they were dug up. P05's
    lay on the ground for a while, P08's has a spike, P11's air sensor went wrong, and P14's was
    swapped for another. One species is very rare.

    Args:
        folder: It must not hold such a study yet.
        plots: How many; from 20 to 1,000.

    Returns:
        What was planted: each species' `sensor`, the days `from` and `to`, and the `direction`.

    Examples:
        >>> ts.simulate_downloads("study", plots=20).loc["Viola palustris", "sensor"]
        'moisture'
    """
    check_number("plots", plots, 20, 1000, whole=True)
    home = Path(folder)
    if taken := [
        name for name in ("downloads", "plots.csv", "species.csv") if (home / name).exists()
    ]:
        raise TimesiftError(f"{str(home / taken[0])!r} exists already. Name another folder.")
    rng = np.random.default_rng(seed)
    names = [f"P{at:02}" for at in range(1, plots + 1)]
    field = _in_the_field(rng, plots)
    (home / "downloads").mkdir(parents=True)
    _species(rng, field, names).to_csv(home / "species.csv", index=False)

    field["T3"][7, _TIMES.get_loc("2021-07-27 02:00")] += 35
    field["T3"][10, _during("2021-09-10", "2021-09-24")] += 14
    stays = []
    for at, name in enumerate(names):
        delay = pd.Timedelta(days=at % _CAMPAIGN_DAYS)
        is_out = (_BURIED + delay > _TIMES) | (_DUG_UP + delay < _TIMES)
        is_out |= _during("2021-08-18", "2021-08-27") & (name == "P05")
        swap = "2021-07-22" if name == "P14" else ""
        if swap:
            is_later = _during(swap, "2021-12-31")
            spare = _FIRST_SERIAL + plots
            _write(home, spare, field, at, is_out | ~is_later, rng)
            stays.append((spare, name, swap, "", _soil(at)))
            is_out |= is_later
        _write(home, _FIRST_SERIAL + at, field, at, is_out, rng)
        stays.append((_FIRST_SERIAL + at, name, "", swap, _soil(at)))
    columns = ["serial", "plot", "from", "to", "soil"]
    pd.DataFrame(stays, columns=columns).to_csv(home / "plots.csv", index=False)
    planted = pd.DataFrame(_PLANTED, ["sensor", "from", "to", "direction"]).T
    return planted.assign(direction=planted["direction"].map({1: "rises", -1: "falls"}))


def _soil(plot: int) -> str:
    return "loam" if plot % 4 == 0 else "sandy loam A"


def _during(first: str, last: str) -> Array:
    days = _TIMES.normalize()
    return np.asarray((days >= pd.Timestamp(first)) & (days <= pd.Timestamp(last)))


def _wander(rng: np.random.Generator, series: int, days: float) -> Array:
    """[series, hour] with a spread of 1, and a memory of so many days."""
    keeps = np.exp(-1 / (24 * days))
    shocks = rng.normal(size=(series, len(_TIMES))) * np.sqrt(1 - keeps**2)
    shocks[:, 0] = rng.normal(size=series)
    return np.asarray(lfilter([1], [1, -keeps], shocks))


def _sun() -> Array:
    return np.asarray(np.sin((_TIMES.hour.to_numpy() - 7) * np.pi / 12))


def _in_the_field(rng: np.random.Generator, plots: int) -> dict[str, Array]:
    season = 7 + 6 * np.sin(np.linspace(0.2, 2.9, len(_TIMES)))
    weather = season + 2 * _wander(rng, 1, 3)
    return {
        "T1": 2 + 0.7 * season + 0.8 * _wander(rng, plots, 20) + 0.8 * _sun(),
        "T2": weather + _wander(rng, plots, 6) + 4 * _sun(),
        "T3": weather + 1.2 * _wander(rng, plots, 6) + 5 * _sun(),
        "moisture": 1900 + 150 * _wander(rng, 1, 5) + 200 * _wander(rng, plots, 10),
    }


def _species(rng: np.random.Generator, field: dict[str, Array], plots: list[str]) -> pd.DataFrame:
    rows = [(plot, _RARE, 1) for plot in plots[:2]]
    for name, (sensor, first, last, sign) in _PLANTED.items():
        driver = field[sensor][:, _during(first, last)].mean(axis=1)
        is_there = rng.random(len(plots)) < expit(
            4 * sign * (driver - driver.mean()) / driver.std()
        )
        rows += [(plot, name, int(rng.integers(1, 40))) for plot in np.array(plots)[is_there]]
    table = pd.DataFrame(sorted(rows), columns=["plot", "taxon", "cover"])
    return pd.DataFrame({"plot": plots}).merge(table.astype({"cover": "Int64"}), how="left")


def _write(
    home: Path,
    serial: int,
    field: dict[str, Array],
    plot: int,
    is_out: Array,
    rng: np.random.Generator,
) -> None:
    """Out of the soil, all three thermometers read the air."""
    in_air = field["T3"][plot] + 3 + rng.normal(0, 0.1, (3, len(_TIMES)))
    table = pd.DataFrame({"time": _TIMES.strftime("%Y.%m.%d %H:%M"), "zone": 8})
    for name, air in zip(("T1", "T2", "T3"), in_air):
        table[name] = np.round(16 * np.where(is_out, air, field[name][plot])) / 16
    table["moisture"] = np.where(is_out, rng.normal(350, 3, len(_TIMES)), field["moisture"][plot])
    table = table.astype({"moisture": int}).assign(shake=202, flag=0)
    table.to_csv(home / f"downloads/data_{serial}_0.csv", sep=";", header=False)
