"""What do labels and predictions alone guarantee about future rows?"""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Unpack

import numpy as np

from gengap.arrays import Array
from gengap.certificates import record
from gengap.certificates.claims import Bound, Found, NotApplicable
from gengap.certificates.draws import Draws
from gengap.certificates.record import Record
from gengap.errors import Caution, InputError, listing, option
from gengap.formats.options import ReadOptions, check_options
from gengap.intake.arguments import check_amount, check_level
from gengap.intake.predictions import Predictions, given_as, prepare_predictions
from gengap.notes import Notes, recording
from gengap.results import Result
from gengap.samples.targets import Task

METRICS = {True: ("accuracy", "error_rate"), False: ("squared_error", "absolute_error")}  # by having classes
MOST_ROWS = 10**12


@dataclass(frozen=True)
class Target:
    metric: str
    score: float
    certified: bool
    rows_needed: float  # of a fresh test set that scored as this one did; infinite if none would do


@dataclass(frozen=True)
class Audit(Result):
    """The answer of `audit`. docs/audit.md describes every field."""

    data: str
    task: str
    rows: int
    groups: int | None
    level: float
    bounds: dict[str, Bound]
    together: tuple[str, ...]  # the bounds that all hold at once, at `level`; each other holds on its own
    baseline: float  # the error rate or the mean loss of the best constant answer
    target: Target | None
    record: Record | None
    warnings: tuple[Caution, ...]
    notes: tuple[str, ...]


@dataclass(frozen=True)
class Asked:
    level: float
    metric: str | None = None
    target_score: float | None = None
    loss_range: float | None = None
    quantile: float = 0.9

    def __post_init__(self) -> None:
        check_level(self.level)
        check_amount("target_score", self.target_score)
        check_amount("loss_range", self.loss_range)
        if not isinstance(self.quantile, float) or not 0 < self.quantile < 1:
            raise InputError(f"quantile must lie between 0 and 1, such as 0.9, not {self.quantile!r}.")


@dataclass(frozen=True)
class Claim:
    """`find` takes the level. With `lower`, it finds a bound on the complement."""

    quantity: str
    find: Callable[..., Found]
    trivial: float = math.inf
    is_rate: bool = True
    lower: bool = False

    def bound(self, level: float, stated: float, assumes: str) -> Bound:
        bound = Bound(None, "probabilistic", self.quantity, assumes, stated, is_rate=self.is_rate)
        bound = replace(bound, side="lower" if self.lower else "upper")
        try:
            found = self.find(level)
        except NotApplicable as reason:
            return replace(bound, reason=str(reason))
        assert found.measured is not None
        value = 1 - found.value if self.lower else found.value
        measured = 1 - found.measured if self.lower else found.measured
        return replace(
            bound,
            value=value,
            measured=measured,
            ratio=value / measured if measured else None,
            vacuous=found.value > self.trivial or (self.is_rate and found.value >= 1),
            constants=found.constants,
            method=found.method,
        )


@recording()
def audit(
    y: Any,
    predicted: Any = None,
    *,
    by: Any = None,
    level: float = 0.95,
    target_score: float | None = None,
    metric: str | None = None,
    loss_range: float | None = None,
    quantile: float = 0.9,
    task: Task = "auto",
    **options: Unpack[ReadOptions],
) -> Audit:
    """Bound any model's error on future rows, from its predictions for held-out ones.

    Args:
        y, predicted: the true labels and the predictions. Or a path or a data frame, with the name of its
            column of predictions; `target` then names that of the labels.
        by: one value a row, or a mapping of such, or names of columns. Each slice gets a bound.
        level: the confidence. Classes and slices share it, so that their bounds hold together.
        target_score: say whether it is certified, or else how many test rows that would take.
        metric: "accuracy" or "error_rate" for classes; "squared_error" or "absolute_error" for numbers.
        loss_range: for numbers, the most that one row's loss counts for. A mean has no bound without it.
        quantile: for numbers, bound the absolute error that this share of the rows stay within.
        options: `groups`, one value a row or a column, for rows that belong together; and how to read a file.

    >>> y = np.arange(1000) % 2
    >>> guesses = np.where(np.arange(1000) < 50, 1 - y, y)
    >>> round(audit(y, guesses).bounds["error_rate"].value, 4)
    0.0629
    """
    asked = Asked(level, metric, target_score, loss_range, quantile)
    check_options(options)
    if task not in ("auto", "regression", "classification"):
        raise InputError(f"task must be 'auto', 'regression' or 'classification', not {task!r}.")
    if unused := [name for name in ("missing", "copies", "text", "features", "ignore") if options.get(name)]:
        raise InputError(f"An audit takes no {option(unused[0])}: every row counts, as it is.")
    if task == "auto" and metric is not None:
        task = "regression" if metric in METRICS[False] else "classification"
    notes = Notes()
    given = given_as(y, predicted, by, task, options, notes)
    rows = prepare_predictions(given, task, notes)
    result = audit_rows(rows, Draws.of(np.zeros(len(rows.truth), bool), rows.groups), asked)
    values = map(record.array_bytes, (given.truth, given.predicted))
    digests = record.of_paths("predictions", y) if isinstance(predicted, str | int | None) else []
    digests = digests or [record.of_parts("predictions", given.name, values)]
    return replace(result, record=Record.today(digests), notes=notes.texts())


