"""Trains a network, and reads it."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.optim.adamw import adamw

import timesift_core as ts
from timesift_torch.networks import Layers

if TYPE_CHECKING:
    from timesift_torch.learners import Network

_IMPROVEMENT = 1e-4
_AVERAGE_FROM = 0.7


@contextmanager
def _one_thread() -> Iterator[None]:
    """Sums split over threads round differently, and the engine already uses every core."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def outputs(network: "Network", x: ts.TimesiftMatrix) -> ts.Array:
    layers = Layers(
        [torch.from_numpy(np.require(each, requirements="W")) for each in network.tensors]
    )
    record, static = map(torch.from_numpy, network.inputs(x))
    with _one_thread(), torch.inference_mode():
        found = [
            layers.run(
                network.architecture, network.shape, record[rows], static[rows], len(network.unit)
            )
            for rows in (slice(at, at + 256) for at in range(0, len(record), 256))
        ]
    return np.asarray(torch.cat(found).numpy(), float)


class _Trainer:
    """One network, its data and its optimiser's state, on one device."""

    def __init__(
        self, network: "Network", task: ts.Training, control: ts.TrainControl, seed: int
    ) -> None:
        auto = "cuda" if torch.cuda.is_available() else "cpu"
        self.device = torch.device(auto if control.device == "auto" else control.device)
        self.network, self.control, self.loss_name = network, control, task.head.loss
        self.layers = Layers([], torch.Generator(self.device).manual_seed(seed))
        y, origin, unit = np.nan_to_num(task.y), network.origin, network.unit
        if (network.activation, self.loss_name) == ("identity", "squared_error"):
            y, origin, unit = (y - origin) / unit, 0 * origin, unit / unit
        self.record, self.static, self.y, self.weights, self.origin, self.unit = (
            torch.tensor(each, dtype=torch.float32, device=self.device)
            for each in (*network.inputs(task.x), y, task.weights, origin, unit)
        )
        with torch.no_grad():
            self.loss(self.rows(np.arange(2)))
        self.learnt = [each for each in self.layers.tensors if each.requires_grad]
        self.moments = [[torch.zeros_like(each) for each in self.learnt] for _ in range(2)]
        self.steps = [torch.zeros((), device=self.device) for _ in self.learnt]

    def rows(self, positions: ts.Array) -> Tensor:
        return torch.as_tensor(positions, device=self.device)

    def loss(self, rows: Tensor) -> Tensor:
        """The head's loss, by case weight. A missing response has weight zero."""
        network, y = self.network, self.y[rows]
        out = self.layers.run(
            network.architecture, network.shape, self.record[rows], self.static[rows], y.shape[1]
        )
        eta = torch.addcmul(self.origin, out, self.unit)
        if (network.activation, self.loss_name) == ("sigmoid", "cross_entropy"):
            return functional.binary_cross_entropy_with_logits(eta, y, self.weights[rows])
        p = eta.sigmoid() if network.activation == "sigmoid" else eta
        p = eta.clamp(max=30).exp() if network.activation == "exp" else p
        if self.loss_name == "cross_entropy":
            losses = functional.binary_cross_entropy(p.clamp(1e-6, 1 - 1e-6), y, reduction="none")
        else:
            losses = (
                p - y * p.clamp(min=1e-12).log() if self.loss_name == "poisson" else (p - y) ** 2
            )
        return (losses * self.weights[rows]).mean()

    def step(self, rows: Tensor, rate: float) -> None:
        gradients = torch.autograd.grad(self.loss(rows), self.learnt)
        # The fused update walks memory, so each gradient must be laid out as its tensor is.
        laid_out = [
            gradient if gradient.stride() == own.stride() else torch.empty_like(own).copy_(gradient)
            for gradient, own in zip(gradients, self.learnt)
        ]
        with torch.no_grad():
            adamw(
                self.learnt,
                laid_out,
                self.moments[0],
                self.moments[1],
                [],
                self.steps,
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
    members = np.unique(
        np.arange(len(task.y)) if task.groups is None else task.groups, return_inverse=True
    )[1]
    groups = members.max() + 1
    count = min(math.ceil(control.val_frac * groups), max(groups - 2, 0))
    return np.isin(members, rng.choice(groups, count, replace=False))


def train(network: "Network", task: ts.Training, control: ts.TrainControl) -> list[ts.Array]:
    """The trained tensors: the last epoch's, the best on validation, or a running average."""
    seed = task.seed if control.seed is None else control.seed
    rng = np.random.default_rng(seed)
    held_back = _held_back(task, control, rng)
    rows = np.flatnonzero(~held_back)
    batches = max(1, min(math.ceil(len(rows) / control.batch_size), len(rows) // 2))
    frozen_from = math.floor(_AVERAGE_FROM * control.epochs) if control.swa else control.epochs
    with _one_thread(), torch.enable_grad():
        trainer = _Trainer(network, task, control, seed)
        layers, kept, averaged = trainer.layers, trainer.layers.tensors, 0
        best, best_epoch = math.inf, 0
        for epoch in range(control.epochs):
            layers.training = True
            decay = (1 + math.cos(math.pi * min(epoch, frozen_from) / control.epochs)) / 2
            for batch in trainer.rows(rng.permutation(rows)).tensor_split(batches):
                trainer.step(batch, control.learning_rate * decay)
            layers.training = False
            if epoch >= frozen_from:
                averaged += 1
                kept = [
                    mean.detach().lerp(now, 1 / averaged) if averaged > 1 else now
                    for mean, now in zip(kept, trainer.snapshot())
                ]
            elif held_back.any():
                with torch.no_grad():
                    loss = float(trainer.loss(trainer.rows(np.flatnonzero(held_back))))
                if loss < best - _IMPROVEMENT:
                    best, best_epoch, kept = loss, epoch, trainer.snapshot()
                elif control.early_stopping and epoch - best_epoch >= control.early_stopping:
                    break
        if averaged:  # the averaged weights need batch statistics of their own
            layers.tensors, layers.training = kept, True
            for seen, batch in enumerate(trainer.rows(rng.permutation(rows)).tensor_split(batches)):
                layers.momentum = 1 / (seen + 1)
                trainer.loss(batch)
    return [each.detach().cpu().numpy() for each in kept]
