"""The conversion of units that gives one set of numbers the distribution of another."""

from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from gengap.arrays import Array

QUANTILES = np.linspace(0.05, 0.95, 19)
SAME_SHAPE = 0.05  # the mean distance in rank between the two sets' quantiles after it, besides noise
ROUGH_SHAPE = 0.2  # the same for a certain conversion, which may come with another mix of rows
NOISE = 3  # standard errors
LARGE, HUGE = 2.5, 20  # factors, either way, that another mix of rows seldom gives, and never gives
# Powers of ten, units of time, and metric against imperial units.
USUAL = np.array([*10.0 ** np.arange(1, 10), 7, 12, 24, 60, 3600, 365.25, 2.54, 2.2046, 3.2808, 1.6093])
TEMPERATURES = ((5 / 9, -160 / 9), (1.8, 32), (1, 273.15), (1, -273.15))  # factors and offsets
COMMONEST = 20  # values of each set, whose ratios are tried as exact factors
NEAR = 1.6  # times the ratio of sizes, either way, since another mix of rows may have moved that
OVERLAP = 0.2  # share of the values that coincide under an exact factor
DIGITS = 12  # of a converted value, so that 3 × 0.1 does not fall beyond a tree's cut at 0.3


class Evidence(Enum):
    """How strongly the values alone speak for other units."""

    CERTAIN = auto()  # a huge factor, or one that turns values which training never has into its own
    LIKELY = auto()  # a large factor
    USUAL = auto()  # a small factor that is a usual conversion
    WEAK = auto()


@dataclass(frozen=True)
class Conversion:
    """A linear map from the new rows' units to the training units."""

    factor: float
    offset: float = 0.0
    evidence: Evidence = Evidence.WEAK

    def __call__(self, values: Array) -> Array:
        converted = values * self.factor + self.offset
        largest = np.abs(converted[np.isfinite(converted)]).max(initial=0) or 1
        return converted.round(DIGITS - int(np.log10(largest)))

    def instruction(self, name: str) -> str:
        amount = f"{abs(self.offset):,.5g}"
        if self.factor == 1:
            return f"add {amount} to {name}" if self.offset > 0 else f"subtract {amount} from {name}"
        if self.offset:
            verb = "add" if self.offset > 0 else "subtract"
            return f"multiply {name} by {self.factor:.5g} and {verb} {amount}"
        verb, size = ("multiply", self.factor) if self.factor > 1 else ("divide", 1 / self.factor)
        return f"{verb} {name} by {_rounded(size, 5):,.10g}"


def _rounded(factor: float, digits: int) -> float:
    """Round to significant digits. A factor below 1 is rounded through its inverse."""
    size = float(f"{max(factor, 1 / factor):.{digits}g}")
    return size if factor > 1 else 1 / size


def _step(values: Array) -> float:
    return float(np.diff(np.unique(values)).min(initial=np.inf))


def _overlap(old: Array, new: Array) -> float:
    """The share of values that the two sets have in common."""
    (known, old_counts), (values, new_counts) = (np.unique(one, return_counts=True) for one in (old, new))
    places = np.searchsorted(known, values - 1e-6 * np.abs(values)).clip(max=len(known) - 1)
    is_met = np.isclose(known[places], values, rtol=1e-6, atol=0)
    return float(np.minimum(old_counts[places] / len(old), new_counts / len(new))[is_met].sum())


def _exact_factor(old: Array, new: Array, rough: float) -> float | None:
    """A factor near `rough` that turns many new values into old ones, as it does for counts or prices."""
    commonest = []
    for values, counts in (np.unique(one, return_counts=True) for one in (old, new)):
        commonest.append(values[np.argsort(-counts, kind="stable")[:COMMONEST]])
    factors = np.unique(np.r_[np.outer(commonest[0], 1 / commonest[1]).ravel(), USUAL, 1 / USUAL])
    factors = factors[(rough / NEAR < factors) & (factors < rough * NEAR)]
    best = max(factors, key=lambda factor: _overlap(old, new * factor), default=rough)
    return float(best) if _overlap(old, new * best) >= max(OVERLAP, 2 * _overlap(old, new)) else None


