import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from gengap.curves import posterior
from gengap.curves.curve import LARGEST_SIZE, Curve
from gengap.curves.observed import Observed
from gengap.curves.prior import prior_of, shipped_weights
from gengap.metrics.metric import Family


def observed(sizes, losses, family=Family.MEAN):
    return Observed(np.array(sizes, float), np.array(losses, float), None, None, 0.9, family, None, 1)


def curve(sizes, losses, family=Family.MEAN):
    return Curve(observed(sizes, losses, family), int(sizes[-1]))


def test_the_closed_form_equals_gaussian_conditioning():
    """The level's flat prior is a very wide Gaussian here."""
    seen = observed([100, 200, 400, 800, 1600], [0.5, 0.41, 0.37, 0.31, 0.3])
    prior = prior_of(seen, shipped_weights())
    logs, back = seen.logs - seen.logs[-1], -seen.places
    wander = posterior.wander(np.minimum.outer(back, back), np.maximum.outer(back, back))
    usual = np.r_[0, prior.slope + prior.persistence * seen.slope]
    variances = np.diag(np.r_[30, prior.slope_sd] ** 2)
    decays = stats.t.pdf(posterior.DECAYS, 4, prior.decay, prior.decay_sd) * np.gradient(posterior.DECAYS)
    weights, means = [], []
    for a, b in posterior.STRENGTHS:
        scatter = np.diag((prior.scatter * seen.noise * np.exp(a)) ** 2 * np.exp(back / 2))
        for shape, chance in zip(posterior.shapes(seen, seen.places), decays, strict=True):
            design = np.c_[np.ones(5), shape]
            covariance = design @ variances @ design.T + scatter + (prior.roughness * np.exp(b)) ** 2 * wander
            misses = logs - design @ usual
            pull = np.linalg.solve(covariance, misses)
            density = np.exp(-misses @ pull / 2) / np.sqrt(np.linalg.det(covariance))
            weights.append(density * chance * np.exp(-abs(a) - abs(b)))
            means.append(usual + variances @ design.T @ pull)
    known = posterior.update(prior, posterior.evidence_of(seen))
    assert np.r_[known.level, known.slope] == pytest.approx(np.average(means, 0, weights), abs=1e-4)


def test_the_wandering_is_an_integrated_random_walk(rng):
    slopes, levels = np.cumsum(rng.normal(0, 0.1, (2, 20_000, 200)), axis=2)
    paths = 0.01 * np.cumsum(slopes, axis=1) + np.sqrt(posterior.LEVEL_WANDER) * levels
    assert np.mean(paths[:, 99] * paths[:, 199]) == pytest.approx(posterior.wander(1, 2), rel=0.05)


@pytest.mark.parametrize(("floor", "power"), [(0, 0.15), (0, 0.7), (0.5, 0.4), (3, 0.5)])
def test_precise_points_overrule_the_prior(floor, power):
    sizes = np.geomspace(1e6, 1e8, 200)
    before, truth = floor + (np.array([1e8, 4e8]) / 1e8) ** -power
    guess = curve(sizes, floor + (sizes / 1e8) ** -power).band(np.array([4e8])).estimate.item()
    assert np.log(guess / before) == pytest.approx(np.log(truth / before), rel=0.2)


def test_scattered_points_give_a_wider_interval(rng):
    sizes = np.geomspace(1e4, 1e6, 50)
    smooth, rough = (
        curve(sizes, sizes**-0.2 * rng.lognormal(0, scatter, 50)).band(np.array([2e6]))
        for scatter in (0.001, 0.1)
    )
    assert np.log(rough.high / rough.low) > 3 * np.log(smooth.high / smooth.low)


def test_the_chance_at_an_intervals_ends_is_its_level():
    one, size = curve([250, 500, 1000, 2000], [0.31, 0.26, 0.22, 0.19]), np.array([5000.0])
    chances = [one.chance(end.item(), size).item() for end in one.band(size)]
    assert chances == pytest.approx([0.5, 0.05, 0.95], abs=1e-3)


LOSSES = st.lists(st.floats(0.001, 1), min_size=2, max_size=30)


@given(LOSSES, st.floats(0.001, 0.9), st.sampled_from([Family.RATE, Family.MEAN]))
def test_a_chance_grows_with_the_rows_and_with_a_lower_aim(losses, target, family):
    one = curve(np.geomspace(50, 5000, len(losses)).round(), losses, family)
    sizes = np.geomspace(10, 1e9, 20)
    hard, easy = (one.chance(loss, sizes) for loss in (target, 1.1 * target))
    assert (np.diff(np.r_[0, hard, 1]) >= 0).all()
    assert (hard <= easy).all()


@given(LOSSES)
def test_unlimited_rows_are_hardly_worse_than_those_at_hand(losses):
    one = curve(np.geomspace(50, 5000, len(losses)).round(), losses)
    now, unlimited = one.band(np.array([5000, LARGEST_SIZE])).high
    assert unlimited <= 1.2 * now
