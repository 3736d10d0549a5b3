"""Bounds on future rows, from independent test rows."""

from dataclasses import dataclass

import numpy as np

from gengap.arrays import Array
from gengap.certificates.claims import ROUNDED_UP, Found, NotApplicable
from gengap.certificates.evidence import Evidence
from gengap.errors import option

CURVE_POINTS = 40


@dataclass(frozen=True)
class DriftCurve:
    """`drift_error_rate` at each distance. Each point holds on its own, for a distance chosen beforehand."""

    distances: Array
    error_rate: Array


def error_rate(known: Evidence) -> Found:
    mistakes = known.mistakes
    return known.draws.rate(mistakes, known.premises.level)


def loss(known: Evidence) -> Found:
    draws = known.draws
    losses = known.test.losses
    assert losses is not None
    largest = known.premises.loss_range
    largest = known.subject.largest_loss if largest is None else largest
    if largest is None:
        raise NotApplicable(f"It needs the largest loss that a row can have, {option('loss_range')}.")
    if losses.max() > largest * ROUNDED_UP:
        raise NotApplicable(
            f"A test row has a loss of {losses.max():.4g}, above the stated range, {largest:g}."
        )
    return draws.mean(losses, largest, known.premises.level)


def disagreement(known: Evidence) -> Found:
    if not known.subject.classes:
        raise NotApplicable("It needs classes.")
    if known.stand_in is None:
        raise NotApplicable(f"It needs {option('unlabelled')}, and {option('learner')} to train a stand-in.")
    return known.stand_in()


def _safe_distances(known: Evidence) -> Array:
    """How far each row can move and stay right, in the given units; negative if it is wrong as it is.

    The difference of two outputs moves by at most √2 times their joint move.
    """
    function = known.function
    mistakes = known.mistakes
    labels = known.test_y.argmax(1)
    scores, rounding = function.scores(known.test)
    if scores.shape[1] == 1:
        margins = scores[:, 0] * (2 * labels - 1)
        speed = function.lipschitz.upper
    else:
        own = np.arange(scores.shape[1]) == labels[:, None]
        margins = scores[own] - np.where(own, -np.inf, scores).max(1)
        speed = np.sqrt(2) * function.lipschitz.upper
    speed = max(speed * known.subject.scale * ROUNDED_UP, 1e-300)
    with np.errstate(over="ignore"):
        return np.where(mistakes, -1, (margins - 2 * rounding) / speed)


def drift_error_rate(known: Evidence) -> Found:
    distance = known.drift
    found = known.draws.rate(_safe_distances(known) <= distance, known.premises.level)
    constants = {**found.constants, "c0": known.function.lipschitz.upper, "rho": distance}
    assumes = f"{found.assumes} No input moves by more than {distance:g}, and no label changes."
    measured = error_rate(known).measured
    return Found(found.value, constants, f"margins and {found.method}", measured, assumes)


def drift_curve(known: Evidence) -> DriftCurve | None:
    try:
        safe = _safe_distances(known)
        reach = max(float(np.quantile(safe, 0.95)), 1.2 * (known.premises.drift or 0))
        if not 0 < reach < 1e100:
            return None
        distances = np.linspace(0, reach, CURVE_POINTS)
        rates = [known.draws.rate(safe <= distance, known.premises.level).value for distance in distances]
    except NotApplicable:
        return None
    return DriftCurve(distances, np.array(rates))
