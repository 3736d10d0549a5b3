"""The classes come in other shares, and each looks as it did.

The step weighs the test rows to the training shares. The remedy shifts the predicted probabilities to the new
shares (Saerens, Latinne and Decaestecker 2002), which needs no refit.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from gengap.arrays import Array
from gengap.gap.advice.action import Advice
from gengap.gap.causes.finding import Finding, Kind
from gengap.gap.causes.inputs import input_sides
from gengap.gap.causes.losses import STEPS_TESTED, Loss, Scored
from gengap.gap.causes.state import Repair, Side, State
from gengap.learners.base import Fit
from gengap.metrics.paired import are_clear_together
from gengap.metrics.scores import LEAST_SCORE, Prediction, Scores
from gengap.samples.samples import Samples
from gengap.samples.shift import tell_apart
from gengap.seeds import generator

LEAST_CHANGE = 0.05  # share of the rows that would have to change class to give the old shares
LEAST_RATIO = 2  # or the factor by which one class's share has changed, which matters for a rare class
ALIKE_AUC = 0.6  # a classifier that tells the sets apart no better than this has found no real shift
ALIKE_ERRORS = 0.03  # the mean change in the size of each class's errors, on a scale from 0 to √2
FEWEST_OF_A_CLASS = 5  # in each set, for its errors to be compared
NAMED_CLASSES = 10


def class_shares(scored: Scored, classes: int) -> Array:
    scores = scored.scores
    return np.bincount(scores.truth, scores.relative_weights(), classes) / len(scores)


def _shares_differ(state: State, old: Array, new: Array) -> bool:
    held, tested = state.held, state.tested
    classes = np.flatnonzero(old + new)
    changes = [
        tested.mean_of((tested.scores.truth == one) * tested.scores.relative_weights())
        - held.mean_of((held.scores.truth == one) * held.scores.relative_weights())
        for one in classes
    ]
    deviations = np.array([change.value / (change.error or 1e-9) for change in changes])
    has_leapt = (np.maximum(old, new) >= LEAST_RATIO * np.minimum(old, new))[classes]
    if any(abs(changes[one]).is_clear(0, STEPS_TESTED * len(classes)) for one in np.flatnonzero(has_leapt)):
        return True
    independent = deviations[1:]  # the shares add up to 1
    return np.abs(new - old).sum() / 2 >= LEAST_CHANGE and are_clear_together(independent, STEPS_TESTED)


def _errors_are_alike(held: Scored, tested: Scored) -> bool:
    """Whether each class is predicted about as well in both sets."""
    changes = []
    for one in np.intersect1d(held.scores.truth, tested.scores.truth):
        parts = [scored.select(scored.scores.truth == one) for scored in (held, tested)]
        if min(map(len, parts)) >= FEWEST_OF_A_CLASS:
            old, new = (part.mean_of(np.sqrt(part.scores.losses)) for part in parts)
            sizes = np.sqrt(np.concatenate([part.scores.losses for part in parts]))
            # A small class may not have shown its large errors, so the two sets' spreads are pooled.
            pooled = sizes.std() * np.sqrt(sum(1 / len(part) for part in parts))
            changes.append((new - old).widened(new.value - old.value, pooled))
    if not changes or np.mean([abs(change.value) for change in changes]) < ALIKE_ERRORS:
        return True
    return not are_clear_together([change.value / (change.error or 1e-9) for change in changes])


def _predictions_follow(held: Scored, tested: Scored, factors: Array) -> bool:
    """Whether the predicted classes have shifted as label shift alone would shift them."""
    answers = [np.minimum(np.asarray(one.scores.labels), len(factors)) for one in (held, tested)]
    weights = held.scores.relative_weights()
    unmoved, expected, seen = (
        np.bincount(labels, own, len(factors) + 1) / own.sum()
        for labels, own in [
            (answers[0], weights),
            (answers[0], weights * factors[held.scores.truth]),
            (answers[1], tested.scores.relative_weights()),
        ]
    )
    move = expected - unmoved
    along = [one.mean_of(move[labels]) for one, labels in zip((held, tested), answers, strict=True)]
    shortfall = Loss.with_error(float(move @ (expected - seen)), (along[1] - along[0]).error)
    return shortfall.value < move @ move / 2 or not shortfall.is_clear(0, tests=1)


def _matched(side: Side, counts: Array) -> Side:
    """A random sample with so many rows of each class."""
    truth = side.scored.scores.truth
    order = generator().permutation(len(truth))
    kept = [order[truth[order] == one][:count] for one, count in enumerate(counts)]
    return side.select(np.sort(np.concatenate(kept)))


def _inputs_are_alike(state: State, classes: int) -> bool:
    """Whether the sets cannot be told apart, once they have equally many rows of each class."""
    sides = input_sides(state)
    counts = np.minimum(*(np.bincount(side.scored.scores.truth, minlength=classes) for side in sides))
    old, new = (_matched(side, counts) for side in sides)
    categorical = old.points.categorical
    shift = tell_apart(old.points.values, new.points.values, categorical, old.scored.units, new.scored.units)
    return not shift.clear or shift.auc < ALIKE_AUC


def _reweighted(factors: Array, fit: Fit, samples: Samples) -> Scores:
    values = fit.predict(samples).values
    chances = values[:, : len(factors)].clip(LEAST_SCORE if values.min() < 0 else 1e-12, 1) * factors
    prediction = Prediction.of_probabilities(chances / chances.sum(1, keepdims=True))
    scores = Scores.of(prediction, samples.targets.values, fit.settings.need)
    return replace(scores, weights=samples.weights, clusters=samples.clusters)


def _instruction(factors: Array, classes: tuple[str, ...]) -> str:
    if len(classes) > NAMED_CLASSES:
        which = "each class by its share in the new rows over its share in training"
    else:
        which = ", ".join(f"{name!r} by {factor:.3g}" for name, factor in zip(classes, factors, strict=True))
    return (
        f"Reweight the classes: multiply the predicted probability of {which}, and then choose the likeliest."
    )


def _ratios(wanted: Array, known: Array) -> Array:
    return np.divide(wanted, known, out=np.zeros(len(known)), where=known > 0)


def _to_old_shares(state: State, old: Array, new: Array) -> Repair:
    """Weigh the test rows to the training class shares. A class missing from one set gets no weight."""
    held, tested = state.held_samples.targets.values, state.test.targets.values
    scores = state.tested.scores
    totals, counts = (np.bincount(scores.truth, one, len(old)) for one in (state.metric.terms(scores), None))
    class_losses = _ratios(totals, counts)
    return Repair(
        held_weights=None if new[old > 0].all() else 1.0 * (new > 0)[held],
        test_weights=_ratios(old, new)[tested],
        balanced=(class_losses[held], class_losses[tested]),
    )


def find(state: State) -> Finding | None:
    classes = state.train.targets.classes
    if not classes:
        return None
    old, new = class_shares(state.held, len(classes)), class_shares(state.tested, len(classes))
    if not _shares_differ(state, old, new) or not (old * new).any():
        return None
    factors = _ratios(new, old)
    pair = state.held, state.tested
    if not state.saw_held and not (_errors_are_alike(*pair) and _predictions_follow(*pair, factors)):
        return None
    if not _inputs_are_alike(state, len(classes)):
        return None
    most = int(np.argmax(new - old))
    finding = f"{classes[most]!r} is {new[most]:.0%} of the test rows, against {old[most]:.0%} in training"
    repair = _to_old_shares(state, old, new)
    remedy = Repair(predictions=partial(_reweighted, factors))
    does_harm = (state.repaired(remedy).tested_loss - state.tested_loss).is_clear(state.scale, tests=1)
    advice = None if does_harm else Advice("reweight_classes", _instruction(factors, classes))
    reason = f"{finding}, and each class looks as it did"
    return Finding(reason, {"finding": finding}, repair, advice=advice, remedy=remedy)


KIND = Kind(
    "changed_classes", "other shares of the classes", find, is_shift=True, if_negative="improves the score by"
)
