"""A fitted learner, as users hold it."""

from typing import Any

import attrs
import numpy as np

from timesift_core.contracts.head import Head
from timesift_core.contracts.learner import Learner
from timesift_core.data.alignment import PerUnit
from timesift_core.data.arrays import Array
from timesift_core.data.errors import FitError, TimesiftError, listed
from timesift_core.data.matrix import TimesiftMatrix, check_bins
from timesift_core.data.printing import Printed
from timesift_core.data.roles import OFFSET, RolesLike, as_roles, only
from timesift_core.engine.parts import Part, fits_apart
from timesift_core.engine.pipelines import Step, stages_of, through
from timesift_core.registry.function_learner import FunctionModel


def _as_the_user_made_it(model: Any) -> Any:
    return model.fitted if isinstance(model, FunctionModel) else model


@attrs.frozen(eq=False, repr=False)
class Fit(Printed):
    """A fitted learner, with the variables, bins and channels that it was fitted on.

    Attributes:
        roles: The columns that it needs of every unit that it predicts.
        steps: A pipeline's fitted transforms. The `parts` are then those of its learner.
    """

    learner: Learner
    parts: tuple[Part, ...]
    variables: tuple[str, ...]
    head: Head
    bins: tuple[str, ...]
    channels: tuple[str, ...]
    static_names: tuple[str, ...] = ()
    roles: tuple[str, ...] = ()
    steps: tuple[Step, ...] = ()

    @property
    def response(self) -> str:
        return self.head.name

    @property
    def model(self) -> Any:
        """A joint learner's model; else a dict of each variable's, None where it is constant."""
        models = {
            self.variables[column]: _as_the_user_made_it(part.model)
            for part in self.parts
            for column in part.columns
        }
        joint = not fits_apart(self.learner, self.head) and len(self.parts) == 1
        return models[self.variables[0]] if joint else models

    def predict(
        self, x: TimesiftMatrix, offset: PerUnit | None = None, roles: RolesLike | None = None
    ) -> Array:
        """Predict the units of a matrix that has the bins and channels of the fit.

        Args:
            offset: For a fit that had one.
            roles: The other columns that the learner reads, such as `coords`.

        Returns:
            A [unit, variable] array on the scale of the response.

        Examples:
            >>> x = ts.TimesiftMatrix.from_array(np.arange(40.0)[:, None])
            >>> fit = ts.fit_learner("tree", x, x.values[:, 0, 0] >= 20)
            >>> fit.predict(ts.TimesiftMatrix.from_array([[3], [35]])).tolist()
            [[0.0], [1.0]]
        """
        x = self._with_roles(self._as_fitted(x), offset, roles)
        learner = stages_of(self.learner)[1]
        predicted = np.empty((len(x.units), len(self.variables)))
        own = list(self.variables)
        try:
            x = through(self.steps, x)
            for part in self.parts:
                own = [self.variables[column] for column in part.columns]
                predicted[:, part.columns] = part.predict(learner, x, self.head, own)
        except (Exception, SystemExit) as error:
            raise FitError(
                f"{self.learner.name} failed to predict {listed(own)}: {error}"
            ) from error
        return predicted

    def _with_roles(
        self, x: TimesiftMatrix, offset: PerUnit | None, roles: RolesLike | None
    ) -> TimesiftMatrix:
        if offset is not None and OFFSET not in self.roles:
            raise TimesiftError("This was fitted without an offset, so it predicts without one.")
        given = {**x.roles, **as_roles(roles, x.units), **as_roles({OFFSET: offset}, x.units)}
        if lacking := [role for role in self.roles if role not in given]:
            raise TimesiftError(
                f"{self.learner.name} was fitted with {listed(lacking)}, and needs that of the "
                "units to predict too. Pass it as `offset` or in `roles`."
            )
        return attrs.evolve(x, roles=only(given, self.roles)) if given else x

    def _as_fitted(self, x: TimesiftMatrix) -> TimesiftMatrix:
        """The matrix with its channels in the order of the fit."""
        if not isinstance(x, TimesiftMatrix):
            raise TimesiftError(f"predict takes one TimesiftMatrix, not {type(x).__name__}.")
        check_bins(self.bins, x.bins)
        if sorted(x.channels) != sorted(self.channels) or x.static_names != self.static_names:
            raise TimesiftError(
                f"The fit reads the channels {listed(self.channels + self.static_names)}, and "
                f"this matrix has {listed(x.channels + x.static_names)}. Build it the same way."
            )
        if x.channels == self.channels:
            return x
        order = [x.channels.index(name) for name in self.channels]
        return attrs.evolve(x, values=x.values[..., order], channels=self.channels)

    def describe(self) -> str:
        return (
            f"<timesift fit> {self.learner.name} for {len(self.variables)} {self.response} "
            f"responses on {len(self.bins)} bins x {len(self.channels)} channels"
        )
