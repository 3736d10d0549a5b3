"""An audit in words, charts and tables."""

import math
from collections.abc import Callable, Mapping

import numpy as np

from gengap.certificates.audit import Audit
from gengap.certificates.claims import Bound
from gengap.certificates.measured import Calibration, Score
from gengap.errors import listing
from gengap.metrics.paired import POWER, Difference
from gengap.metrics.table import METRICS
from gengap.report import claims
from gengap.report.axes import BLUE, GREY, RED, Axes, error_bars, named_rows
from gengap.report.document import MOST_ROWS, Chart, Document, Grid, Section, Shortenable, paragraph
from gengap.report.wording import capital, label, number, percent, rounded, span

VERDICTS = {"better": "is better than", "worse": "is worse than", "too close": "is too close to call against"}


def _parts(name: str) -> tuple[str, str]:
    """Split a name such as `recall[cat]` into its metric, and its class or slice."""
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
    first, second = result.model, result.against.model
    if second.endswith(f": {first}"):  # the same column of two files
        first, second = result.data, second.removesuffix(f": {first}")
    verdict = [
        f"{first!r} {VERDICTS[found.verdict]} {second!r}. Its {own.title} is "
        f"{form(own.value)} against {form(result.against.score.value)}: a gain of "
        f"{_gain(result.metric, found)}, at {claims.confidence(result.level)} confidence."
    ]
    if found.rows_needed is not None and math.isfinite(found.rows_needed):
        fresh = f"a fresh test set of about {rounded(found.rows_needed)} rows"
        verdict.append(
            Shortenable(f"If that is the true gain, {fresh} has an {POWER:.0%} chance to settle it.")
        )
    sentences = paragraph(verdict)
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
        answer.insert(1, claims.beats_no_constant(overall[0], result.baseline))
    if result.target:
        answer.append(claims.target_sentence(result.target, result))
    if result.reason:
        answer.append(result.reason)
    reasons: dict[str, list[str]] = {}
    for bound in overall:
        if bound.reason:
            reasons.setdefault(bound.reason, []).append(bound.quantity)
    answer += [f"There is no bound on the {' or the '.join(names)}. {why}" for why, names in reasons.items()]
    return [*answer, claims.grounds(given)] if given else answer


def _measured(result: Audit) -> list[str]:
    """Give the score in the chosen metric, where no other sentence gives it."""
    bound = result.bounds.get("error_rate" if result.metric == "accuracy" else result.metric)
    if result.difference or (
        bound and bound.value is not None and bound.is_rate and _in_percent(result.metric)
    ):
        return []
    own = result.scores[result.metric]
    return [f"The measured {own.title} is {_shown(result.metric, own)}."]


def _dot_chart(
    values: Mapping[str, Score | Difference], axis: str, line: float, metric: str, reading: str
) -> Chart:
    """Chart each value as a dot on its interval, beside a dotted `line`."""
    shown = dict(list(values.items())[: claims.CHARTED])

    def panel(axes: Axes) -> None:
        value, low, high = np.array([(one.value, one.low, one.high) for one in shown.values()]).T
        places = np.arange(len(shown))
        colours = [RED if getattr(one, "verdict", "") == "worse" else BLUE for one in shown.values()]
        axes.hlines(places, low, high, colors=colours)
        axes.scatter(value, places, color=colours, zorder=3)
        axes.axvline(line, color=GREY, linestyle=":")
        named_rows(axes, list(shown), axis, _in_percent(metric))

    return Chart([panel], reading, columns=1, wide=True, heights=[0.6 + 0.22 * len(shown)])


def _difference_chart(result: Audit) -> Chart | None:
    if result.difference is None or not math.isfinite(result.difference.high - result.difference.low):
        return None
    worse = {name: one for name, one in (result.got_worse or {}).items() if _parts(name)[0] == result.metric}
    values = {"All rows": result.difference} | {_part_name(name): one for name, one in worse.items()}
    reading = "Right of the dotted line is a gain. An interval that crosses it is too close to call."
    reading += " Slices are shown where they clearly lost." * bool(worse)
    return _dot_chart(values, f"Gain in {result.scores[result.metric].title}", 0, result.metric, reading)


