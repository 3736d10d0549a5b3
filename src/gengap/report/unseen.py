"""Which rows are unseen, and how the learner was chosen, in words and as a chart."""

from functools import partial
from typing import TYPE_CHECKING

from gengap.errors import listing, option
from gengap.learners.auto import Trial, Tried
from gengap.learners.choice import title_of
from gengap.learners.unseen import Considered, Unseen
from gengap.metrics.intervals import Interval
from gengap.report.axes import BLUE, GREY, ORANGE
from gengap.report.document import Chart, Grid, Section
from gengap.report.scores import Scale, capital
from gengap.report.wording import interval

if TYPE_CHECKING:
    from matplotlib.axes import Axes

READING = (
    "Each period is scored by a fit to all the rows before it. The next one's interval is from their scatter."
)
OPTIMISM = (
    "Each candidate is a way in which rows may depend on each other. Its optimism is the share of a quick "
    "predictor's loss that goes when the rows that it relates may be used."
)


def sentences(split: Unseen, scale: Scale) -> list[str]:
    """What follows the first sentence."""
    said = []
    if split.next_period:
        said.append(f"That is for the next {split.next_period.removeprefix('1 ')}.")
    if split.group_interval:
        said.append(f"On a single new group, expect {interval(split.group_interval, scale)}.")
    for other in split.others:
        who = "it" if other.learner == split.learner else title_of(other.learner)
        score = f"{scale(other.score)} ({interval(other.interval, scale)})"
        said.append(
            f"On {other.unseen} {who} gets {score}; if those are what will come, give {other.option}."
        )
    if split.shuffled:
        said.append(
            f"Shuffled folds give a more hopeful {scale(split.shuffled.score)}, since they score rows that "
            f"are close to ones that were trained on; {split.shuffled.option} asks for that."
        )
    return [" ".join(said)] if said else []


def _name(tried: Tried) -> str:
    text = " with the TF-IDF of the texts" * tried.reads_text
    return title_of(tried.learner) + (text or " on standardised columns" * tried.standardized)


def _score(tried: Tried, scale: Scale) -> str:
    return "given up early" if tried.score is None else scale(tried.score)


def choice(trial: Trial | None, scale: Scale) -> list[str]:
    """Nothing where plain ridge stands."""
    if trial is None or trial.best == (first := trial.tried[0]):
        return []
    scores = f"{_score(trial.best, scale)} against {_score(first, scale)} for plain ridge"
    if trial.is_used:
        return [f"The learner won a trial on {trial.rows:,} rows, where {_name(trial.best)} got {scores}."]
    return [
        f"In a trial on {trial.rows:,} rows, {_name(trial.best)} got {scores}. This answer is about ridge, "
        f"since only that streams: {option('learner', trial.best.learner)} loads the rows."
    ]


def _draw_periods(split: Unseen, scale: Scale, score: float, around: Interval, axes: "Axes") -> None:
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


def _candidate_row(one: Considered, scale: Scale) -> list[str]:
    name = capital(one.detector) + (f": {listing(one.columns)}" if one.columns else "")
    optimism = f"{one.optimism:.0%}" if one.is_clear else "not clear"
    return [name, f"{one.units:,}", optimism, "" if one.score is None else scale(one.score), one.reason]


def sections(
    split: Unseen, trial: Trial | None, scale: Scale, score: float, around: Interval
) -> list[Section]:
    """For the page."""
    found = []
    if split.periods:
        rows = [[period.start, f"{period.rows:,}", scale(period.score)] for period in split.periods]
        chart = Chart([partial(_draw_periods, split, scale, score, around)], READING)
        table = Grid(["Period from", "Rows", capital(scale.title)], rows)
        found.append(Section("Period by period", "measured", table=table, chart=chart, page_only=True))
    if split.candidates:
        rows = [_candidate_row(one, scale) for one in split.candidates]
        table = Grid(["Candidate", "Groups or times", "Optimism", capital(scale.title), "Verdict"], rows)
        found.append(Section("Which rows are unseen", "measured", [OPTIMISM], table=table, page_only=True))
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
