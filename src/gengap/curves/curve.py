"""A learning curve: the loss at any number of training rows, its interval, and the chance of any target."""

import copy
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import special

from gengap.arrays import Array
from gengap.curves import posterior
from gengap.curves.observed import Observed
from gengap.curves.posterior import Belief
from gengap.curves.prior import prior_of, shipped_weights
from gengap.metrics.intervals import critical_value

LARGEST_SIZE = 1e15  # stands for unlimited labels
FARTHEST = 64  # times the last size, which is as far as the calibration looks
TAIL_FREEDOM = 4  # the misses of forecasts have heavy tails, like Student's with so many degrees of freedom
CALIBRATED_SHARE = 0.95  # the quantile at which a belief's standard deviations are those of a Gaussian
# In logs, over a factor of e. With less, the narrowest forecasts of LCDB 1.1 cover too little far ahead.
LEAST_FORWARD_SD = 0.015
BACKWARD_SD = 0.08  # in logs, for each factor of e below the last size
LEAST_BACKWARD_SLOPE = 0.1
OWN_NOISE = 0.4  # of the level's noise: what the choice of folds adds, which no other learner shares


class Band(NamedTuple):
    """One value a size."""

    estimate: Array
    low: Array
    high: Array

    def covers(self, values: Array) -> Array:
        return (self.low <= values) & (values <= self.high)


class Change(NamedTuple):
    """Standard deviations of the log change from the measured loss to that at each size."""

    below: Array  # on either side, the part that other curves for the same labels may have in common
    above: Array
    own: Array


def deviations(share: Any, units: float = np.inf) -> Any:
    """How many of a belief's standard deviations from its centre a quantile lies."""
    calibrated = special.stdtrit(max(units - 1, 2), CALIBRATED_SHARE)
    return special.stdtrit(TAIL_FREEDOM, share) / special.stdtrit(TAIL_FREEDOM, CALIBRATED_SHARE) * calibrated


