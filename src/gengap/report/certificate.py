"""A certificate in words, tables and charts."""

import re
from typing import TYPE_CHECKING

import numpy as np

from gengap.certificates.certificate import Certificate
from gengap.certificates.claims import Bound
from gengap.certificates.construct import Construction
from gengap.certificates.future import FINDERS
from gengap.certificates.held_out import DriftCurve
from gengap.certificates.neighbours import Neighbours
from gengap.report import claims
from gengap.report.axes import GREEN, GREY, RED, error_bars
from gengap.report.document import Chart, Document, Grid, Section
from gengap.report.wording import at_most, number, percent

if TYPE_CHECKING:
    from matplotlib.axes import Axes

SUBJECTS = {  # the bounds that a claim can open with, in order
    "held_out_error_rate": "error rate",
    "disagreement": "error rate",
    "drift_error_rate": "error rate",
    "held_out_loss": "squared error",
    "pointwise": "On these rows, the test error",
    "unlabelled": "If the labels are as smooth as stated, the test error",
    "drift": "Within the stated drift, the test error",
}
LABELS = {
    "held_out_error_rate": "New rows, from the test set",
    "disagreement": "New rows, from a stand-in",
    "drift_error_rate": "New rows, after drift",
    "held_out_loss": "New rows' squared error",
    "pointwise": "These rows, each from its nearest training row",
    "chamfer": "These rows, from their mean distance to training rows",
    "chamfer_recentred": "These rows, from that distance, with the data centred",
    "diameter": "The gap, from the width of the data",
    "diameter_recentred": "The gap, from that width, with the data centred",
    "unlabelled": "These rows, without their labels",
    "drift": "These rows, after drift",
    "vc": "The gap, from the number of weights",
}
QUANTITIES = {True: "error rate", False: "squared error"}  # by whether it is a rate
VACUOUS = "Vacuous: a constant answer does better"
CONSTANTS = {
    "c0": "Lipschitz constant",
    "rho": "drift",
    "range": "largest loss",
    "stand_in_error": "the stand-in's error rate",
    "stand_in_bound": "its bound",
    "disagreement_bound": "its bound",
}


def describe(result: Certificate) -> Document:
    kind = "unlabelled" if result.test_error is None else "test"
    trained = f"{result.train_rows:,} training rows and " if result.train_rows else ""
    about = f"{result.model}: {trained}{result.test_rows:,} {kind} rows."
    answer = [*headlines(result), result.reading]
    return Document(
        "What can be guaranteed",
        answer,
        about,
        sections(result),
        result.warnings,
        result.notes,
        _chart(result),
    )


def _useful(result: Certificate) -> dict[str, Bound]:
    firm = {name: bound for name, bound in result.bounds.items() if bound.kind != "heuristic"}
    return {name: bound for name, bound in firm.items() if bound.vacuous is False}


def _claim(name: str, bound: Bound, result: Certificate) -> str:
    if bound.kind == "deterministic":
        moved = " before drift" if name == "drift" else ""
        measured = "" if bound.measured is None else f" It is measured at {number(bound.measured)}{moved}."
        return f"{SUBJECTS[name]} is at most {at_most(bound.value)}.{measured}"
    where = "averaged over new groups" if "groups" in bound.constants else "on new rows"
    rows = "the test groups" if "groups" in bound.constants else f"the {result.test_rows:,} test rows"
    if name == "drift_error_rate":
        where += f", if each input moves by at most {bound.constants['rho']:g},"
        rows += ", unmoved,"
    claim = claims.future_claim(bound, SUBJECTS[name], rows, where)
    if name == "disagreement":
        claim += (
            f" A stand-in is wrong on {percent(bound.constants['stand_in_error'])} of the labelled rows that "
            f"it did not see, and differs from the model on {percent(bound.constants['disagreement'])} of "
            "the unlabelled ones."
        )
    if bound.vacuous:
        constant = percent(result.constant_error_rate) if bound.is_rate else number(result.constant_error)
        claim += f" That does not show it to beat the best constant answer, which has {constant}."
    return claim


def headlines(result: Certificate) -> list[str]:
    """The claims and their grounds. A bound on the error rate is stated even if it is vacuous."""
    stated = {name: result.bounds[name] for name in SUBJECTS if result.bounds[name].value is not None}
    led = {name: bound for name, bound in stated.items() if bound.is_rate}
    led = led or {name: bound for name, bound in stated.items() if not bound.vacuous}
    sentences = [_claim(name, bound, result) for name, bound in led.items()]
    audit = result.audit
    for name, bound in audit.bounds.items() if audit else ():
        if name in ("error_quantile", *FINDERS) and bound.value is not None:
            led[name] = bound
            sentences.append(
                claims.future_claim(bound, bound.quantity, f"the {result.test_rows:,} test rows")
            )
    if audit and audit.target:
        sentences += [claims.target_sentence(audit.target, audit), audit.reason or ""]
    if not led:
        return [*sentences, _nothing(result)]
    if not any(bound.kind == "probabilistic" for bound in led.values()):
        sentences.append(_why_no_future(result))
    methods = "; ".join(dict.fromkeys(str(bound.method) for bound in led.values()))
    premises = (part for bound in led.values() for part in re.split(r"(?<=\.) ", bound.assumes))
    assumed = " ".join(part for part in dict.fromkeys(premises) if not part.startswith("Nothing"))
    alone = "Each claim holds on its own. " * (len(led) > 1)
    return [
        *filter(None, sentences),
        f"{alone}Method: {methods}. It assumes: {assumed or 'nothing beyond these rows.'}",
    ]


