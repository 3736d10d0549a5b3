"""The periods of a split by time, as a result describes them."""

from dataclasses import dataclass
from datetime import timedelta

from gengap.formats.cells import EPOCH, YEAR_SECONDS
from gengap.learners.base import Fit
from gengap.samples.samples import Samples
from gengap.samples.time_split import TimeSplit, by_fold


@dataclass(frozen=True)
class Period:
    """One past period, as it was scored by a fit to all the rows before it."""

    start: str
    rows: int
    score: float


def next_period(samples: Samples) -> str:
    """The length of the period that the score is for, in words."""
    assert isinstance(samples.split, TimeSplit) and samples.times is not None
    return str(samples.split.settled(samples.times).horizon)


def _written(starts: list[float], split: TimeSplit) -> list[str]:
    """The periods' first times. Dates get a time of day only where that is needed to tell them apart."""
    if not split.is_date:
        return [f"{start:.10g}" if split.columns else f"row {start + 1:,.0f}" for start in starts]
    moments = [EPOCH + timedelta(seconds=round(start * YEAR_SECONDS)) for start in starts]
    for form in ("%Y-%m-%d", "%Y-%m-%d %H:%M", "%Y-%m-%d %H:%M:%S"):
        written = [moment.strftime(form) for moment in moments]
        if len(set(written)) == len(written):
            break
    return written


def periods(fit: Fit) -> tuple[Period, ...]:
    """The periods that were scored, the earliest first."""
    samples = fit.samples
    assert isinstance(samples.split, TimeSplit) and samples.times is not None
    metric = fit.settings.metric
    scored = by_fold(fit.held_out)[::-1]
    starts = _written([samples.times[one.rows].min() for one in scored], samples.split)
    return tuple(
        Period(start, len(one), metric.score(metric.loss(one)))
        for start, one in zip(starts, scored, strict=True)
    )
