"""Whether a target is met, under each reading of the rows; and why not, where the readings disagree."""

import math
from collections.abc import Sequence
from dataclasses import replace

from gengap.certificates.future import Claims, Target
from gengap.certificates.measured import score
from gengap.certificates.readings import Reading, Weighed
from gengap.errors import option


def target_of(claims: Claims, wanted: float, level: float) -> Target:
    """Check whether the bound meets the target score.

    With groups or weights, the bound averages otherwise than the score does. The target must then also be met
    by the worse end of the measured score's one-sided interval.
    """
    target = claims.target(wanted, level)
    metric = claims.metric
    groupings = [one.groups for one in (claims.draws, *claims.draws.others)]
    for groups in groupings if target.certified else ():
        if groups is not None or claims.rows.weights is not None:
            measured = score(metric, replace(claims.scores, clusters=groups), max(2 * level - 1, 0.5))
            if not (measured.low >= wanted if metric.rises else measured.high <= wanted):
                how = "over all rows" if claims.rows.weights is None else f"with {option('sample_weight')}"
                reason = f"It must also hold {how}, and that score's interval falls short of it."
                return replace(target, certified=False, rows_needed=math.inf, reason=reason)
    return target


def judged(one: Weighed, claims: Claims, wanted: float | None, level: float) -> Reading:
    """The reading, with the main bound and the target's outcome if it alone were true."""
    if not one.for_bounds:
        return one.reading
    if one.reading.kind == "order":
        return replace(one.reading, certified=None if wanted is None else False)
    alone = replace(claims, draws=replace(claims.draws, groups=one.values, others=(), withheld=None))
    bound = next(iter(alone.overall.values())).bound(level, alone.blank(level))
    certified = None if wanted is None else alone.target(wanted, level).certified
    return replace(one.reading, bound=bound.value, certified=certified)


def disagreement_of(readings: Sequence[Reading]) -> str | None:
    """Explain a gate that passes under one reading and fails under another; otherwise None."""
    counting = [one for one in readings if one.counts]
    failing = [one for one in counting if one.certified is False or one.verdict not in (None, "better")]
    passing = [one for one in counting if one not in failing and (one.certified or one.verdict)]
    if not failing or not passing:
        return None
    failed = " or ".join(one.title for one in failing)
    opening = f"The gate passes under {passing[0].title}, but not under {failed}, and must pass under each."
    if failing[0].kind == "rows":
        once = "If each group is to count once, keep one row of each"
        return f"{opening} {once}; {passing[0].settles} counts only rows."
    remedies = " and ".join(dict.fromkeys(one.settles or option("groups") for one in failing))
    return f"{opening} If new rows will be drawn independently, just as these were, give {remedies}."
