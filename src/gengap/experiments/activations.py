"""The toy students' activations, for NumPy and PyTorch alike. ReLU has its own, faster code."""

import math
from collections.abc import Callable
from typing import Any

LEAK = 0.01  # PyTorch's default
# From the array library, its special functions and the inputs, to the outputs and their slopes.
Activation = Callable[[Any, Any, Any], tuple[Any, Any]]


def _leaky_relu(xp: Any, _special: Any, z: Any) -> tuple[Any, Any]:
    slope = xp.full_like(z, LEAK)
    slope[z > 0] = 1
    return slope * z, slope


def _tanh(xp: Any, _special: Any, z: Any) -> tuple[Any, Any]:
    h = xp.tanh(z)
    return h, 1 - h * h


def _sigmoid(_xp: Any, special: Any, z: Any) -> tuple[Any, Any]:
    h = special.expit(z)
    return h, h * (1 - h)


def _softplus(xp: Any, special: Any, z: Any) -> tuple[Any, Any]:
    return xp.logaddexp(z, xp.zeros_like(z)), special.expit(z)


def _gelu(xp: Any, special: Any, z: Any) -> tuple[Any, Any]:
    below = special.ndtr(z)
    density = xp.exp(-z * z / 2) / math.sqrt(2 * math.pi)
    return z * below, below + z * density


def _silu(_xp: Any, special: Any, z: Any) -> tuple[Any, Any]:
    gate = special.expit(z)
    h = z * gate
    return h, gate + h * (1 - gate)


ACTIVATIONS: dict[str, Activation] = {
    "leaky_relu": _leaky_relu,
    "tanh": _tanh,
    "sigmoid": _sigmoid,
    "softplus": _softplus,
    "gelu": _gelu,
    "silu": _silu,
}
