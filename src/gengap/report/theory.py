"""The later part of an analysis: what the theory says of its gap."""

from dataclasses import replace

from gengap.gap.analyze import Analysis
from gengap.learners.findings import GapEstimate, Theory
from gengap.report import analysis_charts as charts
from gengap.report.document import Grid, Section
from gengap.report.measured import losses_table
from gengap.report.scores import Scale
from gengap.report.wording import number, span, yes_no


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
        return Section("The theory: the losses that it is about", "measured", table=table, details=[detail])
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
    details = [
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
    return Section("The theory's gap", "estimated", text, Grid(header, rows) if rows else None, details)


def _curve(result: Analysis) -> list[Section]:
    assert result.curve
    measured = result.curve.measured
    line = result.curve.theory
    if line is None or result.theory is None:
        return []
    expected = dict(zip(line.sizes, line.test_error, strict=True))
    rows = [
        [
            f"{size:,}",
            number(measured.train_error[at]),
            number(measured.test_error[at]),
            span(measured.low[at], measured.high[at]),
            number(expected[size]),
        ]
        for at, size in enumerate(measured.sizes)
    ]
    if result.curve.agrees:
        verdict = "Eq. 7 is within 10% of the measured interval at every size."
    else:
        verdict = "Eq. 7 is more than 10% away from the measured interval at some size."
    table = Grid(["Rows", "Train", "Test", f"{result.level:.0%} interval", "Theory's test"], rows)
    chart = charts.learning_curve(result, line, result.theory)
    return [
        Section(
            "The theory's learning curve",
            "measured and estimated",
            [verdict],
            table,
            chart=chart,
            page_only=True,
        )
    ]


def _spectrum(result: Analysis) -> list[Section]:
    if result.spectrum is None or not len(result.spectrum.eigenvalues):
        return []
    chart = charts.spectrum(result.spectrum, (result.ridge or 0) / result.rows)
    return [Section("Feature spectrum", "measured", chart=chart, page_only=True)]
