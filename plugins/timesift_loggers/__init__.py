"""Readers for the exports of TOMST, HOBO, iButton, Campbell and Blue Maestro loggers."""

import timesift_core as ts
from timesift_loggers.blue_maestro import BlueMaestro
from timesift_loggers.campbell import Toa5
from timesift_loggers.hobo import Hobo
from timesift_loggers.ibutton import IButton
from timesift_loggers.samples import EXPORTS
from timesift_loggers.tomst import Tomst

TIMESIFT_CONTRACT = 2


@ts.hookimpl
def timesift_readers() -> list[ts.Reader]:
    return [Tomst(), Toa5(), IButton(), BlueMaestro(), Hobo()]


@ts.hookimpl
def timesift_samples() -> dict[str, ts.Sample]:
    return {name: ts.Sample(files=files) for name, files in EXPORTS.items()}
