"""Bounds on future rows, from independent test rows."""

from gengap.certificates.evidence import ROUNDED_UP, Evidence, Found, NotApplicable
from gengap.theory.concentration import clopper_pearson, empirical_bernstein

LARGEST_BRIER = 2.0  # between probabilities and a one-hot target


def _independent_rows(known: Evidence) -> int:
    rows = len(known.test_y)
    if known.dependence or rows < 2:
        raise NotApplicable(known.dependence or "It needs at least two test rows.")
    return rows


def error_rate(known: Evidence) -> Found:
    rows = _independent_rows(known)
    if known.mistakes is None:
        raise NotApplicable("It needs classes.")
    value = clopper_pearson(known.mistakes, rows, known.premises.level)
    return value, {"mistakes": known.mistakes, "rows": rows}


def loss(known: Evidence) -> Found:
    rows = _independent_rows(known)
    largest = known.premises.loss_range
    if largest is None and known.subject.probabilities:
        largest = LARGEST_BRIER
    if largest is None:
        raise NotApplicable("It needs the largest loss that a row can have, --loss-range.")
    assert known.losses is not None
    worst = known.losses.max()
    if worst > largest * ROUNDED_UP:
        raise NotApplicable(f"A test row has a loss of {worst:.4g}, above the stated range, {largest:g}.")
    value = empirical_bernstein(known.losses, largest, known.premises.level)
    return value, {"range": largest, "rows": rows}
