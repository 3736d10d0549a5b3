"""Which rows are unseen, and how the learner was chosen, in words and as a chart."""

from collections.abc import Sequence
from functools import partial

from gengap.errors import listing, option
from gengap.learners.auto import Trial, Tried
from gengap.learners.choice import title_of
from gengap.learners.unseen import Considered, Unseen
from gengap.metrics.intervals import Interval
from gengap.report.axes import BLUE, GREY, ORANGE, Axes
from gengap.report.document import Chart, Grid, Section, Shortenable, paragraph
from gengap.report.scores import Scale
from gengap.report.wording import capital, interval

READING = (
    "Each period is scored by a fit to all the rows before it. The next one's interval is from their scatter."
)
OPTIMISM = (
    "Each candidate is a way in which rows may depend on each other. Its optimism is the share of a quick "
    "predictor's loss that goes when the rows that it relates may be used."
)


def sentences(split: Unseen, scale: Scale) -> list[str]:
    """Say more of the unseen rows, with each other reading's score and the option that settles it."""
    said = []
    if split.next_period:
        said.append(f"That is for the next {split.next_period.removeprefix('1 ')}.")
    if split.group_interval:
        said.append(Shortenable(f"On a single new group, expect {interval(split.group_interval, scale)}."))
    for other in split.others:
        who = "it" if other.learner == split.learner else title_of(other.learner)
        score = f"{scale(other.score)} ({interval(other.interval, scale)})"
        said.append(
            f"On {other.unseen} {who} gets {score}; if those are what will come, give {other.option}."
        )
    if shuffled := split.shuffled:
        start = f"Shuffled folds give a more hopeful {scale(shuffled.score)}"
        why = "since they score rows that are close to ones that were trained on"
        end = f"{shuffled.option} asks for that."
        said.append(Shortenable(f"{start}, {why}; {end}", f"{start}; {end}"))
    return paragraph(said)


def _name(tried: Tried) -> str:
    if tried.reads_text:
        return f"{title_of(tried.learner)} with the TF-IDF of the texts"
    return title_of(tried.learner) + (" on standardised columns" if tried.standardized else "")


def _score(tried: Tried, scale: Scale) -> str:
    return "given up early" if tried.score is None else scale(tried.score)


def choice(trial: Trial | None, scale: Scale) -> list[str]:
    """Say which learner won the trial, unless plain ridge did."""
    if trial is None or trial.best == (first := trial.tried[0]):
        return []
    scores = (
        f"{_name(trial.best)} got {_score(trial.best, scale)} against {_score(first, scale)} for plain ridge"
    )
    if trial.is_used:
        return [Shortenable(f"The learner won a trial on {trial.rows:,} rows, where {scores}.")]
    return [
        f"In a trial on {trial.rows:,} rows, {scores}. This answer is about ridge, since only that streams: "
        f"{option('learner', trial.best.learner)} loads the rows."
    ]


def _draw_periods(split: Unseen, scale: Scale, score: float, around: Interval, axes: Axes) -> None:
    count = len(split.periods)
    scores = [scale.factor * period.score for period in split.periods]
    axes.plot(range(count), scores, "o-", color=BLUE, label="Measured, by a fit to all earlier rows")
    reach = [[scale.factor * (score - around.low)], [scale.factor * (around.high - score)]]
    axes.errorbar([count], [scale.factor * score], reach, fmt="s", capsize=4, color=ORANGE, label="Expected")
    if split.shuffled:
        axes.axhline(scale.factor * split.shuffled.score, color=GREY, linestyle="--", label="Shuffled folds")
    labels = [*(period.start for period in split.periods), "Next"]
    ticks = range(count, -1, -(count // 7 + 1))  # as many as fit
    axes.set_xticks(ticks, [labels[tick] for tick in ticks], rotation=20)
    axes.set(xlabel="Period, by its start", ylabel=scale.label)
    axes.legend()


def _candidate_name(one: Considered) -> str:
    return one.detector + (f": {listing(one.columns)}" if one.columns else "")


def _candidates(candidates: Sequence[Considered], scale: Scale) -> Section:
    """Tabulate the one that is used and those with an effect. The others are only named."""
    idle = [one for one in candidates if not (one.leads or one.is_clear or one.score is not None)]
    shown = sorted(
        (one for one in candidates if one not in idle), key=lambda one: (not one.leads, -one.optimism)
    )
    columns = {
        "Candidate": [capital(_candidate_name(one)) for one in shown],
        "Groups or times": [f"{one.units:,}" for one in shown],
        "Optimism": [f"{one.optimism:.0%}" if one.is_clear else "not clear" for one in shown],
        capital(scale.title): ["" if one.score is None else scale(one.score) for one in shown],
        "Verdict": [f"Used. {one.reason}" if one.leads else one.reason for one in shown],
    }
    text = [f"These change no score clearly: {'; '.join(map(_candidate_name, idle))}."] if idle else []
    table = Grid.of_columns(columns) if shown else None
    return Section("Which rows are unseen", "measured", text, table, [OPTIMISM], page_only=True)


def sections(
    split: Unseen, trial: Trial | None, scale: Scale, score: float, around: Interval
) -> list[Section]:
    """Tabulate the periods, the candidate splits and the trial of learners, for the page."""
    found = []
    if split.periods:
        rows = [[period.start, f"{period.rows:,}", scale(period.score)] for period in split.periods]
        chart = Chart([partial(_draw_periods, split, scale, score, around)], READING)
        table = Grid(["Period from", "Rows", capital(scale.title)], rows)
        found.append(Section("Period by period", "measured", table=table, chart=chart, page_only=True))
    if split.candidates:
        found.append(_candidates(split.candidates, scale))
    if trial and len(trial.tried) > 1:
        rows = [
            [capital(_name(one)), _score(one, scale), "chosen" * (one == trial.best)] for one in trial.tried
        ]
        text = (
            f"On {trial.rows:,} rows. A learner is chosen only if it is clearly better than those above it."
        )
        table = Grid(["Learner", capital(scale.title), ""], rows)
        found.append(Section("The trial of learners", "measured", [text], table=table, page_only=True))
    return found
