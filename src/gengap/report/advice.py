"""What to do next, and where the model is weakest."""

from gengap.gap.advice.action import Advice, Gain
from gengap.gap.analyze import Analysis
from gengap.gap.causes.diagnosis import HELD_OUT
from gengap.gap.causes.registry import kind_of
from gengap.report import unseen
from gengap.report.causes import row_numbers, scale_of
from gengap.report.document import Grid, Section
from gengap.report.scores import Scale
from gengap.report.wording import capital


def _outcome(advice: Advice, scale: Scale) -> str:
    if advice.gain is None or advice.low is None or advice.high is None:
        return "its gain could not be measured here"
    if advice.basis == "forecast":
        return f"the forecast is a gain of {scale.gap(advice.gain, advice.low, advice.high)}"
    who = "a refit" if advice.basis == "refit" else "doing so"
    if advice.gain < 0:
        return f"{who} made the score worse by {scale.gap(-advice.gain, -advice.high, -advice.low)}"
    return f"{who} gained {scale.gap(advice.gain, advice.low, advice.high)}"


def _gain(gain: Gain, scale: Scale) -> str:
    return scale.gap(gain.value, gain.low, gain.high)


def _uncapitalised(advice: Advice) -> str:
    return advice.text[0].lower() + advice.text[1:].removesuffix(".")


def sentences(result: Analysis) -> list[str]:
    """Give the best next step, or say that none is known."""
    scale, trial = scale_of(result), result.trial
    passed_over = unseen.choice(trial, scale) if trial and not trial.is_used else []  # a better learner
    if not result.advice:
        can_tell = result.forecast is not None and not result.forecast.unclear
        nothing = f"No change that was tried{', nor more labels,' if can_tell else ''} promises a clear gain."
        return passed_over or [nothing]
    best = result.advice[0]
    if best.together:
        steps = ". Then ".join(_uncapitalised(advice) for advice in result.advice if advice.together)
        return [
            f"Best next steps: {steps}. Together they gained {_gain(best.together, scale)}.",
            *passed_over,
        ]
    if (best.gain or 0) < 0:
        return [_without_gain(best, result), *passed_over]
    outcome = "" if best.gain is None else f"; {_outcome(best, scale)}"
    return [f"Best next step: {_uncapitalised(best)}{outcome}.", *passed_over]


def _without_gain(advice: Advice, result: Analysis) -> str:
    """Offer an action that lowered the score. It may mend a fault, but is not called the best step."""
    on_held_out = [stop for stop in result.stops if stop.cause == advice.cause and stop.on == HELD_OUT]
    why = (
        ", since the cause made held-out rows look too good"
        if any(one.value > 0 for one in on_held_out)
        else ""
    )
    start = "For a score that you can trust," if advice.cause else "You could"
    outcome = _outcome(advice, scale_of(result))
    return f"{start} {_uncapitalised(advice)}. That wins nothing back{why}: {outcome}."


def _item(place: int, advice: Advice, scale: Scale) -> str:
    checked = f", on {advice.checked_rows:,} unseen rows" if advice.checked_rows else ""
    rows = f" Start with rows {row_numbers(advice.rows)}, counted from 1." if advice.rows else ""
    finding = f" {advice.finding}" if advice.finding else ""
    outcome = f"Alone, {_outcome(advice, scale)}" if advice.together else capital(_outcome(advice, scale))
    return f"{place}. {advice.text} {outcome}{checked}.{finding}{rows}"


def _slices(result: Analysis) -> Section:
    scale = Scale.of(result.slices[0].metric)
    rows = [
        [
            capital(one.where),
            f"{one.share:.0%}",
            scale.with_span(one.score, one.low, one.high),
            scale(one.other_score),
        ]
        for one in result.slices
    ]
    table = Grid(["Rows where", "Share", capital(scale.title), "Other rows"], rows)
    detail = "Each was found on half of the unseen rows, and is measured on the other half."
    return Section("Where it is weakest", "measured", table=table, footnotes=[detail], page_only=True)


def sections(result: Analysis) -> list[Section]:
    scale = scale_of(result)
    text = [_item(place, advice, scale) for place, advice in enumerate(result.advice, 1)]
    if together := next((advice.together for advice in result.advice if advice.together), None):
        text.append(f"Together, the repairs gained {_gain(together, scale)}.")
    if result.main_cause and kind_of(result.main_cause).is_shift:
        text.append("More training rows of the same kind will not mend the main cause.")
    bases = {advice.basis for advice in result.advice}
    footnotes = ["Each gain is that of one action alone."] if len(text) > 1 and bases - {"untried"} else []
    steps = Section(
        "What to do",
        "measured and estimated" if "forecast" in bases else "measured",
        text,
        footnotes=footnotes,
    )
    return [*([steps] if text else []), *([_slices(result)] if result.slices else [])]
