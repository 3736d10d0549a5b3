"""An audit in words, charts and tables."""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from gengap.certificates.audit import Audit
from gengap.certificates.claims import Bound
from gengap.certificates.measured import Calibration, Score
from gengap.errors import listing
from gengap.metrics.paired import POWER, Difference
from gengap.metrics.table import METRICS
from gengap.report import claims
from gengap.report.axes import BLUE, GREY, RED, error_bars
from gengap.report.document import Chart, Document, Grid, Section
from gengap.report.wording import number, percent, rounded, span

if TYPE_CHECKING:
    from matplotlib.axes import Axes

AXES = {
    "error_rate": "Error rate",
    "recall": "Recall",
    "precision": "Precision",
    "squared_error": "Mean squared error",
    "absolute_error": "Mean absolute error",
    "loss": "Mean loss",
    "log_loss": "Mean log loss",
    "score": "Mean score",
    "error_quantile": "Quantile of the absolute error",
}
VERDICTS = {"better": "is better than", "worse": "is worse than", "too close": "is too close to call against"}


def _parts(name: str) -> tuple[str, str]:
    """The metric of a name such as `recall[cat]`, and its class or slice."""
    metric, _, part = name.partition("[")
    return metric, part[:-1]


def _in_percent(name: str) -> bool:
    metric = METRICS.get(_parts(name)[0])
    return metric is not None and metric.percent


def _form(name: str) -> Callable[[float], str]:
    return percent if _in_percent(name) else number


def _shown(name: str, score: Score) -> str:
    form = _form(name)
    return (
        "undefined"
        if math.isnan(score.value)
        else f"{form(score.value)} ({span(score.low, score.high, form)})"
    )


def _gain(name: str, found: Difference) -> str:
    scale, unit = (100, " points") if _in_percent(name) else (1, "")

    def signed(value: float) -> str:
        return "+" * (value > 0) + number(scale * value, 2)

    return f"{signed(found.value)}{unit} ({span(found.low, found.high, signed)})"


def _part_name(name: str) -> str:
    metric, part = _parts(name)
    return part if "=" in part else f"{metric} of {part!r}"


def _compared(result: Audit) -> list[str]:
    found = result.difference
    if found is None or result.against is None:
        return []
    own = result.scores[result.metric]
    form = _form(result.metric)
    sentences = [
        f"{result.model!r} {VERDICTS[found.verdict]} {result.against.model!r}. Its {own.title} is "
        f"{form(own.value)} against {form(result.against.score.value)}: a gain of "
        f"{_gain(result.metric, found)}, at {claims.confidence(result.level)} confidence."
    ]
    if found.rows_needed is not None and math.isfinite(found.rows_needed):
        sentences[0] += (
            f" If that is the true gain, a fresh test set of about {rounded(found.rows_needed)} rows has an "
            f"{POWER:.0%} chance to settle it."
        )
    if worse := list(map(_part_name, result.got_worse or ())):
        rest = f", and {len(worse) - 4:,} more" * (len(worse) > 4)
        sentences.append(f"It is clearly worse on {'; '.join(worse[:4])}{rest}.")
    return sentences


def _best(result: Audit) -> list[str]:
    if not result.ranking:
        return []
    close = [one.model for one in result.ranking if one.difference and one.difference.verdict == "too close"]
    how = f"but too close to call against {listing(close, 4)}" if close else "clearly"
    return [
        f"Of {len(result.ranking)} models, {result.model!r} has the best {result.ranking[0].score.title}, "
        f"{how}. What follows is about it, and allows for its having been chosen on these rows."
    ]


def _claim(bound: Bound, result: Audit) -> str:
    if not claims.is_over_groups(bound):
        return claims.future_claim(bound, bound.quantity, f"these {result.rows:,} rows")
    groups = f"these {bound.constants['groups']:,} groups" if "groups" in bound.constants else "these groups"
    return claims.future_claim(bound, bound.quantity, groups, "averaged over new groups")


