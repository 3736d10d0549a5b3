"""L-BFGS for a smooth convex function.

SciPy's runs on a BLAS of its own, whose threads spin against NumPy's between the steps. On two cores
that made a softmax fit ten times as slow.
"""

from collections import deque
from collections.abc import Callable

import numpy as np

from gengap.arrays import Array

MEMORY = 12  # steps, unless they would take more than
HISTORY_CELLS = 2**25
LONG = 100_000  # numbers. The history of a longer point takes most of the time, and needs few digits
HALVINGS = 30


def _direction(gradient: Array, history: deque[tuple[Array, Array, float]]) -> Array:
    """Nocedal's two loops over the past steps, their changes of gradient, and the products of the two."""
    if not history:
        return -gradient
    direction = np.negative(gradient, dtype=history[0][0].dtype)
    scratch = np.empty_like(direction)
    shares = []
    for step, change, curvature in reversed(history):
        shares.append(float(step @ direction) / curvature)
        direction -= np.multiply(change, shares[-1], out=scratch)
    _, change, curvature = history[-1]
    direction *= curvature / float(change @ change)
    for (step, change, curvature), share in zip(history, reversed(shares), strict=True):
        direction += np.multiply(step, share - float(change @ direction) / curvature, out=scratch)
    return direction.astype(gradient.dtype, copy=False)


def minimise(
    objective: Callable[[Array], tuple[float, Array]], start: Array, tolerance: float, steps: int
) -> Array:
    """Ends when a step promises less than `tolerance` of the value, which must be positive."""
    point = start
    value, gradient = objective(point)
    kept = np.float32 if len(start) > LONG else np.float64
    memory = min(MEMORY, max(HISTORY_CELLS // (2 * len(start)), 3))
    history: deque[tuple[Array, Array, float]] = deque(maxlen=memory)
    for _ in range(steps):
        step = _direction(gradient, history)
        if -(step @ gradient) <= tolerance * value:
            break
        for _ in range(HALVINGS):
            new_point = point + step
            new_value, new_gradient = objective(new_point)
            # By convexity a step that still slopes down has gained, even if rounding hides it.
            if new_value <= value + 1e-4 * (step @ gradient) or step @ new_gradient < 0:
                break
            step /= 2
        else:
            break
        change = new_gradient - gradient
        if (curvature := float(step @ change)) > np.finfo(float).tiny:
            history.append((step.astype(kept, copy=False), change.astype(kept, copy=False), curvature))
        point = new_point
        value = new_value
        gradient = new_gradient
    return point
