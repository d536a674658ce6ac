"""Scores predictions that were made elsewhere, by the rule that the procedures use."""

import attrs
import pandas as pd

from timesift_core.contracts.fold_scheme import FoldsLike
from timesift_core.contracts.head import Head, HeadLike
from timesift_core.contracts.metric import MetricLike, suits
from timesift_core.data.alignment import as_pandas, match_names
from timesift_core.data.arrays import Array
from timesift_core.data.errors import TimesiftError
from timesift_core.data.folds import Cells, Folds
from timesift_core.data.response import Response, ResponseLike, as_response, is_labelled
from timesift_core.data.roles import RolesLike, as_roles
from timesift_core.engine.design import Design
from timesift_core.engine.resampling import fold_maps
from timesift_core.engine.responses import checked_response
from timesift_core.engine.roles import check_roles
from timesift_core.registry.resolving import all_heads, as_head, as_metric

_PREDICTIONS = "the table of predictions"


def design_for(
    y: ResponseLike,
    folds: FoldsLike,
    response: HeadLike | None = None,
    roles: RolesLike | None = None,
) -> Design:
    """The design of a response on some folds, where there is no matrix."""
    head = as_head(response)
    units = folds.units if isinstance(folds, Folds) and not is_labelled(y) else None
    checked = checked_response(y, head, units, "the fold map")
    checked = attrs.evolve(checked, roles=as_roles(roles, checked.units))
    return Design(checked, fold_maps(folds, checked), head)


def scorable_cells(y: ResponseLike, folds: FoldsLike, response: HeadLike | None = None) -> Cells:
    """Which cells can be scored, from the responses and the fold map alone.

    Args:
        response: The head; presence and absence by default.

    Returns:
        The cells, each with its counts on both sides of the split.

    Examples:
        >>> y = pd.DataFrame({"common": [0, 1, 0, 1], "rare": [0, 0, 0, 1]})
        >>> ts.scorable_cells(y, [1, 1, 2, 2]).unscorable
        ['rare']
    """
    return design_for(y, folds, response).cells


def score_predictions(
    y: ResponseLike,
    p: ResponseLike,
    folds: FoldsLike,
    cells: Cells | None = None,
    metric: MetricLike | None = None,
    response: HeadLike | None = None,
    roles: RolesLike | None = None,
) -> pd.DataFrame:
    """Score held-out predictions, cell by cell.

    Args:
        p: A table like `y`, or a bare array in the order of the fold map's units.
        cells: Score only the cells that are scorable here too.
        metric: The head's default unless named.
        response: The head; by default the first that the metric suits.
        roles: Further columns that the metric reads, such as `weights`.

    Returns:
        A row of `variable`, `fold`, `score` and `scorable` per cell.

    Examples:
        >>> ts.score_predictions([0, 1, 0, 1], [0.2, 0.9, 0.6, 0.4], [1, 1, 2, 2])["score"].tolist()
        [1.0, 0.0]
    """
    design = design_for(y, folds, response or _head_suited_by(metric), roles)
    scorer = as_metric(metric, design.head)
    check_roles(design.y.roles, design.head, scorer, learners={})
    bare_order = folds.units if isinstance(folds, Folds) else design.y.units
    view = design.view(scorer)
    table = view.table(score=view.score(_aligned(p, design.y, bare_order), scorer))
    if cells is None or view.scope != "cell":
        return table
    allowed = table[["variable", "fold"]].merge(cells.table, how="left")["scorable"].eq(True)
    return table.assign(score=table["score"].where(allowed), scorable=table["scorable"] & allowed)


def _head_suited_by(metric: MetricLike | None) -> Head | None:
    if metric is None or not (scorer := as_metric(metric)).heads:
        return None
    return next((head for head in all_heads() if suits(scorer, head)), None)


def _aligned(p: ResponseLike, y: Response, bare_order: tuple[str, ...]) -> Array:
    predicted = as_response(p, bare_order, _PREDICTIONS, "the response")
    values = as_response(predicted, y.units, _PREDICTIONS, "the response").values
    if isinstance(as_pandas(p), pd.DataFrame):
        order = match_names(
            predicted.variables, y.variables, _PREDICTIONS, "the response", "column"
        )
        return values[:, order]
    if values.shape[1] != len(y.variables):
        raise TimesiftError(
            f"There are {len(y.variables)} responses but {values.shape[1]} predictions."
        )
    return values
