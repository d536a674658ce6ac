"""A head's loss as a function of a module's outputs, by case weight."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

import timesift_core as ts
from timesift_torch.blueprint import Blueprint, observed, offset_of

_STANDARD = ("cross_entropy", "poisson", "squared_error")


def _activate(activation: str, eta: Tensor) -> Tensor:
    if activation == "sigmoid":
        return eta.sigmoid()
    if activation == "exp":
        return eta.clamp(max=30).exp()
    return eta.softmax(1) if activation == "softmax" else eta


def _losses(loss: str, mean: Tensor, y: Tensor) -> Tensor:
    if loss == "cross_entropy":
        return functional.binary_cross_entropy(mean.clamp(1e-6, 1 - 1e-6), y, reduction="none")
    if loss == "poisson":
        return mean - y * mean.clamp(min=1e-12).log()
    return (mean - y) ** 2


class StandardLoss:
    """One of the three standard losses, worked out on the device."""

    def __init__(self, blueprint: Blueprint, task: ts.Training, device: torch.device) -> None:
        def on_device(values: ts.Array) -> Tensor:
            return torch.tensor(values, dtype=torch.float32, device=device)

        self.head = task.head
        y = np.nan_to_num(task.y)
        origin = blueprint.origin + offset_of(task.x)[:, None]
        unit = blueprint.unit
        if self.head.activation == "identity" and self.head.loss == "squared_error":
            # On the standardised scale, responses weigh alike whatever their units.
            y = (y - origin) / unit
            origin = np.zeros_like(origin)
            unit = np.ones_like(unit)
        self.y = on_device(y)
        self.weights = on_device(task.weights)
        self.origin = on_device(origin)
        self.unit = on_device(unit)

    def __call__(self, outputs: Tensor, rows: Tensor) -> Tensor:
        """A missing response has weight zero."""
        y = self.y[rows]
        weights = self.weights[rows]
        eta = torch.addcmul(self.origin[rows], outputs, self.unit)
        if self.head.activation == "sigmoid" and self.head.loss == "cross_entropy":
            return functional.binary_cross_entropy_with_logits(eta, y, weights)
        return (_losses(self.head.loss, _activate(self.head.activation, eta), y) * weights).mean()

    def settle(self, training: ts.Array) -> None:
        """A standard loss has no free parameter."""


class HeadCost:
    """A head's own `cost`. Its slope stands in for autograd from the predictions on."""

    def __init__(self, blueprint: Blueprint, task: ts.Training) -> None:
        self.activation = blueprint.activation
        self.variables = observed(task)
        self.heads = [task.head] * len(self.variables)
        self.origin = torch.tensor(blueprint.origin + offset_of(task.x)[:, None])
        self.unit = torch.tensor(blueprint.unit)
        self.latest = _activate(self.activation, self.origin).numpy().copy()
        # Each unit's place among a variable's observed ones, or -1.
        self.places = np.full(task.y.shape, -1)
        for column, variable in enumerate(self.variables):
            self.places[variable.rows, column] = np.arange(len(variable.rows))

    def __call__(self, outputs: Tensor, rows: Tensor) -> Tensor:
        positions = rows.cpu().numpy()
        eta = self.origin[positions] + self.unit * outputs.cpu().double()
        predicted = _activate(self.activation, eta)
        p = predicted.detach().numpy()
        self.latest[positions] = p
        total = 0.0
        gradient = np.zeros(p.shape)
        for column, variable in enumerate(self.variables):
            present, own = self._among(positions, column)
            if len(own):
                roles = {name: values[own] for name, values in variable.roles.items()}
                costs, slopes = self.heads[column].cost(
                    variable.y[own], p[present, column], **roles
                )
                total += float(variable.weights[own] @ costs)
                gradient[present, column] = variable.weights[own] * slopes
        # The difference is zero, so this has the value of `total` and the slope of `gradient`.
        change = (predicted - predicted.detach()) * torch.from_numpy(gradient)
        return (total + change.sum()) / p.size

    def settle(self, training: ts.Array) -> None:
        """Fit each variable's dispersion, if there is one, to its latest training predictions."""
        for column, variable in enumerate(self.variables):
            present, own = self._among(training, column)
            if len(own):
                p = self.latest[training[present], column]
                self.heads[column] = variable.head.settled(
                    variable.y[own], p, variable.weights[own]
                )

    def _among(self, positions: ts.Array, column: int) -> tuple[ts.Array, ts.Array]:
        """Which of these units have the variable, and their places in it."""
        places = self.places[positions, column]
        return places >= 0, places[places >= 0]


def objective_for(
    blueprint: Blueprint, task: ts.Training, device: torch.device
) -> StandardLoss | HeadCost:
    if task.head.loss in _STANDARD and type(task.head).cost is ts.Head.cost:
        return StandardLoss(blueprint, task, device)
    return HeadCost(blueprint, task)