class Curve:
    """Less is better. `rows` are those at hand, and `units` the independent rows or groups among them.

    `units` is None for runs that were scored on a test set of their own, which more labels do not enlarge.
    """

    def __init__(
        self, seen: Observed, rows: int, units: int | None = None, weights: dict[str, Any] | None = None
    ):
        self.seen = seen
        self.rows = rows
        self.units = units
        self.level = seen.level
        self.shift_share = 0.0
        self._weights = weights or shipped_weights()
        self._prior = prior_of(seen, self._weights)
        self._points = posterior.evidence_of(seen)
        self._known = posterior.update(self._prior, self._points)

    def with_shift(self, share: float) -> Self:
        """For a loss of which this share comes from a shift, which more of the same rows do not mend."""
        shifted = copy.copy(self)
        shifted.shift_share = share
        return shifted

    def _deviations(self, share: float) -> float:
        return float(deviations(share, self.units or np.inf))

    def _share(self, distances: Array) -> Array:
        """The inverse of `_deviations`."""
        scale = special.stdtrit(TAIL_FREEDOM, CALIBRATED_SHARE) / self._deviations(CALIBRATED_SHARE)
        return special.stdtr(TAIL_FREEDOM, scale * distances)

    @property
    def quantile(self) -> float:
        return self._deviations((1 + self.level) / 2)

    def _forward(self, sizes: Array) -> Belief:
        horizon = posterior.horizon_of(self.seen, sizes)
        change = posterior.predict(self._prior, self._points, self._known, horizon)
        ahead = np.log(np.clip(sizes / self.seen.sizes[-1], 1, FARTHEST)) * (self.seen.expected is None)
        least = LEAST_FORWARD_SD * np.sqrt(ahead)
        centre = self.seen.logs[-1] + change.centre
        belief = Belief(centre, np.hypot(change.below, least), np.hypot(change.above, least))
        return self._held_back(belief) if self.shift_share else belief

    def _held_back(self, belief: Belief) -> Belief:
        """Only the rest of the loss falls. The lower end stays: a shift may cost a better model less."""
        start = self.seen.logs[-1]
        centre = start + np.log(self.shift_share + (1 - self.shift_share) * np.exp(belief.centre - start))
        below = belief.below + np.maximum(centre - belief.centre, 0) / deviations(CALIBRATED_SHARE)
        return Belief(centre, below, belief.above)

    def _backward(self, sizes: Array) -> Array:
        """The rise in log loss toward smaller sizes: through the points, made monotone, and on beyond."""
        seen = self.seen
        places = np.log(np.minimum(sizes / seen.sizes[-1], 1))
        if seen.expected:
            return seen.expected.change(seen.sizes[-1], places)
        rises = np.r_[seen.logs[:-1] - self._forward(seen.sizes[-1:]).centre, 0]
        rises = np.maximum.accumulate(rises[::-1])[::-1]
        slope = max(rises[0] / (-seen.places[0] or 1), self._known.slope.item(), LEAST_BACKWARD_SLOPE)
        return np.interp(places, seen.places, rises) + slope * np.maximum(seen.places[0] - places, 0)

    def belief(self, sizes: Array) -> Belief:
        centre, below, above = self._forward(sizes)
        rise = self._backward(sizes)
        backward = BACKWARD_SD * np.log(np.minimum(sizes / self.seen.sizes[-1], 1))
        below = np.minimum(np.hypot(below, backward), below + rise / 2)  # fewer rows are no better
        centre = np.minimum(centre + rise, 0 if self.seen.bounded else np.inf)
        return Belief(centre, below, np.hypot(above, backward))

    def band(self, sizes: Array) -> Band:
        """The loss on unseen rows."""
        centre, below, above = self.belief(sizes)
        logs = [centre, centre - self.quantile * below, centre + self.quantile * above]
        return Band(*np.exp(np.minimum(logs, 0 if self.seen.bounded else np.log(np.finfo(float).max / 1e3))))

    def chance(self, loss: float, sizes: Array) -> Array:
        """That so many rows bring the loss down to `loss`. It never falls, since rows can be left unused."""
        if self.seen.bounded and loss >= 1:
            return np.ones(len(sizes))
        every, places = np.unique(np.r_[sizes, self.sweep()], return_inverse=True)
        centre, below, above = self.belief(every)
        excess = (np.log(loss) if loss else -np.inf) - centre
        chances = self._share(excess / np.where(excess < 0, below, above))
        last = int(np.searchsorted(every, self.seen.sizes[-1]))
        earlier = np.minimum.accumulate(chances[last::-1])[:0:-1]
        return np.r_[earlier, np.maximum.accumulate(chances[last:])][places[: len(sizes)]]

    def chance_below(self, other: "Curve", size: float) -> float:
        """That this loss is the lower at a size, if the two forecasts miss independently."""
        mine, theirs = (curve.belief(np.array([size])) for curve in (self, other))
        lead = theirs.centre - mine.centre
        spread = np.where(lead < 0, np.hypot(mine.below, theirs.above), np.hypot(mine.above, theirs.below))
        return self._share(lead / spread).item()

    def change(self, sizes: Array) -> Change:
        """What is uncertain beyond the noise of the rows at hand."""
        _, *sides = self._forward(np.r_[self.seen.sizes[-1], sizes])
        below, above = (np.sqrt(np.maximum(side[1:] ** 2 - side[0] ** 2, 0)) for side in sides)
        by_folds = 0 if self.seen.expected else OWN_NOISE * self.seen.noise
        return Change(below, above, np.full(len(sizes), by_folds))

    def sweep(self) -> Array:
        """Sizes from the least that was tried to the limit, 2% apart as far as anyone could go."""
        last = self.seen.sizes[-1]
        least = 2 if self.seen.expected else max(round(self.seen.sizes[0]), 1)
        steps = np.exp(np.arange(np.log(least), np.log(1e6 * last), 0.02)).round()
        return np.unique(np.r_[steps, last, self.rows, max(LARGEST_SIZE, 1e7 * last)])

    def after(self, size: float) -> "Curve":
        """The curve once one more size has been measured, and has come out as forecast."""
        return self._extended(size).with_shift(self.shift_share)

    def _extended(self, size: float) -> "Curve":
        seen = self.seen
        if size in seen.sizes:
            more = replace(seen, runs=seen.runs + 1 / min(len(seen.sizes), 3))
            return Curve(more, self.rows, self.units, self._weights)
        at = int(np.searchsorted(seen.sizes, size))
        test = np.insert(seen.test, at, self.band(np.array([size])).estimate.item())
        train = seen.train
        if train is not None:
            train = np.insert(train, at, np.interp(size, seen.sizes, train))
        growth = max(size / seen.sizes[-1], 1) if self.units else 1
        reach = seen.noise * critical_value(seen.level) / np.sqrt(growth)
        more = replace(
            seen,
            sizes=np.insert(seen.sizes, at, size),
            test=test,
            train=train,
            high=None if seen.high is None else test[-1] * np.exp(reach),
            crowding=seen.crowding / growth,
        )
        return Curve(more, max(self.rows, int(size)), self.units and int(self.units * growth), self._weights)

    def train(self, sizes: Array) -> Array | None:
        """The loss on training rows, where the curve knows it."""
        return None

    def ridges(self, sizes: Array) -> Band | None:
        """The best penalty and the range that does nearly as well, where the curve knows them."""
        return None

    def tail_from(self) -> float:
        """The size past which an assumed spectrum changes the forecast; infinite if none does."""
        return np.inf


def first_crossing(sizes: Array, excess: Array) -> float:
    """The least size at which `excess` is no longer positive; infinite if there is none."""
    met = excess <= 0
    if not met.any():
        return np.inf
    at = int(met.argmax())
    if not at:
        return int(sizes[0])
    share = excess[at - 1] / (excess[at - 1] - excess[at])
    return int(np.ceil(sizes[at - 1] + share * (sizes[at] - sizes[at - 1])))
