"""A network's gap in words, tables and a chart."""

from typing import TYPE_CHECKING

from gengap.gap.analyze import Analysis
from gengap.gap.split import OwnHead, Split
from gengap.report.axes import BLUE, GREY, ORANGE, RED
from gengap.report.document import Chart, Grid, Section
from gengap.report.measured import gap_sentence, measured_table
from gengap.report.wording import interval, number

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def answer(result: Analysis, network: Split) -> list[str]:
    own = [gap_sentence("The model's own gap", network.own.measured, result.level)] if network.own else []
    rest = (
        f"the other {number(network.feature_gap)} comes from features fitted to the training rows, or from a "
        "shifted test set"
        if network.feature_overfit
        else "there is no clear sign that the features were fitted to the training rows"
    )
    refitted = gap_sentence("With the last layer refitted, the gap", result.measured, result.level)
    return [
        *own,
        refitted,
        f"The theory puts the last layer's share at {number(network.last_layer_gap)}; {rest}.",
    ]


def own_section(result: Analysis, own: OwnHead) -> Section:
    table, text = measured_table(own.measured, result.level), []
    if entropy := own.cross_entropy:
        rows = [
            ["Cross-entropy, train", number(entropy.train, 4), ""],
            ["Cross-entropy, test", number(entropy.test, 4), ""],
            ["Cross-entropy gap", number(entropy.gap, 4), interval(entropy.gap_interval)],
        ]
        table = Grid(table.header, [*table.rows, *rows])
        text.append(
            f"The model puts out {own.outputs}, and these squared errors are of its probabilities. "
            "The theory concerns the squared-loss head that is refitted below, not this one."
        )
    text.append(
        f"On training rows its predictions lie {number(own.distance, 2)} target deviations from those of the "
        "optimal last layer that the theory assumes. Refitting takes the train error from "
        f"{number(own.measured.train_error)} to {number(result.measured.train_error)}, and the test error "
        f"from {number(own.measured.test_error)} to {number(result.measured.test_error)}."
    )
    return Section("The model as it is", "measured", text, table)


def split_section(result: Analysis, network: Split) -> Section:
    parts = [
        ("Refitted gap", network.refitted_gap, result.measured.gap_interval),
        ("Last layer's share", network.last_layer_gap, network.last_layer_gap_interval),
        ("The rest: features", network.feature_gap, network.feature_gap_interval),
    ]

    def panel(axes: "Axes") -> None:
        reach = [[max(v - i.low, 0) for _, v, i in parts], [max(i.high - v, 0) for _, v, i in parts]]
        names, values, _ = zip(*parts, strict=True)
        axes.barh(names, values, 0.55, xerr=reach, color=[RED, BLUE, ORANGE], capsize=3)
        axes.axvline(
            network.bound * result.theory.target_variance, color=GREY, linestyle=":", label="Eq. 11: $2TN/P$"
        )
        axes.invert_yaxis()
        axes.set_xlabel("Test error − train error")
        axes.legend(loc="center right")

    verdicts = {
        "holds": "holds here",
        "exceeded": "is exceeded",
        "undecided": "can be neither confirmed nor refuted here",
    }
    verdict = (
        f"2N/P {verdicts[network.verdict]}: the refitted gap is {number(network.relative_gap)} of the "
        f"target's variance, against 2N/P = {number(network.bound)}."
    )
    reading = (
        "The top bar is measured, and is the sum of the other two. The last layer's share is what the theory "
        "predicts from test rows, which the features never saw; whatever is left comes from the features."
    )
    table = Grid(
        ["", "Value", f"{result.level:.0%} interval"], [[n, number(v), interval(i)] for n, v, i in parts]
    )
    return Section(
        "Where the gap comes from", "measured and estimated", [verdict], table, chart=Chart([panel], reading)
    )