def _by_factor(old: Array, new: Array) -> Conversion:
    """Estimate the factor as the ratio of geometric means, and snap it to an exact or a usual one."""
    old, new = old[old != 0], new[new != 0]
    logs = [np.log(np.abs(values)) for values in (old, new)]
    logs = [values.clip(*np.quantile(values, QUANTILES[[0, -1]])) for values in logs]
    ratio = logs[0].mean() - logs[1].mean()
    noise = NOISE * np.sqrt(sum(values.var() / len(values) for values in logs)) + 1e-3
    usual = float(USUAL[np.abs(np.log(USUAL) - abs(ratio)).argmin()] ** np.sign(ratio))
    is_usual = abs(np.log(usual) - ratio) <= noise
    is_on_one_grid = np.isclose(_step(old), _step(new), rtol=1e-6, atol=0)  # as whole numbers in both are
    exact = None if is_on_one_grid else _exact_factor(old, new, np.exp(ratio))
    if exact and (not is_usual or abs(np.log(exact) - ratio) <= noise):
        is_off_the_grid = not np.isclose(max(exact, 1 / exact) % 1, [0, 1], atol=1e-6).any()
        factor, is_certain = exact, is_off_the_grid and len(np.unique(new)) > COMMONEST / 2
    else:
        factor, is_certain = usual if is_usual else _rounded(np.exp(ratio), 3), False
    size = max(factor, 1 / factor)
    if is_certain or size >= HUGE:
        return Conversion(factor, evidence=Evidence.CERTAIN)
    if is_on_one_grid:
        return Conversion(factor if is_usual else 1.0)
    evidence = Evidence.LIKELY if size > LARGE else Evidence.USUAL if is_usual else Evidence.WEAK
    return Conversion(factor, evidence=evidence)


def _rank_distance(before: Array, after: Array) -> float:
    """The mean distance between two sets of quantiles, in ranks of the first, so that tails count little."""
    levels, places = np.unique(before, return_inverse=True)
    ranks = np.bincount(places, QUANTILES) / np.bincount(places)
    reach = np.ptp(before)
    knots = np.r_[levels[0] - reach, levels, levels[-1] + reach], np.r_[-0.5, ranks, 1.5]
    return float(np.abs(np.interp(after, *knots) - ranks[places]).mean())


def best_conversion(old: Array, new: Array) -> Conversion | None:
    """The factor, or the change of temperature scale, that gives the new values the distribution of the old.

    Other offsets are not tried, since rows from another range of the same units would look like them.
    """
    old, new = old[~np.isnan(old)], new[~np.isnan(new)]
    if not len(old) or not len(new):
        return None
    before, after = np.quantile(old, QUANTILES), np.quantile(new, QUANTILES)
    if not np.ptp(before) or not np.ptp(after):
        return None
    noise = NOISE * np.sqrt((1 / len(old) + 1 / len(new)) / 12)
    candidates = [_by_factor(old, new), *(Conversion(a, b, Evidence.USUAL) for a, b in TEMPERATURES)]
    distances = {
        one: _rank_distance(before, one(after)) for one in candidates if one.factor != 1 or one.offset
    }
    best = min(distances, key=distances.__getitem__)
    spreads = np.ptp(before), np.ptp(best(after))
    if max(spreads) > LARGE * min(spreads):  # a few tiny values have misled the ratio of sizes
        return None
    if best.evidence is Evidence.CERTAIN:
        return best if distances[best] <= ROUGH_SHAPE + noise else None
    allowed = min(SAME_SHAPE + noise, _rank_distance(before, after) / 2)
    return best if distances[best] <= allowed else None
