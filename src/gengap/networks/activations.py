"""Elementwise functions, with the range of their slopes."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from gengap.arrays import Array


@dataclass(frozen=True)
class Function:
    name: str
    value: Callable[[Array], Array]
    slope: Callable[[Array], Array]
    slopes: tuple[float, float]  # rounded outwards
    kinked: bool = False


def leaky_relu(leak: float) -> Function:
    return Function(
        "leaky_relu" if leak else "relu",
        lambda z: np.where(z > 0, z, leak * z) if leak else np.maximum(z, 0),
        lambda z: np.where(z > 0, 1.0, leak),
        (min(leak, 1), max(leak, 1)),
        kinked=True,
    )


def softplus(beta: float) -> Function:
    return Function(
        "softplus", lambda z: np.logaddexp(beta * z, 0) / beta, lambda z: special.expit(beta * z), (0, 1)
    )


def _gated(
    name: str, gate: Callable[[Array], Array], density: Callable[[Array], Array], excess: float
) -> Function:
    """z·gate(z), whose slope overshoots [0, 1] by `excess` at both ends."""
    return Function(name, lambda z: z * gate(z), lambda z: gate(z) + z * density(z), (-excess, 1 + excess))


def _bell(z: Array) -> Array:
    return special.expit(z) * special.expit(-z)


def _cubic(z: Array) -> Array:
    return np.sqrt(8 / np.pi) * (z + 0.044715 * z**3)


FUNCTIONS = {
    function.name: function
    for function in [
        leaky_relu(0),
        softplus(1),
        Function("tanh", np.tanh, lambda z: 1 - np.tanh(z) ** 2, (0, 1)),
        Function("sigmoid", special.expit, _bell, (0, 0.25)),
        _gated("silu", special.expit, _bell, 0.09984),
        _gated("gelu", special.ndtr, lambda z: np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi), 0.12891),
        _gated(
            "gelu_tanh",
            lambda z: special.expit(_cubic(z)),
            lambda z: _bell(_cubic(z)) * np.sqrt(8 / np.pi) * (1 + 0.134145 * z**2),
            0.129,
        ),
    ]
}
