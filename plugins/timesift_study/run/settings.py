"""What a run was asked to do, beyond its data and learners."""

from typing import TypedDict

import attrs

from timesift_core.contracts import ChooserLike, TrainControl
from timesift_core.procedures import InnerLike, ensemble


class LongTable(TypedDict):
    """The columns of a table with a row per target and species. `keys` tell its targets apart."""

    species: str
    value: str | None
    keys: list[str]


@attrs.frozen(eq=False)
class Settings:
    """Enough to repeat a run's search, and to write its methods.

    Attributes:
        resampling: The kind of folds, in a word such as "random", "crossed" or "given".
        ensemble: None if none was wanted, or if there was one candidate only.
        fold_seed: What dealt the folds; None for a fold map, or a scheme that takes no seed.
        roles: The columns of the targets' table that hold each role.
        rare: The responses that `min_presences` left out.
    """

    resampling: str
    n_inner: InnerLike | None
    choose: ChooserLike
    ensemble: ensemble | None
    control: TrainControl
    seed: int
    fold_seed: int | None
    versions: dict[str, str]
    roles: dict[str, list[str]] = attrs.Factory(dict)
    long_table: LongTable | None = None
    min_presences: int | None = None
    rare: tuple[str, ...] = ()
