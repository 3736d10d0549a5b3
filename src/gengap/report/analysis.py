"""An analysis in words and tables."""

from dataclasses import replace

from gengap.gap.analyze import Analysis
from gengap.learners.accounts import GapEstimate
from gengap.report import analysis_charts as charts
from gengap.report import certificate, forecast, network
from gengap.report.document import Document, Grid, Section
from gengap.report.measured import gap_sentence, measured_table
from gengap.report.wording import number, span, yes_no


def describe(result: Analysis) -> Document:
    outputs = (
        f"{len(result.classes):,} classes" if result.classes else f"{result.outputs:,} numeric output(s)"
    )
    target = f" in {result.target!r}" if result.target else ""
    how = "as given" if result.ridge_method == "given" else f"chosen by {result.ridge_method}"
    source = f" from {result.model}" if result.model else ""
    about = (
        f"{result.data}: {result.rows:,} rows, {result.features:,} features{source}, {outputs}{target}. "
        f"Ridge {number(result.ridge)}, {how}."
    )
    sections = [
        *([network.own_section(result, result.network.own)] if result.network and result.network.own else []),
        _measured(result),
        *([network.split_section(result, result.network)] if result.network else []),
        _curve(result),
        _theory(result),
        *forecast.sections(result.forecast),
        *_bounds(result),
        *_spectrum(result),
    ]
    return Document("Generalization gap", _answer(result), about, sections, result.warnings, result.notes)


def _answer(result: Analysis) -> list[str]:
    measured, theory = result.measured, result.theory
    if result.network:
        return [*network.answer(result, result.network), forecast.headline(result.forecast)]
    first = gap_sentence("The generalization gap", measured, result.level)
    if measured.method == "test set" and measured.gap_interval.low < 0 < measured.gap_interval.high:
        curve = result.curve.measured
        first += (
            " This test set cannot tell that gap from zero; holding out training rows gives "
            f"{number(curve.test_error[-1] - curve.train_error[-1])}."
        )
    gap = number(theory.mean_field.value)
    if theory.mean_field.agrees:
        second = f"The mean-field theory expects {gap}, which agrees."
    elif theory.leverage_corrected.agrees:
        second = f"The mean-field theory expects {gap}, and agrees only once corrected for leverage."
    else:
        second = f"The mean-field theory expects {gap}, which does not agree."
    return [first, second, forecast.headline(result.forecast)]


def _measured(result: Analysis) -> Section:
    theory = result.theory
    detail = (
        "An error is the mean squared distance between prediction and target, summed over outputs; classes "
        f"are one-hot targets. Always predicting the mean gives {number(theory.target_variance)}, the "
        f"target's variance. The test error is over {result.measured.test_rows:,} rows."
    )
    table = measured_table(result.measured, result.level)
    return Section("Errors of the ridge last layer", "measured", table=table, details=[detail])


def _curve(result: Analysis) -> Section:
    measured, theory = result.curve.measured, result.curve.theory
    expected = dict(zip(theory.sizes, theory.test_error, strict=True))
    rows = [
        [f"{size:,}", number(train), number(test), span(low, high), number(expected[size])]
        for size, train, test, low, high in zip(
            measured.sizes,
            measured.train_error,
            measured.test_error,
            measured.low,
            measured.high,
            strict=True,
        )
    ]
    verdict = "is within 10% of" if result.curve.agrees else "is more than 10% away from"
    return Section(
        "Learning curve",
        "measured and estimated",
        [f"The theory {verdict} the measured interval at {'every' if result.curve.agrees else 'some'} size."],
        Grid(["Rows", "Train", "Test", f"{result.level:.0%} interval", "Theory's test"], rows),
        chart=charts.learning_curve(result),
        page_only=True,
    )


def _theory(result: Analysis) -> Section:
    theory, gap = result.theory, result.measured.gap
    estimates: dict[str, GapEstimate] = {
        "Eq. 7, at this ridge": theory.mean_field,
        "Leverage-corrected": theory.leverage_corrected,
        "Eq. 10, 2ε_R·N/P": theory.asymptotic_gap,
        "Eq. 11, at most 2T·N/P": theory.asymptotic_bound,
    }
    rows = [
        [name, number(e.value), yes_no(e.assumptions_met), yes_no(e.agrees)] for name, e in estimates.items()
    ]
    regime = (
        f"N ≪ P {'holds' if theory.many_rows else 'does not hold'}: N = {theory.width:,} and P = "
        f"{theory.rows:,}. The ridge leaves {number(theory.effective_dimension)} of the N in use. "
        f"The theory {'follows' if result.curve.agrees else 'does not follow'} the measured learning curve."
    )
    details = [
        "None of these is a guarantee: they are averages over training sets, from Ariosto et al. (2022). "
        "An estimate agrees if it is within 10% of the measured interval; Eq. 11, if it is not below it.",
        " ".join(
            f"{name.split(',')[0]} assumes: {estimate.assumes}." for name, estimate in estimates.items()
        ),
        f"The residual ε_R, the error left with unlimited rows, is {number(theory.residual)}. T is the "
        f"target's variance, {number(theory.target_variance)}; uncentred, as in the paper, it is "
        f"{number(theory.target_power)}. The leverage correction is a factor of "
        f"{number(theory.leverage_ratio)}.",
    ]
    table = Grid(["", "Gap", "Assumptions met", f"Agrees with {number(gap)}"], rows)
    return Section("The theory's gap", "estimated", [regime], table, details)


def _spectrum(result: Analysis) -> list[Section]:
    if not len(result.spectrum.eigenvalues):
        return []
    return [Section("Feature spectrum", "measured", chart=charts.spectrum(result), page_only=True)]


def _bounds(result: Analysis) -> list[Section]:
    """A line in the terminal, and everything on the page."""
    if result.certificate is None:
        return [Section("Bounds", "certified", [f"None. {result.no_certificate}"])]
    summary = Section("What can be guaranteed", "certified", certificate.headlines(result.certificate))
    return [
        summary,
        *(replace(section, page_only=True) for section in certificate.sections(result.certificate)),
    ]
