"""What a shift costs: the loss on later rows, or on a test set, that more of the same rows do not mend."""

from dataclasses import replace

import numpy as np

from gengap.learners.base import Fit
from gengap.learners.pairs import is_clearly_harder
from gengap.learners.validation import Validated
from gengap.metrics.metric import Metric
from gengap.samples.fixed_splits import TestSetSplit


def unshifted(validated: Validated) -> Fit | None:
    """The same learner, scored on rows like its training rows, if it does clearly better there.

    New groups are no shift, since more groups do mend what they cost.
    """
    fit = validated.fit
    split = fit.samples.split
    if isinstance(split, TestSetSplit):
        other = validated.under(replace(fit.samples, split=split.inner))
        return other if other and is_clearly_harder(fit, other) else None
    shuffled = validated.shuffled if split.kind == "time" else None
    return shuffled if shuffled and is_clearly_harder(fit, shuffled) else None


def shift_share(fit: Fit, other: Fit | None, metric: Metric) -> float:
    """Of the loss. `other` comes from `unshifted`."""
    loss = fit.estimate(metric).loss if other else 0
    return float(np.clip(1 - other.estimate(metric).loss / loss, 0, 1)) if other and loss > 0 else 0.0
