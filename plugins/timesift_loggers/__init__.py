"""Readers for TOMST, HOBO, iButton, Campbell and Blue Maestro, and conversions of sensors."""

import timesift_core as ts
from timesift_loggers.blue_maestro import BlueMaestro
from timesift_loggers.campbell import Toa5
from timesift_loggers.conversions import dendrometer, vpd, vwc
from timesift_loggers.hobo import Hobo
from timesift_loggers.ibutton import IButton
from timesift_loggers.samples import EXPORTS
from timesift_loggers.tomst import Tomst

__all__ = ["dendrometer", "vpd", "vwc"]

TIMESIFT_CONTRACT = 2


@ts.hookimpl
def timesift_readers() -> list[ts.Reader]:
    return [Tomst(), Toa5(), IButton(), BlueMaestro(), Hobo()]


@ts.hookimpl
def timesift_conversions() -> list[type[ts.Conversion]]:
    return [vwc, vpd, dendrometer]


@ts.hookimpl
def timesift_samples() -> dict[str, ts.Sample]:
    exports = {name: ts.Sample(files=files) for name, files in EXPORTS.items()}
    readings = {"temperature": range(-10, 40), "moisture": range(500, 3000, 50)}
    return {**exports, **dict.fromkeys(("vpd", "vwc"), ts.Sample(readings=readings))}
