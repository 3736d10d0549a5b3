"""A certificate in words, tables and charts."""

import math
from dataclasses import replace

import numpy as np

from gengap.certificates.bounds import RECIPES
from gengap.certificates.certificate import Certificate
from gengap.certificates.claims import Bound
from gengap.certificates.construct import Construction
from gengap.certificates.future import FINDERS
from gengap.certificates.held_out import DriftCurve
from gengap.certificates.lipschitz import Lipschitz
from gengap.certificates.neighbours import Neighbours
from gengap.report import claims
from gengap.report.axes import GREEN, GREY, RED, Axes, error_bars, named_rows
from gengap.report.document import Chart, Document, Grid, Section
from gengap.report.wording import at_most, number, percent

SUBJECTS = {name: recipe.subject for name, recipe in RECIPES.items() if recipe.subject}
LABELS = {name: recipe.title for name, recipe in RECIPES.items()}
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
    answer, later = [*headlines(result), result.reading], sections(result)
    return Document("What can be guaranteed", answer, about, later, chart=_chart(result), main=later[0])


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
        constant = result.constant_error_rate if bound.is_rate else result.constant_error
        claim += f" {claims.beats_no_constant(bound, constant)}"
    return claim


def headlines(result: Certificate) -> list[str]:
    """State the claims and their grounds. A bound on the error rate is stated even if it is vacuous."""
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
    return [*filter(None, sentences), claims.grounds(list(led.values()))]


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
    """Chart the useful bounds, or if there are none, the vacuous ones."""
    firm = {name: one for name, one in result.bounds.items() if one.kind != "heuristic"}
    vacuous = {name: replace(one, vacuous=False) for name, one in firm.items() if one.value != math.inf}
    shown = {LABELS[name]: bound for name, bound in (_useful(result) or vacuous).items()}
    rates = {name: bound for name, bound in shown.items() if bound.is_rate}
    errors = {name: bound for name, bound in shown.items() if not bound.is_rate}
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
    footnotes = [
        f"{LABELS[name]}. {claims.grounds([bound])} {_constants(bound)}" for name, bound in useful.items()
    ]
    if known := result.lipschitz:
        text.append(_lipschitz_range(known))
        footnotes.append(_layer_norms(known))
    table = Grid(["For", "Measure", "At most", "Measured", "Confidence"], rows) if rows else None
    return Section(f"Bounds for {result.model}", "certified", text, table, footnotes)


def _constants(bound: Bound) -> str:
    shown = (
        f"{CONSTANTS.get(key, key)} {f'{value:,}' if isinstance(value, int) else number(value)}"
        for key, value in bound.constants.items()
    )
    return f"It rests on: {', '.join(shown)}."


def _drift(curve: DriftCurve, result: Certificate) -> Section:
    stated = result.bounds["drift_error_rate"]

    def panel(axes: Axes) -> None:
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
    """List the bounds that say nothing, for the page."""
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

    def panel(axes: Axes) -> None:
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
    chart = Chart([panel], reading) if found.bands else None
    return Section("Test rows far from the training set", "measured", text, table, chart=chart)


def _lipschitz_range(known: Lipschitz) -> str:
    return (
        f"The {known.of} move at most {at_most(known.upper)} times as far as the inputs do, and "
        f"somewhere {number(known.lower)} times as far: the Lipschitz constant lies between the two."
    )


def _layer_norms(known: Lipschitz) -> str:
    return (
        f"The product of the layers' norms is {at_most(known.product)}. At an input of 0 the {known.of} "
        f"have the length {number(known.at_zero)}, which Chen et al.'s Eq. 3.17 bounds by "
        f"{at_most(known.at_zero_bound)}."
    )


def describe_lipschitz(result: Lipschitz) -> Document:
    def panel(axes: Axes) -> None:
        axes.plot([result.lower, result.upper, result.product], range(3), "o", color=GREEN)
        axes.set_xscale("log" if result.product > 30 * result.lower > 0 else "linear")
        named_rows(axes, ["Attained", "Certified", "Product of the norms"], "Lipschitz constant", False)

    chart = Chart([panel], "The constant lies between the first two dots.", heights=[1.2])
    return Document("Lipschitz constant", [_lipschitz_range(result)], _layer_norms(result), [], chart=chart)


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
    return Document("Zero-loss network", [answer], about, [])
