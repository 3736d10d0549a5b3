"""Averages over realisations, their standard errors, and the fit of Eq. B4."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from gengap.arrays import Array
from gengap.experiments.findings.shapes import Series, Style
from gengap.experiments.runs import SETTING_NAMES, Outcome, Run

Row = dict[str, Any]  # a run's settings and values
Quantity = str | Callable[[Row], float]


@dataclass(frozen=True, eq=False)
class Trend:
    """`error` is NaN where there is one realisation."""

    x: Array
    y: Array
    error: Array

    def beyond(self, least: float) -> "Trend":
        kept = self.x >= least
        return Trend(self.x[kept], self.y[kept], self.error[kept])

    def series(self, label: str, colour: int | None, style: Style = "points") -> Series:
        return Series(
            label, self.x, self.y, self.error if style in ("points", "joined") else None, style, colour
        )

    @property
    def slope(self) -> float:
        """m of Eq. B4, log y = m log x + y₀. NaN without two positive points."""
        kept = (self.y > 0) & (self.x > 0)
        return (
            float(np.polyfit(np.log(self.x[kept]), np.log(self.y[kept]), 1)[0]) if kept.sum() > 1 else np.nan
        )


class Results:
    """The runs that finished, of those that were asked for."""

    def __init__(self, rows: Iterable[Row]):
        self.rows = list(rows)

    @classmethod
    def of(cls, runs: Iterable[Run], outcomes: Mapping[Run, Outcome]) -> "Results":
        pairs = ((run, outcomes[run]) for run in runs)
        return cls(vars(run) | got.values | {"curves": got.curves} for run, got in pairs if not got.failure)

    def __add__(self, other: "Results") -> "Results":
        return Results(self.rows + other.rows)

    def where(self, **settings: Any) -> "Results":
        return Results(
            row for row in self.rows if all(row[name] == value for name, value in settings.items())
        )

    def levels(self, name: str) -> list[Any]:
        return list(dict.fromkeys(row[name] for row in self.rows))

    def column(self, quantity: Quantity) -> Array:
        return np.array(
            [quantity(row) if callable(quantity) else row.get(quantity, np.nan) for row in self.rows]
        )

    def along(self, axis: str, quantity: Quantity) -> Trend:
        """The mean at each value of a setting."""
        places, values = self.column(axis), self.column(quantity)
        x = np.unique(places)
        groups = [values[places == place] for place in x]
        errors = [group.std(ddof=1) / np.sqrt(len(group)) if len(group) > 1 else np.nan for group in groups]
        return Trend(x, np.array([group.mean() for group in groups]), np.array(errors))

    def split(self, *names: str) -> list["Results"]:
        """One group for each combination of these settings."""
        groups: dict[tuple[Any, ...], list[Row]] = {}
        for row in self.rows:
            groups.setdefault(tuple(row[name] for name in names), []).append(row)
        return [Results(rows) for rows in groups.values()]

    def extent(self, name: str) -> str:
        """Such as "1,000 to 20,000"."""
        return spread(self.column(name), ",.0f")

    @property
    def seeds(self) -> int:
        return len(self.levels("seed"))

    def _seeds_by_point(self) -> list[int]:
        return [point.seeds for point in self.split(*(name for name in SETTING_NAMES if name != "seed"))]

    @property
    def fewest_seeds(self) -> int:
        return min(self._seeds_by_point())

    def extent_of_seeds(self) -> str:
        return spread(self._seeds_by_point(), ".0f")


Parts = Mapping[str, Results]


def spread(values: Iterable[float], form: str = ".2g") -> str:
    found = np.array(list(values), float)
    low, high = format(found.min(), form), format(found.max(), form)
    return low if low == high else f"{low} to {high}"


def best_gap(row: Row) -> float:
    """The estimate of the gap with the least noise. Only lazy students have a second one."""
    return row["steady_gap" if "steady_gap" in row else "gap"]


def over_bound(row: Row, gap: Callable[[Row], float] = best_gap) -> float:
    """The gap as a share of Eq. 11's 2N/P."""
    return gap(row) / row["bound"]


def per_unit(row: Row, gap: Callable[[Row], float] = best_gap) -> float:
    """gap/(T·N), whose bound is 2/P."""
    return 2 * over_bound(row, gap) / row["size"]


def times_size(row: Row, gap: Callable[[Row], float] = best_gap) -> float:
    """P·gap/T, whose bound is 2N."""
    return 2 * over_bound(row, gap) * row["width"]
