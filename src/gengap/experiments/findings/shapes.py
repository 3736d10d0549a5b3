"""What a study finds, as data: plots to be drawn, and verdicts on claims."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from gengap.arrays import Array

Style = Literal["points", "joined", "line", "dashed", "dotted"]
FLOOR = "A triangle on the floor marks a value that is not positive."


@dataclass(frozen=True, eq=False)
class Series:
    """Series with one `colour` number belong together; None is black. An empty label is not in the legend."""

    label: str
    x: Array
    y: Array
    error: Array | None = None  # one standard error
    style: Style = "points"
    colour: int | None = None


@dataclass(frozen=True)
class Panel:
    title: str
    x_label: str
    y_label: str
    series: Sequence[Series]
    log_x: bool = True
    log_y: bool = True
    legend: Literal["corner", "above", "below"] = "corner"  # above the data, or below the axes


@dataclass(frozen=True)
class Plot:
    name: str  # of its files
    title: str
    panels: Sequence[Panel]
    columns: int
    reading: str
