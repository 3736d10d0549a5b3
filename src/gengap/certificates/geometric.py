"""The bounds of Chen et al., and ours from the same triangle inequality."""

import math

import numpy as np

from gengap.arrays import Array, squared_norms
from gengap.certificates.claims import Found, NotApplicable
from gengap.certificates.evidence import Evidence
from gengap.errors import option
from gengap.geometry.anchors import cheapest, pair_distances
from gengap.geometry.distances import nearest


def _factor(known: Evidence, recentred: bool) -> Found:
    """C₀(1 + R), Eq. 3.8. With the origin at the mean (x₀, y₀), |f(0)| becomes |f(x₀) − y₀|."""
    function = known.function
    inputs = known.train.x.shape[1]
    origin = known.joint.mean(0) * recentred
    at_origin = float(np.linalg.norm(function.evaluate(origin[None, :inputs]) - origin[inputs:]))
    radius = float(pair_distances(known.joint, origin[None], np.zeros(len(known.joint), int)).max())
    c0 = function.constant
    big = 8 * (1 + at_origin + c0) * (1 + at_origin + c0)
    shown = {} if recentred else {"f0_bound": function.at_zero_bound}
    return Found(big * (1 + radius), {"c0": c0, "f0": at_origin, **shown, "C0": big, "R": radius})


def diameter(known: Evidence, recentred: bool = False) -> Found:
    """Eq. 1.17."""
    factor, constants, *_ = _factor(known, recentred)
    return Found(factor * known.span, {**constants, "diameter": known.span})


def chamfer(known: Evidence, recentred: bool = False) -> Found:
    """Eq. 1.19, in a form that holds for any residuals."""
    factor, constants, *_ = _factor(known, recentred)
    worst = float(known.residuals.max())
    value = (math.sqrt(factor * known.chamfer_distance) + worst) ** 2
    return Found(value, {**constants, "chamfer_distance": known.chamfer_distance, "max_residual": worst})


def pointwise(known: Evidence) -> Found:
    c0 = known.function.constant
    terms = [(c0, known.test.x, known.train.x), (1.0, known.test_y, known.train_y)]
    brackets, _ = cheapest(terms, known.residuals, known.nearest[1])
    return Found(float(np.mean(brackets**2)), {"c0": c0})


def _check_smoothness(known: Evidence, smoothness: float, chosen: Array) -> None:
    """Refuse if nearby labels contradict the stated Lipschitz constant. They can never confirm it."""
    x = known.train.x
    y = known.train_y
    pairs = []
    if len(x) > 1:
        _, among_even = nearest(x[1::2], x[::2])
        pairs.append((x[1::2], y[1::2], 2 * among_even))
    if known.test.y is not None:
        pairs.append((known.test.x, known.test.y, chosen))
    for inputs, labels, others in pairs:
        apart = pair_distances(labels, y, others)
        allowed = smoothness * pair_distances(inputs, x, others)
        if (apart > allowed * (1 + 1e-9)).any():
            raise NotApplicable("The labels at hand change faster than the stated constant.")


def unlabelled(known: Evidence) -> Found:
    stated = known.premises.label_lipschitz
    if stated is None:
        raise NotApplicable(f"It needs the labels' Lipschitz constant, {option('label_lipschitz')}.")
    smoothness = stated / known.subject.scale
    c0 = known.function.constant
    terms = [(c0 + smoothness, known.test.x, known.train.x)]
    brackets, chosen = cheapest(terms, known.residuals, known.nearest[1])
    _check_smoothness(known, smoothness, chosen)
    return Found(float(np.mean(brackets**2)) * (1 + 2e-9), {"c0": c0, "K": stated})


def drift(known: Evidence) -> Found:
    distance = known.drift
    c0 = known.function.constant
    error = float(squared_norms(known.test.f - known.test_y).mean())
    moved = c0 * distance * known.subject.scale + known.function.rounding
    return Found((math.sqrt(error) + moved) ** 2, {"c0": c0, "rho": distance})


def vc(known: Evidence) -> Found:
    """Eq. 2.1, with d ≈ W·L·log W."""
    weights = known.function.weights
    depth = known.function.depth
    rows = len(known.train_y)
    dimension = weights * depth * math.log(max(weights, 2))
    delta = 1 - known.premises.level
    value = math.sqrt(dimension / rows) + math.sqrt(math.log(1 / delta) / rows)
    return Found(value, {"W": weights, "L": depth, "d": dimension, "delta": delta})
