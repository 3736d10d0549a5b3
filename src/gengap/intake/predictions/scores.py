"""Which columns are one model's scores for its classes, and what such scores are."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from gengap.arrays import Array
from gengap.formats.names import words
from gengap.samples.labels import spelling

ROUNDING = 0.005  # of each probability, as it may have been saved


@dataclass(frozen=True)
class Family:
    """Columns whose names differ only in a class, such as `prob_cat` and `prob_dog`."""

    pattern: str  # `prob_*`
    columns: dict[str, str]  # by what stands for the star


def _family(before: str, after: str, names: Collection[str]) -> Family:
    fitting = (re.fullmatch(f"{re.escape(before)}(.+){re.escape(after)}", name) for name in names)
    return Family(f"{before}*{after}", {found[1]: found[0] for found in fitting if found})


def folded(name: str) -> str:
    return re.sub(r"[\s_]+", " ", spelling(name))


def families(names: Collection[str], classes: Sequence[str]) -> list[Family]:
    """Those with a column for every class, by its name or by its number from 0."""
    found: dict[str, Family] = {}
    for wanted in (classes, [str(number) for number in range(len(classes))]):
        first = re.sub(r"(\\ |_)+", "[ _]+", re.escape(wanted[0]))
        places = (re.search(rf"(?i)(?<![\d]){first}(\.0)?(?!\d)", name) for name in names)
        for before, after in dict.fromkeys(
            (at.string[: at.start()], at.string[at.end() :]) for at in places if at
        ):
            family = _family(before, after, names)
            if len(family.columns) > 1 and set(map(folded, wanted)) <= set(map(folded, family.columns)):
                found.setdefault(family.pattern, family)
    return list(found.values())


def add_up(values: Array) -> bool:
    """Whether each row holds probabilities."""
    slack = min(ROUNDING * values.shape[1], 0.1) + 1e-6
    return bool(values.min() >= 0 and np.abs(values.sum(1, dtype=float) - 1).max() <= slack)


def are_of_one_model(values: Array) -> bool:
    """One model's scores for two classes move against each other, and two models' scores together."""
    if add_up(values):
        return True
    if values.shape[1] > 2:
        return bool((values % 1).any())
    first, second = (values - values.mean(0)).T
    return bool(first @ second < 0 and (values % 1).any())


def as_probabilities(name: str, values: Array) -> Array | None:
    """Of a matrix of scores: as they are, from their logarithms, or from what is named as logits."""
    if add_up(values):
        return values
    if values.max() <= 0 and add_up(chances := np.exp(values)):
        return chances
    return special.softmax(values, axis=1) if words(name) & {"logit", "logits"} else None


def as_two_columns(name: str, values: Array, place: int) -> Array:
    """From the scores of the class at this place: probabilities, or margins that decide at 0."""
    are_chances = values.min() >= 0 and values.max() <= 1 and not words(name) & {"logit", "logits"}
    both = np.c_[1 - values if are_chances else np.zeros(len(values)), values]
    return both if place else both[:, ::-1]
