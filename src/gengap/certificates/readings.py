"""In which ways may held-out rows have been drawn? A bound or a verdict must hold under each credible one."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Literal

import numpy as np

from gengap.arrays import Array, numbered
from gengap.certificates.draws import Draws
from gengap.columns.identifiers import MANY_GROUPS
from gengap.errors import listing, option
from gengap.metrics.paired import MATERIAL_SHARE
from gengap.samples.candidates.bare import Proposal
from gengap.samples.candidates.candidate import Candidate, effective_groups, follows
from gengap.samples.candidates.losses import Dependence, on_groups, on_order
from gengap.samples.copies import merge_clusters

WHY = {
    "rows": "Every row counts.",
    "declared": "An option names it.",
    "overruled": "An option names other groups.",
    "named": "It is named like an identifier, and repeats.",
    "repeated rows": "The table holds the same samples several times.",
    "training rows": "The training rows are in such groups.",
    "near-copies": "Many rows are near-copies of each other.",
    "runs": "Consecutive rows are alike.",
    "labels": "Each of its many values has one label, as a repeated sample has.",
    "losses": "The losses clearly depend on it.",
    "gains": "The gain over the other model clearly depends on it.",
    "sliced": "It has few values, and an option makes them slices.",
    "classes": "It is the true or the chosen class, under another name.",
    "idle": "The losses do not clearly depend on it.",
}


@dataclass(frozen=True)
class Reading:
    """One way in which the audited rows may have been drawn. It holds no value of its columns.

    Attributes:
        kind, columns, count: "rows", "groups" or "order", by which columns, and how many of those there are.
        explained: the share of the variance of the losses that lies between its groups or periods.
        counts, why: whether the bounds and the verdict must hold under it, and why.
        settles: the option that says that the rows were not drawn in this way.
        bound, certified, verdict: the first bound, the target and the comparison, under this reading alone.
    """

    kind: Literal["rows", "groups", "order"]
    columns: tuple[str, ...]
    count: int
    explained: float | None
    counts: bool
    why: str
    settles: str | None = None
    bound: float | None = None
    certified: bool | None = None
    verdict: str | None = None

    @property
    def title(self) -> str:
        if self.kind == "rows":
            return "independent rows"
        about = listing(self.columns) or ("related rows" if self.kind == "groups" else "the rows")
        return f"the {self.kind} of {about}"


@dataclass(frozen=True)
class Weighed:
    """A reading of the rows, with its groups or times, and whether bounds and verdicts must respect it."""

    reading: Reading
    values: Array | None = None
    for_bounds: bool = False
    for_verdict: bool = False
    is_unit: bool = False  # whether its groups are surely units of sampling
    is_named: bool = False


@dataclass(frozen=True)
class Losses:
    """Each row's losses and labels, against which candidate groupings and orders are tested."""

    of_models: Sequence[Array]
    gains: Sequence[Array] = ()  # over the model that they are set against
    classes: Array | None = None  # each row's true one
    labels: Array | None = None  # a number that the rows of one sample share
    chosen: Sequence[Array] = ()  # each model's classes

    def are_classes(self, groups: Array) -> bool:
        """Whether these groups are the true or the chosen classes under other names."""
        if self.classes is None or groups.max() > 2 * self.classes.max():
            return False
        return any(follows(classes, groups) for classes in (self.classes, *self.chosen))


def _strongest(found: Iterable[Dependence]) -> Dependence:
    return max(found, key=lambda one: (one.is_clear, one.share), default=Dependence(0.0, False))


def _weigh_groups(candidate: Candidate, is_number: bool, losses: Losses, is_slice: bool) -> Weighed:
    groups = candidate.values
    is_many = effective_groups(groups) >= MANY_GROUPS
    is_named = candidate.is_named

    def measured(values: Sequence[Array], classes: Array | None) -> Dependence:
        return _strongest(
            on_groups(one, groups, classes, is_number and not is_named, is_many) for one in values
        )

    own = measured(losses.of_models, losses.classes)
    gains = measured(losses.gains, losses.classes)
    labels = losses.labels
    may_be_alike = own.share > MATERIAL_SHARE or not all(map(np.ptp, losses.of_models))
    has_one_label = is_many and may_be_alike and labels is not None and follows(labels, groups)
    signs = {
        candidate.detector if candidate.detector in WHY else "named": is_named,
        "sliced": is_slice and not is_many,
        "classes": losses.are_classes(groups),
        "losses": own.is_clear,
        "labels": labels is not None and has_one_label and measured([labels], None).is_clear,
        "gains": gains.is_clear,
    }
    why = next((why for why, holds in signs.items() if holds), "idle")
    counts = why not in ("idle", "sliced", "classes")
    reading = Reading(
        "groups", candidate.split.columns, candidate.count, own.share, counts, WHY[why], candidate.option
    )
    for_verdict = counts and (is_named or is_many or gains.is_clear)
    is_unit = counts and ((own.is_clear and (is_named or is_many)) or why in ("runs", "near-copies"))
    return Weighed(
        reading, groups if counts else None, counts and why != "gains", for_verdict, is_unit, is_named
    )


