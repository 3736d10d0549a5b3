"""The chart of the way from the training score to the score on unseen rows."""

import textwrap
from dataclasses import replace
from functools import partial

from gengap.errors import listing
from gengap.gap.analyze import Analysis
from gengap.gap.causes.cause import Cause, Stop
from gengap.gap.causes.registry import kind_of
from gengap.report.axes import Axes
from gengap.report.causes import scale_of
from gengap.report.document import Chart
from gengap.report.scores import Scale
from gengap.report.wording import LONGEST_LABEL, capital, label

INK, MAIN, CLEAR, BETTER, UNCLEAR = "#1c1c1c", "#d55e00", "#f0b98d", "#0072b2", "#c8c8c8"
ROW_INCHES = 0.48
INVISIBLE = 0.01  # of the longest bar


def _label(name: str, found: Cause, on: str = "") -> str:
    names = [label(listing(found.columns[:2]))] if found.clear and found.columns else []
    on = on if found.measured else "new rows"
    title = capital(kind_of(name).title) + (f" ({on})" if on else "")
    return "\n".join([*textwrap.wrap(title, LONGEST_LABEL), *names])


def _shown_stops(result: Analysis) -> list[tuple[float, Stop]]:
    """Pair each stop with the loss before it. A cause's smaller stop is left out if it would be invisible."""
    metric = scale_of(result).metric
    longest = max((abs(stop.value) for stop in result.stops), default=0)
    shown = []
    for stop in result.stops:
        largest = max(
            (one for one in result.stops if one.cause == stop.cause), key=lambda one: abs(one.value)
        )
        if stop is largest or abs(stop.value) > INVISIBLE * longest:
            shown.append((metric.score(stop.score) - stop.value, stop))
    return shown


def _beyond_the_way(result: Analysis) -> dict[str, Cause]:
    """Return the causes that are no part of the measured gap."""
    on_the_way = {stop.cause for stop in result.stops}
    return {name: found for name, found in result.causes.items() if name not in on_the_way}


def _colour(found: Cause, is_main: bool) -> str:
    if not found.clear:
        return UNCLEAR
    return BETTER if (found.value or 0) < 0 else MAIN if is_main else CLEAR


def _figure(axes: Axes, row: int, text: str, is_strong: bool) -> None:
    """Write a row's figure to the right of the axes, where it covers no bar."""
    place = axes.get_yaxis_transform()
    axes.text(1.02, row, text, transform=place, va="center", weight="bold" if is_strong else "normal")


def _step(axes: Axes, row: int, start: float, found: Cause, is_main: bool, scale: Scale) -> None:
    """Draw one cause's bar, from the loss `start`."""

    def place(cost: float) -> float:
        return scale.factor * scale.metric.score(start + cost)

    if found.value is None or found.low is None or found.high is None:
        _figure(axes, row, f"{found.share:.0%} of rows, cost unknown", is_main)
        return
    if not found.value and found.score_without is not None:
        without = scale.factor * found.score_without
        axes.barh(row, without - place(0), 0.6, place(0), color="white", edgecolor=MAIN, hatch="///")
        _figure(axes, row, f"{scale(found.score_without)} without", is_main)
        return
    colour = _colour(found, is_main)
    style = {"color": colour} if found.measured else {"color": "white", "edgecolor": colour, "hatch": "///"}
    axes.barh(row, place(found.value) - place(0), 0.6, place(0), **style)  # type: ignore[arg-type]
    axes.plot([place(found.low), place(found.high)], [row, row], color=INK, linewidth=0.9)
    change = -found.value if scale.metric.rises else found.value
    _figure(
        axes, row, f"{'+' if change > 0 else '−' if change else ''}{scale.difference(abs(change))}", is_main
    )


def _draw(result: Analysis, axes: Axes) -> None:
    scale, measured = scale_of(result), result.measured
    labels: list[str] = []
    axes.use_sticky_edges = False

    def mark(text: str, score: float) -> None:
        axes.plot(scale.factor * score, len(labels), "o", color=INK, markersize=8, zorder=3)
        _figure(axes, len(labels), scale(score), True)
        labels.append(text)

    def step(text: str, name: str, found: Cause, loss: float) -> None:
        before = scale.factor * scale.metric.score(loss)
        axes.plot([before, before], [len(labels) - 1, len(labels)], color="#888888", linewidth=0.7)
        _step(axes, len(labels), loss, found, name == result.main_cause, scale)
        labels.append(text)

    mark("Training rows", measured.train_score)
    stops = _shown_stops(result)
    for loss, stop in stops:
        found = replace(result.causes[stop.cause], value=stop.value, low=stop.low, high=stop.high)
        has_two = len({one.on for _, one in stops if one.cause == stop.cause}) > 1
        text = _label(stop.cause, found, stop.on if has_two else "")
        step(text, stop.cause, replace(found, score_without=None), loss)
    end, around = scale.factor * measured.test_score, measured.test_score_interval
    axes.plot([end, end], [len(labels) - 1, len(labels)], color="#888888", linewidth=0.7)
    axes.plot([scale.factor * around.low, scale.factor * around.high], [len(labels)] * 2, color=INK)
    mark("Test set" if measured.method == "test set" else "Held-out rows", measured.test_score)
    for name, found in _beyond_the_way(result).items():
        step(_label(name, found), name, found, scale.metric.score(measured.test_score))

    axes.set_yticks(range(len(labels)), labels)
    axes.set_ylim(len(labels) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)
    axes.grid(False, axis="y")
    axes.spines["left"].set_visible(False)
    axes.set_xlabel(f"{scale.label} ({scale.direction})")
    title = f"Main cause: {kind_of(result.main_cause).title}" if result.main_cause else "No clear gap"
    axes.set_title(title if result.causes else "The gap", weight="bold")


def chart(result: Analysis) -> Chart:
    reading = (
        "From the top: the score on the training rows, what each cause takes from it, and the score that is "
        f"left. Each bar ends at a measured score. Lines are {result.level:.0%} intervals. Grey steps are "
        "too small or unsure to count, and blue ones make the score look better."
    )
    stops, beyond = _shown_stops(result), _beyond_the_way(result)
    if len({stop.cause for _, stop in stops}) < len(stops):
        reading += " A cause has two bars where its repair changes both the held-out and the test score."
    if beyond:
        reading += " Hatched bars are no part of the measured gap."
    height = ROW_INCHES * (len(stops) + len(beyond) + 2) + 0.3
    return Chart([partial(_draw, result)], reading, wide=True, heights=[height])
