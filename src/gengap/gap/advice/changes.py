"""The changes that are worth trying on one fit."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from gengap.arrays import Array
from gengap.errors import listing
from gengap.gap.advice import penalties
from gengap.gap.advice.action import Advice
from gengap.gap.advice.trials import Change
from gengap.gap.causes import cause
from gengap.gap.causes.cause import Cause
from gengap.gap.refitting import can_drop, refit, without_columns
from gengap.learners.base import Fit, Learner
from gengap.learners.boosting import BoostingLearner
from gengap.learners.logistic import LogisticLearner
from gengap.learners.ridge import RidgeLearner
from gengap.metrics.scores import Scores
from gengap.samples.samples import Samples
from gengap.samples.splits import RandomSplit

OVERFIT = 0.1  # of the loss on unseen rows; with a smaller gap, a simpler model has little to gain
TREE_COLUMNS, TREE_OUTPUTS = 100, 12  # beyond these, boosting costs far more than the fit that it might beat
LINEAR_CELLS = 4e6  # rows × columns × outputs
FEWEST_TO_SWITCH = 100  # rows; fewer cannot both choose a learner and confirm it
TALL = 1000  # rows a column; with more, a penalty hardly matters, and holding groups out to tune it is slow
RECENT_SHARE = 0.5


def _with_learner(fit: Fit, learner: Learner | None, train: Samples, scored: Samples) -> Scores:
    return refit(fit, train, learner).score(scored)


def _with_built_in(fit: Fit, learner: Learner, train: Samples, scored: Samples) -> Scores:
    """Tune any penalty on shuffled folds, which are quick and need only a few rows."""
    is_tall = len(train) > TALL * train.inputs.width
    split = train.split if train.split.is_exchangeable and not is_tall else RandomSplit()
    return _with_learner(fit, learner, replace(train, given=None, split=split), replace(scored, given=None))


def _without(fit: Fit, columns: tuple[str, ...], train: Samples, scored: Samples) -> Scores:
    return _with_learner(fit, None, *(without_columns(one, columns, fit.samples) for one in (train, scored)))


def _on_recent_rows(fit: Fit, train: Samples, scored: Samples) -> Scores:
    order = np.arange(len(train)) if train.times is None else np.argsort(train.times, kind="stable")
    recent = train.select(np.sort(order[-round(RECENT_SHARE * len(train)) :]))
    return _with_learner(fit, None, replace(recent, split=RandomSplit()), scored)


def dropping(fit: Fit, causes: Iterable[Cause]) -> Iterator[Change]:
    """Propose to train without the column that moved most, for each of these causes that does harm."""
    suspects = [found.columns[:1] for found in causes if found.clear and (found.value or 0) > 0]
    for columns in dict.fromkeys(suspects):
        if fit.samples.media is None and can_drop(fit.samples, columns):
            advice = Advice("drop_columns", f"Train without {listing(columns)}.", columns=columns)
            yield Change(advice, partial(_without, fit, columns))


def _without_rows(fit: Fit, rows: Array, train: Samples, scored: Samples) -> Scores:
    kept = np.flatnonzero(~np.isin(train.source_rows(np.arange(len(train))), rows))
    return _with_learner(fit, None, train.select(kept), scored)


def without_suspects(fit: Fit, advice: Advice, rows: Array) -> Change:
    return Change(advice, partial(_without_rows, fit, fit.samples.source_rows(rows)))


def _other_learners(fit: Fit) -> Iterator[Learner]:
    samples = fit.samples
    width, outputs = max(samples.inputs.width, fit.features), samples.targets.outputs
    if len(samples) < FEWEST_TO_SWITCH or not samples.inputs.is_numeric or samples.texts is not None:
        return
    if len(samples) * width * outputs <= LINEAR_CELLS:
        yield (LogisticLearner if samples.targets.classes else RidgeLearner)(scales_numbers=True)
    if samples.inputs.width <= TREE_COLUMNS and outputs <= TREE_OUTPUTS and not samples.inputs.is_sparse:
        yield BoostingLearner()


def other_models(fit: Fit, causes: Mapping[str, Cause], loss: float, was_chosen: bool) -> Iterator[Change]:
    """Propose a simpler model if it overfits, and the built-in learners unless a trial has tried them."""
    gap = sum(causes[name].value or 0 for name in (cause.OVERFITTING, cause.RELATED_ROWS) if name in causes)
    if gap > OVERFIT * abs(loss) and (found := penalties.simpler(fit)):
        yield Change(Advice("regularise", found[1]), partial(_with_learner, fit, found[0]), "model")
    for learner in () if was_chosen else _other_learners(fit):
        if learner.name != fit.learner.name:
            scaled = "" if isinstance(learner, BoostingLearner) else ", on standardised numbers"
            advice = Advice("change_learner", f"Use {learner.title}{scaled}.")
            yield Change(advice, partial(_with_built_in, fit, learner), "model")


def recent_rows(fit: Fit) -> Iterator[Change]:
    if fit.samples.split.kind == cause.TIME:
        advice = Advice(
            "recent_rows", "Train on the later half of the rows only.", columns=fit.samples.split.columns
        )
        yield Change(advice, partial(_on_recent_rows, fit))
