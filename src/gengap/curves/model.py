"""The curve of any learner, continued from a few measured sizes. docs/forecast.md explains the method.

Three free constants fitted to four noisy points go astray, so no curve is fitted to the points alone.
They are reduced to a few `traits`, and a small network, calibrated on real learning curves, turns
those into the constants of

    log loss(k × the last size) = level − slope·(1 − k^−decay)/decay

and the width of its interval. benchmarks/calibrate_curves.py rebuilds its weights, model.json.
"""

import json
from dataclasses import dataclass
from enum import Enum
from functools import cache, cached_property
from importlib import resources
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from gengap.arrays import Array
from gengap.curves.curve import Band, Change, Curve
from gengap.metrics.table import Family

WINDOW = 12  # sizes more than so many times below the last say little about what follows it
MANY_RUNS = 6  # at one size, as a forecast makes; more count as no more
CALIBRATED_QUANTILE = float(special.ndtri(0.95))
DOUBT_DECAYS = (0.2, 0.45)  # below and above: a loss can fall further than it can rise
OWN_NOISE = 0.4  # of the level's noise: what the choice of folds adds, which no other learner shares
FLAT_SLOPE = 0.02  # in logs: under 1.5% for twice the rows
ERRATIC_STEP = 0.1
ODD_DOUBT = 0.07  # in the slope
BACKWARD_DOUBT = 0.08  # in logs, for each factor of e below the last size


@dataclass(frozen=True)
class Observed:
    """Mean losses at increasing sizes, and what else is known of them."""

    sizes: Array
    test: Array
    train: Array | None
    high: float | None  # the upper end of the last loss's interval, from its test rows alone
    level: float  # of that interval
    family: Family
    baseline: float | None  # the best constant predictor's loss
    runs: float  # behind each mean

    @property
    def bounded(self) -> bool:
        return self.family in (Family.RATE, Family.SHARE)

    @cached_property
    def least(self) -> float:
        """A loss that is too small to be told from zero. No mistakes so far is no promise of none."""
        unseen = 0.002 * self.bounded if self.high is None else (self.high - self.test[-1]) / 4
        return max(min(unseen, self.test[-1] or unseen), 1e-6 * self.test.max(), 1e-300)

    @cached_property
    def logs(self) -> Array:
        return np.log(np.maximum(self.test, self.least))

    @cached_property
    def noise(self) -> float:
        """The standard error of the last log loss. If it is not known, that of a thousand rows."""
        loss = np.exp(self.logs[-1])
        if self.high is None:
            return float(np.log1p(np.sqrt(max(1 - loss, 0.1) / loss / 1000))) if self.bounded else 0.045
        return float(
            np.clip(np.log(max(self.high, loss) / loss) / special.ndtri((1 + self.level) / 2), 1e-3, 1.5)
        )


def _line(x: Array, y: Array) -> tuple[float, float]:
    """The value at x = 0 and the slope, with more weight on larger sizes."""
    if len(x) < 2:
        return float(y[-1]), 0.0
    weights = np.exp(x / 2)
    weights /= weights.sum()
    offsets = x - weights @ x
    slope = (weights * offsets) @ y / (weights @ offsets**2)
    return float(weights @ y - slope * (weights @ x)), float(slope)


def _window(seen: Observed) -> tuple[Array, slice]:
    """Log sizes, with 0 at the last, and which points they are."""
    first = min(int(np.searchsorted(seen.sizes, seen.sizes[-1] / WINDOW)), max(len(seen.sizes) - 3, 0))
    return np.log(seen.sizes[first:] / seen.sizes[-1]), slice(first, None)


def traits(seen: Observed) -> dict[str, float]:
    """What the network reads. Each is about 1 in size, and 0 where it is not known."""
    x, near = _window(seen)
    y = seen.logs[near] - seen.logs[-1]
    at_last, slope = _line(x, y)
    _, late_slope = _line(x[-2:], y[-2:])
    _, later_slope = _line(x[-3:], y[-3:])
    loss = np.exp(seen.logs[-1])
    found = {
        "slope": np.arcsinh(5 * slope),
        "slope of the last three": np.arcsinh(5 * later_slope),
        "slope of the last two": np.arcsinh(5 * late_slope),
        "line above the last": np.arcsinh(10 * at_last),
        "scatter": np.arcsinh(15 * np.std(y - at_last - slope * x)),
        "span": min(-x[0], 3) - 2,
        "runs": np.log(min(seen.runs, MANY_RUNS)) - 1,
        "size": np.clip(np.log(seen.sizes[-1] / 500), -3, 3.5) / 1.5,
        "noise": np.log(seen.noise / 0.07).clip(-2.5, 2.5),
        "noise unknown": seen.high is None,
        "loss, if bounded": np.log(max(loss, 1e-3) / 0.15) if seen.bounded else 0,
        "rests on classes": seen.family is Family.SHARE,
        "squares": seen.family is Family.SQUARES,
        "other mean": seen.family is Family.MEAN,
        "baseline unknown": not seen.baseline,
        "loss over baseline": np.log(np.clip(loss / seen.baseline, 0.03, 3) / 0.6) * 1.5
        if seen.baseline
        else 0,
        "training unknown": seen.train is None,
        **_gap_traits(seen, x, near),
    }
    return {name: float(value) for name, value in found.items()}


