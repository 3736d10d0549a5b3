"""The seed of the current call, from which every random draw is made."""

import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, ParamSpec, TypeVar

import numpy as np

from gengap.errors import InputError

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")

_seed = ContextVar("seed", default=0)


def current_seed() -> int:
    """The `seed` of the public function that is running, or 0 outside any."""
    return _seed.get()


@contextmanager
def using_seed(seed: Any) -> Iterator[None]:
    """Make `seed` the current one, in this thread."""
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise InputError(f"seed must be a whole number, at least 0, not {seed!r}.")
    token = _seed.set(int(seed))
    try:
        yield
    finally:
        _seed.reset(token)


def seeded(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """Decorate a public function, so that its keyword `seed` governs every draw that is made inside it."""

    @functools.wraps(function)
    def wrapper(*arguments: Parameters.args, **options: Parameters.kwargs) -> Result:
        with using_seed(options.get("seed", 0)):
            return function(*arguments, **options)

    return wrapper


def generator(*stream: int) -> np.random.Generator:
    """A new generator from the current seed.

    Two calls with the same `stream` give the same draws, so no result depends on what was drawn before it.
    Pass other positive numbers for draws that must be independent of each other.
    """
    return np.random.default_rng([current_seed(), *stream])


def random_state() -> int:
    """The current seed, in the range that scikit-learn's `random_state` takes."""
    return current_seed() % 2**31
