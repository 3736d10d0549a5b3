"""A trained network's gap in words, tables and charts."""

from typing import TYPE_CHECKING

from gengap.gap.analyze import Analysis
from gengap.gap.causes.cause import OVERFITTING
from gengap.gap.network import NetworkGap, OwnHead
from gengap.learners.measured import Measured
from gengap.report import measured
from gengap.report.axes import BLUE, GREY, ORANGE, RED
from gengap.report.causes import TITLES
from gengap.report.document import Chart, Grid, Section
from gengap.report.scores import Scale
from gengap.report.wording import interval, number

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_VERDICTS = {
    "holds": "holds here",
    "exceeded": "is exceeded",
    "undecided": "can be neither confirmed nor refuted here",
}


def answer(result: Analysis, split: NetworkGap, own: OwnHead) -> list[str]:
    if split.feature_overfit:
        source = "Its features are fitted to the training rows, or else the test rows are drawn differently."
    else:
        source = "There is no clear sign that its features are fitted to the training rows."
    scores = own.measured
    why = [
        Scale.of(scores.metric, scores.positive).overfitting(
            scores.train_score, scores.test_score, scores.test_score_interval
        )
    ]
    if result.main_cause not in (None, OVERFITTING):
        why = [f"For a last layer refitted to its features, the main cause is {TITLES[result.main_cause]}."]
    return [
        *measured.sentences(f"the trained {result.model}", scores, result.level),
        *why,
        source,
        "What more labels would buy it is not forecast, since that takes retraining the whole network.",
    ]


def own_chart(own: Measured) -> Chart:
    scale = Scale.of(own.metric)
    scores = [own.train_score, own.test_score, own.baseline_score]
    around = own.test_score_interval
    reach = [
        [max(scale.factor * (own.test_score - around.low), 0)],
        [max(scale.factor * (around.high - own.test_score), 0)],
    ]

    def panel(axes: "Axes") -> None:
        names = ["Training rows", "Unseen rows", "Best constant answer"]
        labels = [f"{name}\n{scale(score)}" for name, score in zip(names, scores, strict=True)]
        axes.barh(labels, [scale.factor * score for score in scores], 0.55, color=[BLUE, RED, GREY])
        axes.errorbar(scale.factor * own.test_score, 1, xerr=reach, color="black", capsize=3)
        axes.invert_yaxis()
        axes.set_xlabel(scale.label)

    better = "Longer" if scale.metric.rises else "Shorter"
    return Chart([panel], f"{better} is better. The difference between the top two bars is the overfitting.")


def own_section(result: Analysis, own: OwnHead) -> Section:
    details = []
    if entropy := own.cross_entropy:
        details.append(
            f"It puts out {own.outputs}. Its cross-entropy is {number(entropy.train)} on training rows and "
            f"{number(entropy.test)} on unseen ones, a gap of {number(entropy.gap)} "
            f"({interval(entropy.gap_interval)})."
        )
    return Section(
        "The model as it is",
        "measured",
        table=measured.score_table(own.measured, result.level),
        details=details,
    )


def _refitting(split: NetworkGap, own: OwnHead) -> str:
    return (
        "The theory concerns a squared-loss head, so the last layer is refitted by ridge. That takes the "
        f"squared error from {number(own.measured.train_error)} to {number(split.refitted.train_error)} on "
        f"training rows, and from {number(own.measured.test_error)} to {number(split.refitted.test_error)} "
        f"on unseen ones. The two heads lie {number(own.distance, 2)} target deviations apart."
    )


def split_section(result: Analysis, split: NetworkGap) -> Section:
    parts = [
        ("Refitted gap", split.refitted_gap, split.refitted.gap_interval),
        ("Last layer's share", split.last_layer_gap, split.last_layer_gap_interval),
        ("The rest: features", split.feature_gap, split.feature_gap_interval),
    ]

    def panel(axes: "Axes") -> None:
        below = [max(value - around.low, 0) for _, value, around in parts]
        above = [max(around.high - value, 0) for _, value, around in parts]
        names, values, _ = zip(*parts, strict=True)
        axes.barh(names, values, 0.55, xerr=[below, above], color=[RED, BLUE, ORANGE], capsize=3)
        axes.axvline(split.bound * split.target_variance, color=GREY, linestyle=":", label="Eq. 11: $2TN/P$")
        axes.invert_yaxis()
        axes.set_xlabel("Test error − train error")
        axes.legend(loc="center right")

    text = [_refitting(split, split.own)] if split.own else []
    text.append(
        f"2N/P {_VERDICTS[split.verdict]}: the refitted gap is {number(split.relative_gap)} of the "
        f"target's variance, against 2N/P = {number(split.bound)}."
    )
    reading = (
        "The top bar is measured, and is the sum of the other two. The last layer's share is what the theory "
        "predicts from test rows, which the features never saw; whatever is left comes from the features."
    )
    rows = [[name, number(value), interval(around)] for name, value, around in parts]
    table = Grid(["", "Squared error", f"{result.level:.0%} interval"], rows)
    return Section(
        "Where the gap comes from", "measured and estimated", text, table, chart=Chart([panel], reading)
    )