def _guaranteed(result: Audit) -> list[str]:
    overall = [bound for name, bound in result.bounds.items() if "[" not in name]
    given = [bound for bound in overall if bound.value is not None]
    answer = [_claim(bound, result) for bound in given]
    if overall[0].vacuous and math.isfinite(result.baseline):
        baseline = percent(result.baseline) if overall[0].is_rate else number(result.baseline)
        answer.insert(1, f"That does not show it to beat the best constant answer, which has {baseline}.")
    if result.target:
        answer.append(claims.target_sentence(result.target, result))
    if result.reason:
        answer.append(result.reason)
    reasons: dict[str, list[str]] = {}
    for bound in overall:
        if bound.reason:
            reasons.setdefault(bound.reason, []).append(bound.quantity)
    answer += [f"There is no bound on the {' or the '.join(names)}. {why}" for why, names in reasons.items()]
    if given:
        methods = " and ".join(dict.fromkeys(str(bound.method) for bound in given))
        alone = "Each holds on its own. " * (len(given) > 1)
        answer.append(f"{alone}Method: {methods}. It assumes: {given[0].assumes}")
    return answer


def _measured(result: Audit) -> list[str]:
    """The chosen metric, where no other sentence gives it."""
    bound = result.bounds.get("error_rate" if result.metric == "accuracy" else result.metric)
    if result.difference or (
        bound and bound.value is not None and bound.is_rate and _in_percent(result.metric)
    ):
        return []
    own = result.scores[result.metric]
    return [f"The measured {own.title} is {_shown(result.metric, own)}."]


def _dots(
    values: dict[str, Score | Difference], axis: str, line: float, in_percent: bool
) -> Callable[["Axes"], None]:
    def draw(axes: "Axes") -> None:
        from matplotlib import ticker

        value, low, high = np.array([(one.value, one.low, one.high) for one in values.values()]).T
        places = np.arange(len(values))
        colours = [RED if getattr(one, "verdict", "") == "worse" else BLUE for one in values.values()]
        axes.hlines(places, low, high, colors=colours)
        axes.scatter(value, places, color=colours, zorder=3)
        axes.axvline(line, color=GREY, linestyle=":")
        axes.set_yticks(places, list(map(claims.label, values)))
        axes.set(xlabel=claims.label(axis), ylim=(len(values) - 0.5, -0.5))
        if in_percent:
            axes.xaxis.set_major_formatter(ticker.PercentFormatter(1))

    return draw


def _dot_chart(
    values: dict[str, Score | Difference], axis: str, line: float, metric: str, reading: str
) -> Chart:
    shown = dict(list(values.items())[: claims.CHARTED])
    panel = _dots(shown, axis, line, _in_percent(metric))
    return Chart([panel], reading, columns=1, wide=True, heights=[0.6 + 0.22 * len(shown)])


def _difference_chart(result: Audit) -> Chart | None:
    if result.difference is None or not math.isfinite(result.difference.high - result.difference.low):
        return None
    worse = {name: one for name, one in (result.got_worse or {}).items() if _parts(name)[0] == result.metric}
    values = {"All rows": result.difference} | {_part_name(name): one for name, one in worse.items()}
    reading = "Right of the dotted line is a gain. An interval that crosses it is too close to call."
    reading += " Slices are shown where they clearly lost." * bool(worse)
    return _dot_chart(
        dict(values), f"Gain in {result.scores[result.metric].title}", 0, result.metric, reading
    )


def _bounds_chart(result: Audit) -> Chart | None:
    panels = []
    for family, axis in AXES.items():
        own = {name: bound for name, bound in result.bounds.items() if _parts(name)[0] == family}
        named = {_parts(name)[1] or "All rows": bound for name, bound in own.items()}
        panels.append((named, result.baseline if family == next(iter(result.bounds)) else None, axis))
    return claims.chart(panels)


def _ranking_section(result: Audit) -> list[Section]:
    if not result.ranking:
        return []
    rows = [
        [one.model, _shown(result.metric, one.score)]
        + ([_gain(result.metric, one.difference), one.difference.verdict] if one.difference else ["", "best"])
        for one in result.ranking
    ]
    best = result.ranking[0].score
    table = Grid(["Model", claims.sentence_case(best.title), "Against the best", "Verdict"], rows)
    reading = "The models share their rows, so two can differ clearly although their own intervals overlap."
    chart = _dot_chart(
        {one.model: one.score for one in result.ranking}, table.header[1], best.value, result.metric, reading
    )
    return [
        Section(
            "The models, ranked",
            "measured",
            ["The verdicts allow for the number of pairs."],
            table,
            chart=chart,
        )
    ]