def _bounds_chart(result: Audit) -> Chart | None:
    """Chart one panel for each metric that has bounds."""
    by_metric: dict[str, dict[str, Bound]] = {}
    for name, bound in result.bounds.items():
        metric, part = _parts(name)
        by_metric.setdefault(metric, {})[part or "All rows"] = bound
    panels = []
    for place, (metric, bounds) in enumerate(by_metric.items()):
        axis = bounds["All rows"].quantity if "All rows" in bounds else metric
        panels.append((bounds, None if place else result.baseline, capital(axis)))
    return claims.chart(panels)


def _score_chart(result: Audit) -> Chart:
    own = result.scores[result.metric]
    reading = "The score on these rows, with its interval. It is no guarantee."
    return _dot_chart({"All rows": own}, capital(own.title), math.nan, result.metric, reading)


def _ranking_section(result: Audit) -> list[Section]:
    if not result.ranking:
        return []
    rows = [
        [one.model, _shown(result.metric, one.score)]
        + ([_gain(result.metric, one.difference), one.difference.verdict] if one.difference else ["", "best"])
        for one in result.ranking
    ]
    best = result.ranking[0].score
    table = Grid(["Model", capital(best.title), "Against the best", "Verdict"], rows)
    reading = "The models share their rows, so two can differ clearly although their own intervals overlap."
    scores = {one.model: one.score for one in result.ranking}
    chart = _dot_chart(scores, table.header[1], best.value, result.metric, reading)
    text = "The verdicts allow for the number of pairs."
    return [Section("The models, ranked", "measured", [text], table, chart=chart)]


def _comparison_section(result: Audit) -> list[Section]:
    if result.difference is None or result.against is None:
        return []
    title = f"Against {result.against.model!r}"
    test = f"The test is {result.difference.test}, with a p-value of {number(result.difference.p_value, 2)}."
    if not result.got_worse:
        return [Section(title, "measured", [test, "No slice or class clearly got worse."])]
    rows = [[_part_name(name), _gain(name, one)] for name, one in result.got_worse.items()]
    text = "These clearly got worse, allowing for the number of slices and classes that were looked at."
    table = Grid(["Slice or class", "Gain"], rows, claims.brief(len(rows)))
    return [Section(title, "measured", [test, text], table)]


def _score_sections(result: Audit) -> list[Section]:
    overall = {name: one for name, one in result.scores.items() if not _parts(name)[1]}
    rows = [[capital(one.title), _shown(name, one)] for name, one in overall.items()]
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
    shown = claims.brief(len(names))
    if len(names) > MOST_ROWS:
        sign = 1 if result.higher_is_better else -1
        names.sort(key=lambda name: np.nan_to_num(sign * parts[name].value, nan=math.inf))
    rows = [
        [part, f"{parts[part].rows:,}", *(_shown(name, result.scores[f"{name}[{part}]"]) for name in sliced)]
        for part in names
    ]
    header = ["Slice", "Rows", *(capital(overall[name].title) for name in sliced)]
    order = ["The worst come first."] * (len(names) > MOST_ROWS)
    return [*sections, Section("Scores by slice", "measured", order, Grid(header, rows, shown))]


def _calibration_section(found: Calibration | None) -> list[Section]:
    if found is None:
        return []
    about = "the chosen class" if found.of is None else repr(found.of)

    def panel(axes: Axes) -> None:
        points = [
            (one.predicted, one.observed.value, one.observed.low, one.observed.high) for one in found.bins
        ]
        predicted, value, low, high = np.array(points).T
        ends = [min(predicted.min(), low.min()), max(predicted.max(), high.max())]
        axes.plot(ends, ends, color=GREY, linestyle=":", label="Calibrated")
        error_bars(axes, predicted, value, low, high, color=BLUE, fmt="o-", label="Observed")
        axes.set(xlabel=f"Predicted probability of {label(about)}", ylabel="Share that came true")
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
    ranking, scores = _ranking_section(result), _score_sections(result)
    sections = [
        *claims.readings_section(result),
        *ranking,
        *_comparison_section(result),
        *scores,
        *_calibration_section(result.calibration),
        *claims.shared_section(result),
        *claims.record_section(result.record),
    ]
    title = "Is the model better?" if result.difference else "What the predictions guarantee"
    about = f"{result.data}: {result.rows:,} rows ({result.task})."
    chart = _difference_chart(result) or _bounds_chart(result) or _score_chart(result)
    main = ranking[0] if ranking else scores[-1]  # by slice, where there are slices
    return Document(title, answer, about, sections, chart=chart, main=main)
