"""Reading a loader draws random numbers, which would change what a seed goes on to train."""

import random
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import numpy as np

# Where a loader keeps its parts, and they their generators.
PARTS = ("sampler", "batch_sampler", "dataset")
DEPTH = 3

Restore = Callable[[], object]


def _shared() -> Iterator[Restore]:
    """Functions that restore the global random states of Python, NumPy and, if imported, PyTorch."""
    yield partial(random.setstate, random.getstate())
    yield partial(np.random.set_state, np.random.get_state())  # noqa: NPY002
    torch = sys.modules.get("torch")
    if torch is None:
        return
    yield partial(torch.set_rng_state, torch.get_rng_state())
    if torch.cuda.is_initialized():
        yield partial(torch.cuda.set_rng_state_all, torch.cuda.get_rng_state_all())
    if torch.backends.mps.is_available():
        yield partial(torch.mps.set_rng_state, torch.mps.get_rng_state())


def _own(holder: Any, depth: int) -> Iterator[Restore]:
    """Functions that restore the generators held by a loader, its samplers and its data set."""
    torch = sys.modules.get("torch")
    for name, value in getattr(holder, "__dict__", {}).items():
        if isinstance(value, np.random.Generator):
            yield partial(setattr, value.bit_generator, "state", value.bit_generator.state)
        elif isinstance(value, random.Random):
            yield partial(value.setstate, value.getstate())
        elif isinstance(value, np.random.RandomState) or (torch and isinstance(value, torch.Generator)):
            yield partial(value.set_state, value.get_state())
        elif name in PARTS and depth:
            yield from _own(value, depth - 1)


@contextmanager
def unchanged_random_state(loaders: Iterable[Any]) -> Iterator[None]:
    with ExitStack() as stack:
        for restore in _shared():
            stack.callback(restore)
        for loader in loaders:
            for restore in _own(loader, DEPTH):
                stack.callback(restore)
        yield