def _comparison_section(result: Audit) -> list[Section]:
    if result.difference is None or result.against is None:
        return []
    found = result.difference
    text = [f"The test is {found.test}, with a p-value of {number(found.p_value, 2)}."]
    if not result.got_worse:
        return [
            Section(
                f"Against {result.against.model!r}",
                "measured",
                [*text, "No slice or class clearly got worse."],
            )
        ]
    rows = [[_part_name(name), _gain(name, one)] for name, one in result.got_worse.items()]
    text.append("These clearly got worse, allowing for the number of slices and classes that were looked at.")
    table = Grid(["Slice or class", "Gain"], rows, claims.brief(len(rows)))
    return [Section(f"Against {result.against.model!r}", "measured", text, table)]


def _score_sections(result: Audit) -> list[Section]:
    overall = {name: one for name, one in result.scores.items() if not _parts(name)[1]}
    rows = [[claims.sentence_case(one.title), _shown(name, one)] for name, one in overall.items()]
    text = (
        f"Each has its own {claims.confidence(result.level)} interval, which is approximate and no guarantee."
    )
    sections = [Section("Scores", "measured", [text], Grid(["Metric", "On these rows"], rows))]
    sliced = [name for name in overall if any(key.startswith(f"{name}[") for key in result.scores)]
    parts = {
        _parts(name)[1]: one for name, one in result.scores.items() if name.startswith(f"{result.metric}[")
    }
    if not parts:
        return sections
    names = list(parts)
    if shown := claims.brief(len(names)):
        sign = 1 if result.higher_is_better else -1
        names.sort(key=lambda name: np.nan_to_num(sign * parts[name].value, nan=math.inf))
    rows = [
        [part, f"{parts[part].rows:,}", *(_shown(name, result.scores[f"{name}[{part}]"]) for name in sliced)]
        for part in names
    ]
    header = ["Slice", "Rows", *(claims.sentence_case(overall[name].title) for name in sliced)]
    order = ["The worst come first."] * bool(shown)
    return [*sections, Section("Scores by slice", "measured", order, Grid(header, rows, shown))]


def _calibration_section(found: Calibration | None) -> list[Section]:
    if found is None:
        return []
    about = "the chosen class" if found.of is None else repr(found.of)

    def panel(axes: "Axes") -> None:
        points = [
            (one.predicted, one.observed.value, one.observed.low, one.observed.high) for one in found.bins
        ]
        predicted, value, low, high = np.array(points).T
        ends = [min(predicted.min(), low.min()), max(predicted.max(), high.max())]
        axes.plot(ends, ends, color=GREY, linestyle=":", label="Calibrated")
        error_bars(axes, predicted, value, low, high, color=BLUE, fmt="o-", label="Observed")
        axes.set(xlabel=f"Predicted probability of {claims.label(about)}", ylabel="Share that came true")
        axes.legend()

    verdict = "They are clearly miscalibrated." if found.low > 0 else "Chance alone could explain that."
    text = (
        f"The probabilities of {about} miss the observed shares by {100 * found.value:.1f} points on average "
        f"({100 * found.low:.1f} to {100 * found.high:.1f}), over {len(found.bins)} bins. {verdict}"
    )
    reading = (
        "Each dot is a bin of rows. Below the dotted line the probabilities are too high, and above it too "
        "low."
    )
    return [Section("Calibration", "measured", [text], chart=Chart([panel], reading))]


def describe(result: Audit) -> Document:
    answer = [*_best(result), *_compared(result), *_measured(result), *_guaranteed(result)]
    sections = [
        *claims.readings_section(result),
        *_ranking_section(result),
        *_comparison_section(result),
        *_score_sections(result),
        *_calibration_section(result.calibration),
        *claims.shared_section(result),
        *claims.record_section(result.record),
    ]
    return Document(
        "Is the model better?" if result.difference else "What the predictions guarantee",
        answer,
        f"{result.data}: {result.rows:,} rows ({result.task}).",
        sections,
        result.warnings,
        result.notes,
        _difference_chart(result) or _bounds_chart(result),
    )
