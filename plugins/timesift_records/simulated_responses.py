"""A simulated study's responses, from their driver and whatever else acts on them."""

from typing import Any

import numpy as np
lazy from scipy import optimize, special

from timesift_core.data import Array, expit
from timesift_records.simulated_plots import Plots

RESPONSES = ("presence_absence", "continuous", "count")
COVARIATES = (None, "straight", "curved")
_WITH_OFFSET = 0.7
"""The covariate's correlation with a plot's offset, as soil and warmth both follow the slope."""
_USUAL_COUNT = 5.0
_COUNT_SLOPE = 0.5


def covariate_of(offset: Array, rng: np.random.Generator) -> Array:
    """From offsets of unit variance."""
    own = np.sqrt(1 - _WITH_OFFSET**2) * rng.standard_normal(len(offset))
    return np.asarray(_WITH_OFFSET * offset + own)


def other_effects(
    plots: Plots, covariate: Array, design: dict[str, Any], rng: np.random.Generator
) -> Array:
    """[survey, variable] sum of the effects of site, year and covariate."""
    variables = design["variables"]
    by_site = rng.normal(0, design["site_effect"], (plots.sites, variables))
    by_year = rng.normal(0, design["year_effect"], (plots.years, variables))
    shape = (1 - covariate**2) / np.sqrt(2) if design["covariate"] == "curved" else covariate
    by_covariate = _covariate_effect(design) * shape[:, None]
    return np.asarray(by_site[plots.site[plots.plot]] + by_year[plots.year] + by_covariate)


def _covariate_effect(design: dict[str, Any]) -> float:
    return float(design["covariate_effect"]) if design["covariate"] else 0.0


def link_of(design: dict[str, Any]) -> tuple[float, float]:
    """The intercept, and the slope on the driver."""
    if design["response"] == "presence_absence":
        return _logistic_link(design["prevalence"], design["auc"])
    return 0.0, float(np.sqrt(design["r_squared"] * _variance(design)))


def _variance(design: dict[str, Any]) -> float:
    """That of a continuous response, whose own noise has 1."""
    effects = design["site_effect"], design["year_effect"], _covariate_effect(design)
    return float((1 + np.square(effects).sum()) / (1 - design["r_squared"]))


def drawn(eta: Array, design: dict[str, Any], rng: np.random.Generator) -> Array:
    """Responses around a linear predictor."""
    if design["response"] == "presence_absence":
        return np.asarray(rng.random(eta.shape) < expit(eta), int)
    number = eta + rng.standard_normal(eta.shape)
    if design["response"] == "continuous":
        return np.asarray(number)
    mean = _USUAL_COUNT * np.exp(_COUNT_SLOPE * number / np.sqrt(_variance(design)))
    return np.asarray(rng.poisson(mean))


def _logistic_link(prevalence: float, auc: float) -> tuple[float, float]:
    """The logistic intercept and slope that give a normal driver this prevalence and AUC."""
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
