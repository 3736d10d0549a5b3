"""Columns that are in other units in the new rows. The repair converts them back."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from gengap.arrays import Array
from gengap.gap.advice.action import Advice
from gengap.gap.causes import cause
from gengap.gap.causes.finding import Finding
from gengap.gap.causes.inputs import Comparison
from gengap.gap.causes.state import Repair, State
from gengap.gap.causes.unseen_inputs import KIND as UNSEEN_INPUTS
from gengap.gap.refitting import can_convert, with_converted
from gengap.samples.samples import Samples

QUANTILES = np.linspace(0.05, 0.95, 19)
ALIKE = 0.2  # the mean distance between two sets' quantiles after a conversion, over that before it
SHAPE = 0.25  # and over the mean distance of the old quantiles from their middle
EVIDENT = 2.5  # a factor beyond this, either way, seldom comes from another mix of rows
MOST_TRIED = 8  # columns, each of which costs one more prediction of the test set
# Usual conversions, which a measured factor is rounded to: powers of ten, time, and metric to imperial units.
USUAL = np.array([*10.0 ** np.arange(1, 10), 1024, 7, 12, 24, 60, 3600, 365.25, 2.54, 2.2046, 3.2808, 1.6093])
ROUNDED = 2.5  # standard errors of the measured factor, within which it is rounded so


@dataclass(frozen=True)
class Conversion:
    """From the new rows' units to those of training."""

    factor: float
    offset: float = 0.0

    def __call__(self, values: Array) -> Array:
        # Rounding keeps 3 × 0.1 from falling on the other side of a tree's cut at 0.3.
        return (values * self.factor + self.offset).round(
            12 - int(np.log10(np.nanmax(np.abs(values)) * self.factor + 1))
        )

    @property
    def is_evident(self) -> bool:
        """Whether it shows other units even where no score can confirm that."""
        return not self.offset and max(self.factor, 1 / self.factor) > EVIDENT

    def words(self, name: str) -> str:
        """As an instruction."""
        sign = "add" if self.offset > 0 else "subtract"
        if self.factor == 1:
            return f"{sign} {abs(self.offset):,.10g} {'to' if self.offset > 0 else 'from'} {name}"
        is_small = self.factor < 1 and not self.offset
        scaled = (
            f"divide {name} by {1 / self.factor:,.10g}"
            if is_small
            else f"multiply {name} by {self.factor:,.10g}"
        )
        return f"{scaled} and {sign} {abs(self.offset):,.10g}" if self.offset else scaled


def _significant(value: float, digits: int = 3) -> float:
    return float(f"{value:.{digits}g}")


def _factor(old: Array, new: Array) -> float:
    """The ratio of two columns' typical sizes; a usual conversion if one lies within its error."""
    logs = [np.log(np.abs(values[values != 0])) for values in (old, new)]
    logs = [values.clip(*np.quantile(values, [0.05, 0.95])) for values in logs]
    ratio = logs[0].mean() - logs[1].mean()
    error = np.sqrt(sum(values.var() / len(values) for values in logs))
    misses = np.abs(np.log(USUAL) - abs(ratio))
    size = (
        USUAL[misses.argmin()] if misses.min() <= ROUNDED * error + 1e-3 else _significant(np.exp(abs(ratio)))
    )
    return float(size if ratio > 0 else 1 / size)


def _conversions(old: Array, new: Array) -> Iterator[Conversion]:
    """The simplest first: a factor, an offset, and both."""
    before, after = np.quantile(old, QUANTILES), np.quantile(new, QUANTILES)
    yield Conversion(_factor(old, new))
    for factor in 1.0, _significant(before.std() / after.std()):
        yield Conversion(factor, _significant(before.mean() - factor * after.mean(), 4))


def best_conversion(old: Array, new: Array) -> Conversion | None:
    """The simplest conversion that gives the new values the distribution of the old, if any does."""
    old, new = old[~np.isnan(old)], new[~np.isnan(new)]
    if not len(old) or not len(new):
        return None
    before, after = np.quantile(old, QUANTILES), np.quantile(new, QUANTILES)
    if not np.ptp(before) or not np.ptp(after):
        return None
    allowed = min(ALIKE * np.abs(after - before).mean(), SHAPE * np.abs(before - np.median(before)).mean())
    allowed += (
        3
        * before.std()
        * np.sqrt(1 / len(old) + 1 / len(new))
        * (np.ptp(after) / np.ptp(before) > EVIDENT or np.ptp(before) / np.ptp(after) > EVIDENT)
    )
    return next(
        (one for one in _conversions(old, new) if np.abs(one(after) - before).mean() <= allowed), None
    )


def proposals(inputs: Comparison, samples: Samples) -> Iterator[tuple[str, Conversion]]:
    """The columns that moved in a way that a conversion undoes, the strongest first."""
    old = inputs.old.table
    for moved in inputs.moved[:MOST_TRIED] if old.has_columns else ():
        feature = old.features[moved.column]
        if (
            feature.kind != "number"
            or not old.may_show(moved.column)
            or not can_convert(samples, feature.name)
        ):
            continue
        if conversion := best_conversion(old.values[:, moved.column], inputs.table.values[:, moved.column]):
            yield feature.name, conversion


def _repair(conversions: dict[str, Conversion]) -> Repair:
    return Repair(test=partial(with_converted, conversions=dict(conversions)))


def finding_of(conversions: dict[str, Conversion], inputs: Comparison) -> Finding:
    columns = tuple(conversions)
    old = inputs.old.table
    column = [feature.name for feature in old.features].index(columns[0])
    middles = [np.nanmedian(table.values[:, column]) for table in (old, inputs.table)]
    what = "median"
    if conversions[columns[0]].is_evident and not (middles[0] and middles[1]):
        what, middles = "mean", [np.nanmean(table.values[:, column]) for table in (old, inputs.table)]
    was, now = (old.spell(column, middle) for middle in middles)
    finding = f"the {what} of {columns[0]!r} is {now}, against {was} in training"
    names = " and ".join(map(repr, columns[: cause.NAMED_COLUMNS]))
    steps = "; ".join(conversion.words(repr(name)) for name, conversion in conversions.items())
    return Finding(
        f"{names} {'seem' if len(columns) > 1 else 'seems'} to be in other units ({finding})",
        {"columns": columns, "finding": finding, "share": 1.0},
        _repair(conversions),
        advice=Advice("repair_inputs", f"In the new rows, {steps}.", columns=columns),
    )


def find(state: State) -> Finding | None:
    """Another mix of rows can move a column in the same way, but undoing that makes predictions worse.

    So a conversion must clearly help, or be evident and do no clear harm. Both are judged in squared error,
    which is more sensitive than a count of mistakes.
    """
    inputs = Comparison.of(state)
    gains: dict[str, float] = {}
    kept: dict[str, Conversion] = {}
    before = state.tested.mean_of(state.tested.scores.losses)
    for name, conversion in proposals(inputs, state.test):
        tested = state.repaired(_repair(kept | {name: conversion})).tested
        after = tested.mean_of(tested.scores.losses)
        gain = before - after
        if gain.is_clear(after.value) or (conversion.is_evident and not (-gain).is_clear(after.value)):
            kept[name], gains[name], before = conversion, gain.value, after
    strongest_first = {name: kept[name] for name in sorted(kept, key=lambda name: -gains[name])}
    return finding_of(strongest_first, inputs) if kept else None


KIND = replace(UNSEEN_INPUTS, find=find)
