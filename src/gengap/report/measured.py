"""What was measured, in sentences and tables."""

from gengap.learners.measured import Measured
from gengap.learners.unseen import Unseen
from gengap.report import unseen
from gengap.report.document import Grid
from gengap.report.scores import Scale, capital
from gengap.report.wording import interval, number


def _ranking(measured: Measured) -> list[str]:
    parts = []
    for one in measured.ranking:
        scale = Scale.of(one.metric, one.positive if one.metric == "average_precision" else None)
        parts.append(
            f"{scale.named(one.score)} ({interval(one.interval, scale)}; {scale(one.baseline)} by chance)"
        )
    return [f"One class has most of the rows, so note that it has {' and '.join(parts)}."] if parts else []


def sentences(who: str, measured: Measured, level: float, split: Unseen | None = None) -> list[str]:
    scale = Scale.of(measured.metric, measured.positive)
    around = measured.test_score_interval
    return [
        scale.quality(
            who,
            measured.test_score,
            around,
            measured.baseline_score,
            level,
            split.unseen if split else "unseen rows",
        ),
        *(unseen.sentences(split, scale) if split else ()),
        *(scale.tuned(measured.tuned) or _ranking(measured)),
    ]


def score_table(measured: Measured, level: float) -> Grid:
    scale = Scale.of(measured.metric, measured.positive)
    gap_name = "Gap, in points" if scale.metric.percent else "Gap"
    rows = [
        ["Training rows", scale(measured.train_score), ""],
        [
            f"Unseen rows ({measured.method})",
            scale(measured.test_score),
            interval(measured.test_score_interval, scale),
        ],
        [
            gap_name,
            scale.difference(measured.score_gap),
            interval(measured.score_gap_interval, scale.difference),
        ],
        [capital(scale.metric.baseline_title.removeprefix("the ")), scale(measured.baseline_score), ""],
    ]
    return Grid(["", capital(scale.title), f"{level:.0%} interval"], rows)


def losses_table(measured: Measured, level: float) -> Grid:
    """The losses that the theory is about."""
    errors = measured.train_error, measured.test_error, measured.gap
    rows = [["Squared error", *(number(value, 4) for value in errors), interval(measured.gap_interval)]]
    if entropy := measured.cross_entropy:
        values = entropy.train, entropy.test, entropy.gap
        rows.append(["Log loss", *(number(value, 4) for value in values), interval(entropy.gap_interval)])
    return Grid(["", "Train", "Unseen", "Gap", f"{level:.0%} interval of the average gap"], rows)