def _gap_traits(seen: Observed, x: Array, near: slice) -> dict[str, Any]:
    """The loss that is left with unlimited rows lies between the training and the test loss."""
    names = "training share", "memorises", "training slope", "gap slope"
    if seen.train is None:
        return dict.fromkeys(names, 0)
    loss = np.exp(seen.logs[-1])
    share = np.minimum(seen.train[near] / loss, 10)
    gaps = np.exp(seen.logs[near]) / loss - share
    at_last, rise = _line(x, share)
    last = np.clip((at_last + share[-1]) / 2, 0, 1.3)
    values = 2.5 * last - 1.25, np.exp(-20 * last), np.arcsinh(6 * rise), np.arcsinh(3 * _line(x, gaps)[1])
    return dict(zip(names, values, strict=True))


def line_offset(seen: Observed) -> float:
    """How far above the last log loss the line through the points passes."""
    x, near = _window(seen)
    return float(np.clip(_line(x, seen.logs[near] - seen.logs[-1])[0], -1.5, 1.5))


class Constants(NamedTuple):
    """In logs. The doubts are standard deviations; each pair is for below and above."""

    shift: Any  # from the last measured loss to the curve
    slope: Any
    decay: Any
    level_doubts: tuple[Any, Any]
    slope_doubts: tuple[Any, Any]

    def widened(self, level: float, slope: float) -> "Constants":
        return self._replace(
            level_doubts=(level * self.level_doubts[0], level * self.level_doubts[1]),
            slope_doubts=(slope * self.slope_doubts[0], slope * self.slope_doubts[1]),
        )


OUTPUTS = (
    "line's weight",
    "shift",
    "slope",
    "decay",
    "level below",
    "level above",
    "run",
    "slope below",
    "slope above",
)


def constants(outputs: Any, noise: Any, offset: Any, xp: Any = np) -> Constants:
    """From the network's `OUTPUTS`. `xp` is NumPy, or PyTorch in the calibration."""
    weight, shift, slope, decay, below, above, run, flatter, steeper = outputs

    def level_doubt(side: Any) -> Any:
        return xp.hypot(noise * xp.exp(0.1 + 0.4 * xp.tanh(side)), xp.exp(run - 4))

    return Constants(
        shift=(0.5 + 0.7 * xp.tanh(weight)) * offset + 0.7 * xp.tanh(shift) * noise,
        slope=0.5 + 0.5 * xp.tanh(slope - 0.9),
        decay=0.55 + 0.45 * xp.tanh(decay - 0.5),
        level_doubts=(level_doubt(below), level_doubt(above)),
        slope_doubts=(0.3 + 0.3 * xp.tanh(flatter - 1), 0.3 + 0.3 * xp.tanh(steeper - 1)),
    )


def stretch(factor: Any, decay: Any) -> Any:
    """log(factor), levelling off at 1/decay."""
    return (1 - factor**-decay) / decay


def ahead(given: Constants, factor: Any, xp: Any = np) -> tuple[Any, Any, Any]:
    """The log change at `factor` ≥ 1 times the last size, and its standard deviations below and above."""
    sides = zip(given.level_doubts, given.slope_doubts, DOUBT_DECAYS, strict=True)
    below, above = (xp.hypot(level, slope * stretch(factor, decay)) for level, slope, decay in sides)
    return given.shift - given.slope * stretch(factor, given.decay), below, above


@cache
def shipped_weights() -> dict[str, Any]:
    return json.loads(resources.files(__package__).joinpath("model.json").read_text(encoding="utf-8"))


