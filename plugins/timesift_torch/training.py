"""Trains a network, and reads it."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.optim.adamw import adamw

import timesift_core as ts
from timesift_torch.architectures import Layers
from timesift_torch.blueprint import Blueprint

_IMPROVEMENT = 1e-4
_AVERAGE_FROM = 0.7
_UNITS_AT_ONCE = 256


@contextmanager
def _one_thread() -> Iterator[None]:
    """Sums split over threads round differently, and the engine already uses every core."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def outputs(blueprint: Blueprint, tensors: list[ts.Array], x: ts.TimesiftMatrix) -> ts.Array:
    """What a trained network gives for each unit, before the outputs' scaling."""
    layers = Layers([torch.from_numpy(np.require(each, requirements="W")) for each in tensors])
    record, static = map(torch.from_numpy, blueprint.inputs(x))
    batches = zip(torch.split(record, _UNITS_AT_ONCE), torch.split(static, _UNITS_AT_ONCE))
    with _one_thread(), torch.inference_mode():
        found = [layers.run(blueprint, *batch) for batch in batches]
    return np.asarray(torch.cat(found).numpy(), float)


def _device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    return torch.device(name)


def _activate(activation: str, eta: Tensor) -> Tensor:
    if activation == "sigmoid":
        return eta.sigmoid()
    if activation == "exp":
        return eta.clamp(max=30).exp()
    return eta


def _losses(loss: str, mean: Tensor, y: Tensor) -> Tensor:
    if loss == "cross_entropy":
        return functional.binary_cross_entropy(mean.clamp(1e-6, 1 - 1e-6), y, reduction="none")
    if loss == "poisson":
        return mean - y * mean.clamp(min=1e-12).log()
    return (mean - y) ** 2


