"""Change over time: how much worse later rows are predicted than rows in shuffled folds."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gengap.arrays import Array
from gengap.gap.advice.action import Advice
from gengap.gap.causes import cause
from gengap.gap.causes.finding import Finding, Kind
from gengap.gap.causes.losses import Loss, Scored
from gengap.gap.causes.overfitting import comparable_fit, shuffled_fit
from gengap.gap.causes.state import State
from gengap.learners.base import Fit
from gengap.metrics.intervals import standard_error
from gengap.samples.samples import Samples
from gengap.seeds import generator


def is_in_time(samples: Samples) -> bool:
    """Whether the split holds out later rows. A user's own splitter does if no fold trains on later ones."""
    split = samples.split
    if split.kind != "splitter":
        return split.kind == cause.TIME
    orders = [np.arange(len(samples)), *([] if samples.times is None else [samples.times])]
    folds = list(split.folds(samples, generator()))
    return any(all(order[fold.train].max() <= order[fold.test].min() for fold in folds) for order in orders)


@dataclass(frozen=True)
class SplitStep:
    """How much worse the split's held-out rows are predicted than rows in shuffled folds."""

    loss: Loss
    cost: Loss  # its part of the gap: the same, but against `comparable_fit`
    facts: dict[str, Any]
    by_fold: list[Loss]  # the same for each period or given fold, against all the shuffled rows
    on_same_rows: Loss  # against the shuffled folds' predictions for those very rows

    @classmethod
    def of(cls, state: State) -> "SplitStep | None":
        """Measure the step; None if the split already is shuffled folds."""
        fit, held = shuffled_fit(state.subject), state.held
        if fit is state.subject.held_fit:
            return None
        shuffled = Scored(state.metric, fit.held_out, held.source)
        at_random = fit.estimate(state.metric).loss
        split = state.train.split
        folds: Array | None = None if split.is_exchangeable else held.scores.folds
        by_fold = [] if folds is None else [held.select(folds == one).loss() for one in np.unique(folds)]
        by_fold = [loss - shuffled.loss() for loss in by_fold if np.isfinite(loss.value)]
        scatter = standard_error(np.array([loss.value for loss in by_fold])) if len(by_fold) > 1 else 0.0

        def excess_over(other: Fit) -> Loss:
            excess = held.loss() - Scored(state.metric, other.held_out, held.source).loss()
            return excess.widened(state.held_loss.value - other.estimate(state.metric).loss, scatter)

        loss, cost = excess_over(fit), excess_over(comparable_fit(state.subject))
        common = np.intersect1d(held.rows, shuffled.rows)
        own, others = (scored.select(np.isin(scored.rows, common)).loss() for scored in (held, shuffled))
        facts = {"columns": split.columns, "score_without": state.metric.score(at_random)}
        return cls(loss, cost, facts | {"rows_of": "training"}, by_fold, own - others)


def _is_a_change(step: SplitStep, scale: float) -> bool:
    """Whether the step is a real change over time, and not a spell of easy or hard periods.

    So either no period lies on the other side of the shuffled score, or the same rows are clearly harder to
    predict from earlier rows than from shuffled ones.
    """
    is_harder = step.loss.value > 0
    is_contradicted = any((-one if is_harder else one).is_clear(scale) for one in step.by_fold)
    if not is_contradicted and abs(step.loss).is_clear(scale, tests=1):
        return True
    return step.loss.estimate(0.5).low > 0 and step.on_same_rows.is_clear(scale)


def find(state: State) -> Finding | None:
    step = SplitStep.of(state) if is_in_time(state.train) else None
    if step is None:
        return None
    columns = step.facts["columns"]
    by = f", by {columns[0]!r}," if columns else ""
    is_harder = step.loss.value > 0
    advice = Advice("label_new_rows", "Label the latest rows as they come, and retrain often.")
    return Finding(
        f"later rows{by} are {'harder' if is_harder else 'easier'} to predict",
        step.facts,
        cost=step.cost.estimate(state.settings.level),
        advice=advice if is_harder else None,
        clear=_is_a_change(step, state.held_loss.value),
        is_sure=False,
    )


KIND = Kind(cause.TIME, "change over time", find, needs_test_set=False, without="shuffled folds show")
