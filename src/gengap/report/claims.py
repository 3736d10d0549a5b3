"""Bounds in words, tables and charts, for `audit` and `certify` alike."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from gengap.certificates.audit import Audit
from gengap.certificates.claims import INDEPENDENT_GROUPS, Bound
from gengap.certificates.future import Target
from gengap.certificates.record import Record
from gengap.report.axes import GREEN, GREY, Axes, named_rows
from gengap.report.document import Chart, Grid, Panel, Section, Shortenable
from gengap.report.wording import at_most, capital, number, percent, with_article

CHARTED = 24  # bounds in one panel
MOST_PRINTED = 30  # rows of a table; of a longer one, a terminal shows only the worst
WORST_PRINTED = 12
CERTIFIED = {True: "certified", False: "not certified", None: ""}


def confidence(level: float | None) -> str:
    return f"{100 * (level or 0):.6g}%"


def value_of(bound: Bound) -> str:
    """Write a bound, rounded away from the measured value so that what is shown is still a bound."""
    assert bound.value is not None
    if not bound.is_rate:
        return at_most(bound.value)
    if bound.side == "lower":
        return percent(math.floor(1000 * bound.value) / 1000)
    return (
        percent(math.ceil(1000 * bound.value) / 1000)
        if bound.value >= 0.01
        else f"{at_most(100 * bound.value)}%"
    )


def measured_of(bound: Bound) -> str:
    if bound.is_rate and bound.measured and bound.measured < 0.01:
        return f"{number(100 * bound.measured)}%"
    return percent(bound.measured) if bound.is_rate else number(bound.measured)


def limit_of(bound: Bound) -> str:
    return f"{'at least' if bound.side == 'lower' else 'at most'} {value_of(bound)}"


def is_over_groups(bound: Bound) -> bool:
    return bound.assumes.startswith(INDEPENDENT_GROUPS)


def future_claim(bound: Bound, quantity: str, rows: str, where: str = "on new rows") -> str:
    measured = "" if bound.measured is None else f" On {rows} it is {measured_of(bound)}."
    return (
        f"With {confidence(bound.level)} confidence, the {quantity} {where} is {limit_of(bound)}.{measured}"
    )


def grounds(bounds: Sequence[Bound]) -> str:
    """Give the methods of some bounds, and each of their assumptions once."""
    methods = "; ".join(dict.fromkeys(str(bound.method) for bound in bounds))
    premises = dict.fromkeys(part for bound in bounds for part in re.split(r"(?<=\.) ", bound.assumes))
    assumed = " ".join(part for part in premises if not part.startswith("Nothing"))
    alone = "Each claim holds on its own. " if len(bounds) > 1 else ""
    assumes = f"It assumes: {assumed or 'nothing beyond these rows.'}"
    return Shortenable(f"{alone}Method: {methods}. {assumes}", alone + assumes)


def beats_no_constant(bound: Bound, baseline: float | None) -> str:
    shown = percent(baseline) if bound.is_rate else number(baseline)
    return f"That does not show it to beat the best constant answer, which has {shown}."


def target_sentence(target: Target, audit: Audit) -> str:
    bound = audit.bounds.get(target.metric, next(iter(audit.bounds.values())))
    name = audit.scores[target.metric].title if bound.is_rate else bound.quantity
    score = f"{100 * target.score:.6g}%" if bound.is_rate else f"{target.score:g}"
    wanted = f"{capital(with_article(name))} of {'at least' if audit.higher_is_better else 'at most'} {score}"
    if target.certified:
        return f"{wanted} is certified{', over rows and as a mean over groups' if audit.groups else ''}."
    if bound.value is None:
        return f"{wanted} is not certified, since it has no bound."
    if target.reason and target.reason != audit.reason:
        return f"{wanted} is not certified. {target.reason}"
    if math.isinf(target.rows_needed):
        return f"{wanted} is not certified. More test rows would not help, since these do not beat it."
    grouped = ", in groups like these" if audit.groups else ""
    return (
        f"{wanted} is not certified. It would take a fresh test set of about {target.rows_needed:,.0f} "
        f"rows{grouped}, if that scored as well as this one."
    )


def brief(count: int) -> int | None:
    """Return how many of a table's rows a terminal shows, if not all."""
    return WORST_PRINTED if count > MOST_PRINTED else None


def _badness(bound: Bound) -> tuple[float, float]:
    """Return a key that sorts bounds from the best to the worst."""
    sign = -1 if bound.side == "lower" else 1
    offset = bound.side == "lower"
    return (
        (-math.inf, 0)
        if bound.value is None
        else (offset + sign * (bound.measured or 0), offset + sign * bound.value)
    )