class _Trainer:
    """One network, its data and its optimiser's state, on one device."""

    def __init__(
        self, blueprint: Blueprint, task: ts.Training, control: ts.TrainControl, seed: int
    ) -> None:
        self.blueprint = blueprint
        self.control = control
        self.loss_name = task.head.loss
        self.device = _device(control.device)
        self.layers = Layers([], torch.Generator(self.device).manual_seed(seed))
        self.record, self.static = map(self._on_device, blueprint.inputs(task.x))
        self.weights = self._on_device(task.weights)
        y = np.nan_to_num(task.y)
        origin = blueprint.origin
        unit = blueprint.unit
        if blueprint.activation == "identity" and self.loss_name == "squared_error":
            # On the standardised scale, responses weigh alike whatever their units.
            y = (y - origin) / unit
            origin = np.zeros_like(origin)
            unit = np.ones_like(unit)
        self.y = self._on_device(y)
        self.origin = self._on_device(origin)
        self.unit = self._on_device(unit)
        with torch.no_grad():  # the first pass creates the tensors
            self.loss(self._rows(np.arange(2)))
        self.learnt = [each for each in self.layers.tensors if each.requires_grad]
        self.first_moments = [torch.zeros_like(each) for each in self.learnt]
        self.second_moments = [torch.zeros_like(each) for each in self.learnt]
        self.steps = [torch.zeros((), device=self.device) for _ in self.learnt]

    def _on_device(self, values: ts.Array) -> Tensor:
        return torch.tensor(values, dtype=torch.float32, device=self.device)

    def _rows(self, positions: ts.Array) -> Tensor:
        return torch.as_tensor(positions, device=self.device)

    def _batches(self, positions: ts.Array) -> tuple[Tensor, ...]:
        """Batches of about equal size, and of two units at least for batch normalisation."""
        count = min(math.ceil(len(positions) / self.control.batch_size), len(positions) // 2)
        return self._rows(positions).tensor_split(max(1, count))

    def loss(self, rows: Tensor) -> Tensor:
        """The head's loss, by case weight. A missing response has weight zero."""
        activation = self.blueprint.activation
        y = self.y[rows]
        weights = self.weights[rows]
        out = self.layers.run(self.blueprint, self.record[rows], self.static[rows])
        eta = torch.addcmul(self.origin, out, self.unit)
        if activation == "sigmoid" and self.loss_name == "cross_entropy":
            return functional.binary_cross_entropy_with_logits(eta, y, weights)
        return (_losses(self.loss_name, _activate(activation, eta), y) * weights).mean()

    def validation_loss(self, positions: ts.Array) -> float:
        with torch.no_grad():
            return float(self.loss(self._rows(positions)))

    def run_epoch(self, positions: ts.Array, rate: float) -> None:
        self.layers.training = True
        for batch in self._batches(positions):
            self._step(batch, rate)
        self.layers.training = False

    def renew_batch_statistics(self, tensors: list[Tensor], positions: ts.Array) -> None:
        """Give averaged `tensors`, in place, the batch statistics that they produce."""
        self.layers.tensors = tensors
        self.layers.training = True
        for seen, batch in enumerate(self._batches(positions), 1):
            self.layers.momentum = 1 / seen
            self.loss(batch)

    def _step(self, rows: Tensor, rate: float) -> None:
        gradients = torch.autograd.grad(self.loss(rows), self.learnt)
        # The fused update walks memory, so each gradient must be laid out as its tensor is.
        laid_out = [
            gradient if gradient.stride() == own.stride() else torch.empty_like(own).copy_(gradient)
            for gradient, own in zip(gradients, self.learnt)
        ]
        with torch.no_grad():
            adamw(
                params=self.learnt,
                grads=laid_out,
                exp_avgs=self.first_moments,
                exp_avg_sqs=self.second_moments,
                max_exp_avg_sqs=[],
                state_steps=self.steps,
                fused=True,
                amsgrad=False,
                beta1=0.9,
                beta2=0.999,
                lr=rate,
                weight_decay=self.control.weight_decay,
                eps=1e-8,
                maximize=False,
            )

    def snapshot(self) -> list[Tensor]:
        return [each.detach().clone() for each in self.layers.tensors]


def _held_back(task: ts.Training, control: ts.TrainControl, rng: np.random.Generator) -> ts.Array:
    """Which units validate: a random share of them, in whole groups."""
    if control.early_stopping and not control.val_frac:
        raise ts.TimesiftError("early_stopping needs validation units. Set val_frac too.")
    labels = np.arange(len(task.y)) if task.groups is None else task.groups
    groups, group = np.unique(labels, return_inverse=True)
    count = min(math.ceil(control.val_frac * len(groups)), max(len(groups) - 2, 0))
    return np.isin(group, rng.choice(len(groups), count, replace=False))


def _running_mean(means: list[Tensor], latest: list[Tensor], count: int) -> list[Tensor]:
    if count == 1:
        return latest
    return [mean.lerp(now, 1 / count) for mean, now in zip(means, latest)]


def train(blueprint: Blueprint, task: ts.Training, control: ts.TrainControl) -> list[ts.Array]:
    """The trained tensors: the last epoch's, the best on validation, or a running average."""
    seed = task.seed if control.seed is None else control.seed
    rng = np.random.default_rng(seed)
    held_back = _held_back(task, control, rng)
    training = np.flatnonzero(~held_back)
    validation = np.flatnonzero(held_back)
    average_from = math.floor(_AVERAGE_FROM * control.epochs) if control.swa else control.epochs
    with _one_thread(), torch.enable_grad():
        trainer = _Trainer(blueprint, task, control, seed)
        kept = trainer.layers.tensors
        averaged = 0
        best_loss = math.inf
        best_epoch = 0
        for epoch in range(control.epochs):
            decay = (1 + math.cos(math.pi * min(epoch, average_from) / control.epochs)) / 2
            trainer.run_epoch(rng.permutation(training), control.learning_rate * decay)
            if epoch >= average_from:
                averaged += 1
                kept = _running_mean(kept, trainer.snapshot(), averaged)
            elif len(validation):
                loss = trainer.validation_loss(validation)
                if loss < best_loss - _IMPROVEMENT:
                    best_loss = loss
                    best_epoch = epoch
                    kept = trainer.snapshot()
                elif control.early_stopping and epoch - best_epoch >= control.early_stopping:
                    break
        if averaged:
            trainer.renew_batch_statistics(kept, rng.permutation(training))
    return [each.detach().cpu().numpy() for each in kept]
