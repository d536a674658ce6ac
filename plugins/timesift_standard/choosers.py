"""Rules for taking one candidate."""

from collections.abc import Sequence

import attrs
import numpy as np

import timesift_core as ts


@attrs.frozen
class Argmax(ts.Chooser):
    """The best score; the first of those that tie."""

    name = "argmax"
    description = "the best-scoring candidate"
    gives_way = True

    def choose(self, candidates: Sequence[ts.Candidate]) -> int:
        return int(np.argmax([each.merit for each in candidates]))


@attrs.frozen
class CoarsestAdequate(ts.Chooser):
    """The fewest bins, then channels, among those within a standard error of the best."""

    name = "coarsest_adequate"
    description = "the coarsest candidate within one standard error of the best"
    gives_way = True

    def choose(self, candidates: Sequence[ts.Candidate]) -> int:
        best = max(candidates, key=lambda each: each.merit)
        floor = best.merit - np.nan_to_num(best.se)
        adequate = (each for each in candidates if each.merit >= floor)
        coarsest = min(adequate, key=lambda each: (each.bins, each.channels, -each.merit))
        return candidates.index(coarsest)


ALL: list[type[ts.Chooser]] = [Argmax, CoarsestAdequate]
