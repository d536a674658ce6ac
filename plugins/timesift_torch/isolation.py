"""Keeps a fit's numbers apart from torch's global state: its generators and its thread count."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor

CPU = torch.device("cpu")
_GLOBAL_GENERATORS = threading.RLock()


@contextmanager
def one_thread() -> Iterator[None]:
    """Sums split over threads round differently, and the engine already uses every core."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)


class RandomStream:
    """One fit's random numbers.

    Modules can only draw on torch's global generators. So fits take turns at those: each puts its
    own state in, and afterwards puts back what it found.
    """

    def __init__(self, seed: int, device: torch.device) -> None:
        self._states = {
            each: torch.Generator(each).manual_seed(seed).get_state() for each in (CPU, device)
        }

    @contextmanager
    def drawing(self) -> Iterator[None]:
        with _GLOBAL_GENERATORS:
            found = _swap(self._states)
            try:
                yield
            finally:
                self._states = _swap(found)


def _swap(states: dict[torch.device, Tensor]) -> dict[torch.device, Tensor]:
    found = {}
    for device, state in states.items():
        if device.type == "cpu":
            found[device] = torch.get_rng_state()
            torch.set_rng_state(state)
        else:
            backend = torch.get_device_module(device)
            found[device] = backend.get_rng_state(device)
            backend.set_rng_state(state, device)
    return found
