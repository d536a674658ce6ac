"""How far each cell's score moves when some of its units are deleted, predictions held fixed."""

import numpy as np

from timesift_core.contracts.metric import Metric, score_cells, score_subsets
from timesift_core.data.arrays import Array
from timesift_core.engine.cell_view import Batch


def deletion_shifts(batch: Batch, metric: Metric, sets: Array, whole: Array | None = None) -> Array:
    """[cell, set] change in score on deleting each set; `sets` numbers the batch's units from 0.

    A cell that a deletion makes undefined keeps its score. `whole` is each cell's own score, where
    that is known already.
    """
    _, y, p, roles = batch
    sizes = np.bincount(sets)
    whole = (score_cells(metric, y, p, roles) if whole is None else whole)[:, None]
    scores = np.full((len(y), len(sizes)), np.nan)
    with np.errstate(all="ignore"):
        if sizes.max() == 1 and not roles:
            scores[:, sets] = metric.leave_one_out(y, p)
        else:
            for size in np.unique(sizes[sizes > 0]):
                alike = np.flatnonzero(sizes == size)
                kept = np.nonzero(sets != alike[:, None])[1].reshape(len(alike), -1)
                scores[:, alike] = score_subsets(metric, y, p, kept, roles)
        return np.where(np.isfinite(scores - whole), scores - whole, 0)
