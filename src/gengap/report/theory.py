"""What the mean-field theory says: of an analysis's gap, or of known moments."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from gengap.gap.analyze import Analysis
from gengap.gap.mean_field import MeanField
from gengap.learners.findings import GapEstimate, Theory
from gengap.report import theory_charts as charts
from gengap.report.document import Document, Grid, Section
from gengap.report.measured import losses_table
from gengap.report.scores import Scale
from gengap.report.wording import number, span, yes_no


def describe_mean_field(result: MeanField) -> Document:
    at = int(result.sizes.argmax())
    answer = (
        f"With {result.sizes.flat[at]:,.0f} rows and a ridge of {number(result.ridge.flat[at])}, the theory "
        f"expects a squared error of {number(result.test_error.flat[at])} on unseen rows, and "
        f"{number(result.train_error.flat[at])} on the training rows. That is an average, and no guarantee."
    )
    values = {
        "Ridge": result.ridge,
        "Train": result.train_error,
        "Test": result.test_error,
        "Gap": result.gap,
    }
    columns = {name: [number(value) for value in np.ravel(array)] for name, array in values.items()}
    table = Grid.of_columns({"Rows": [f"{size:,.0f}" for size in result.sizes.flat], **columns})
    errors = Section("Squared errors", "estimated", table=table)
    about = f"N = {result.width:,}. With unlimited rows the error is {number(result.residual)}."
    return Document("The theory", [answer], about, [errors], chart=charts.mean_field(result), main=errors)


def sections(result: Analysis) -> list[Section]:
    if result.theory is None:
        return []
    found = [
        _losses(result, result.theory),
        _gaps(result, result.theory),
        *_curve(result),
        *_spectrum(result),
    ]
    return [replace(section, page_only=True) for section in found] if result.linear_layer else found


def _losses(result: Analysis, theory: Theory) -> Section:
    detail = (
        "Squared error is summed over outputs, with classes as one-hot targets. Always predicting the mean "
        f"gives {number(theory.target_variance)}, the target's variance."
    )
    table = losses_table(result.linear_layer or result.measured, result.level)
    if result.linear_layer is None:
        return Section("The theory: the losses that it is about", "measured", table=table, footnotes=[detail])
    text = (
        "The theory is about a linear layer. These figures are those of ridge regression by "
        f"{result.linear_layer.method}, and not of the answer above."
    )
    return Section("The theory, for a linear layer", "measured", [text], table, [detail])


def _estimates(theory: Theory) -> dict[str, GapEstimate]:
    named = {
        "Eq. 7": theory.mean_field,
        "Eq. 7 with leverage": theory.leverage_corrected,
        "Eq. 10": theory.asymptotic_gap,
        "Eq. 11's ceiling": theory.asymptotic_bound,
    }
    return {name: estimate for name, estimate in named.items() if estimate.value is not None}


def _gaps(result: Analysis, theory: Theory) -> Section:
    estimates = _estimates(theory)
    loss = Scale.of(theory.loss).title
    rows = [
        [name, number(one.value), yes_no(one.assumptions_met), yes_no(one.agrees)]
        for name, one in estimates.items()
    ]
    text = [f"There are P = {theory.rows:,} rows, and N = {theory.width:,} features with the intercept."]
    text += [
        f"{name} needs what is lacking here: {'; '.join(one.unmet)}."
        for name, one in estimates.items()
        if one.unmet
    ]
    if not estimates:
        text.append("The theory's gap is not computed for a layer with so many weights.")
    footnotes = [
        "None of these is a guarantee: they are averages over training sets, from Ariosto et al. (2022). "
        "Eq. 10 is the gap for many rows: 2ε_R·N/P for squared error, and Takeuchi's tr(H⁻¹G)/P for log "
        "loss. An estimate agrees if it is within 10% of the measured interval; a ceiling, if it is not "
        "below it.",
        " ".join(f"{name} assumes: {estimate.assumes}." for name, estimate in estimates.items()),
        f"The penalty leaves {number(theory.effective_dimension)} parameters in use. The residual ε_R, the "
        f"{loss} left with unlimited rows, is {number(theory.residual)}. T is the target's variance, "
        f"{number(theory.target_variance)}; uncentred, as in the paper, it is {number(theory.target_power)}. "
        f"Leverage multiplies the gap by {number(theory.leverage_ratio)}.",
    ]
    header = ["", f"Gap in {loss}", "Assumptions met", f"Agrees with {number(theory.measured_gap)}"]
    return Section("The theory's gap", "estimated", text, Grid(header, rows) if rows else None, footnotes)


def _curve(result: Analysis) -> list[Section]:
    assert result.curve
    measured = result.curve.measured
    line = result.curve.theory
    if line is None or result.theory is None:
        return []
    expected = dict(zip(line.sizes, line.test_error, strict=True))
    columns: dict[str, Iterable[str]] = {
        "Rows": (f"{size:,}" for size in measured.sizes),
        "Train": map(number, measured.train_error),
        "Test": map(number, measured.test_error),
        f"{result.level:.0%} interval": map(span, measured.low, measured.high),
        "Theory's test": (number(expected[size]) for size in measured.sizes),
    }
    if result.curve.agrees:
        verdict = "Eq. 7 is within 10% of the measured interval at every size."
    else:
        verdict = "Eq. 7 is more than 10% away from the measured interval at some size."
    title, table = "The theory's learning curve", Grid.of_columns(columns)
    chart = charts.learning_curve(result, line, result.theory)
    return [Section(title, "measured and estimated", [verdict], table, chart=chart, page_only=True)]


def _spectrum(result: Analysis) -> list[Section]:
    if result.spectrum is None or not len(result.spectrum.eigenvalues):
        return []
    chart = charts.spectrum(result.spectrum, (result.ridge or 0) / result.rows)
    return [Section("Feature spectrum", "measured", chart=chart, page_only=True)]
