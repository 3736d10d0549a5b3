"""Theorem 1.3: a network of any depth that fits linearly independent rows exactly."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from gengap import limits
from gengap.arrays import Array
from gengap.errors import InputError
from gengap.networks.dense import DenseNetwork

CONDITION = 1e11  # beyond it, float64 cannot tell the rows from dependent ones


def check_widths(widths: Sequence[int], inputs: int, outputs: int) -> None:
    if not len(widths) or not all(isinstance(width, int | np.integer) for width in widths):
        raise InputError(
            f"widths must list at least one hidden layer, as whole numbers, but is {list(widths)}."
        )
    if any(later > earlier for earlier, later in pairwise([inputs, *widths, outputs])):
        raise InputError(
            f"widths must not increase, from the {inputs:,} inputs down to the {outputs:,} output(s), but "
            f"are {list(widths)[:12]}."
        )
    limits.check_bytes(8.0 * sum(a * b for a, b in pairwise([inputs, *map(int, widths)])), "the network")


def interpolating_network(x: Array, y: Array, widths: Sequence[int], activation: str) -> DenseNetwork:
    """Eq. 1.27. The first layer puts out the targets, shifted to where the activation can be undone."""
    (rows, inputs), outputs = x.shape, y.shape[1]
    check_widths(widths, inputs, outputs)
    if rows > inputs:
        raise InputError(
            f"Too many rows: Theorem 1.3 fits at most as many rows as inputs, {inputs:,}, but there are "
            f"{rows:,}. Use fewer; or, for classes that hyperplanes separate, give no widths."
        )
    # Eq. 1.26's normal equations would lose half the digits.
    left, singular, right = np.linalg.svd(x, full_matrices=False)
    if (rank := int((singular > singular[0] / CONDITION).sum())) < rows:
        raise InputError(
            f"The rows are linearly dependent: {rows:,} rows have rank {rank:,}. Remove duplicates, or use "
            "fewer rows."
        )
    alpha = float(np.linalg.norm(y, axis=1).max())
    if activation == "relu":
        shift = 2 * alpha
        wanted = y + shift
    else:  # softplus adds 1 to exp(z), so undoing L layers takes L from it
        shift = 2 * (alpha or 1) + np.log(len(widths))
        wanted = y + shift + np.log(-np.expm1(np.log(len(widths)) - y - shift))
    solution = np.zeros((inputs, outputs))
    for _ in range(2):  # the second round removes the first one's rounding
        solution += right.T @ (left.T @ (wanted - x @ solution) / singular[:, None])
    first = np.vstack([solution.T, np.zeros((widths[0] - outputs, inputs))])
    weights = [first, *(np.eye(later, earlier) for earlier, later in pairwise([*widths, outputs]))]
    return DenseNetwork(weights, [*map(np.zeros, widths), np.full(outputs, -shift)], activation)
