"""Find each cause, repair it, and price it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from gengap.gap.causes import registry
from gengap.gap.causes.cause import Cause, Stop
from gengap.gap.causes.finding import Finding
from gengap.gap.causes.losses import Loss
from gengap.gap.causes.state import State, Subject
from gengap.notes import recording
from gengap.samples.samples import Samples
from gengap.samples.splits import Estimate

HELD_OUT, TEST_SET = "held-out rows", "test set"


@dataclass(frozen=True, eq=False)
class Step:
    """A finding with its cost."""

    name: str
    finding: Finding
    cost: Estimate


@dataclass(frozen=True)
class Diagnosis:
    given: State  # before any repair
    repaired: State  # after all of them
    steps: tuple[Step, ...]  # in the order of the way from the training score to the score on unseen rows
    stops: tuple[Stop, ...]

    def cause_of(self, step: Step) -> Cause:
        given = self.given
        facts = step.finding.facts
        rows_of = given.train if facts.get("rows_of") == "training" else given.subject.test
        return as_cause(step.finding, step.cost, rows_of or given.train, given.train)

    @property
    def causes(self) -> dict[str, Cause]:
        causes: dict[str, Cause] = {}
        for step in self.steps:
            found = self.cause_of(step)
            causes[step.name] = _sum(causes[step.name], found) if step.name in causes else found
        return causes


def as_cause(finding: Finding, cost: Estimate | None, rows_of: Samples, train: Samples) -> Cause:
    """Turn a finding into a public `Cause`, with rows numbered as in the user's data."""
    facts = dict(finding.facts)
    for name, samples in ("rows", rows_of), ("training_rows", train):
        if name in facts:
            facts[name] = tuple(samples.source_rows(np.asarray(facts[name], int)).tolist())
    value, low, high = cost or (None, None, None)
    return Cause(value, low, high, bool(finding.clear), reason=finding.reason, **facts)


def _sum(first: Cause, second: Cause) -> Cause:
    """Merge two causes of the same name. Their costs add, and the larger clear one gives the wording."""
    values, lows, highs = np.array([[one.value, one.low, one.high] for one in (first, second)], float).T
    value = float(values.sum())
    low, high = value - float(np.hypot(*(values - lows))), value + float(np.hypot(*(highs - values)))
    leading = max(first, second, key=lambda one: (one.clear, abs(one.value or 0)))
    columns = tuple(
        dict.fromkeys([*leading.columns, *(first.columns * first.clear), *(second.columns * second.clear)])
    )
    return replace(leading, value=value, low=low, high=high, columns=columns)


def _ends_search(finding: Finding) -> bool:
    return finding.repair is None and finding.cost is None


def _search(state: State) -> Iterator[tuple[str, Finding]]:
    """Try each cause in the table's order, on the data as earlier findings have repaired it."""
    is_open = state.subject.test is not None
    for kind in registry.KINDS:
        if kind.needs_test_set and not (is_open and (state.can_compare or kind is registry.KINDS[-1])):
            continue
        if (finding := kind.find(state)) is None:
            continue
        after = state.repaired(finding.repair) if finding.repair else state
        if finding.repair and not after.can_compare:  # it concerns nearly all the rows
            finding, after = replace(finding, repair=None), state
        if finding.clear is None:
            cost = state.distance - after.distance if finding.repair else state.distance
            finding = replace(finding, clear=abs(cost).is_clear(state.scale))
        yield kind.name, finding
        state = after
        is_open = is_open and not _ends_search(finding)


def _in_order_of_pricing(
    subject: Subject, found: list[tuple[str, Finding]]
) -> tuple[list[tuple[str, Finding]], list[State]]:
    """Sort the findings for pricing. Also returns the state before each repair, and after the last.

    Repairs that need no refit come first, so that they are priced on the user's own model. Whatever the
    order of pricing, the edits are made in the order in which they were found.
    """
    repairs = [finding.repair for _, finding in found if finding.repair]
    order = sorted(range(len(repairs)), key=lambda place: repairs[place].training is not None)
    done = [sorted(order[:count]) for count in range(len(order) + 1)]
    states = [State(subject, tuple(repairs[place] for place in places)) for places in done]
    return [found[place] for place in order], states


def _repair_steps(
    repaired: list[tuple[str, Finding]], states: list[State]
) -> Iterator[tuple[Step, Loss, Loss]]:
    """Each step, with the part of its cost that is on the held-out rows, and the part on the test set."""
    for (name, finding), (before, after) in zip(repaired, pairwise(states), strict=True):
        on_held = after.held_loss - before.held_loss
        on_test = before.tested_loss - after.tested_loss
        yield Step(name, finding, (on_held + on_test).estimate(before.settings.level)), on_held, on_test


def _stops(given: State, legs: list[tuple[str, str, Estimate]]) -> tuple[Stop, ...]:
    start = given.metric.score(given.subject.measured.train_score)
    losses = start + np.cumsum([cost.loss for _, _, cost in legs])
    scores = given.metric.score(losses).tolist()
    return tuple(Stop(name, on, score, *cost) for (name, on, cost), score in zip(legs, scores, strict=True))


@recording()  # what the refits decide for themselves is no news to the user
def diagnose(subject: Subject) -> Diagnosis:
    """Find the causes, and the path of scores from the training score to the score on unseen rows.

    The way follows the held-out score as the repairs are made, crosses to the test set of the repaired data,
    and follows that score as the repairs are undone. So each of its stops is a score that was measured.
    """
    given = State(subject)
    level = given.settings.level
    found = list(_search(given))
    within = [Step(name, finding, finding.cost) for name, finding in found if finding.cost]
    repaired, states = _in_order_of_pricing(subject, [pair for pair in found if pair[1].repair])
    priced = list(_repair_steps(repaired, states))
    final = states[-1]
    rest = [Step(name, one, final.distance.estimate(level)) for name, one in found if _ends_search(one)]

    legs = [(step.name, HELD_OUT, step.cost) for step in within if any(step.cost) or not step.finding.clear]
    legs += [(step.name, HELD_OUT, on_held.estimate(level)) for step, on_held, _ in priced if on_held.value]
    legs += [(step.name, TEST_SET, step.cost) for step in rest]
    legs += [(step.name, TEST_SET, on_test.estimate(level)) for step, _, on_test in reversed(priced)]

    # A step with two legs comes early if it adds a loss, so that running sums stay possible scores.
    early = [step for step, on_held, _ in priced if on_held.value and step.cost.loss > 0]
    late = [step for step, _, _ in reversed(priced) if step not in early]
    return Diagnosis(given, final, (*within, *early, *rest, *late), _stops(given, legs))