def _weigh_order(candidate: Candidate, losses: Losses, units: Sequence[Array]) -> Weighed:
    own, gains = (
        _strongest(on_order(one, candidate.values, losses.classes, units) for one in values)
        for values in (losses.of_models, losses.gains)
    )
    why = "losses" if own.is_clear else "gains" if gains.is_clear else "idle"
    columns = candidate.split.columns
    reading = Reading("order", columns, candidate.count, own.share, why != "idle", WHY[why], candidate.option)
    return Weighed(reading, candidate.values, own.is_clear, gains.is_clear)


def _linked(groupings: Sequence[Weighed]) -> tuple[list[Weighed], str | None]:
    """Merge several groupings into their connected components. Also returns why that fails, if it does."""
    ways = [one.values for one in groupings if one.values is not None]
    if len(ways) < 2:
        return [], None
    linked = numbered(reduce(merge_clusters, ways))
    fewest = min(one.reading.count for one in groupings)
    columns = tuple(dict.fromkeys(name for one in groupings for name in one.reading.columns))
    if 2 * (linked.max() + 1) < fewest:
        return [], (
            f"{listing(columns)} cross each other, and so link most rows. If only one of them will be new "
            f"in the data to come, name it alone in {option('groups')}."
        )
    reading = replace(groupings[0].reading, columns=columns, count=int(linked.max()) + 1, explained=None)
    return [Weighed(reading, linked, True, True)] * (reading.count < fewest), None


@dataclass(frozen=True)
class Readings:
    """Every candidate reading with its outcome, and the reason if no bound can hold."""

    weighed: tuple[Weighed, ...]
    withheld: str | None = None

    @classmethod
    def decide(
        cls,
        candidates: Iterable[Proposal],
        losses: Losses,
        declared: dict[str, Array],
        slices: Iterable[str] = (),
    ) -> "Readings":
        """Decide which readings of the rows count, by these rules.

        1. `declared` groups settle how rows belong together. Otherwise independent rows are one reading.
        2. A grouping also counts if it is named like an identifier, if the losses or the gains clearly
           differ by it, or if each of its many values has one label. One of few values that is among the
           `slices` does not.
        3. Named groupings on which the losses depend are linked. If few groups are left, no bound holds.
        4. An order counts if the losses or the gains clearly change along it. In the first case no bound
           holds; in the second, the verdict must hold on the latest rows too.

        No candidate displaces another, so a further column can only make the gate stricter.
        """
        rows = len(losses.of_models[0])
        independent = Weighed(Reading("rows", (), rows, None, True, WHY["rows"]), None, True, True)
        weighed = [] if declared else [independent]
        for name, groups in declared.items():
            reading = Reading("groups", (name,), int(groups.max()) + 1, None, True, WHY["declared"])
            weighed.append(Weighed(reading, groups, True, True, True, True))
        orders: list[Candidate] = []
        for candidate, is_number in candidates:
            columns = candidate.split.columns
            if candidate.is_order:
                orders += [candidate] * all(one.split.columns != columns for one in orders)
            elif not declared:
                weighed.append(_weigh_groups(candidate, is_number, losses, bool({*columns} & {*slices})))
            elif not {*columns} & {*declared}:
                weighed.append(
                    Weighed(Reading("groups", columns, candidate.count, None, False, WHY["overruled"]))
                )
        units = [one for one in weighed if one.is_unit]
        linked, withheld = _linked([one for one in units if one.is_named])
        times = [one.split.columns for one in orders if one.split.columns]
        clusters = [
            one.values for one in units if one.values is not None and one.reading.columns not in times
        ]
        weighed += linked + [_weigh_order(one, losses, clusters) for one in orders]
        for drift in (one.reading for one in weighed if one.reading.kind == "order" and one.for_bounds):
            withheld = (
                f"The errors change with {drift.title}, so these rows are no independent draws "
                f"from those to come. If that is no time of the rows' own, give {drift.settles}."
            )
        return cls(tuple(weighed), withheld)

    def draws(self, suspect: Array) -> Draws:
        """The rows as `Draws` that cover every grouping which the bounds must respect."""
        ways = [one.values for one in self.weighed if one.for_bounds and one.reading.kind != "order"]
        first, *others = (Draws.of(suspect, groups) for groups in ways)
        return replace(first, others=tuple(others), withheld=self.withheld, readings=self.weighed)
