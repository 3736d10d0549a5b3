"""The CSV files of a study."""

import csv
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from gengap.experiments.findings.averages import Results
from gengap.experiments.findings.shapes import Plot
from gengap.experiments.presets import Plan, runs_of
from gengap.experiments.runs import SETTING_NAMES, Outcome, Run
from gengap.experiments.shares import SHARES
from gengap.storage.atomic import atomic_path

RESULTS, POINTS = "results.csv", "points.csv"
_FIRST = ("figure", *SETTING_NAMES[:5], "status", "train_error", "test_error", "gap", "bound")
AVERAGED = ("fig2", "fig3")  # the figures that take hours, and so get a small table of their own
MEANS = ("train_error", "test_error", "gap", "bound", "target_power", *SHARES)


def _write(path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> None:
    with atomic_path(path) as temporary, temporary.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, columns, lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


def write_results(folder: Path, plans: Mapping[str, Plan], outcomes: Mapping[Run, Outcome]) -> None:
    """A row a run. It holds no timings, so equal studies give equal files."""
    figures: dict[Run, dict[str, None]] = {}
    for figure, plan in plans.items():
        for run in runs_of(plan):
            figures.setdefault(run, {})[figure] = None
    rows = [
        {"figure": " ".join(names), **run.settings, "status": "failed" if outcomes[run].failure else "ok"}
        | outcomes[run].values
        | {"device": outcomes[run].device, "failure": outcomes[run].failure}
        for run, names in figures.items()
    ]
    present = dict.fromkeys(name for row in rows for name in row)
    settings = [name for name in SETTING_NAMES if name in present]
    others = [name for name in present if name not in ("device", "failure")]
    _write(folder / RESULTS, list(dict.fromkeys([*_FIRST, *settings, *others, "device", "failure"])), rows)


def write_means(path: Path, plan: Plan, outcomes: Mapping[Run, Outcome]) -> None:
    """A row a plotted point: its settings, and its means over the realisations."""
    names = [name for name in SETTING_NAMES if name not in ("seed", "data")]
    rows = []
    for part, runs in plan.items():
        for point in Results.of(runs, outcomes).split(*names):
            numbers = {name: point.column(name).mean() for name in MEANS}
            numbers["gap_standard_error"] = point.along("size", "gap").error[0]
            row = {"part": part, "realisations": point.seeds}
            row |= {name: point.rows[0][name] for name in names}
            row |= {name: f"{value:.6g}" for name, value in numbers.items() if np.isfinite(value)}
            rows.append({name: value for name, value in row.items() if value is not None})
    present = {name for row in rows for name in row}
    columns = ["part", *names, "realisations", *MEANS, "gap_standard_error"]
    _write(path, [name for name in columns if name in present or name in _FIRST], rows)


def write_points(folder: Path, plots: Sequence[Plot]) -> None:
    """Everything that the figures draw."""
    columns = ("figure", "panel", "title", "series", "style", "x", "y", "standard_error")
    rows = []
    for plot in plots:
        labels: dict[int | None, str] = {}  # by colour; a panel may lean on an earlier one's legend
        for place, panel in enumerate(plot.panels, 1):
            labels |= {series.colour: series.label for series in reversed(panel.series) if series.label}
            for series in panel.series:
                start = (
                    plot.name,
                    place,
                    panel.title,
                    series.label or labels.get(series.colour, ""),
                    series.style,
                )
                errors = np.full(len(series.x), np.nan) if series.error is None else series.error
                for point in zip(series.x, series.y, errors, strict=True):
                    numbers = (float(value) if np.isfinite(value) else None for value in point)
                    rows.append(dict(zip(columns, (*start, *numbers), strict=True)))
    _write(folder / POINTS, columns, rows)
