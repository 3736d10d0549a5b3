"""A certificate in words, tables and charts."""

from typing import TYPE_CHECKING

import numpy as np

from gengap.certificates.bounds import Bound
from gengap.certificates.certify import Certificate
from gengap.certificates.construct import Construction
from gengap.certificates.neighbours import Neighbours
from gengap.report.axes import GREEN, GREY, RED, error_bars
from gengap.report.document import Chart, Document, Grid, Section
from gengap.report.wording import at_most, number, yes_no

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def describe(result: Certificate) -> Document:
    about = f"{result.model}: {result.train_rows:,} training rows and {result.test_rows:,} test rows."
    measured = f"Measured squared error is {number(result.train_error)} on training rows"
    if result.test_error is not None:
        measured += (
            f" and {number(result.test_error)} on test rows: a cost discrepancy of "
            f"{number(result.cost_discrepancy)}"
        )
    return Document(
        "What can be guaranteed",
        [*headlines(result), measured + "."],
        about,
        sections(result),
        result.warnings,
        result.notes,
    )


def _promise(name: str, bound: Bound) -> str:
    if name == "held_out_error_rate":
        return (
            f"With {bound.level:.0%} confidence, the error rate on new rows is at most "
            f"{at_most(100 * (bound.value or 0))}%."
        )
    if name == "held_out_loss":
        return (
            f"With {bound.level:.0%} confidence, squared error on new rows is at most {at_most(bound.value)}."
        )
    premise = {
        "unlabelled": "If the labels are as smooth as stated, the",
        "drift": "Within the stated drift, the",
    }
    return (
        f"{premise.get(name, 'On these rows, the')} {bound.quantity} is at most {at_most(bound.value)} "
        f"({name})."
    )


def headlines(result: Certificate) -> list[str]:
    firm = {name: b for name, b in result.bounds.items() if b.value is not None and b.kind != "heuristic"}
    geometric = {name: b.value or 0 for name, b in firm.items() if b.kind == "deterministic"}
    useful = [name for name, bound in firm.items() if not bound.vacuous]
    sentences = [
        _promise(name, firm[name]) for name in useful if not name.startswith(("chamfer", "diameter"))
    ]
    if geometric and not set(useful) & set(geometric):
        best = min(geometric, key=geometric.__getitem__)
        sentences.append(
            f"Every bound from geometry is vacuous: the tightest, {best}, is {at_most(geometric[best])}, and "
            f"always predicting the mean gives {number(result.constant_error)}."
        )
    return sentences or ["No bound that applies here says more than a constant prediction would."]


def sections(result: Certificate) -> list[Section]:
    given = {name: bound for name, bound in result.bounds.items() if bound.value is not None}
    rows = [
        [name, b.quantity, b.kind, at_most(b.value), number(b.ratio, 2), yes_no(b.vacuous)]
        for name, b in given.items()
    ]
    reasons: dict[str | None, list[str]] = {}
    assumptions: dict[str, list[str]] = {}
    for name, bound in result.bounds.items():
        (
            assumptions.setdefault(bound.assumes, [])
            if name in given
            else reasons.setdefault(bound.reason, [])
        ).append(name)
    text = [f"Not applicable: {', '.join(names)}. {reason}" for reason, names in reasons.items()]
    if known := result.lipschitz:
        text.insert(
            0,
            f"The Lipschitz constant of the {known.of} lies between {number(known.lower)} and "
            f"{at_most(known.upper)}; the product of norms is {at_most(known.product)}. Their norm at 0 is "
            f"{number(known.at_zero)}, which Eq. 3.17 bounds by {at_most(known.at_zero_bound)}.",
        )
    details = [f"Assumed by {', '.join(names)}: {assumed}" for assumed, names in assumptions.items()]
    details += [
        f"{name}: {', '.join(f'{key} = {number(v)}' for key, v in b.constants.items())}."
        for name, b in given.items()
    ]
    table = Grid(["Bound", "On", "Kind", "Value", "× real", "Vacuous"], rows) if rows else None
    return [
        Section(f"Bounds for {result.model}", "certified", text, table, details, _bounds_chart(result)),
        _neighbours(result.neighbours),
    ]


def _bounds_chart(result: Certificate) -> Chart | None:
    shown = {
        name: b for name, b in result.bounds.items() if 0 < (b.value or 0) < 1e200 and b.kind != "heuristic"
    }
    shown.pop("held_out_error_rate", None)

    def panel(axes: "Axes") -> None:
        places, bounds = np.arange(len(shown)), shown.values()
        axes.scatter(
            [b.value or 0 for b in bounds],
            places,
            color=[RED if b.vacuous else GREEN for b in bounds],
            marker="<",
            s=45,
            label="Bound",
        )
        axes.plot([b.measured or np.nan for b in bounds], places, "o", color="black", label="Measured")
        if result.constant_error:
            axes.axvline(result.constant_error, color=GREY, linestyle=":", label="Constant predictor")
        axes.set_yticks(places, list(shown))
        axes.set(xscale="log", xlabel="Squared error", ylim=(len(shown) - 0.5, -0.5))
        axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3)

    reading = (
        "Each triangle is a guarantee for the quantity that the dot measures. One to the right of the dotted "
        "line is vacuous: it promises less than always predicting the mean achieves."
    )
    return Chart([panel], reading) if shown else None


def _neighbours(found: Neighbours) -> Section:
    rows = [
        [
            p.test_file or str(p.test_row),
            p.train_file or str(p.train_row),
            number(p.distance),
            number(p.error),
        ]
        for p in found.farthest[:5]
    ]
    text = [f"Rows count from 0. The mean distance between {found.space} is {number(found.mean_distance)}."]
    if len(found.bands) > 1:
        text[0] += (
            f" Error is {number(found.bands[0].error)} on the nearest test rows and "
            f"{number(found.bands[-1].error)} on the farthest."
        )
    if len(found.duplicates):
        examples = ", ".join(f"{test} = {train}" for test, train in found.duplicates[:5])
        text.append(
            f"{len(found.duplicates):,} test row(s) have the {found.space} of a training row (test = train: "
            f"{examples})."
        )

    def panel(axes: "Axes") -> None:
        points = np.array(
            [(b.distance, b.error, b.error_interval.low, b.error_interval.high) for b in found.bands]
        ).T
        error_bars(axes, *points, color=RED, fmt="o-")
        axes.set(xlabel="Distance to the nearest training row", ylabel="Test error", ylim=(0, None))

    reading = (
        "Test rows are put in equal groups by how far they are from the training set. If error rises with "
        "distance, label more rows like the farthest ones."
    )
    table = Grid(["Farthest test row", "Its neighbour", "Distance", "Error"], rows)
    return Section(
        "Test rows far from the training set",
        "measured",
        text,
        table,
        chart=Chart([panel], reading) if found.bands else None,
    )


def describe_construction(result: Construction) -> Document:
    how = "Theorem 1.3" if result.method == "interpolate" else "Section 2.2"
    shape = "-".join(map(str, [result.inputs, *result.widths, result.outputs]))
    answer = (
        f"A {shape} {result.activation} network fits all {result.rows:,} rows, with a measured training "
        f"error of {result.train_error:.1e}."
    )
    about = (
        f"Built by {how} of Chen et al. from {result.data}, and saved to {result.path}. For its test error, "
        "run gengap certify."
    )
    return Document("Zero-loss network", [answer], about, [], choices=result.notes)
