"""Are the unlabelled rows like the labelled ones? Two classifiers can be wrong together on any others."""

import numpy as np

from gengap.arrays import Array, Matrix
from gengap.errors import listing
from gengap.rows.base import Rows
from gengap.samples import points as geometry
from gengap.samples.samples import Samples
from gengap.samples.shift import tell_apart

HASHED_WORDS = 2**12
MOST_TEXTS = 10_000
MOST_CELLS = 2e7  # of one set, which are held in memory
MOST_ROWS = 50_000


def _words(samples: Samples) -> tuple[Matrix, Array]:
    from sklearn.feature_extraction.text import HashingVectorizer

    rows = geometry.spread_rows(len(samples), MOST_TEXTS)
    return HashingVectorizer(n_features=HASHED_WORDS).transform(map(str, samples.inputs.read(rows))), rows


def _numbers_of(samples: Samples) -> tuple[Rows, Array | None]:
    """The numeric inputs and their categorical mask. Raw ones, as a model's features may be overfitted."""
    if samples.raw is not None and samples.raw.is_numeric:
        return samples.raw, None
    return samples.inputs, samples.categorical


def _numbers(samples: Samples) -> tuple[Matrix, Array]:
    values = _numbers_of(samples)[0]
    rows = geometry.spread_rows(len(values), int(np.clip(MOST_CELLS / values.width, 100, MOST_ROWS)))
    return values.operand(rows), rows


def what_moved(
    labelled: Samples, unlabelled: Samples, units: tuple[Array | None, Array | None]
) -> str | None:
    """Describe how the two sets differ, or return None if they do not. `units` are their clusters."""
    numbers, categorical = _numbers_of(labelled)
    others = _numbers_of(unlabelled)[0]
    are_numbers = numbers.is_numeric and others.is_numeric and numbers.width == others.width
    (first, own), (second, other) = map(_numbers if are_numbers else _words, (labelled, unlabelled))
    sets = (None if one is None else one[rows] for one, rows in zip(units, (own, other), strict=True))
    shift = tell_apart(first, second, categorical if are_numbers else None, *sets)
    if not (shift.clear or shift.moved):
        return None
    what = "the inputs as a whole have moved" if are_numbers else "their words differ"
    if are_numbers and shift.moved:
        names = labelled.columns if numbers is labelled.inputs else range(numbers.width)
        what = f"what moved most is column {listing([names[one.column] for one in shift.moved], 4)}"
    return (
        f"The unlabelled rows can be told from the labelled ones (AUC {shift.auc:.2f}): {what}. On such rows "
        "the model and a stand-in can be wrong together. Label some of them, and give those as the test set."
    )
