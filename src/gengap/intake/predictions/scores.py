"""From a model's scores for the classes to its choices, ranks and probabilities."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from gengap.arrays import Array
from gengap.errors import InputError, option
from gengap.formats.names import words
from gengap.metrics.paired import is_clear
from gengap.metrics.scores import Threshold
from gengap.notes import decide
from gengap.samples.positive import affirmative
from gengap.samples.task import is_one_hot

CHANCE_WORDS = {"prob", "probs", "proba", "probas", "probability", "probabilities"}
ROUNDING = 0.005  # of each probability, as it may have been saved
LOOKS = 20  # for `is_clear`: about three standard errors, since a wrong class turns every answer round


@dataclass(frozen=True)
class Answers:
    chosen: Array  # each row's class (rows,), or its numbers (rows, outputs)
    ranks: Array | None = None  # (rows, classes)
    probabilities: Array | None = None  # (rows, classes)
    confidence: Array | None = None  # the probability of the chosen class, where only that is given
    decides: bool = True  # false for scores that all lie on one side of 0, until they have a threshold


def add_up(values: Array) -> bool:
    """Whether each row holds probabilities."""
    slack = min(ROUNDING * values.shape[1], 0.1) + 1e-6
    return bool(values.min() >= 0 and np.abs(values.sum(1, dtype=float) - 1).max() <= slack)


def _as_probabilities(name: str, values: Array) -> Array | None:
    """Probabilities from probabilities, log-probabilities or columns named as logits; otherwise None."""
    if add_up(values):
        return values
    if values.max() <= 0 and add_up(chances := np.exp(values)):
        return chances
    return special.softmax(values, axis=1) if words(name) & {"logit", "logits"} else None


def _as_two_columns(name: str, values: Array, place: int) -> Array:
    """Expand one class's probabilities or margins to a matrix with a column for each of two classes."""
    are_chances = values.min() >= 0 and values.max() <= 1 and not words(name) & {"logit", "logits"}
    both = np.c_[1 - values if are_chances else np.zeros(len(values)), values]
    return both if place else both[:, ::-1]


@dataclass(frozen=True)
class ScoreReader:
    names: tuple[str, ...]
    truth: Array
    asked: int | None  # the positive class, if the user named it

    def _scored_class(self, name: str, values: Array) -> int:
        """The class whose scores a single column holds. By default the second, as in scikit-learn."""
        if len(self.names) != 2:
            raise InputError(
                f"The true labels look like {len(self.names)} classes, but {name!r} like one column of "
                "scores or probabilities. Give a column for each class, or the classes that the model "
                f"chose; or {option('task', 'regression')} if both are quantities."
            )
        leaning = np.corrcoef(values, self.truth)[0, 1] if np.ptp(values) and np.ptp(self.truth) else 0.0
        favours = [is_clear(sign * leaning, len(values) ** -0.5, 0, LOOKS) for sign in (-1, 1)]
        # The 0 of `prob_0` is a class, unless the scores favour the other one: then it numbers a model.
        mentioned = [
            place
            for place, one in enumerate(self.names)
            if words(one) <= words(name) and (not one.isdigit() or favours[place])
        ]
        longest = max(mentioned, key=lambda place: len(self.names[place]), default=None)
        place = next((one for one in (longest, self.asked, affirmative(self.names)) if one is not None), None)
        if place is None and favours[0]:
            raise InputError(
                f"{name!r} is high for {self.names[0]!r}, and may be the score of either class. Say which "
                f"with {option('positive', self.names[0])}."
            )
        return 1 if place is None else place

    def of_scores(self, name: str, values: Array, places: Array | None) -> Answers:
        """Read a column or a matrix of scores. `places` gives the class of each of a matrix's columns."""
        if places is None:
            place = self._scored_class(name, values)
            wording = "{name!r} is read as the score of the class {label!r}."
            decide("scored-class", wording, name=name, label=self.names[place], place=place)
            answers = self.of_scores(name, _as_two_columns(name, values, place), np.arange(2))
            return replace(
                answers, decides=answers.probabilities is not None or values.min() < 0 < values.max()
            )
        chosen = places[values.argmax(1)]
        if is_one_hot(values):
            return Answers(chosen)
        chances = _as_probabilities(name, values)
        ranks = self._by_class(values, places, -np.inf)
        if len(self.names) == 2 and not add_up(values):
            ranks = ranks - ranks[:, ::-1]
        return Answers(chosen, ranks, None if chances is None else self._by_class(chances, places, 0))

    def _by_class(self, values: Array, places: Array, absent: float) -> Array:
        if np.array_equal(places, np.arange(len(self.names))):
            return values
        ordered = np.full((len(values), len(self.names)), absent)
        ordered[:, places] = values
        return ordered

    def behind(self, chosen: Array, name: str, values: Array, places: Array | None) -> Answers | None:
        """Attach these scores to the predicted classes if they explain them; otherwise return None."""
        if places is not None:
            answers = self.of_scores(name, values, places)
            rows = np.arange(len(chosen))
            is_top = answers.ranks is not None and (answers.ranks[rows, chosen] >= answers.ranks.max(1)).all()
            is_cut = (
                len(self.names) == 2 and answers.ranks is not None and _cuts(answers.ranks[:, 1], chosen == 1)
            )
            return replace(answers, chosen=chosen) if is_top or is_cut else None
        for place in range(2 if len(self.names) == 2 else 0):
            if _cuts(values, chosen == place):
                both = _as_two_columns(name, values, place)
                return replace(self.of_scores(name, both, np.arange(2)), chosen=chosen)
        could_be_top = values.min() >= 1 / len(self.names) - ROUNDING and values.max() <= 1
        if could_be_top and words(name) & {*CHANCE_WORDS, "confidence", "conf"}:
            if len(self.names) > 2:
                return Answers(chosen, confidence=values)
            both = _as_two_columns(name, np.where(chosen == 1, values, 1 - values), 1)
            return Answers(chosen, both, both)
        return None


def _cuts(values: Array, above: Array) -> bool:
    """Whether a threshold on the values selects exactly the rows marked `above`."""
    if values.max() <= 1 and np.array_equal(values > 0.5, above):
        return True
    return bool(above.any() and not above.all() and values[above].min() >= values[~above].max())


def at_threshold(name: str, answers: Answers, positive: int | None, threshold: float) -> Answers:
    values = answers.ranks if answers.probabilities is None else answers.probabilities
    if values is None:
        return answers
    if positive is None:
        raise InputError(
            f"With several classes, {option('threshold')} needs its class, {option('positive')}."
        )
    if answers.probabilities is not None and not 0 <= threshold <= 1:
        raise InputError(
            f"For {name!r}, {option('threshold')} is a probability from 0 to 1, not {threshold!r}."
        )
    return replace(answers, chosen=Threshold(positive, threshold).choose(values), decides=True)
