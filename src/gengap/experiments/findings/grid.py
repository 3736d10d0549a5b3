"""The plot of a user's own sweep."""

from gengap.experiments.findings.averages import Results, best_gap
from gengap.experiments.findings.panels import SIZE, WIDTH
from gengap.experiments.findings.shapes import Panel, Plot, Series
from gengap.experiments.runs import SETTING_NAMES

MOST_CURVES = 14
_FOLLOWERS = ("seed", "plateau", "batch_size")  # averaged over, or cut down to fit other settings


def _axis(results: Results) -> str:
    """The first number that every run has and that varies."""
    numbers = [name for name in SETTING_NAMES if name not in ("teacher", "student", "data", *_FOLLOWERS)]
    return next(
        (name for name in numbers if len(levels := results.levels(name)) > 1 and None not in levels), "size"
    )


def plot(results: Results) -> Plot:
    axis = _axis(results)
    varied = [name for name in SETTING_NAMES if name not in (axis, "seed") and len(results.levels(name)) > 1]
    follow = [
        name
        for name in varied
        if name in _FOLLOWERS and all(len(g.levels(name)) == 1 for g in results.split(axis))
    ]
    varied = [name for name in varied if name not in follow]
    groups = results.split(*varied)
    gaps: list[Series] = []
    errors: list[Series] = []
    for colour, group in enumerate(groups[:MOST_CURVES]):
        settings = {name: value for name in varied if (value := group.rows[0][name]) is not None}
        label = ", ".join(
            value if isinstance(value, str) else f"{name} {value:g}" for name, value in settings.items()
        ) or ("default" if varied else "")
        gaps += [
            group.along(axis, best_gap).series(label, colour),
            group.along(axis, "bound").series("", colour, "dashed"),
        ]
        if group.levels("student") == ["lazy"]:
            gaps.append(group.along(axis, "corrected_gap").series("", colour, "line"))
        errors += [group.along(axis, "test_error").series("", colour, "joined")]
        errors += [group.along(axis, "train_error").series("", colour, "dotted")]
    name = {"size": SIZE, "width": WIDTH}.get(axis, axis.replace("_", " ").capitalize())
    log_x = 0 not in results.levels(axis)
    panels = [Panel("Gap", name, "Gap / T", gaps, log_x), Panel("Errors", name, "Error / T", errors, log_x)]
    reading = (
        "Points are means over seeds with one standard error. Left: dashed lines are 2N/P, and solid lines "
        "the leverage-corrected theory of a lazy student. Right: test errors, and dotted training errors."
    )
    if len(groups) > MOST_CURVES:
        reading += f" These are the first {MOST_CURVES} of {len(groups):,} curves; results.csv has every run."
    return Plot("sweep", "The sweep", panels, 2, reading)
