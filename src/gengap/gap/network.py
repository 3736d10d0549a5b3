"""A trained network's gap: how much is the last layer's, and how much the features'?"""

from dataclasses import dataclass, replace

import numpy as np

from gengap.arrays import squared_norms
from gengap.errors import Caution
from gengap.intake.outputs import Head
from gengap.learners.base import Fit
from gengap.learners.measured import CrossEntropy, Measured, measure
from gengap.learners.ridge import RidgeFit, RidgeLearner
from gengap.metrics.intervals import Interval, difference_interval
from gengap.metrics.scores import Scores
from gengap.samples.samples import Samples

STRICT_LEVEL = 0.999  # a frozen backbone should almost never get the warning
LEAST_FEATURE_GAP = 0.05  # of the test error; a smaller one hardly lowers the learning curve


@dataclass(frozen=True)
class OwnHead:
    """The model as it is. Squared errors of a classifier are those of its probabilities."""

    outputs: str  # "values", "scores", "logits" or "probabilities"
    measured: Measured
    cross_entropy: CrossEntropy | None
    excess_train_error: float  # over the refitted last layer's
    distance: float  # root mean square from the refitted predictions on training rows, in target deviations


@dataclass(frozen=True)
class NetworkGap:
    """A network's gap, divided between its last layer and its features.

    Attributes:
        own: the model as it is: its `measured` scores and `cross_entropy`, and the `excess_train_error` and
            `distance` of its last layer from the refitted one. None if its outputs are for another task.
        refitted, refitted_gap: the scores of a ridge layer on its features, and their gap in squared error.
        last_layer_gap, last_layer_gap_interval: the part that any last layer would have on these features.
        feature_gap, feature_gap_interval: the rest.
        feature_overfit: whether training rows that the last layer never saw are still clearly easier than
            unseen rows. It is never true of a hub's general model.
        validated: whether validation rows judged that, so that it is no shift.
        relative_gap, target_variance: `refitted_gap` over the target's variance, and that variance.
        bound, verdict: 2N/P, for N features and P training rows; and "holds", "exceeded" or "undecided".
    """

    own: OwnHead | None
    refitted: Measured
    refitted_gap: float
    last_layer_gap: float
    last_layer_gap_interval: Interval
    feature_gap: float
    feature_gap_interval: Interval
    feature_overfit: bool
    validated: bool
    relative_gap: float
    target_variance: float
    bound: float
    verdict: str


def _distance(head: Head, fit: RidgeFit) -> float:
    train = fit.samples
    outputs = train.outputs
    assert outputs is not None
    layer = fit.layer()
    apart = 0.0
    for part, batch in fit.design(train).inputs.batches("Comparing heads"):
        own = head.predict(outputs.matrix(part))
        own = own if head.columns is None else own[:, head.columns]
        apart += squared_norms(own - layer(batch)).sum()
    return float(np.sqrt(apart / len(train) / (train.targets.variance or 1)))


def _measure(fit: Fit, trained: Scores, tested: Scores, level: float) -> Measured:
    return measure(trained, tested, fit.settings.metric, fit.samples.targets.classes, level)


def _own_head(head: Head, fit: RidgeFit, train: Samples, test: Samples) -> OwnHead:
    need = fit.settings.metric.need
    measured = _measure(fit, head.score(train, need), head.score(test, need), fit.settings.level)
    return OwnHead(
        outputs=head.kind.value,
        measured=measured,
        cross_entropy=measured.cross_entropy if head.kind.probabilistic else None,
        excess_train_error=measured.train_error - float(fit.trained.losses.mean()),
        distance=_distance(head, fit),
    )


def _training_rows_are_easier(fit: RidgeFit, tested: Scores) -> bool:
    """Whether held-out training rows clearly beat test rows, which shows that the features saw them."""
    strict = _measure(fit, fit.held_out, tested, STRICT_LEVEL)
    return strict.gap_interval.low > 0 and strict.gap > LEAST_FEATURE_GAP * strict.test_error


def _verdict(gap: Interval, bound: float) -> str:
    if gap.low > bound:
        return "exceeded"
    return "holds" if gap.high <= bound else "undecided"


def diagnose(
    chosen: Fit,
    test: Samples,
    head: Head | None,
    validation: Samples | None = None,
    is_pretrained: bool = False,
) -> NetworkGap:
    """Split a network's gap between its features and a ridge last layer, whichever learner was `chosen`.

    Only `validation` rows can tell fitted features from a test set that is drawn differently.
    """
    settings = chosen.settings
    fit = chosen if isinstance(chosen, RidgeFit) else RidgeLearner().exact(chosen.samples, settings)
    tested = replace(fit.score(test), weights=None)  # in the theory every row counts alike
    measured = _measure(fit, fit.trained, tested, settings.level)
    unseen = RidgeLearner().exact(test.distinct(), replace(settings, pool=None))  # no feature saw these rows
    rows = len(fit.samples.distinct())
    variance = fit.samples.targets.variance
    share, around = unseen.expected_gap(rows, fit.ridge * rows / len(fit.samples))
    alike = tested if validation is None else replace(fit.score(validation), weights=None)
    bound = 2 * fit.width / rows
    return NetworkGap(
        own=_own_head(head, fit, chosen.samples, test) if head else None,
        refitted=measured,
        refitted_gap=measured.gap,
        last_layer_gap=share,
        last_layer_gap_interval=around,
        feature_gap=measured.gap - share,
        feature_gap_interval=difference_interval(measured.gap, measured.gap_interval, share, around),
        feature_overfit=not is_pretrained and _training_rows_are_easier(fit, alike),
        validated=validation is not None,
        relative_gap=measured.gap / variance if variance else 0.0,
        target_variance=variance,
        bound=bound,
        verdict=_verdict(measured.gap_interval, bound * variance),
    )


def cautions(split: NetworkGap) -> list[Caution]:
    if not split.feature_overfit:
        return []
    other = "" if split.validated else ", or the test rows come from elsewhere"
    message = (
        f"The features were fitted to the training rows{other}, so the learning curve is too low. Training "
        "rows stay easier than unseen rows even when the last layer is fitted without them. The theory does "
        "not cover that part of the gap."
    )
    return [Caution("feature-overfit", message, harmless=split.validated)]
