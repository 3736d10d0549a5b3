"""A trained network's gap: how much is the last layer's, and how much the features'?"""

from dataclasses import dataclass

import numpy as np

from gengap.analysis.estimates import width_of
from gengap.analysis.fitting import Fit
from gengap.analysis.measured import Measured, measure
from gengap.analysis.pilot import outlook
from gengap.analysis.predictions import Head
from gengap.analysis.problem import Problem
from gengap.arrays import squared_norms
from gengap.errors import Caution
from gengap.theory.intervals import Interval, difference_interval, mean_interval

STRICT_LEVEL = 0.999  # a frozen backbone should almost never get the warning
MATERIAL = 0.05  # of the test error
SHARE_ERROR = 0.25  # how far off the theory's gap may be on real features


@dataclass(frozen=True)
class CrossEntropy:
    train: float
    test: float
    gap: float
    gap_interval: Interval


@dataclass(frozen=True)
class OwnHead:
    """The model as it is. Squared errors of a classifier are those of its probabilities."""

    outputs: str  # "values", "scores", "logits" or "probabilities"
    measured: Measured
    cross_entropy: CrossEntropy | None
    excess_train_error: float  # over the refitted last layer's
    distance: float  # root mean square from the refitted predictions on training rows, in target deviations


@dataclass(frozen=True)
class Network:
    """The refitted gap is `last_layer_gap`, an estimate from held-out features, plus `feature_gap`."""

    own: OwnHead | None  # None for a backbone whose head is for another task
    refitted_gap: float
    last_layer_gap: float
    last_layer_gap_interval: Interval
    feature_gap: float
    feature_gap_interval: Interval
    feature_overfit: bool
    relative_gap: float  # the refitted gap over T, the target's variance
    bound: float  # 2N/P
    verdict: str  # on Eq. 11: "holds", "exceeded" or "undecided"


def _own_head(head: Head, fit: Fit, held: Problem, ridge: float, level: float) -> OwnHead:
    train, system, outputs = fit.problem, fit.system, fit.problem.data.outputs
    assert outputs is not None
    (trained, before), (tested, after) = head.score(train), head.score(held)
    entropy = None
    if before is not None and after is not None:
        ends = [
            (float(values.mean()), mean_interval(values, level, p.clusters))
            for values, p in [(after, held), (before, train)]
        ]
        entropy = CrossEntropy(
            ends[1][0], ends[0][0], ends[0][0] - ends[1][0], difference_interval(*ends[0], *ends[1])
        )
    weights, apart = system.weights(ridge), 0.0
    for part, batch in train.data.inputs.batches("Comparing heads"):
        own = head.predict(outputs.matrix(part))
        apart += squared_norms(
            system.residuals(batch, own if head.columns is None else own[:, head.columns], weights)
        ).sum()
    return OwnHead(
        outputs=head.kind,
        measured=measure("test set", trained, tested, level, train.clusters, held.clusters),
        cross_entropy=entropy,
        excess_train_error=float(trained.losses.mean() - fit.at(ridge).trained.losses.mean()),
        distance=float(np.sqrt(apart / len(train) / (system.target_variance or 1))),
    )


def _last_layer_gap(unseen: Fit, rows: int, ridge: float, level: float, seed: int) -> tuple[float, Interval]:
    """The theory's gap for `rows` training rows whose features were not fitted to them."""
    view, size = outlook(unseen, level, seed), np.array([float(rows)])
    own = size * view.shape.rows / view.rows
    curve, best = (
        view.shape.path.at_ridge(own, ridge * view.shape.rows / view.rows),
        view.shape.path.at_best_ridge(own),
    )
    (estimate,), (low,), (high,) = view.errors(size)
    share = float(((curve.test_error - curve.train_error) / best.test_error).item() * view.leverage_ratio)
    return share * estimate, Interval(share * low * (1 - SHARE_ERROR), share * high * (1 + SHARE_ERROR))


def _training_rows_are_easier(fit: Fit, held: Problem, ridge: float) -> bool:
    """Left out of the last layer, a training row is as hard as a test row, unless the features saw it."""
    strict = measure(
        "test set",
        fit.at(ridge).held_out,
        fit.score(held, ridge),
        STRICT_LEVEL,
        fit.problem.clusters,
        held.clusters,
    )
    return strict.gap_interval.low > 0 and strict.gap > MATERIAL * strict.test_error


def diagnose(
    fit: Fit,
    held: Problem,
    unseen: Fit,
    head: Head | None,
    ridge: float,
    measured: Measured,
    level: float,
    seed: int,
) -> Network:
    """`unseen` is a fit of the distinct rows of `held`."""
    rows, variance = len(fit.problem.distinct()), fit.system.target_variance
    share, around = _last_layer_gap(unseen, rows, ridge * rows / len(fit.problem), level, seed)
    rest = difference_interval(measured.gap, measured.gap_interval, share, around)
    bound, gap = 2 * width_of(fit.system) / rows, measured.gap_interval
    return Network(
        own=_own_head(head, fit, held, ridge, level) if head else None,
        refitted_gap=measured.gap,
        last_layer_gap=share,
        last_layer_gap_interval=around,
        feature_gap=measured.gap - share,
        feature_gap_interval=rest,
        feature_overfit=_training_rows_are_easier(fit, held, ridge),
        relative_gap=measured.gap / variance if variance else 0.0,
        bound=bound,
        verdict="exceeded"
        if gap.low > bound * variance
        else "holds"
        if gap.high <= bound * variance
        else "undecided",
    )


def cautions(network: Network | None, head: Head | None) -> list[Caution]:
    if network is None and head is not None:
        message = (
            "The model's outputs match this target. If it was trained on these rows, their features are "
            "fitted to them and held-out errors here are too low. Use rows that it has not seen, or analyze "
            "with --test."
        )
        return [Caution("seen-rows", message)]
    if network is not None and network.feature_overfit:
        message = (
            "Training rows stay easier than test rows even when the last layer is fitted without them. The "
            "features were fitted to the training rows, or the test rows come from elsewhere. The theory "
            "does not cover that part of the gap, and the learning curve, made from training rows, is too "
            "low."
        )
        return [Caution("feature-overfit", message)]
    return []
