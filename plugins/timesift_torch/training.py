"""Trains a module."""

import math
from collections.abc import Callable

import attrs
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.modules.batchnorm import _BatchNorm
from torch.optim.adamw import adamw

import timesift_core as ts
from timesift_torch.blueprint import Blueprint, Shape
from timesift_torch.isolation import one_thread
from timesift_torch.objectives import objective_for
from timesift_torch.running import Runner

_IMPROVEMENT = 1e-4
_AVERAGE_FROM = 0.7

State = dict[str, Tensor]


def _device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    return torch.device(name)


@attrs.frozen(eq=False)
class _Learnt:
    """A parameter with its AdamW state. torch's optimiser class takes seconds to import."""

    value: Tensor
    first_moment: Tensor
    second_moment: Tensor
    steps: Tensor

    @classmethod
    def of(cls, value: Tensor) -> _Learnt:
        steps = torch.zeros((), device=value.device)
        return cls(value, torch.zeros_like(value), torch.zeros_like(value), steps)

    def laid_out(self, gradient: Tensor) -> Tensor:
        """The fused update walks memory, so a gradient must be laid out as its parameter is."""
        if gradient.stride() == self.value.stride():
            return gradient
        return torch.empty_like(self.value).copy_(gradient)


class _Trainer:
    """One module, its data and its optimiser's state, on one device."""

    def __init__(
        self,
        build: Callable[[Shape], nn.Module],
        blueprint: Blueprint,
        task: ts.Training,
        control: ts.TrainControl,
    ) -> None:
        self.control = control
        self.device = _device(control.device)
        self.runner = Runner(build, blueprint.shape_for(task.x), blueprint.seed, self.device)
        self.module = self.runner.module
        self.objective = objective_for(blueprint, task, self.device)
        self.record, self.static = map(self._on_device, blueprint.inputs(task.x))
        with torch.no_grad():  # lazy layers get their parameters in the first pass
            self.runner(self.record[:2], self.static[:2])
        self.learnt = [_Learnt.of(each) for each in self.module.parameters() if each.requires_grad]
        if not self.learnt:
            raise ts.TimesiftError(
                "The module has no parameters to train. Keep its layers in attributes or in an "
                "nn.ModuleList, not in a plain list."
            )

    def _on_device(self, values: ts.Array) -> Tensor:
        return torch.as_tensor(values, device=self.device)

    def _batches(self, positions: ts.Array) -> tuple[Tensor, ...]:
        """Batches of about equal size, and of two units at least for batch normalisation."""
        count = min(math.ceil(len(positions) / self.control.batch_size), len(positions) // 2)
        return self._on_device(positions).tensor_split(max(1, count))

    def _loss(self, rows: Tensor) -> Tensor:
        return self.objective(self.runner(self.record[rows], self.static[rows]), rows)

    def validation_loss(self, positions: ts.Array) -> float:
        self.module.eval()
        with torch.no_grad():
            return float(self._loss(self._on_device(positions)))

    def run_epoch(self, positions: ts.Array, rate: float) -> None:
        self.objective.settle(positions)
        if not self.module.training:
            self.module.train()
        for batch in self._batches(positions):
            self._step(batch, rate)

    def with_batch_statistics(self, averaged: State, positions: ts.Array) -> State:
        """Averaged tensors, with the batch statistics that they produce."""
        self.module.load_state_dict(averaged)
        self.module.train()
        for layer in self.module.modules():
            if isinstance(layer, _BatchNorm):
                layer.reset_running_stats()
                layer.momentum = None  # a plain mean over the batches
        with torch.no_grad():
            for batch in self._batches(positions):
                self._loss(batch)
        return self.snapshot()

    def _step(self, rows: Tensor, rate: float) -> None:
        values = [each.value for each in self.learnt]
        found = torch.autograd.grad(self._loss(rows), values, allow_unused=True)
        used = {each: slope for each, slope in zip(self.learnt, found) if slope is not None}
        with torch.no_grad():
            adamw(
                params=[each.value for each in used],
                grads=[each.laid_out(gradient) for each, gradient in used.items()],
                exp_avgs=[each.first_moment for each in used],
                exp_avg_sqs=[each.second_moment for each in used],
                max_exp_avg_sqs=[],
                state_steps=[each.steps for each in used],
                fused=True,
                amsgrad=False,
                beta1=0.9,
                beta2=0.999,
                lr=rate,
                weight_decay=self.control.weight_decay,
                eps=1e-8,
                maximize=False,
            )

    def snapshot(self) -> State:
        return {name: each.clone() for name, each in self.module.state_dict().items()}


def _split(
    task: ts.Training, control: ts.TrainControl, rng: np.random.Generator
) -> tuple[ts.Array, ts.Array]:
    """The positions that train, and those that validate: none, if too few units are left."""
    if control.early_stopping and not control.val_frac:
        raise ts.TimesiftError("early_stopping needs validation units. Set val_frac too.")
    units = np.arange(len(task.y))
    if control.val_frac and task.outer is not None:
        pairs = task.splits(max(2, round(1 / control.val_frac)))
        usable = [(train, test) for train, test in pairs if len(train) > 1]
        return usable[-1] if usable else (units, units[:0])  # forward in time, the last is latest
    groups, group = np.unique(units if task.groups is None else task.groups, return_inverse=True)
    count = min(math.ceil(control.val_frac * len(groups)), max(len(groups) - 2, 0))
    held_back = np.isin(group, rng.choice(len(groups), count, replace=False))
    return units[~held_back], units[held_back]


def _running_mean(means: State, latest: State, count: int) -> State:
    if count == 1:
        return latest
    return {
        name: means[name].lerp(now, 1 / count) if now.is_floating_point() else now
        for name, now in latest.items()
    }


def train(
    build: Callable[[Shape], nn.Module],
    blueprint: Blueprint,
    task: ts.Training,
    control: ts.TrainControl,
) -> dict[str, ts.Array]:
    """The trained `state_dict`: the last epoch's, the best on validation, or a running average."""
    rng = np.random.default_rng(blueprint.seed)
    training, validation = _split(task, control, rng)
    average_from = math.floor(_AVERAGE_FROM * control.epochs) if control.swa else control.epochs
    with one_thread(), torch.enable_grad():
        trainer = _Trainer(build, blueprint, task, control)
        kept: State = {}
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
            kept = trainer.with_batch_statistics(kept, rng.permutation(training))
    return {name: each.cpu().numpy() for name, each in (kept or trainer.snapshot()).items()}
