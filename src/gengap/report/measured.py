"""What was measured, in sentences and tables."""

from gengap.learners.measured import Measured
from gengap.learners.unseen import Unseen
from gengap.report import unseen
from gengap.report.document import Grid, Shortenable
from gengap.report.scores import Scale
from gengap.report.wording import capital, interval, number


def _ranking(measured: Measured) -> list[str]:
    """Give the metrics that need no threshold, since with a rare class accuracy says little."""
    parts = []
    for one in measured.ranking:
        scale = Scale.of(one.metric, one.positive if one.metric == "average_precision" else None)
        named = scale.named(one.score)
        parts.append((named, f"{named} ({interval(one.interval, scale)}; {scale(one.baseline)} by chance)"))
    start = "One class has most of the rows, so note that it has"
    short, full = (f"{start} {' and '.join(part[form] for part in parts)}." for form in (0, 1))
    return [Shortenable(full, short)] if parts else []


def sentences(who: str, measured: Measured, level: float, split: Unseen | None = None) -> list[str]:
    """Say how good it is, and on which rows."""
    scale = Scale.of(measured.metric, measured.positive)
    scores = measured.test_score, measured.test_score_interval, measured.baseline_score
    return [
        scale.quality(who, *scores, level, split.unseen if split else "unseen rows"),
        *(unseen.sentences(split, scale) if split else ()),
        *(scale.tuned(measured.tuned) or _ranking(measured)),
    ]


def score_table(measured: Measured, level: float) -> Grid:
    scale = Scale.of(measured.metric, measured.positive)
    gap_name = "Gap, in points" if scale.metric.percent else "Gap"
    around = interval(measured.test_score_interval, scale)
    rows = [
        ["Training rows", scale(measured.train_score), ""],
        [f"Unseen rows ({measured.method})", scale(measured.test_score), around],
        [
            gap_name,
            scale.difference(measured.score_gap),
            interval(measured.score_gap_interval, scale.difference),
        ],
        [capital(scale.metric.baseline_title.removeprefix("the ")), scale(measured.baseline_score), ""],
    ]
    return Grid(["", capital(scale.title), f"{level:.0%} interval"], rows)


def losses_table(measured: Measured, level: float) -> Grid:
    """Tabulate the losses that the theory is about."""
    errors = measured.train_error, measured.test_error, measured.gap
    rows = [["Squared error", *(number(value, 4) for value in errors), interval(measured.gap_interval)]]
    if entropy := measured.cross_entropy:
        values = entropy.train, entropy.test, entropy.gap
        rows.append(["Log loss", *(number(value, 4) for value in values), interval(entropy.gap_interval)])
    return Grid(["", "Train", "Unseen", "Gap", f"{level:.0%} interval of the average gap"], rows)
