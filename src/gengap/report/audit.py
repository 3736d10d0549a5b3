"""An audit in words, a chart and tables."""

from gengap.certificates.audit import Audit
from gengap.report import claims
from gengap.report.document import Chart, Document
from gengap.report.wording import number, percent


def _chart(result: Audit) -> Chart | None:
    panels = []
    axes = {
        "error_rate": "Error rate",
        "recall": "Recall",
        "precision": "Precision",
        "squared_error": "Mean squared error",
        "absolute_error": "Mean absolute error",
        "error_quantile": "Quantile of the absolute error",
    }
    for family, label in axes.items():
        own = {name: bound for name, bound in result.bounds.items() if name.partition("[")[0] == family}
        named = {name.partition("[")[2][:-1] or "All rows": bound for name, bound in own.items()}
        panels.append((named, result.baseline if family == next(iter(result.bounds)) else None, label))
    return claims.chart(panels)


def describe(result: Audit) -> Document:
    overall = [bound for name, bound in result.bounds.items() if name not in result.together]
    given = [bound for bound in overall if bound.value is not None]
    rows = f"these {result.groups:,} groups" if result.groups else f"these {result.rows:,} rows"
    where = "averaged over new groups" if result.groups else "on new rows"
    answer = [claims.future_claim(bound, bound.quantity, rows, where) for bound in given]
    if overall[0].vacuous:
        baseline = percent(result.baseline) if overall[0].is_rate else number(result.baseline)
        answer.insert(1, f"That does not show it to beat the best constant answer, which has {baseline}.")
    if result.target:
        answer.append(claims.target_sentence(result.target, result))
    answer += [f"The {bound.quantity} has no bound. {bound.reason}" for bound in overall if bound.reason]
    if given:
        methods = " and ".join(dict.fromkeys(str(bound.method) for bound in given))
        alone = "Each holds on its own. " * (len(given) > 1)
        answer.append(f"{alone}Method: {methods}. It assumes: {given[0].assumes}")
    about = f"{result.data}: {result.rows:,} rows ({result.task})."
    sections = [*claims.shared_section(result), *claims.record_section(result.record)]
    return Document(
        "What the predictions guarantee",
        answer,
        about,
        sections,
        result.warnings,
        result.notes,
        _chart(result),
    )