def _why_no_future(result: Certificate, opening: str = "There is no bound on new rows.") -> str:
    first = "disagreement" if result.test_error is None else "held_out_error_rate"
    missing = result.bounds[first if result.constant_error_rate is not None else "held_out_loss"]
    return f"{opening} {missing.reason}" if missing.reason else ""


def _nothing(result: Certificate) -> str:
    computed = {
        name: b.value for name, b in result.bounds.items() if b.value is not None and b.kind != "heuristic"
    }
    if not computed:
        return _why_no_future(result, "No bound could be computed.")
    best = min(computed, key=computed.__getitem__)
    return (
        f"Every bound that was computed is vacuous: the tightest is {at_most(computed[best])}, and "
        f"always predicting the mean gives {number(result.constant_error)}. {_why_no_future(result)}"
    ).strip()


def _chart(result: Certificate) -> Chart | None:
    useful = {LABELS[name]: bound for name, bound in _useful(result).items()}
    rates = {name: bound for name, bound in useful.items() if bound.is_rate}
    errors = {name: bound for name, bound in useful.items() if not bound.is_rate}
    return claims.chart(
        [(rates, result.constant_error_rate, "Error rate"), (errors, result.constant_error, "Squared error")]
    )


def sections(result: Certificate) -> list[Section]:
    return [
        _guarantees(result),
        *(claims.readings_section(result.audit) if result.audit else ()),
        *(claims.shared_section(result.audit) if result.audit else ()),
        *([_drift(result.drift_curve, result)] if result.drift_curve else ()),
        *([_neighbours(result.neighbours)] if result.neighbours else ()),
        *claims.record_section(result.record),
        *_leftovers(result),
    ]


def _guarantees(result: Certificate) -> Section:
    useful = _useful(result)
    rows = [
        [
            LABELS[name],
            QUANTITIES[b.is_rate],
            claims.value_of(b),
            claims.measured_of(b),
            claims.confidence(b.level) if b.level else "certain",
        ]
        for name, b in useful.items()
    ]
    errors = {"training rows": result.train_error, "test rows": result.test_error}
    measured = " and ".join(
        f"{number(error)} on {name}" for name, error in errors.items() if error is not None
    )
    gap = "" if result.gap is None else f": a gap of {number(result.gap)}"
    text = [f"Measured squared error is {measured}{gap}."] if measured else []
    details = [
        f"{LABELS[name]}. {claims.grounds(bound)} {_constants(bound)}" for name, bound in useful.items()
    ]
    if known := result.lipschitz:
        text.append(
            f"The {known.of} move at most {at_most(known.upper)} times as far as the inputs do, and "
            f"somewhere {number(known.lower)} times as far: the Lipschitz constant lies between the two."
        )
        details.append(
            f"The product of the layers' norms is {at_most(known.product)}. At an input of 0 the {known.of} "
            f"have the length {number(known.at_zero)}, which Chen et al.'s Eq. 3.17 bounds by "
            f"{at_most(known.at_zero_bound)}."
        )
    table = Grid(["For", "Measure", "At most", "Measured", "Confidence"], rows) if rows else None
    return Section(f"Bounds for {result.model}", "certified", text, table, details)


def _constants(bound: Bound) -> str:
    shown = (
        f"{CONSTANTS.get(key, key)} {f'{value:,}' if isinstance(value, int) else number(value)}"
        for key, value in bound.constants.items()
    )
    return f"It rests on: {', '.join(shown)}."


def _drift(curve: DriftCurve, result: Certificate) -> Section:
    stated = result.bounds["drift_error_rate"]

    def panel(axes: "Axes") -> None:
        from matplotlib import ticker

        axes.step(curve.distances, curve.error_rate, color=GREEN, where="pre", label="At most")
        if stated.value is not None:
            axes.plot(stated.constants["rho"], stated.value, "o", color="black", label="The stated drift")
        axes.axhline(result.constant_error_rate or 0, color=GREY, linestyle=":", label="Constant answer")
        axes.set(xlabel="Distance that each input may move", ylabel="Error rate on new rows", ylim=(0, 1))
        axes.yaxis.set_major_formatter(ticker.PercentFormatter(1))
        axes.legend()

    reading = (
        "The error rate that holds however each input is moved, up to a Euclidean distance in its units as "
        f"given. Each point has {claims.confidence(result.level)} confidence for a distance that was chosen "
        "beforehand; the curve as a whole does not."
    )
    return Section("If the inputs drift", "certified", chart=Chart([panel], reading), page_only=True)


def _leftovers(result: Certificate) -> list[Section]:
    """Only a page lists the bounds that say nothing."""
    rows = [
        [
            LABELS[name],
            claims.value_of(bound),
            "Only an order of magnitude" if bound.kind == "heuristic" else VACUOUS,
        ]
        for name, bound in result.bounds.items()
        if bound.value is not None and (bound.vacuous or bound.kind == "heuristic")
    ]
    reasons: dict[str, list[str]] = {}
    for name, bound in result.bounds.items():
        if bound.reason:
            reasons.setdefault(bound.reason, []).append(LABELS[name][0].lower() + LABELS[name][1:])
    text = [f"{reason} So there is no bound for {'; '.join(names)}." for reason, names in reasons.items()]
    table = Grid(["For", "At most", "Why it is of no use"], rows) if rows else None
    return [Section("Other bounds", "certified", text, table, page_only=True)] if text or rows else []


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
