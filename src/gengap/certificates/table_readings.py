"""The readings of a table of predictions, and what of it an answer may show."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby

import numpy as np

from gengap.arrays import Array, numbered
from gengap.certificates.draws import Draws
from gengap.certificates.measured import scores_of
from gengap.certificates.readings import Losses, Readings
from gengap.columns.identifiers import is_personal
from gengap.errors import option
from gengap.formats.options import ReadOptions
from gengap.intake.predictions import MISSING, Predictions, passes
from gengap.intake.predictions.given import Given, coded
from gengap.metrics.intervals import standard_error
from gengap.metrics.metric import Metric
from gengap.notes import decide
from gengap.samples.candidates.bare import Proposal, propose_each, read_columns
from gengap.samples.candidates.candidate import Candidate, Standing
from gengap.samples.splits import GroupSplit


def _candidates(given: Given, options: ReadOptions, same: Array | None) -> Iterator[Proposal]:
    yield from propose_each(read_columns(given.others, options), len(given.truth))
    if same is not None:
        repeats = Candidate(GroupSplit(), same, Standing.NAMED, option("groups"), detector="repeated rows")
        yield Proposal(repeats)


def weigh_table(given: Given, rows: Predictions, metric: Metric, options: ReadOptions) -> Readings:
    """Measure every candidate of the table against the models' losses, and decide which count."""

    def losses(model: str) -> Array:
        if metric.need.is_ranked or metric.need.is_probabilistic:
            return metric.terms(replace(scores_of(rows, rows.models[model], metric), weights=None))
        return rows.errors(model) * 1.0

    models = [name for name in rows.models if name != rows.against]
    own = list(map(losses, models))
    gains = [losses(rows.against) - one for one in own] if rows.against else []
    if not metric.reads_decisions and rows.classes:
        own += [rows.errors(name) for name in models if rows.models[name].decides]
    classes = rows.truth if rows.classes else None
    labels = numbered(rows.truth.reshape(len(rows.truth), -1)[:, 0])
    chosen = [one.chosen for one in rows.models.values() if rows.classes]
    fits = dict(passes.several_fits(given.others, labels))
    first = rows.models[models[0]]
    answers = (first.chosen if first.ranks is None else first.ranks).reshape(len(labels), -1)[:, -1]
    same = passes.same_samples(given.others, labels, answers, list(fits.values()))
    declared = {name: coded(values, "groups")[1] for name, values in given.groups.items()}
    candidates = _candidates(given, options, same)
    readings = Readings.decide(
        candidates, Losses(own, gains, classes, labels, chosen), declared, given.slices
    )
    for column in fits:
        remedy = f"{option('row_scores', 'METRIC,FILTER')} chooses one filter" if column == "filter" else ""
        withheld = (
            f"By {column!r}, these predictions come from several fits or runs, as in cross-validation, and "
            f"are no one model's independent trials. {remedy or 'Audit one model on rows that it never saw'}"
            f"; {option('ignore', column)} takes them as they are."
        )
        readings = replace(readings, withheld=withheld)
    return readings


def with_groups(rows: Predictions, draws: Draws) -> Predictions:
    """Attach the grouping with the widest intervals, and mask slices that would name a group or a person."""
    errors = rows.errors(next(iter(rows.models))) * 1.0
    groupings = [one for one in draws.groupings if len(np.unique(one)) < len(one)]
    widest = max(groupings, key=lambda groups: standard_error(errors, groups), default=None)
    slices = []
    for column, found in groupby(rows.slices, lambda part: part.column):
        parts = list(found)
        known = [part.rows for part in parts if part.value != MISSING]
        shows_groups = any(all(not np.ptp(groups[own]) for own in known) for groups in draws.groupings)
        if shows_groups or (is_personal(column) and len(known) > 2):
            wording = "The values of {column!r} are not shown. Its slices are numbered as they first appear."
            decide("private-slices", wording, column=column)
            parts.sort(key=lambda part: part.rows[0])
            parts = [replace(part, value=f"#{number}") for number, part in enumerate(parts, 1)]
        slices += parts
    return replace(rows, groups=widest, slices=tuple(slices))
