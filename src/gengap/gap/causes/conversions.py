"""The conversion of units that gives one set of numbers the distribution of another."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from gengap.arrays import Array

QUANTILES = np.linspace(0.05, 0.95, 19)
CLOSER = 0.2  # a conversion leaves at most this share of the distance between the two sets' quantiles
SAME_SHAPE = 0.25  # and at most this share of the old quantiles' spread, besides noise
NOISE = 3  # standard errors
EVIDENT = 2.5  # a factor beyond this, either way, seldom comes from another mix of rows
# Powers of ten, units of time, and metric against imperial units.
USUAL = np.array([*10.0 ** np.arange(1, 10), 7, 12, 24, 60, 3600, 365.25, 2.54, 2.2046, 3.2808, 1.6093])
COMMONEST = 20  # values of each set, whose ratios are tried as exact factors
NEAR = 1.6  # times the ratio of sizes, either way, since another mix of rows may have moved that
# Shares of the values that coincide under an exact factor. Rounded ones reach a half under a wrong factor.
SOME_OVERLAP, SURE_OVERLAP = 0.2, 0.55
DIGITS = 12  # of a converted value, so that 3 × 0.1 does not fall beyond a tree's cut at 0.3


@dataclass(frozen=True)
class Conversion:
    """From the new rows' units to those of training."""

    factor: float
    offset: float = 0.0

    def __call__(self, values: Array) -> Array:
        converted = values * self.factor + self.offset
        largest = np.abs(converted[np.isfinite(converted)]).max(initial=0) or 1
        return converted.round(DIGITS - int(np.log10(largest)))

    @property
    def _size(self) -> float:
        return max(self.factor, 1 / self.factor)

    @property
    def is_evident(self) -> bool:
        """Whether it shows other units even where no score can confirm that."""
        return not self.offset and self._size > EVIDENT

    @property
    def is_usual(self) -> bool:
        return not self.offset and bool(np.isclose(USUAL, self._size, rtol=1e-3).any())

    def instruction(self, name: str) -> str:
        amount = f"{abs(self.offset):,.10g}"
        if self.factor == 1:
            return f"add {amount} to {name}" if self.offset > 0 else f"subtract {amount} from {name}"
        if self.factor < 1 and not self.offset:
            return f"divide {name} by {1 / self.factor:,.10g}"
        scaled = f"multiply {name} by {self.factor:,.10g}"
        return f"{scaled} and {'add' if self.offset > 0 else 'subtract'} {amount}" if self.offset else scaled


def _rounded(value: float, digits: int = 3) -> float:
    return float(f"{value:.{digits}g}")


def _exact_factor(old: Array, new: Array, rough: float) -> tuple[float, float]:
    """The factor near `rough` that turns most new values into old ones, and the share that then coincide."""
    (known, old_counts), (values, new_counts) = (np.unique(one, return_counts=True) for one in (old, new))
    commonest = [np.argsort(-counts, kind="stable")[:COMMONEST] for counts in (old_counts, new_counts)]
    factors = np.unique(known[commonest[0], None] / values[commonest[1]])
    factors = factors[(rough / NEAR < factors) & (factors < rough * NEAR) & ~np.isclose(factors, 1)]

    def overlap(factor: float) -> float:
        converted = values * factor
        places = np.searchsorted(known, converted - 1e-6 * np.abs(converted)).clip(max=len(known) - 1)
        is_met = np.isclose(known[places], converted, rtol=1e-6, atol=0)
        return float(np.minimum(old_counts[places] / len(old), new_counts / len(new))[is_met].sum())

    best = max(factors, key=overlap, default=rough)
    return float(best), overlap(best)


def _factor(old: Array, new: Array) -> float:
    """The ratio of two columns' typical sizes, unless an exact or a usual factor is more telling."""
    old, new = old[old != 0], new[new != 0]
    logs = [np.log(np.abs(values)) for values in (old, new)]
    logs = [values.clip(*np.quantile(values, QUANTILES[[0, -1]])) for values in logs]
    ratio = logs[0].mean() - logs[1].mean()
    noise = NOISE * np.sqrt(sum(values.var() / len(values) for values in logs)) + 1e-3
    misses = np.abs(np.log(USUAL) - abs(ratio))
    exact, overlap = _exact_factor(old, new, np.exp(ratio))
    is_near = abs(np.log(exact) - ratio) <= noise
    if overlap >= SURE_OVERLAP or (overlap >= SOME_OVERLAP and is_near and misses.min() > noise):
        return _rounded(exact, 5) if exact > 1 else 1 / _rounded(1 / exact, 5)
    size = float(USUAL[misses.argmin()]) if misses.min() <= noise else _rounded(np.exp(abs(ratio)))
    return size if ratio > 0 else 1 / size


def _candidates(old: Array, new: Array) -> Iterator[Conversion]:
    """The simplest first: a factor, an offset, and both."""
    yield Conversion(_factor(old, new))
    before, after = np.quantile(old, QUANTILES), np.quantile(new, QUANTILES)
    for factor in 1.0, _rounded(before.std() / after.std()):
        yield Conversion(factor, _rounded(before.mean() - factor * after.mean(), 4))


def best_conversion(old: Array, new: Array) -> Conversion | None:
    """The simplest conversion that gives the new values the distribution of the old, if any does."""
    old, new = old[~np.isnan(old)], new[~np.isnan(new)]
    if not len(old) or not len(new):
        return None
    before, after = np.quantile(old, QUANTILES), np.quantile(new, QUANTILES)
    if not np.ptp(before) or not np.ptp(after):
        return None
    noise = NOISE * before.std() * np.sqrt(1 / len(old) + 1 / len(new))
    same_shape = SAME_SHAPE * np.abs(before - np.median(before)).mean() + noise
    closer = CLOSER * np.abs(after - before).mean()
    for conversion in _candidates(old, new):
        allowed = same_shape if conversion.is_evident else min(same_shape, closer)
        if np.abs(conversion(after) - before).mean() <= allowed:
            return conversion
    return None
