"""Operator norms from above. Power iteration approaches a norm from below, so it is never the answer."""

import itertools
from collections.abc import Sequence

import numpy as np
from scipy import linalg
from scipy.sparse.linalg import ArpackError, eigsh

from gengap.arrays import Array, spans

EPS = float(np.finfo(np.float64).eps)


def rounding(rows: int, columns: int) -> float:
    """A relative allowance for forming a Gram matrix and finding its largest eigenvalue in float64."""
    return 1 + 4 * (rows + 8) * (columns + 8) * EPS


def largest_eigenvalue(gram: Array) -> float:
    """The top eigenvalue of a Gram matrix. If that is large, Lanczos guesses it and Cholesky proves it."""
    if len(gram) > 1024:
        try:
            values, _ = eigsh(gram, 1, which="LA", v0=np.cos(np.arange(len(gram))), tol=1e-7)
            guess = values.item() * (1 + 1e-6)
            shifted = -gram
            shifted[np.diag_indices_from(gram)] += guess
            linalg.cholesky(shifted, overwrite_a=True, check_finite=False)
            return float(guess)
        except (linalg.LinAlgError, ArpackError):
            pass
    return max(float(np.linalg.eigvalsh(gram)[-1]), 0.0)


def _unit(values: Array) -> float:
    """A power of two to divide by, if squares would overflow or vanish."""
    largest = max(float(values.max()), -float(values.min()))
    return 1.0 if 1e-100 < largest < 1e100 else float(np.ldexp(1.0, np.frexp(largest)[1]))


def spectral_norm(matrix: Array) -> float:
    short = matrix if len(matrix) <= matrix.shape[1] else matrix.T
    short = short if (unit := _unit(short)) == 1 else short / unit
    return unit * float(np.sqrt(largest_eigenvalue(short @ short.T) * rounding(*short.shape)))


def convolution_norm(
    kernel: Array,
    sides: Sequence[int],
    stride: Sequence[int],
    padding: Sequence[tuple[int, int]],
    dilation: Sequence[int],
) -> float:
    """Bound the operator norm of a zero-padded convolution. `kernel` is (groups, outputs, inputs, *taps).

    On a grid that covers the padding, the convolution is part of a circular one, whose norm is the
    largest over frequencies of a small matrix's. A stride splits the input into that many phases,
    which act as further channels.
    """
    grids, axes = [], []
    settings = zip(kernel.shape[3:], sides, stride, padding, dilation, strict=True)
    for taps, side, step, (before, after), spacing in settings:
        starts = np.arange(0, side + before + after - (taps - 1) * spacing, step)
        places = np.arange(taps) * spacing
        # A tap that only ever meets padding does nothing.
        sees_data = [((starts + at >= before) & (starts + at < before + side)).any() for at in places]
        axes.append([(tap, at // step, at % step) for tap, at in enumerate(places) if sees_data[tap]])
        grids.append(1 if len(starts) == 1 else -(-(side + before + after) // step))
    used = np.array(list(itertools.product(*axes)))  # (taps, axes, 3)
    if not used.size or not kernel.any():
        return 0.0
    tap, shift, phase = used.transpose(2, 0, 1)
    phase = np.where(np.array(grids) == 1, tap, phase)  # with one output, every tap has its own input
    phases, unit = np.unique(phase, axis=0, return_inverse=True)[1].ravel(), _unit(kernel)
    weights = np.moveaxis(kernel[(..., *tap.T)], -1, 0) / unit
    shifting = [grid if np.ptp(shift[:, axis]) else 1 for axis, grid in enumerate(grids)]
    ranges = [np.arange(grid if axis else grid // 2 + 1) / grid for axis, grid in enumerate(shifting)]
    frequencies, largest = np.array(list(itertools.product(*ranges))), 0.0
    for part in spans(len(frequencies), 2**21 // (weights[0].size * (phases.max() + 1))):
        turns = np.exp(-2j * np.pi * frequencies[part] @ shift.T)
        blocks = [
            np.tensordot(turns[:, phases == one], weights[phases == one], 1)
            for one in range(phases.max() + 1)
        ]
        symbol = np.concatenate(blocks, axis=-1)
        symbol = symbol if symbol.shape[-2] <= symbol.shape[-1] else symbol.mT
        largest = max(largest, float(np.linalg.eigvalsh(symbol @ symbol.conj().mT).max()))
    return unit * float(np.sqrt(largest * rounding(kernel.shape[1], kernel[0, 0].size)))