def respond(seen: Observed, weights: dict[str, Any]) -> Constants:
    """One hidden layer of tanh units."""
    values = {**traits(seen), "bias": 1.0}
    hidden = np.tanh(sum(value * np.array(weights["hidden"][name]) for name, value in values.items()))
    outputs = [np.dot(weights["outputs"][name], np.r_[hidden, 1]) for name in OUTPUTS]
    given = constants(outputs, seen.noise, line_offset(seen))
    return given.widened(weights["widening"], weights["widening"])


class Oddity(Enum):
    """A curve of which the calibration has seen few."""

    FLAT = "does not improve as the rows grow"
    RISING = "gets worse as the rows grow"
    ERRATIC = "goes up and down as the rows grow"


def oddity(seen: Observed) -> Oddity | None:
    x, near = _window(seen)
    y = seen.logs[near]
    steps = np.diff(y)
    _, slope = _line(x, y)
    swing = max(ERRATIC_STEP, 2 * seen.noise)
    if len(steps) > 1 and steps.max() > swing and steps.min() < -swing:
        return Oddity.ERRATIC
    if slope > FLAT_SLOPE:
        return Oddity.RISING
    return Oddity.FLAT if len(steps) and slope > -FLAT_SLOPE else None


def _wary(given: Constants, seen: Observed) -> Constants:
    """Allow for the runs' own scatter, for a rise going on, and for a fall that has not begun."""
    x, near = _window(seen)
    y = seen.logs[near]
    at_last, slope = _line(x, y)
    scatter = np.std(y - at_last - slope * x)
    return given._replace(
        level_doubts=(np.hypot(given.level_doubts[0], scatter), np.hypot(given.level_doubts[1], scatter)),
        slope_doubts=(
            np.hypot(given.slope_doubts[0], ODD_DOUBT),
            np.hypot(given.slope_doubts[1], max(slope, 0) / 2),
        ),
    )


class ModelledCurve(Curve):
    def __init__(
        self,
        seen: Observed,
        rows: int,
        units: int,
        weights: dict[str, Any] | None = None,
        wary: bool = False,
        crowding: float = 0.0,
    ):
        """With `wary`, an odd curve gets a wider interval.

        `crowding` is the features' effective number a row. Near 1, a steep fall may be yet to come.
        """
        self.seen = seen
        self.rows = rows
        self.units = units
        self.level = seen.level
        self.constants = respond(seen, weights or shipped_weights())
        below, above = self.constants.slope_doubts
        self.constants = self.constants._replace(slope_doubts=(np.hypot(below, crowding / 2), above))
        if wary and oddity(seen):
            self.constants = _wary(self.constants, seen)

    def _behind(self, sizes: Array) -> Array:
        """The rise in log loss toward smaller sizes: through the points, made monotone, and on beyond."""
        seen = self.seen
        places = np.log(seen.sizes)
        rises = np.r_[seen.logs[:-1] - seen.logs[-1] - self.constants.shift, 0]
        rises = np.maximum.accumulate(rises[::-1])[::-1]
        slope = rises[0] / (places[-1] - places[0]) if len(places) > 1 else 0
        beyond = np.maximum(places[0] - np.log(sizes), 0)
        return np.interp(np.log(sizes), places, rises) + max(slope, self.constants.slope, 0.1) * beyond

    def band(self, sizes: Array) -> Band:
        seen = self.seen
        factors = sizes / seen.sizes[-1]
        change, below, above = ahead(self.constants, np.maximum(factors, 1))
        centre = seen.logs[-1] + change + self._behind(sizes)
        backward = BACKWARD_DOUBT * np.log(np.minimum(factors, 1))
        low = centre - self.quantile * np.hypot(below, backward)
        low = np.maximum(low, seen.logs[-1] + change - self.quantile * below)  # fewer rows are no better
        high = centre + self.quantile * np.hypot(above, backward)
        return Band(*np.exp(np.minimum([centre, low, high], 0 if seen.bounded else np.inf)))

    def sweep(self) -> Array:
        """Nothing is known of fewer rows than were tried."""
        sizes = super().sweep()
        return np.r_[round(self.seen.sizes[0]), sizes[sizes > round(self.seen.sizes[0])]]

    def change(self, sizes: Array) -> Change:
        factors = np.maximum(sizes / self.seen.sizes[-1], 1)
        sides = zip(self.constants.slope_doubts, DOUBT_DECAYS, strict=True)
        shared = np.mean([slope * stretch(factors, decay) for slope, decay in sides], axis=0)
        return Change(shared, np.full(len(sizes), OWN_NOISE * self.seen.noise))
