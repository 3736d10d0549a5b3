"""Section 2.2: a ReLU network that fits any number of rows, if hyperplanes split off one class at a time.

Each layer collapses one class. With the separating normal h, a point p on the hyperplane and a small
ε, ReLU((1hᵀ + εI)(x − p)) is 0 on that class and affine on the rest; the next layer undoes the
matrix, which leaves the class at p. The last layer maps the points p to the labels.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import linprog

from gengap import limits
from gengap.arrays import Array
from gengap.errors import InputError, listing
from gengap.networks.dense import DenseNetwork
from gengap.progress import track

ATTEMPTS = 40
LEAST_MARGIN = 1e-7  # in standard deviations of the inputs


@dataclass(frozen=True)
class Cut:
    """Class `label` has normal·x ≤ offset − margin, and the later classes normal·x ≥ offset + margin."""

    label: int
    normal: Array
    offset: float
    margin: float


def _cut(label: int, normal: Array, inside: Array, outside: Array) -> Cut:
    normal = normal / np.linalg.norm(normal)
    top = float((inside @ normal).max())
    bottom = float((outside @ normal).min()) if len(outside) else top + 1
    return Cut(label, normal, (top + bottom) / 2, (bottom - top) / 2)


def _separate(x: Array, inside: Array, rng: np.random.Generator) -> Array | None:
    """A normal with a wide margin, by a linear programme over only the rows that turn out to matter."""
    width, signs = x.shape[1], np.where(inside, 1.0, -1.0)
    sides = [rng.permutation(np.flatnonzero(side))[: width + 50] for side in (inside, ~inside)]
    rows, bounds = np.concatenate(sides), [(-1, 1)] * width + [(None, None)] * 2
    while True:
        constraints = np.c_[signs[rows, None] * x[rows], -signs[rows], np.ones(len(rows))]
        result = linprog(-np.eye(1, width + 2, width + 1)[0], constraints, np.zeros(len(rows)), bounds=bounds)
        if not result.success or result.x[-1] < LEAST_MARGIN:
            return None
        clearance = signs * (result.x[-2] - x @ result.x[:width])
        if not len(close := np.setdiff1d(np.flatnonzero(clearance < result.x[-1] / 2), rows)):
            return result.x[:width]
        rows = np.r_[rows, close[np.argsort(clearance[close])[: width + 50]]]


def _order(
    x: Array, labels: Array, names: Sequence[str], rng: np.random.Generator
) -> list[tuple[int, Array]]:
    """Order the classes so that a hyperplane splits each from the later ones. A greedy choice is safe."""
    remaining, order = list(range(len(names))), []
    for _ in track(range(len(names) - 1), "Separating classes"):
        kept = np.isin(labels, remaining)
        found = ((label, _separate(x[kept], labels[kept] == label, rng)) for label in remaining)
        if (step := next(((label, normal) for label, normal in found if normal is not None), None)) is None:
            raise InputError(
                "The classes are inseparable: no hyperplane splits one of "
                f"{listing(names[i] for i in remaining)} from the others. Section 2.2 needs that; Theorem "
                "1.3 needs no more rows than inputs."
            )
        order.append(step)
        remaining.remove(step[0])
    return [*order, (remaining[0], np.zeros(x.shape[1]))]


def _tilted(x: Array, labels: Array, order: list[tuple[int, Array]], rng: np.random.Generator) -> list[Cut]:
    """The cuts, turned a little at random: parallel ones would leave no place for the points p."""
    cuts, later = [], np.ones(len(x), bool)
    for label, normal in order:
        later &= labels != label
        inside, outside, turn = x[labels == label], x[later], rng.normal(size=x.shape[1:])
        if normal.any():
            plain = _cut(label, normal, inside, outside)
            turn = plain.normal + turn * plain.margin / (2 * np.abs(x @ turn).max())
        cuts.append(_cut(label, turn, inside, outside))
    return cuts


def _point(cut: Cut, later: Sequence[Cut], near: Array) -> Array | None:
    """A point on this hyperplane that later ones leave alone, as close to `near` as may be."""
    normals = np.array([other.normal for other in later]).reshape(-1, len(near))
    needed = np.array([other.offset + other.margin for other in later]) - normals @ near
    on = np.r_[cut.normal, -cut.normal][None], [cut.offset - cut.normal @ near]
    result = linprog(np.ones(2 * len(near)), np.c_[-normals, normals], -needed, *on)
    return near + result.x[: len(near)] - result.x[len(near) :] if result.success else None


def _assemble(x: Array, cuts: list[Cut], points: Array) -> tuple[list[Array], list[Array]]:
    """Build one layer for each cut. `undo` and `origin` map its activations back to input coordinates."""
    width, weights, biases = x.shape[1], [], []
    undo, origin = np.eye(width), np.zeros(width)
    for cut, point in zip(cuts, points, strict=True):
        epsilon = cut.margin / (2 * max(np.abs(x - point).max(), np.abs(points - point).max()))
        matrix = cut.normal + epsilon * np.eye(width)
        weights.append(matrix @ undo)
        biases.append(matrix @ (origin - point))
        undo, origin = np.linalg.pinv(matrix), point
    return weights, biases


def collapsing_networks(x: Array, labels: Array, names: Sequence[str], seed: int) -> Iterator[DenseNetwork]:
    """Yield candidate networks. The caller must verify their loss, as a thin margin can defeat float64."""
    (_, width), count, rng = x.shape, len(names), np.random.default_rng(seed)
    if not 2 <= count <= width + 1:
        raise InputError(
            f"Section 2.2 needs from 2 to {width + 1:,} classes for {width:,} inputs, but there are "
            f"{count:,}."
        )
    limits.check_bytes(8.0 * count * width**2, "the network")
    mean, scale = x.mean(0), np.where(x.std(0) > 0, x.std(0), 1)
    standard = (x - mean) / scale
    order, examples = _order(standard, labels, names, rng), x[np.unique(labels, return_index=True)[1]]
    for _ in range(ATTEMPTS):
        cuts = _tilted(standard, labels, order, rng)
        nears = [standard[labels == cut.label].mean(0) + rng.normal(0, 0.3, width) for cut in cuts]
        points = [_point(cut, cuts[place + 1 :], nears[place]) for place, cut in enumerate(cuts)]
        if any(point is None for point in points):
            continue
        weights, biases = _assemble(standard, cuts, np.array(points))
        weights[0], biases[0] = weights[0] / scale, biases[0] - weights[0] @ (mean / scale)
        ends = DenseNetwork([*weights, np.eye(width)], [*biases, np.zeros(width)], "relu")(examples)
        last = np.linalg.lstsq(np.c_[ends, np.ones(count)], np.eye(count))[0]
        yield DenseNetwork([*weights, last[:-1].T], [*biases, last[-1]], "relu")
