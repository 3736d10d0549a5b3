"""The two kinds of panel in Ariosto et al.: the gap against the size, and against the width."""

from collections.abc import Sequence
from functools import partial
from operator import itemgetter

from gengap.experiments.findings.averages import Results, per_unit, times_size
from gengap.experiments.findings.shapes import Panel, Series

TEACHER_COLOURS = {"linear": 0, "quadratic": 2, "hidden": 1}  # the paper's blue, green and red
SIZE, WIDTH = "Training rows P", "Last hidden layer's width N"
Group = tuple[str, int, Results]  # a label, a colour and the runs


def by_teacher(results: Results) -> list[Group]:
    return [(name, TEACHER_COLOURS[name], results.where(teacher=name)) for name in results.levels("teacher")]


def _series(groups: Sequence[Group], axis: str) -> list[Series]:
    """The bound, the simulations and, for lazy students, the leverage-corrected theory."""
    quantity, series = per_unit if axis == "size" else times_size, []
    everything = sum((results for *_, results in groups), Results([]))
    bound = everything.along(axis, partial(quantity, gap=itemgetter("bound")))
    for label, colour, results in groups:
        series.append(results.along(axis, quantity).series(label, colour))
        if results.levels("student") == ["lazy"]:
            theory = results.along(axis, partial(quantity, gap=itemgetter("corrected_gap")))
            series.append(theory.series("", colour, "line"))
    return [bound.series("2N/P", None, "line"), *series]


def against_size(title: str, groups: Sequence[Group]) -> Panel:
    return Panel(title, SIZE, "Gap / (T·N)", _series(groups, "size"))


def against_width(title: str, groups: Sequence[Group]) -> Panel:
    return Panel(title, WIDTH, "P · gap / T", _series(groups, "width"))
