"""Bounds on future rows from one model's held-out predictions: overall, by class and by slice."""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from gengap.arrays import Array
from gengap.certificates.claims import Bound, Claim, Found, NotApplicable
from gengap.certificates.draws import Draws
from gengap.errors import InputError, listing, option
from gengap.intake.predictions import Predictions, rows_by_code
from gengap.intake.predictions.scores import Answers
from gengap.metrics.concentration import chernoff
from gengap.metrics.metric import Metric
from gengap.metrics.scores import Scores

MOST_ROWS = 10**12
NEEDS_RANGE = "A mean needs the most that one row's loss counts for, {}."
Find = Callable[..., Found]  # of the level, and of how many times these rows there are


@dataclass(frozen=True)
class Target:
    """Whether a target score is certified.

    Attributes:
        metric, score, certified: the target, and the verdict.
        rows_needed: the size of a fresh test set that would certify it, if that scored as this one did.
            Infinite if none would.
        reason: why it has no bound, or under which reading of the rows it fails.
    """

    metric: str
    score: float
    certified: bool
    rows_needed: float
    reason: str | None = None


def _target(claim: Claim, metric: str, score: float, loss: float, level: float, rows: int) -> Target:
    def is_met(count: int) -> bool:
        return claim.find(level, count / rows).value <= loss

    try:
        certified = is_met(rows)
    except NotApplicable as reason:
        return Target(metric, score, False, math.inf, str(reason))
    if certified or not is_met(MOST_ROWS):
        return Target(metric, score, certified, rows if certified else math.inf)
    counts = range(rows, MOST_ROWS + 1)
    return Target(metric, score, False, counts[bisect_left(counts, True, key=is_met)])


def _wrong(scores: Scores) -> Array:
    return np.asarray(scores.labels != scores.truth)


def _among(draws: Draws, wrong: Array, rows: Array) -> Find:
    return partial(draws.within(rows).rate, wrong[rows])


def _recall(metric: Metric, scores: Scores, draws: Draws) -> Find:
    return _among(draws, _wrong(scores), scores.truth == metric.positive)


def _precision(metric: Metric, scores: Scores, draws: Draws) -> Find:
    return _among(draws, _wrong(scores), np.asarray(scores.labels == metric.positive))


def _f1(metric: Metric, scores: Scores, draws: Draws) -> Find:
    """If a share m of the rows that have the class or are given it are mistakes, F1 is 1 − m/(2 − m)."""
    involved = (scores.truth == metric.positive) | (scores.labels == metric.positive)
    mistakes = _among(draws, _wrong(scores), involved)

    def find(level: float, times: float = 1) -> Found:
        draws.need_independent_rows()
        found = mistakes(level, times)
        assert found.measured is not None
        return found._replace(
            value=found.value / (2 - found.value), measured=found.measured / (2 - found.measured)
        )

    return find


def _balanced(metric: Metric, scores: Scores, draws: Draws) -> Find:
    """Bound balanced accuracy by the mean of Bonferroni-corrected bounds for each class."""
    wrong = _wrong(scores)
    parts = [_among(draws, wrong, rows) for rows in rows_by_code(scores.truth, 0) if len(rows)]

    def find(level: float, times: float = 1) -> Found:
        found = [part(shared(level, len(parts)), times) for part in parts]
        value, measured = np.array([(one.value, one.measured) for one in found]).mean(0).tolist()
        return Found(value, {"classes": len(parts)}, f"{found[0].method} for each class", measured)

    return find


def _roc_auc(metric: Metric, scores: Scores, draws: Draws) -> Find:
    """AUC is an average of means over disjoint pairs, so it obeys their Chernoff bound (Hoeffding 1963)."""
    inside = int((scores.truth == metric.positive).sum())
    pairs = min(inside, len(scores) - inside)
    loss = metric.loss(replace(scores, weights=None))

    def find(level: float, times: float = 1) -> Found:
        draws.need_fresh_rows()
        if not pairs:
            raise NotApplicable("It needs rows of the positive class, and others.")
        return Found(
            chernoff(loss, pairs * times, level), {"pairs": pairs}, "Hoeffding's bound for pairs", loss
        )

    return find


# The metrics of classes that have a bound of their own, besides the error rate.
FINDERS = {
    "recall": _recall,
    "precision": _precision,
    "f1": _f1,
    "balanced_accuracy": _balanced,
    "roc_auc": _roc_auc,
}
RATES = ("accuracy", "error_rate")
MEANS = ("squared_error", "absolute_error")


def undecided(model: str) -> str:
    return f"The scores in {model!r} choose no class until you give {option('threshold')}."


def shared(level: float, claims: int) -> float:
    """The level of each of so many claims, for all to hold at once (Bonferroni)."""
    return 1 - (1 - level) / max(claims, 1)


