"""A training run whose held-out score turns for the worse, in words and in a chart."""

import math

from gengap.forecasting.extrapolate import Extrapolation
from gengap.report.axes import BLUE, RED, Axes
from gengap.report.document import Chart
from gengap.report.scores import Scale
from gengap.report.wording import capital

_REMEDIES = {
    "overfits": "To do better, regularize more or add data.",
    "worsens": "It gets worse on its training rows too, so check the learning rate.",
    "diverges": "Try a lower learning rate, or clip the gradients.",
}
_SINGULAR = {"epochs": "epoch", "steps": "step"}


def _at(size: int, unit: str) -> str:
    return f"{_SINGULAR[unit]} {size:,}" if unit in _SINGULAR else f"{size:,} {unit}"


def place(result: Extrapolation) -> str:
    """Say where it turns, as in "epoch 12", or "epoch 12 (step 600)"."""
    assert result.turn is not None
    size, epoch = _at(result.turn.at, result.unit), result.turn.epoch
    return size if epoch is None or math.isnan(epoch) else f"epoch {round(epoch, 2):g} ({size})"


def sentences(result: Extrapolation, scale: Scale) -> list[str]:
    turn, seen = result.turn, result.measured
    assert turn is not None
    who = repr(result.name) if result.name else "It"
    last = _at(seen.sizes[-1], result.unit)
    best = f"{place(result)}, where it has {scale.named(turn.score)} on unseen rows"
    if turn.kind == "diverges":
        found = [f"{who} seems to diverge, with no finite held-out score after {last}. It is best at {best}."]
    else:
        verb = "overfits" if turn.kind == "overfits" else "gets worse"
        found = [f"{who} {verb} from {best}. By {last} that has become {scale(seen.score[-1])}."]
    if turn.gap is not None and turn.last_gap is not None:
        points = scale.metric.percent or result.percent
        gaps = (turn.gap, turn.last_gap)
        there, later = (f"{scale.factor * gap:z.1f} points" if points else scale(gap) for gap in gaps)
        found.append(f"The gap to the training rows is {there} there, and {later} at the end.")
    stop = f"Training longer will not help: keep the weights of {_at(turn.at, result.unit)}."
    return [*found, f"{stop} {_REMEDIES[turn.kind]}"]


def chart(result: Extrapolation, scale: Scale) -> Chart:
    turn, seen = result.turn, result.measured
    assert turn is not None

    def panel(axes: Axes) -> None:
        if seen.train_score is not None:
            axes.plot(seen.sizes, scale.factor * seen.train_score, "--", color=BLUE, label="Training rows")
        axes.plot(seen.sizes, scale.factor * seen.score, color="black", label="Unseen rows")
        axes.axvline(turn.at, color=RED, linestyle=":")
        axes.plot(turn.at, scale.factor * turn.score, "o", color=RED, label=f"Best, at {place(result)}")
        axes.locator_params("x", integer=True)
        axes.set(xlabel=capital(result.unit), ylabel=scale.label)
        axes.legend()

    reading = "The curves are from the log, and the dotted line marks the turn."
    return Chart([panel], f"{capital(scale.direction)}. {reading}")