def _basis(bound: Bound) -> str:
    units = [unit for unit in ("groups", "rows") if unit in bound.constants]
    return f"{bound.constants[units[0]]:,} {units[0]}" if units else "too few"


def readings_section(audit: Audit) -> list[Section]:
    """Tabulate how the rows may have been drawn. A terminal has that only where several readings count."""
    if len(audit.readings) < 2:
        return []
    first = next(iter(audit.bounds.values()))
    rows = [
        [
            capital(one.title),
            f"{one.count:,}",
            f"{'Yes' if one.counts else 'No'}. {one.why}",
            "" if one.bound is None else limit_of(replace(first, value=one.bound)),
            ", ".join(filter(None, [CERTIFIED[one.certified], one.verdict])),
        ]
        for one in sorted(audit.readings, key=lambda one: not one.counts)
    ]
    counting = sum(one.counts for one in audit.readings)
    header = ["Reading", "Values", "Does it count?", capital(first.quantity), "Gate"]
    text = (
        "Bounds, target and verdict hold under each reading that counts. Groups weigh equally in their bound."
    )
    table = Grid(header, rows, counting)
    return [Section("How the rows may have been drawn", "measured", [text], table, page_only=counting < 2)]


def shared_section(audit: Audit) -> list[Section]:
    """Tabulate the bounds for classes and slices, which hold together."""
    bounds = [audit.bounds[name] for name in audit.together]
    if all(bound.value is None for bound in bounds):
        return []
    if shown := brief(len(bounds)):
        bounds.sort(key=_badness, reverse=True)
    rows = [
        [
            capital(bound.quantity),
            _basis(bound),
            measured_of(bound),
            "none" if bound.value is None else limit_of(bound),
        ]
        for bound in bounds
    ]
    table = Grid(["Quantity", "Rests on", "Measured", "On new rows"], rows, shown)
    text = (
        f"All {len(rows):,} of these hold together, with {confidence(audit.level)} confidence: they share "
        "the risk equally (Bonferroni)."
    )
    text += " The worst come first." * bool(shown)
    return [Section("Class by class, and slice by slice", "certified", [text], table)]


def record_section(record: Record | None) -> list[Section]:
    if record is None:
        return []
    rows = [[one.role.capitalize(), one.name, f"its {one.of}", one.sha256] for one in record.digests]
    table = Grid(["What", "Name", "Digest of", "SHA-256"], rows)
    text = [f"Made on {record.date}, with gengap {record.version}."]
    return [Section("What this is about", "measured", text, table, page_only=True)]


def _panel(bounds: Mapping[str, Bound], baseline: float | None, axis: str) -> Panel:
    def draw(axes: Axes) -> None:
        first = next(iter(bounds.values()))
        places = np.arange(len(bounds))
        values = np.array([bound.value for bound in bounds.values()], float)
        measured = np.array([bound.measured for bound in bounds.values()], float)
        axes.hlines(places, np.where(np.isnan(measured), values, measured), values, color=GREEN, linewidth=1)
        marker, words = (">", "At least") if first.side == "lower" else ("<", "At most")
        axes.plot(values, places, marker, color=GREEN, markersize=8, label=words, clip_on=False)
        if not np.isnan(measured).all():
            axes.plot(measured, places, "o", color="black", markersize=4, label="Measured", clip_on=False)
        if baseline and baseline < 4 * values.max():
            axes.axvline(baseline, color=GREY, linestyle=":", label="Constant answer")
        named_rows(axes, list(bounds), axis, first.is_rate)
        if first.side == "lower":
            axes.set_xlim(right=1)
        else:
            axes.set_xlim(0, 1.06 * axes.get_xlim()[1])
        axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3)

    return draw


def chart(panels: Sequence[tuple[Mapping[str, Bound], float | None, str]]) -> Chart | None:
    """Chart the useful bounds. A panel has bounds by label, a constant answer's loss, and an axis title."""
    drawn = []
    heights = []
    cut = False
    for bounds, baseline, axis in panels:
        useful = {name: one for name, one in bounds.items() if one.value is not None and not one.vacuous}
        if useful:
            names = list(useful)
            if len(names) > CHARTED:
                names.sort(key=lambda name: _badness(bounds[name]), reverse=True)
            shown = {name: useful[name] for name in names[:CHARTED]}
            drawn.append(_panel(shown, baseline, axis))
            heights.append(0.8 + 0.22 * len(shown))
            cut = cut or len(shown) < len(useful)
    reading = "Each triangle is a guarantee, and the dot beside it what was measured."
    reading += f" A panel shows only its worst {CHARTED}; the table has them all." * cut
    return Chart(drawn, reading, columns=1, wide=True, heights=heights) if drawn else None
