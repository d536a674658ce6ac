"""Builds anyone's module and calls it, on random numbers of its own."""

import copy
import inspect
from annotationlib import Format
from collections.abc import Callable

import attrs
import numpy as np
import torch
from torch import Tensor, nn

import timesift_core as ts
from timesift_torch.architectures import CNN, MLP, ResCNN
from timesift_torch.blueprint import Shape
from timesift_torch.isolation import CPU, RandomStream, one_thread

_UNITS_AT_ONCE = 256
_UNNAMED_ORDER = ("running_mean", "running_var", "weight", "bias")


class Runner:
    """One module on one device. It starts in evaluation mode."""

    def __init__(
        self,
        build: Callable[[Shape], nn.Module],
        shape: Shape,
        seed: int,
        device: torch.device = CPU,
    ) -> None:
        self._outputs = shape.outputs
        self._stream = RandomStream(seed, device)
        with self._stream.drawing(), one_thread():
            module = _built(build, shape)
            self._takes_static = _takes_static(module)
            if shape.static and not self._takes_static:
                module = _built(build, _static_as_channels(shape))
        self.module = module.to(device).eval()

    def __call__(self, record: Tensor, static: Tensor) -> Tensor:
        inputs = (record, static) if self._takes_static else (_joined(record, static),)
        with self._stream.drawing():
            found = self.module(*inputs)
        wanted = (len(record), self._outputs)
        if not isinstance(found, Tensor) or found.shape != wanted:
            given = tuple(found.shape) if isinstance(found, Tensor) else type(found).__name__
            raise ts.TimesiftError(
                f"The module's forward must return one tensor of [unit, shape.outputs], here "
                f"{wanted}, not {given}."
            )
        return found

    def outputs(self, record: ts.Array, static: ts.Array) -> ts.Array:
        """What the module gives for each unit, before the outputs' scaling."""
        batches = (torch.split(torch.from_numpy(each), _UNITS_AT_ONCE) for each in (record, static))
        with one_thread(), torch.no_grad():
            found = [self(*batch) for batch in zip(*batches)]
        return np.asarray(torch.cat(found).numpy(), float)

    def load(self, names: list[str] | None, arrays: list[ts.Array]) -> None:
        keys = _in_order_of_use(self.module) if names is None else names
        tensors = [torch.from_numpy(np.require(each, requirements="W")) for each in arrays]
        self.module.load_state_dict(dict(zip(keys, tensors, strict=True)))
        self.module.requires_grad_(False)


def _built(build: Callable[[Shape], nn.Module], shape: Shape) -> nn.Module:
    module = build(shape)
    if not isinstance(module, nn.Module):
        raise ts.TimesiftError(f"build must return an nn.Module, not {type(module).__name__}.")
    if type(module) in (MLP, CNN, ResCNN):  # these share nothing, and copying is slow
        return module
    # Layers made outside `build`, such as pretrained ones, would carry one fold into the next.
    return copy.deepcopy(module)


def _takes_static(module: nn.Module) -> bool:
    """An optional second argument counts by its name only: others take a mask or a state there."""
    signature = inspect.signature(module.forward, annotation_format=Format.STRING)
    further = list(signature.parameters.values())[1:2]
    return any(each.default is each.empty or each.name == "static" for each in further)


def _static_as_channels(shape: Shape) -> Shape:
    if not shape.bins:
        return attrs.evolve(shape, bins=1, channels=shape.static, static=0)
    return attrs.evolve(shape, channels=shape.channels + shape.static, static=0)


def _joined(record: Tensor, static: Tensor) -> Tensor:
    bins = record.shape[1]
    if not bins:
        return static[:, None]
    return torch.cat([record, static[:, None].expand(-1, bins, -1)], 2)


def _in_order_of_use(module: nn.Module) -> list[str]:
    """The keys for the unnamed tensors of formats 1 and 2."""
    held = module.state_dict()
    keys = (f"{path}.{name}" for path, _ in module.named_modules() for name in _UNNAMED_ORDER)
    return [key for key in keys if key in held]
