"""What do labels and predictions alone guarantee, and is one model better than another?"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Unpack

import numpy as np
import pyarrow as pa

from gengap import metrics
from gengap.certificates import record
from gengap.certificates.claims import Bound
from gengap.certificates.comparison import Ranked, got_worse, least_sure, rank, under_each
from gengap.certificates.draws import Draws
from gengap.certificates.future import Claims, Target, shared
from gengap.certificates.gate import disagreement_of, judged, target_of
from gengap.certificates.measured import Calibration, Score, calibration, measure, ready, score, scores_of
from gengap.certificates.readings import Reading
from gengap.certificates.record import Record
from gengap.certificates.table_readings import weigh_table, with_groups
from gengap.errors import Caution, InputError, option
from gengap.formats import files
from gengap.formats.options import Columns, FileOptions, PerRow, ReadOptions, check_options
from gengap.intake.arguments import check_amount, check_level
from gengap.intake.metric import open_metric
from gengap.intake.predictions import Predictions, open_predictions, read_predictions
from gengap.intake.predictions.given import Given, Wanted
from gengap.intake.predictions.row_scores import DIRECTIONS
from gengap.metrics.metric import Metric
from gengap.metrics.paired import Difference
from gengap.notes import decide, decisions, recording
from gengap.results import Result
from gengap.samples.task import Task, check_task


@dataclass(frozen=True)
class Audit(Result):
    """The answer of `audit`.

    Attributes:
        data, model: the table, and the model that is audited: of several, the best.
        task, metric, higher_is_better, rows, groups, level: the terms of the audit.
        scores: the measured `value`, `low` and `high` of the metric and the usual ones, by name; and of the
            metric and AUC by slice, as "roc_auc[region=north]".
        bounds: each `Bound` on future rows, by name (docs/methods/bounds.md).
        together: the names of the bounds that all hold at once. Each other one holds on its own.
        baseline: the error rate or the mean loss of the best constant answer.
        target: whether the `Target` is certified, if one was given.
        against, difference: the other `model` with its `score`, and the `Difference` from it.
        got_worse: the differences of the slices and classes that clearly lost, allowing for their number.
        ranking: of several, each `model` with its `score` and its `difference` from the best.
        calibration: the expected calibration error's `value`, `low` and `high`, over up to ten equal `bins`.
            It is `of` the positive class, or else of the chosen one.
        readings: each `Reading` of how the rows may have been drawn.
        reason: why the gate fails, where the readings disagree or rows are missing.
        record: the `date`, gengap's `version`, and the SHA-256 `digests` of the inputs.
        warnings, notes: as in `Analysis`.
    """

    data: str
    model: str
    task: str
    metric: str
    higher_is_better: bool
    rows: int
    groups: int | None
    level: float
    bounds: dict[str, Bound]
    together: tuple[str, ...]
    baseline: float
    target: Target | None
    scores: dict[str, Score]
    calibration: Calibration | None
    ranking: tuple[Ranked, ...]
    against: Ranked | None = None
    difference: Difference | None = None
    got_worse: dict[str, Difference] | None = None
    readings: tuple[Reading, ...] = ()
    reason: str | None = None
    record: Record | None = None
    warnings: tuple[Caution, ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def passed(self) -> bool:
        """Whether any target is certified, and any model that it was set against is beaten."""
        is_better = self.difference is None or self.difference.verdict == "better"
        return is_better and self.reason is None and (self.target is None or self.target.certified)


@dataclass(frozen=True)
class Asked:
    level: float
    metric: Any = None
    target_score: float | None = None
    loss_range: float | None = None
    quantile: float = 0.9

    def __post_init__(self) -> None:
        check_level(self.level)
        check_amount("target_score", self.target_score)
        check_amount("loss_range", self.loss_range)
        if not isinstance(self.quantile, float) or not 0 < self.quantile < 1:
            raise InputError(f"quantile must lie between 0 and 1, such as 0.9, not {self.quantile!r}.")

    @property
    def task(self) -> Task:
        """The task that the metric implies, or "auto"."""
        if not isinstance(self.metric, str):
            return "auto"
        return "regression" if metrics.find(self.metric).for_numbers else "classification"


@recording()
def audit(
    y: Any = None,
    predicted: Any = None,
    *,
    target: Columns = None,
    against: Any = None,
    key: str | Sequence[str] | None = None,
    row_scores: Any = None,
    by: PerRow = None,
    groups: PerRow = None,
    ignore: Columns = None,
    level: float = 0.95,
    target_score: float | None = None,
    metric: str | Callable[..., float] | None = None,
    positive: Any = None,
    threshold: float | None = None,
    sample_weight: PerRow = None,
    loss_range: float | None = None,
    quantile: float = 0.9,
    task: Task = "auto",
    **options: Unpack[FileOptions],
) -> Audit:
    """Score any model from its predictions for held-out rows, bound its future error, and compare it.

    Args:
        y, predicted: the true labels; and the classes, probabilities or numbers of one model, or a mapping of
            several. Or a path or a data frame, and the names of its columns of predictions.
        target: the column of the labels, in a table. By default it is found by its name.
        against: another model's predictions for the same rows, as `predicted`, or the path of its table.
        key: the columns that pair the rows of two tables. By default they are found by their values.
        row_scores: in place of labels and predictions, each row's own mark, score or loss: the name of its
            column, or one value a row. `against` is then of the same kind.
        by: names of columns, one value a row, or a mapping of such. Each slice gets a score and a bound.
        groups: columns, or one value a row, for rows that belong together, such as one patient's.
        ignore: columns that are no group, time or fold. They may still be slices.
        level: the confidence. Classes and slices share it, so that their bounds hold together.
        target_score: say whether this score is certified, or else how many test rows that would take.
        metric: a name, a scorer or a function. By default accuracy, or for numbers the squared error. With
            `row_scores`, "score" or "loss" says whether more is better.
        positive: the class that one column of probabilities, `threshold` and metrics such as F1 are about.
        threshold: the least probability or score at which that class is chosen.
        sample_weight: for the scores and the comparison. The bounds count every row alike.
        loss_range: for numbers, the most that one row's loss counts for. A mean has no bound without it.
        quantile: for numbers, bound the absolute error that this share of the rows stay within.
        task: as in `analyze`.
        **options: how to read a file, such as `delimiter` (docs/inputs.md).

    Returns:
        An `Audit`, whose `passed` is the verdict of a release gate.

    Example:
        >>> y = np.arange(1000) % 2
        >>> guesses = np.where(np.arange(1000) < 50, 1 - y, y)
        >>> round(audit(y, guesses).bounds["error_rate"].value, 4)
        0.0629
    """
    is_direction = isinstance(metric, str) and metric in DIRECTIONS
    asked = Asked(level, None if is_direction else open_metric(metric), target_score, loss_range, quantile)
    if row_scores is not None and predicted is not None:
        raise InputError(f"Give {option('predicted')} or {option('row_scores')}, not both.")
    reading = ReadOptions(target=target, groups=groups, key=key, ignore=ignore, **options)
    check_options(reading)
    check_task(task)
    if unused := [
        name for name in ("missing", "copies", "text", "features", "time", "split") if reading.get(name)
    ]:
        raise InputError(f"An audit takes no {option(unused[0])}: every row counts, as it is.")
    if threshold is not None and not (
        isinstance(threshold, int | float | np.number) and np.isfinite(threshold)
    ):
        raise InputError(f"{option('threshold')} must be a number, such as 0.2, not {threshold!r}.")
    task = asked.task if task == "auto" else task
    own = row_scores is not None
    wanted = Wanted(row_scores if own else predicted, against, by, sample_weight, positive, threshold, task)
    wanted = replace(wanted, are_scores=own, metric=metric if is_direction else asked.metric)
    given = open_predictions(y, wanted, reading)
    if is_direction and not given.are_scores:
        raise InputError(f"{option('metric', metric)} is for {option('row_scores')}.")
    rows = read_predictions(given, wanted)
    readings = weigh_table(given, rows, _metric(rows, asked), reading)
    made = Record.today(_digests(y, against, given))
    del given  # and with it the table
    pa.default_memory_pool().release_unused()
    draws = readings.draws(np.zeros(len(rows.truth), bool))
    result = audit_rows(rows, draws, asked)
    for lacking in decisions().of("missing-rows"):
        result = replace(result, reason=result.reason or str(lacking))
    return replace(result, record=made, warnings=decisions().warnings(), notes=decisions().notes())


def _digests(source: Any, against: Any, given: Given) -> list[record.Digest]:
    if not files.is_path(source):
        arrays = given.truth, *given.predicted.values(), *given.against.values()
        return [record.of_parts("predictions", given.name, map(record.array_bytes, arrays))]
    others = record.of_paths("set against", against) if given.is_against_file else []
    return [*record.of_paths("predictions", source), *others]


def _metric(rows: Predictions, asked: Asked) -> Metric:
    if rows.own_metric:
        return rows.own_metric
    models = rows.models.values()
    only_rank = all(one.ranks is not None for one in models) and not all(one.decides for one in models)
    usual = "roc_auc" if only_rank else "accuracy"
    return ready(metrics.find(asked.metric or (usual if rows.classes else "squared_error")), rows)


def audit_rows(rows: Predictions, draws: Draws, asked: Asked) -> Audit:
    """Assemble all held-out bounds, for both `audit` and `certify`.

    Each overall bound has the full level. Those of classes and slices share it, and so do several models,
    since the best was chosen on these rows.
    """
    rows = with_groups(rows, draws)
    weighed = draws.readings
    metric = _metric(rows, asked)
    scored = {name: scores_of(rows, answers, metric) for name, answers in rows.models.items()}
    candidates = {name: scores for name, scores in scored.items() if name != rows.against}
    ranking = rank(metric, candidates, asked.level) if len(candidates) > 1 else ()
    model = ranking[0].model if ranking else next(iter(candidates))
    level = shared(asked.level, len(candidates))
    answers = rows.models[model]
    claims = Claims(rows, model, scored[model], draws, metric, asked.loss_range, asked.quantile)
    parts = dict(claims.by_class()) | dict(claims.by_slice())
    blank = claims.blank(asked.level)
    bounds = {name: claim.bound(level, blank) for name, claim in claims.overall.items()}
    bounds |= {name: claim.bound(shared(level, len(parts)), blank) for name, claim in parts.items()}
    if rows.weights is not None:
        decide("weights", "The scores are weighted, and the bounds are not. A target must be met by both.")
    target = None if asked.target_score is None else target_of(claims, asked.target_score, level)
    is_open = not draws.withheld or any(one.reading.kind == "order" and one.for_bounds for one in weighed)
    readings = [judged(one, claims, asked.target_score, level) if is_open else one.reading for one in weighed]
    result = Audit(
        data=rows.name,
        model=model,
        task="row scores" if rows.own_metric else "classification" if rows.classes else "regression",
        metric=metric.name,
        higher_is_better=metric.rises,
        rows=len(rows.truth),
        groups=None if rows.groups is None else len(np.unique(rows.groups)),
        level=asked.level,
        bounds=bounds,
        together=tuple(parts),
        baseline=claims.baseline,
        target=target,
        scores=measure(rows, answers, metric, level),
        calibration=calibration(rows, answers, level),
        ranking=ranking,
    )
    if rows.against is not None:
        new = scored[model]
        old = scored[rows.against]
        found = under_each(metric, new, old, weighed, level)
        readings = [
            replace(one, verdict=own.verdict if own else None)
            for one, own in zip(readings, found, strict=True)
        ]
        result = replace(
            result,
            against=Ranked(rows.against, score(metric, old, asked.level), None),
            difference=least_sure(found, weighed),
            got_worse=got_worse(rows, metric, new, old, level),
        )
    reason = None if result.passed else disagreement_of(readings)
    if target and not target.certified and not target.reason:
        target = replace(target, reason=reason)
    return replace(result, target=target, readings=tuple(readings), reason=reason)
