"""The periods of a split by time, as a result describes them."""

from dataclasses import dataclass
from datetime import timedelta

import numpy as np

from gengap.formats.cells import EPOCH, YEAR_SECONDS
from gengap.learners.base import Fit
from gengap.samples.samples import Samples
from gengap.samples.time_split import GROWTH, TimeSplit, by_fold

_SPANS = {"years": 1.0, "months": 1 / 12, "days": 1 / 365.25, "hours": 1 / 8766, "minutes": 1 / 525_960}


@dataclass(frozen=True)
class Period:
    start: str
    rows: int
    score: float


def _moment(value: float, samples: Samples, step: float) -> str:
    split = samples.split
    if not isinstance(split, TimeSplit) or not split.is_date:
        return f"{value:.10g}" if split.columns else f"row {value + 1:,.0f}"
    moment = EPOCH + timedelta(seconds=round(value * YEAR_SECONDS))
    return f"{moment:%Y-%m-%d}" if step > _SPANS["days"] else f"{moment:%Y-%m-%d %H:%M}"


def _span(samples: Samples) -> float:
    """Of a period with a fifth as many rows again, at the pace of the latest rows."""
    times = np.sort(np.asarray(samples.times))
    times = times[np.isfinite(times)]
    steps = np.diff(np.unique(times))
    count = min(round((GROWTH - 1) * len(samples)), len(times) - 1)
    return float(max(times[-1] - times[-1 - count], steps[-1] if len(steps) else 0))


def next_period(samples: Samples) -> str:
    rows = f"{(GROWTH - 1) * len(samples):,.0f} rows"
    if not isinstance(samples.split, TimeSplit) or not samples.split.is_date:
        return rows
    span = _span(samples)
    unit = next((name for name, length in _SPANS.items() if span >= 3 * length), None)
    return rows if unit is None else f"{span / _SPANS[unit]:,.0f} {unit}"


def periods(fit: Fit) -> tuple[Period, ...]:
    samples = fit.samples
    metric = fit.settings.metric
    times = np.asarray(samples.times)
    step = _span(samples)
    windows = by_fold(fit.held_out)[::-1]
    return tuple(
        Period(_moment(times[one.rows].min(), samples, step), len(one), metric.score(metric.loss(one)))
        for one in windows
    )
