"""Overfitting: the step from the training score to that of shuffled folds, or of the validation rows."""

from dataclasses import replace

from gengap.gap.causes import cause
from gengap.gap.causes.finding import Finding, Kind
from gengap.gap.causes.state import State, Subject
from gengap.gap.refitting import refit
from gengap.learners.base import Fit
from gengap.samples.splits import Estimate, RandomSplit

SHUFFLED_ROWS = 2000  # are held out at random, at most
REASON = "it fits details of its own rows that other rows do not share"


def shuffled_fit(subject: Subject) -> Fit:
    """The fit under plain shuffled cross-validation, which splits copies apart as users' scripts do."""

    def make() -> Fit:
        fit = subject.validated.shuffled or subject.held_fit
        samples = fit.samples
        if samples.has_many_repeats and samples.split.kind == RandomSplit.kind and fit.settings.clock.left:
            return refit(fit, replace(samples, copies=None, interpolated=None), held_rows=SHUFFLED_ROWS)
        return fit

    return subject.held_fit if subject.validation else subject.once("shuffled fit", make)


def comparable_fit(subject: Subject) -> Fit:
    """The shuffled fit that the training score is set against.

    Plain shuffled folds may keep an identifier that the model was trained without, and choose their own
    penalty. If they beat the training score, they are run again with the model's own columns and penalty.
    """
    plain, own = shuffled_fit(subject), subject.held_fit
    metric = own.settings.metric
    if own.samples.split.kind == RandomSplit.kind or plain is own or not own.settings.clock.left:
        return plain
    if plain.estimate(metric).loss >= metric.score(subject.measured.train_score):
        return plain
    samples = replace(own.samples, split=RandomSplit())
    return subject.once("comparable fit", lambda: refit(own, samples, held_rows=SHUFFLED_ROWS))


def find(state: State) -> Finding:
    subject, metric = state.subject, state.metric
    if subject.validation:
        around = metric.interval(state.held.scores, state.settings.level)
        unseen = Estimate(state.held_loss.value, around.low, around.high)
    else:
        unseen = comparable_fit(subject).estimate(metric)
    trained = metric.score(subject.measured.train_score)
    cost = Estimate(*(float(loss - trained) for loss in unseen))
    return Finding(REASON, cost=cost, clear=cost.low > 0)


KIND = Kind(cause.OVERFITTING, "overfitting", find, needs_test_set=False)
