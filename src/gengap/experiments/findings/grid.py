"""The plot of a user's own sweep."""

from typing import Any

import numpy as np

from gengap.experiments.findings.averages import Results, Row, best_gap
from gengap.experiments.findings.panels import SIZE, WIDTH
from gengap.experiments.findings.shapes import FLOOR, Panel, Plot, Series, Style
from gengap.experiments.runs import DEFAULTS, PLAIN, SETTING_NAMES

MOST_CURVES = 14
_FOLLOWERS = ("seed", "plateau", "batch_size")  # averaged over, or cut down to fit other settings


def _spelled_out(row: Row) -> Row:
    """Fill in the default values that a run leaves out, such as no noise. Other settings stay None."""
    plain = {name: row[name] or PLAIN[name] for name in PLAIN if name in DEFAULTS[row["student"]]}
    return row | plain | {"width": row["width"] or None}


def _varies(results: Results, name: str) -> bool:
    return len(set(results.levels(name)) - {None}) > 1


def _axis(results: Results) -> str:
    """The first number that every run has, and that varies for some student."""
    for name in SETTING_NAMES:
        numeric = all(type(one) in (int, float) for one in results.levels(name))
        swept = any(_varies(student, name) for student in results.split("student"))
        if numeric and swept and name not in _FOLLOWERS:
            return name
    return "size"


def _words(name: str, value: Any) -> str:
    if isinstance(value, bool):
        return name if value else f"no {name}"
    return value if isinstance(value, str) else f"{name} {value:g}"


def _legend(styles: dict[Style, str]) -> list[Series]:
    """Series with no points, which only name a style."""
    nothing = np.array([])
    return [Series(label, nothing, nothing, None, style) for style, label in styles.items()]


def plot(results: Results) -> Plot:
    results = Results(map(_spelled_out, results.rows))
    axis = _axis(results)
    varied = [name for name in SETTING_NAMES if name not in (axis, "seed") and _varies(results, name)]
    follow = [
        name
        for name in varied
        if name in _FOLLOWERS and all(len(g.levels(name)) == 1 for g in results.split(axis))
    ]
    varied = [name for name in varied if name not in follow]
    groups = results.split(*varied)
    one_bound = all(len(place.levels("bound")) == 1 for place in results.split(axis))
    gaps: list[Series] = []
    errors: list[Series] = []
    for colour, group in enumerate(groups[:MOST_CURVES]):
        settings = {name: value for name in varied if (value := group.rows[0][name]) is not None}
        label = ", ".join(_words(*setting) for setting in settings.items()) or ("default" if varied else "")
        gaps.append(group.along(axis, best_gap).series(label, colour))
        if not one_bound:
            gaps.append(group.along(axis, "bound").series("", colour, "dashed"))
        if group.levels("student") == ["lazy"]:
            gaps.append(group.along(axis, "corrected_gap").series("", colour, "line"))
        errors += [group.along(axis, "test_error").series("", colour, "joined")]
        errors += [group.along(axis, "train_error").series("", colour, "dotted")]
    gaps += _legend({"points": "measured gap"})
    if one_bound:
        gaps.append(results.along(axis, "bound").series("2N/P", None, "dashed"))
    else:
        gaps += _legend({"dashed": "2N/P"})
    if "lazy" in results.levels("student"):
        gaps += _legend({"line": "theory"})
    errors += _legend({"joined": "test error", "dotted": "training error"})
    name = {"size": SIZE, "width": WIDTH}.get(axis, axis.replace("_", " ").capitalize())
    log_x = 0 not in results.levels(axis)
    part = f": the first {MOST_CURVES} of {len(groups):,} curves" if len(groups) > MOST_CURVES else ""
    panels = [
        Panel(f"Gap{part}", name, "Gap / T", gaps, log_x, legend="below"),
        Panel("Errors", name, "Error / T", errors, log_x, legend="below"),
    ]
    reading = (
        "Points are means over seeds with one standard error. Colours are the same in both panels. "
        f"The theory of a lazy student is corrected for leverage. {FLOOR} results.csv has every run."
    )
    return Plot("sweep", "The sweep", panels, 2, reading)
