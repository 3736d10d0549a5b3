"""Models set against each other on the same rows: which is the best, and where one got worse."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from gengap.certificates.future import shared
from gengap.certificates.measured import Score, score
from gengap.certificates.readings import Weighed
from gengap.intake.predictions import Predictions, rows_by_code
from gengap.metrics.metric import Metric
from gengap.metrics.paired import Difference, difference
from gengap.metrics.scores import Scores
from gengap.metrics.table import ACCURACY

LATEST = 0.2  # of the rows, on which a gain that changes over time must hold too


@dataclass(frozen=True)
class Ranked:
    model: str
    score: Score
    difference: Difference | None  # from the best; None for that one


def rank(metric: Metric, models: Mapping[str, Scores], level: float) -> tuple[Ranked, ...]:
    """Rank the models, best first, with a Bonferroni correction over all pairs."""
    best, *rest = sorted(models, key=lambda name: np.nan_to_num(metric.loss(models[name]), nan=math.inf))
    each = shared(level, math.comb(len(models), 2))
    behind = {name: difference(metric, models[name], models[best], each) for name in rest}
    return tuple(Ranked(name, score(metric, models[name], level), behind.get(name)) for name in (best, *rest))


def under_each(
    metric: Metric, new: Scores, old: Scores, weighed: Sequence[Weighed], level: float
) -> list[Difference | None]:
    """Compare the two models under each reading of the rows; None where a reading does not count."""

    def under(one: Weighed) -> Difference:
        if one.reading.kind == "order" and one.values is not None:
            latest = one.values >= np.quantile(one.values, 1 - LATEST, method="higher")
            return difference(metric, new.select(latest), old.select(latest), level)
        return difference(metric, replace(new, clusters=one.values), replace(old, clusters=one.values), level)

    return [under(one) if one.for_verdict else None for one in weighed]


def least_sure(found: Sequence[Difference | None], weighed: Sequence[Weighed]) -> Difference:
    """Pick the comparison with the largest p-value. It is "too close" if the latest rows show no gain."""
    kinds = [(one, of.reading.kind) for one, of in zip(found, weighed, strict=True) if one]
    whole = max((one for one, kind in kinds if kind != "order"), key=lambda one: (one.p_value, -one.low))
    for latest in (one for one, kind in kinds if kind == "order"):
        if whole.verdict == "better" != latest.verdict:
            test = f"{latest.test}, on the latest rows"
            p_value = latest.p_value if latest.value > 0 else 1.0
            whole = replace(whole, verdict="too close", low=latest.low, p_value=p_value, test=test)
    return whole


def got_worse(
    rows: Predictions, metric: Metric, new: Scores, old: Scores, level: float
) -> dict[str, Difference]:
    """Find the slices and classes on which the new model is clearly worse, the largest loss first.

    They share the risk that any is named by chance. Only a loss is looked for, so each test has one side.
    """
    parts = {f"{metric.name}[{part.name}]": (metric, part.rows) for part in rows.slices}
    if rows.classes and all(one.decides for one in rows.models.values()):
        by_class = zip(rows.classes.names, rows_by_code(rows.truth, len(rows.classes.names)), strict=True)
        parts |= {f"recall[{name}]": (ACCURACY, own) for name, own in by_class if len(own)}
    each = max(2 * shared(level, len(parts)) - 1, level)
    found = {
        name: difference(scored, new.select(own), old.select(own), each)
        for name, (scored, own) in parts.items()
    }
    worse = [name for name in found if found[name].verdict == "worse"]
    return {name: found[name] for name in sorted(worse, key=lambda name: found[name].value)}
