"""Where and when a simulated study's plots lie, and the weather that they share by that."""

import attrs
import numpy as np
import pandas as pd

from timesift_core.data import Array
from timesift_records.files.zones import ONE_DAY


@attrs.frozen(eq=False)
class Plots:
    """A *survey* is one plot in one year. The first year's come first.

    Attributes:
        site: Each plot's site, from 0; its own number if the plots are not clustered.
        regional: The share of the weather's variance that all plots have in common.
        site_share: The share of the rest, and of the offsets' variance, that a site's plots have.
    """

    site: Array
    years: int
    regional: float
    site_share: float

    @classmethod
    def of(cls, n: int, sites: int | None, years: int, regional: float, site_share: float) -> Plots:
        site = np.arange(n) * (sites or n) // n
        return cls(site, years, regional if years > 1 else 0, site_share if sites else 0)

    @property
    def plot(self) -> Array:
        return np.tile(np.arange(len(self.site)), self.years)

    @property
    def year(self) -> Array:
        return np.repeat(np.arange(self.years), len(self.site))

    @property
    def sites(self) -> int:
        return int(self.site[-1]) + 1

    def weather(self, rng: np.random.Generator, count: int, memory: float) -> Array:
        """[time, survey] anomalies of unit variance."""
        anomaly = _fading_noise(rng, count, len(self.plot), memory)
        if self.site_share:
            by_site = _fading_noise(rng, count, self.sites * self.years, memory)
            shared = by_site[:, self.year * self.sites + self.site[self.plot]]
            anomaly = _mixed(anomaly, shared, self.site_share)
        if self.regional:
            by_year = _fading_noise(rng, count, self.years, memory)
            anomaly = _mixed(anomaly, by_year[:, self.year], self.regional)
        return anomaly

    def offsets(self, rng: np.random.Generator) -> Array:
        """Each survey's offset, of unit variance. A plot keeps its own over the years."""
        offset = rng.standard_normal(len(self.site))
        if self.site_share:
            offset = _mixed(offset, rng.standard_normal(self.sites)[self.site], self.site_share)
        return np.asarray(offset[self.plot])


def _mixed(own: Array, shared: Array, share: float) -> Array:
    return np.asarray(np.sqrt(1 - share) * own + np.sqrt(share) * shared)


def _fading_noise(rng: np.random.Generator, count: int, units: int, memory: float) -> Array:
    """[time, unit] AR(1) series of unit variance."""
    noise = rng.standard_normal((count, units))
    noise[1:] *= np.sqrt(1 - memory**2)
    for at in range(1, count):
        noise[at] += memory * noise[at - 1]
    return noise


def in_year(times: Array, year: int) -> tuple[Array, Array]:
    """Times that start in 2001, moved to start in another year, and where each one came from.

    29 February repeats the 28th, so that the bin which holds both keeps its mean.
    """
    moved = pd.DatetimeIndex(times) + pd.DateOffset(years=year - 2001)
    doubled = np.flatnonzero(moved.is_leap_year & (moved.month == 2) & (moved.day == 28))
    own = moved.to_numpy("M8[us]")
    every = np.concatenate([own, own[doubled] + ONE_DAY])
    order = every.argsort()
    return every[order], np.concatenate([np.arange(len(own)), doubled])[order]


def long_table(units: pd.Index[str], times: Array, reading: Array) -> pd.DataFrame:
    """From [time, unit] readings."""
    columns = {
        "unit": units.take(np.tile(np.arange(len(units)), len(times))),
        "time": np.repeat(times, len(units)),
        "reading": reading.ravel(),
    }
    return pd.DataFrame(columns, copy=False)