def _rate_claims(draws: Draws, wrong: Array, trivial: float = math.inf) -> dict[str, Claim]:
    return {"error_rate": Claim("error rate", partial(draws.rate, wrong), trivial)}


def _class_claims(rows: Predictions, draws: Draws) -> Iterator[tuple[str, Claim]]:
    wrong = rows.truth != rows.predicted
    for place, name in enumerate(rows.classes or ()):
        for what, labels in (("recall", rows.truth), ("precision", rows.predicted)):
            if (own := labels == place).any():
                find = partial(draws.within(own).rate, wrong[own])
                yield f"{what}[{name}]", Claim(f"{what} of {name!r}", find, lower=True)


def _losses(errors: Array, metric: str) -> Array:
    return errors**2 if metric == "squared_error" else errors


def _capped_mean(draws: Draws, losses: Array, largest: float | None, level: float, times: float = 1) -> Found:
    if largest is None:
        raise NotApplicable(f"A mean needs the most that one row's loss counts for, {option('loss_range')}.")
    return draws.mean(np.minimum(losses, largest), largest, level, times)


def _number_claims(
    draws: Draws, errors: Array, metric: str, asked: Asked, trivial: float = math.inf
) -> dict[str, Claim]:
    cap = "" if asked.loss_range is None else f" (each row's capped at {asked.loss_range:g})"
    mean = partial(_capped_mean, draws, _losses(errors, metric), asked.loss_range)
    within = partial(draws.quantile, errors, asked.quantile)
    return {
        metric: Claim(f"mean {metric.replace('_', ' ')}{cap}", mean, trivial, is_rate=False),
        "error_quantile": Claim(
            f"{100 * asked.quantile:g}% quantile of the absolute error", within, is_rate=False
        ),
    }


def _baseline(rows: Predictions, metric: str, largest: float | None) -> float:
    if rows.classes:
        return 1 - float(np.bincount(rows.truth).max()) / len(rows.truth)
    centre = rows.truth.mean(0) if metric == "squared_error" else np.median(rows.truth, axis=0)
    losses = _losses(np.linalg.norm(rows.truth - centre, axis=1), metric)
    return float(np.minimum(losses, math.inf if largest is None else largest).mean())


def _target(claim: Claim, metric: str, score: float, level: float, rows: int) -> Target:
    if claim.is_rate and score > 1:
        raise InputError(f"The target {metric} must lie between 0 and 1, such as 0.95, not {score!r}.")
    loss = 1 - score if metric == "accuracy" else score

    def is_met(count: int) -> bool:
        return claim.find(level, count / rows).value <= loss

    try:
        certified = is_met(rows)
    except NotApplicable as reason:
        raise InputError(f"The target cannot be checked. {reason}") from reason
    if not is_met(MOST_ROWS):
        return Target(metric, score, False, math.inf)
    counts = range(rows, rows + 1) if certified else range(rows, MOST_ROWS + 1)
    return Target(metric, score, certified, counts[bisect_left(counts, True, key=is_met)])


def audit_rows(rows: Predictions, draws: Draws, asked: Asked) -> Audit:
    """The overall bounds each have the full level. The rest share it, by Bonferroni's inequality."""
    allowed = METRICS[bool(rows.classes)]
    metric = asked.metric or allowed[0]
    if metric not in allowed:
        raise InputError(f"The metric of this audit must be one of {listing(allowed)}, not {metric!r}.")
    baseline = _baseline(rows, metric, asked.loss_range)
    if rows.classes:
        values = rows.truth != rows.predicted
        claims: Callable[..., dict[str, Claim]] = _rate_claims
    else:
        values = np.linalg.norm(rows.truth - rows.predicted, axis=1)
        claims = partial(_number_claims, metric=metric, asked=asked)
    overall = claims(draws, values, trivial=baseline)
    shared = dict(_class_claims(rows, draws))
    for column, names in rows.slices.items():
        for value in dict.fromkeys(sorted(names)):
            own = names == value
            for name, claim in claims(draws.within(own), values[own]).items():
                if name != metric or rows.classes or asked.loss_range is not None:
                    quantity = f"{claim.quantity} where {column} is {value!r}"
                    shared[f"{name}[{column}={value}]"] = replace(claim, quantity=quantity)
    each = 1 - (1 - asked.level) / max(len(shared), 1)
    bounds = {name: claim.bound(asked.level, asked.level, draws.assumes) for name, claim in overall.items()}
    bounds |= {name: claim.bound(each, asked.level, draws.assumes) for name, claim in shared.items()}
    target = None
    if asked.target_score is not None:
        if not rows.classes and asked.target_score >= (asked.loss_range or math.inf):
            raise InputError(
                f"Any model meets a target as high as {option('loss_range')}, at which losses are capped."
            )
        target = _target(next(iter(overall.values())), metric, asked.target_score, asked.level, len(values))
    return Audit(
        data=rows.name,
        task="classification" if rows.classes else "regression",
        rows=len(values),
        groups=None if draws.groups is None else draws.units,
        level=asked.level,
        bounds=bounds,
        together=tuple(shared),
        baseline=baseline,
        target=target,
        record=None,
        warnings=rows.cautions,
        notes=(),
    )
