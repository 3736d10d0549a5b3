"""What a shift costs: the loss on later rows, or on a test set, that more of the same rows do not mend."""

import math
from dataclasses import replace

import numpy as np

from gengap.learners.base import Fit
from gengap.learners.validation import CLEARLY, MATERIALLY, Validated
from gengap.metrics.intervals import standard_error
from gengap.metrics.metric import Metric
from gengap.samples.fixed_splits import TestSetSplit


def _is_clearly_better(other: Fit, fit: Fit) -> bool:
    metric = fit.settings.metric
    errors = [standard_error(metric.terms(held), held.clusters) for held in (other.held_out, fit.held_out)]
    loss = fit.estimate(metric).loss
    return bool(
        loss - other.estimate(metric).loss > max(CLEARLY * math.hypot(*errors), MATERIALLY * abs(loss))
    )


def unshifted(validated: Validated) -> Fit | None:
    """The same learner, scored on rows like its training rows, if it does clearly better there.

    New groups are no shift, since more groups do mend what they cost.
    """
    fit = validated.fit
    split = fit.samples.split
    if isinstance(split, TestSetSplit):
        other = validated.under(replace(fit.samples, split=split.inner))
        return other if other and _is_clearly_better(other, fit) else None
    return validated.shuffled if split.kind == "time" and validated.unseen.shuffled else None


def shift_share(fit: Fit, other: Fit | None, metric: Metric) -> float:
    """Of the loss. `other` comes from `unshifted`."""
    loss = fit.estimate(metric).loss if other else 0
    return float(np.clip(1 - other.estimate(metric).loss / loss, 0, 1)) if other and loss > 0 else 0.0
