"""A fit's learning curve in any metric: by its own theory, or from its refits and the curve model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from gengap.arrays import Array
from gengap.curves.curve import Band, Curve
from gengap.curves.observed import Observed
from gengap.forecasting.shift import shift_share
from gengap.learners.base import Fit
from gengap.learners.capabilities import own_curve
from gengap.learners.points import Point, observed
from gengap.metrics.table import ACCURACY, ERROR, Metric


@dataclass(frozen=True)
class ScoreCurve:
    """A measured learning curve, as means over the fits of each size.

    Attributes:
        sizes: numbers of training rows.
        score, score_low, score_high: on unseen rows, with the interval.
        train_score: on the training rows, if that is known.
    """

    sizes: Array
    train_score: Array | None
    score: Array
    score_low: Array
    score_high: Array

    @classmethod
    def of(cls, points: list[Point], metric: Metric) -> "ScoreCurve":
        sizes, train, test, low, high = np.array(points).T
        return cls(
            sizes.round().astype(int), metric.score(train), metric.score(test), *metric.scores(low, high)
        )


def _measured(fits: Sequence[Fit], metric: Metric) -> Observed:
    """The mean of the fits' measured curves, without any on which the metric is undefined at some size."""
    first = fits[0]
    runs = [fit.points(metric) for fit in fits]
    means = np.mean([points for points in runs if len(points) == len(runs[0])], axis=0)
    baseline = metric.baseline(first.samples.targets.values, first.samples.weights)
    return observed(
        [Point(*mean) for mean in means], metric, baseline, first.settings.level, first.validation.runs
    )


def curve_of(fit: Fit, metric: Metric, repeats: Sequence[Fit] = ()) -> Curve:
    """The learning curve of a fit to distinct rows. Its points are averaged with those of its `repeats`."""
    if own := own_curve(fit, metric):
        return own
    samples = fit.samples
    seen = replace(
        _measured([fit, *repeats], metric),
        crowding=fit.validation.crowding,
        classes=len(samples.targets.classes or ()),
        squared=_measured([fit, *repeats], ERROR),
    )
    return Curve(seen, len(samples), samples.units)


def in_scores(band: Band, metric: Metric) -> Band:
    return Band(metric.score(band.estimate), *metric.scores(band.low, band.high))


@dataclass(frozen=True)
class Curves:
    """The losses that a forecast gives."""

    metric: Metric
    chosen: Curve
    errors: Curve
    rates: Curve | None

    @classmethod
    def of(cls, fit: Fit, unshifted: Fit | None = None, repeats: Sequence[Fit] = ()) -> "Curves":
        def curve(metric: Metric) -> Curve:
            return curve_of(fit, metric, repeats).with_shift(shift_share(fit, unshifted, metric))

        rates = curve(ACCURACY.deciding_as(fit.settings.metric)) if fit.samples.targets.classes else None
        return cls(fit.settings.metric, curve(fit.settings.metric), curve(ERROR), rates)

    def at(self, sizes: Array) -> dict[str, Array | None]:
        """The fields of a forecast that have one value a size."""
        score = in_scores(self.chosen.band(sizes), self.metric)
        test = self.errors.band(sizes)
        train = self.errors.train(sizes)
        ridges = self.errors.ridges(sizes)
        accuracy = in_scores(self.rates.band(sizes), ACCURACY) if self.rates else None
        return {
            "sizes": sizes,
            "score": score.estimate,
            "score_low": score.low,
            "score_high": score.high,
            "test_error": test.estimate,
            "low": test.low,
            "high": test.high,
            "train_error": train,
            "gap": None if train is None else test.estimate - train,
            "ridge": ridges and ridges.estimate,
            "ridge_low": ridges and ridges.low,
            "ridge_high": ridges and ridges.high,
            "accuracy": accuracy and accuracy.estimate,
            "accuracy_low": accuracy and accuracy.low,
            "accuracy_high": accuracy and accuracy.high,
        }
