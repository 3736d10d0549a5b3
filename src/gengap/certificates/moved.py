"""Are the unlabelled rows like the labelled ones? Two classifiers can be wrong together on any others."""

from gengap.arrays import Array, Matrix
from gengap.certificates.near_copies import are_comparable, numbers_of, surveyed
from gengap.errors import listing
from gengap.samples import points as geometry
from gengap.samples.samples import Samples
from gengap.samples.shift import tell_apart

HASHED_WORDS = 2**12
MOST_TEXTS = 10_000


def _words(samples: Samples) -> tuple[Matrix, Array]:
    from sklearn.feature_extraction.text import HashingVectorizer

    rows = geometry.spread_rows(len(samples), MOST_TEXTS)
    return HashingVectorizer(n_features=HASHED_WORDS).transform(map(str, samples.inputs.read(rows))), rows


def _numbers(samples: Samples) -> tuple[Matrix, Array]:
    values = numbers_of(samples)[0]
    return values.operand(rows := surveyed(values)), rows


def what_moved(
    labelled: Samples, unlabelled: Samples, units: tuple[Array | None, Array | None]
) -> str | None:
    """In words, if the two sets can be told apart. `units` are each set's clusters."""
    numbers, categorical = numbers_of(labelled)
    are_numbers = are_comparable(numbers, numbers_of(unlabelled)[0])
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
