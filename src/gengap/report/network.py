"""A trained network's gap in words, tables and charts."""

from gengap.errors import option
from gengap.gap.analyze import Analysis
from gengap.gap.causes.cause import OVERFITTING
from gengap.gap.network import NetworkGap, OwnHead
from gengap.report import advice, causes, measured
from gengap.report.axes import BLUE, GREY, ORANGE, RED, Axes
from gengap.report.document import Chart, Grid, Section, Shortenable, paragraph
from gengap.report.wording import interval, number

_VERDICTS = {
    "holds": "holds here",
    "exceeded": "is exceeded",
    "undecided": "can be neither confirmed nor refuted here",
}


def what_is_unsettled(result: Analysis) -> list[str]:
    """Ask for validation rows, where the features may have been fitted to the training rows."""
    split = result.network
    if split is None or split.validated or not (split.own or split.feature_overfit):
        return []
    remedy = f"give as {option('validation')} some rows like the training ones that it never saw."
    if result.main_cause in (None, OVERFITTING):
        hint = f"Other labels in the test set would look the same. To tell, {remedy}"
        return [hint] if result.main_cause and split.feature_overfit else []
    text = (
        "The model may have learnt from all the training rows, so its overfitting is at least what is shown, "
        f"and the other causes may cost less. To settle that, {remedy}"
    )
    return [Shortenable(text, f"It may overfit more than is shown. To settle that, {remedy}")]


def answer(result: Analysis) -> list[str]:
    """Open the report of a trained network. `result.measured` must be the network's own."""
    said = [*measured.sentences(f"the trained {result.model}", result.measured, result.level)]
    said += causes.sentences(result)
    if result.advice:
        said += paragraph([*advice.sentences(result), *filter(None, [result.advice[0].finding])])
    if result.main_cause in (None, OVERFITTING):
        text = (
            "What more labels would buy it is not forecast, since that takes retraining the whole network: "
            f"for that, give your training function as {option('learner')}, and no model."
        )
        said.append(Shortenable(text))
    return said


def own_section(result: Analysis, own: OwnHead) -> Section:
    footnotes = []
    if entropy := own.cross_entropy:
        footnotes.append(
            f"It puts out {own.outputs}. Its cross-entropy is {number(entropy.train)} on training rows and "
            f"{number(entropy.test)} on unseen ones, a gap of {number(entropy.gap)} "
            f"({interval(entropy.gap_interval)})."
        )
    table = measured.score_table(own.measured, result.level)
    return Section("The model as it is", "measured", table=table, footnotes=footnotes)


def _refitting(split: NetworkGap, own: OwnHead) -> str:
    return (
        "The theory concerns a squared-loss head, so the last layer is refitted by ridge. That takes the "
        f"squared error from {number(own.measured.train_error)} to {number(split.refitted.train_error)} on "
        f"training rows, and from {number(own.measured.test_error)} to {number(split.refitted.test_error)} "
        f"on unseen ones. The two heads lie {number(own.distance, 2)} target deviations apart."
    )


def split_sections(result: Analysis) -> list[Section]:
    """Part the gap between the last layer and the features."""
    if (split := result.network) is None:
        return []
    parts = [
        ("Refitted gap", split.refitted_gap, split.refitted.gap_interval),
        ("Last layer's share", split.last_layer_gap, split.last_layer_gap_interval),
        ("The rest: features", split.feature_gap, split.feature_gap_interval),
    ]

    def panel(axes: Axes) -> None:
        below = [max(value - around.low, 0) for _, value, around in parts]
        above = [max(around.high - value, 0) for _, value, around in parts]
        names, values, _ = zip(*parts, strict=True)
        axes.barh(names, values, 0.55, xerr=[below, above], color=[RED, BLUE, ORANGE], capsize=3)
        axes.axvline(split.bound * split.target_variance, color=GREY, linestyle=":", label="Eq. 11: 2TN/P")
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
    chart = Chart([panel], reading)
    return [Section("The last layer and the features", "measured and estimated", text, table, chart=chart)]
