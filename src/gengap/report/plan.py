"""A labelling plan in words, a table and a chart: the chance of a target against the number of labels."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from gengap.arrays import Array
from gengap.curves.curve import FARTHEST
from gengap.forecasting.needed import LEAST_CHANCE, LIKELY, LabelsNeeded, price
from gengap.report.axes import GREY, ORANGE, RED, Axes, rows_axis
from gengap.report.document import Chart, Grid, Section
from gengap.report.scores import Scale
from gengap.report.wording import capital, rounded


def odds(chance: float) -> str:
    """Write a chance. It is never 0% or 100%, since an estimate is no guarantee."""
    return "under 1%" if chance < 0.01 else "over 99%" if chance > 0.99 else f"{chance:.0%}"


def money(amount: float) -> str:
    return f"{amount:,.0f}" if amount >= 100 or amount == round(amount) else f"{amount:,.2f}"


@dataclass(frozen=True)
class Plan:
    """What it takes to reach one target."""

    need: LabelsNeeded
    scale: Scale
    who: str
    rows: int  # at hand
    chance_of: Callable[..., Array]  # of the target, at some `sizes`
    cost_per_label: float | None = None
    unit: str = "labels"
    rows_per_group: float | None = None

    def _size(self, size: float) -> str:
        """Write a size as in "2,400 labels (in about 60 groups; 1,400 more, which cost 700)"."""
        size = float(f"{size:.2g}")
        remarks = []
        if self.rows_per_group:
            remarks.append(f"in about {rounded(size / self.rows_per_group)} groups")
        if cost := price(size, self.rows, self.cost_per_label):
            remarks.append(f"{rounded(size - self.rows)} more, which cost {money(float(cost))}")
        return f"{size:,.0f} {self.unit}" + (f" ({'; '.join(remarks)})" if remarks else "")

    def _chances(self, target: str) -> str:
        need = self.need
        chance, size = (LIKELY, need.likely) if need.chance == 0.5 else (need.chance, need.estimate)
        if math.isfinite(size):
            start = f"With {self._size(size)} the chance of {target} is {chance:.0%}"
        else:
            start = f"With unlimited {self.unit} the chance of {target} is {odds(need.chance_unlimited)}"
        even = f"; with {self._size(need.even)} it is even" if math.isfinite(need.even) else ""
        return f"{start}{even}. It may take anything {self._range()}."

    def _range(self) -> str:
        """Write the interval of the number of labels that the target takes."""
        need = self.need
        fewest = f"the {self.rows:,} at hand" if need.low <= self.rows else rounded(need.low)
        is_bounded = need.high <= FARTHEST * self.rows  # no forecast was checked beyond that
        return f"from {fewest} to {rounded(need.high)}" if is_bounded else f"from {fewest} up"

    def _next_step(self) -> str:
        more = self.need.next_rows
        if self.unit != "labels":
            return f"run {self.rows + more:,} {self.unit}"
        cost = price(self.rows + more, self.rows, self.cost_per_label)
        kind = " from new groups" if self.rows_per_group else ""
        return f"label {more:,} more{kind}" + (f" (at a cost of {money(float(cost))})" if cost else "")

    def sentence(self) -> str:
        need = self.need
        target = self.scale.named(need.target)
        if need.baseline_meets:
            return f"{capital(target)} is no test of any learner, since a constant answer reaches it."
        if not need.reachable:
            floor = self.scale.with_span(need.floor, need.floor_low, need.floor_high)
            return (
                f"{capital(target)} is out of reach for {self.who}: unlimited {self.unit} give about "
                f"{floor}, and a chance under {LEAST_CHANCE:.0%}."
            )
        if need.high <= self.rows:
            return f"{capital(target)} is met already: about {rounded(need.estimate)} {self.unit} would do."
        if need.already_met:
            now = odds(self.chance_of(sizes=np.array([self.rows])).item())
            return f"{capital(target)} is probably met already: its chance as it stands is {now}."
        if need.can_tell:
            return self._chances(target)
        # Any one number would move severalfold with the seed, or with one row more.
        return (
            f"{capital(target)} may take any number of {self.unit} {self._range()}; with unlimited ones "
            f"its chance is {odds(need.chance_unlimited)}. How many it takes, gengap cannot tell yet: "
            f"{self._next_step()}, and ask again."
        )

    def section(self, sizes: Array) -> Section:
        sizes = np.unique(np.r_[self.rows, sizes])
        columns = {
            capital(self.unit): [f"{size:,}" for size in sizes],
            "Chance": [odds(chance) for chance in self.chance_of(sizes=sizes)],
        }
        if (costs := price(sizes, self.rows, self.cost_per_label)) is not None:
            columns["Cost"] = [money(cost) for cost in costs]
        last = ["unlimited", odds(self.need.chance_unlimited), ""][: len(columns)]
        table = Grid(list(columns), [*zip(*columns.values(), strict=True), last])
        title = f"The chance of {self.scale.named(self.need.target)}"
        return Section(title, "estimated", table=table, chart=self._chart(sizes))

    def _chart(self, asked: Array) -> Chart:
        need = self.need
        named = [(need.even, 0.5), (need.likely, LIKELY)] if need.can_tell else []
        marked = [(size, chance) for size, chance in named if size < np.inf]
        ends = [self.rows, *asked, *(min(size, FARTHEST * self.rows) for size, _ in marked)]
        sizes = np.unique(np.geomspace(max(min(ends) / 1.5, 2), 1.5 * max(ends), 120).round())
        chances = self.chance_of(sizes=sizes)

        def panel(axes: Axes) -> None:
            axes.plot(sizes, 100 * chances, color=RED, label="Chance of the target")
            axes.axhline(
                100 * need.chance_unlimited, color=GREY, linestyle=":", label=f"Unlimited {self.unit}"
            )
            axes.axvline(self.rows, color=GREY, linestyle="--", linewidth=1, label="Now")
            for size, chance in marked:
                if size <= sizes[-1]:
                    axes.plot(size, 100 * chance, "o", color=ORANGE, zorder=4)
                    axes.annotate(rounded(size), (size, 100 * chance), (6, -12), textcoords="offset points")
            axes.set(ylabel="Chance, %", ylim=(-2, 102))
            rows_axis(axes, capital(self.unit))
            axes.legend()

        return Chart([panel], f"Where the line flattens, more {self.unit} add little to the chance.")