@dataclass(frozen=True)
class Claims:
    """The bounds that can be computed for one model's predictions, before a level is chosen."""

    rows: Predictions
    model: str
    scores: Scores
    draws: Draws
    metric: Metric
    loss_range: float | None
    quantile: float

    @property
    def answers(self) -> Answers:
        return self.rows.models[self.model]

    def blank(self, level: float) -> Bound:
        """A bound with no value yet, and with the fields that all these claims share."""
        return Bound(None, "probabilistic", "", self.draws.assumes, level)

    @property
    def _decisions(self) -> Draws:
        """The draws for bounds on predicted classes, withheld if the model has no threshold."""
        return self.draws if self.answers.decides else replace(self.draws, withheld=undecided(self.model))

    @property
    def _mean(self) -> str:
        return self.metric.name if self.metric.name in MEANS or self.rows.own_metric else MEANS[0]

    @cached_property
    def _errors(self) -> Array:
        return self.rows.errors(self.model)

    def _capped(self, errors: Array) -> Array:
        return np.minimum(
            errors**2 if self._mean == "squared_error" else errors,
            math.inf if self.loss_range is None else self.loss_range,
        )

    @cached_property
    def baseline(self) -> float:
        """The error rate or the mean loss of the best constant answer."""
        truth = self.rows.truth
        if self.rows.own_metric:
            return math.inf
        if self.rows.classes:
            return 1 - float(np.bincount(truth).max()) / len(truth)
        centre = truth.mean(0) if self._mean == "squared_error" else np.median(truth, axis=0)
        return float(self._capped(np.linalg.norm(truth - centre, axis=1)).mean())

    def _of_rows(self, rows: Array | slice, trivial: float = math.inf) -> dict[str, Claim]:
        draws = self._decisions.within(rows)
        errors = self._errors[rows]
        if self.rows.has_mistakes:
            return {"error_rate": Claim("error rate", partial(draws.rate, errors), trivial)}
        if self.rows.own_metric:
            return {self._mean: self._of_own_losses(draws, errors)}
        cap = "" if self.loss_range is None else f" (each row's capped at {self.loss_range:g})"
        mean = partial(_capped_mean, draws, self._capped(errors), self.loss_range)
        within = partial(draws.quantile, errors, self.quantile)
        share = f"{100 * self.quantile:g}%"
        return {
            self._mean: Claim(f"mean {self._mean.replace('_', ' ')}{cap}", mean, trivial, is_rate=False),
            "error_quantile": Claim(f"{share} quantile of the absolute error", within, is_rate=False),
        }

    def _of_own_losses(self, draws: Draws, losses: Array) -> Claim:
        """The claim about the mean of given row losses, or of non-negative scores, capped at `loss_range`."""
        largest = self.loss_range
        title = self.metric.title + ("" if largest is None else f" (each row's capped at {largest:g})")
        if self.metric.rises and self._errors.max() > 0:
            draws = replace(draws, withheld="A score below 0 has no known floor. Give losses instead.")
        best = (largest or 0) if self.metric.rises else None
        mean = partial(_capped_mean, draws, np.clip(losses + (best or 0), 0, largest), largest)
        return Claim(title, mean, is_rate=False, best=best)

    @cached_property
    def overall(self) -> dict[str, Claim]:
        claims = self._of_rows(slice(None), self.baseline)
        metric = self.metric
        if metric.name in FINDERS and (metric.positive is not None or not metric.one_sided):
            find = FINDERS[metric.name](metric, self.scores, self.draws)
            claims[metric.name] = Claim(metric.title, find, metric.baseline(self.rows.truth), best=1)
        return claims

    def by_class(self) -> Iterator[tuple[str, Claim]]:
        names = self.rows.classes.names if self.rows.classes else ()
        sides = {"recall": self.rows.truth, "precision": self.answers.chosen} if names else {}
        parts = {what: rows_by_code(codes, len(names)) for what, codes in sides.items()}
        for place, name in enumerate(names):
            for what in sides:
                if len(rows := parts[what][place]):
                    find = _among(self._decisions, self._errors, rows)
                    yield f"{what}[{name}]", Claim(f"{what} of {name!r}", find, best=1)

    def by_slice(self) -> Iterator[tuple[str, Claim]]:
        for part in self.rows.slices:
            for name, claim in self._of_rows(part.rows).items():
                if name != self._mean or self.loss_range is not None:
                    quantity = f"{claim.quantity} where {part.column} is {part.value!r}"
                    yield f"{name}[{part.name}]", replace(claim, quantity=quantity)

    def target(self, score: float, level: float) -> Target:
        name = self.metric.name
        claim = self.overall.get("error_rate" if name in RATES else name)
        if claim is None:
            usable = [*RATES, *FINDERS] if self.rows.classes else MEANS
            raise InputError(
                f"{name} is measured here, but has no bound, so no target can be certified. Those that can "
                f"are {listing(usable)}"
                + f"; of several classes, name one with {option('positive')}."
                * self.metric.one_sided
            )
        if claim.is_rate and score > 1:
            raise InputError(f"The target {name} must lie between 0 and 1, such as 0.95, not {score!r}.")
        if not claim.is_rate and self.loss_range is None:
            raise InputError(f"The target cannot be checked. {NEEDS_RANGE.format(option('loss_range'))}")
        if not claim.is_rate and claim.best is None and score >= (self.loss_range or 0):
            raise InputError(
                f"Any model meets a target as high as {option('loss_range')}, at which losses are capped."
            )
        loss = self.metric.score(score) if claim.is_rate else claim.score(score)
        return _target(claim, name, score, loss, level, len(self.rows.truth))


def _capped_mean(draws: Draws, losses: Array, largest: float | None, level: float, times: float = 1) -> Found:
    if largest is None:
        raise NotApplicable(NEEDS_RANGE.format(option("loss_range")))
    return draws.mean(losses, largest, level, times)
