"""What runs of trained networks say of Eq. 11, gap/T ≤ 2N/P."""

import numpy as np

from gengap.experiments.findings.averages import Results, Row
from gengap.experiments.findings.verdicts import Claim, Judge

POINT = ("teacher", "student", "depth", "dimension", "biases", "label_noise", "width", "size")


def shares_of_bound(results: Results, quantity: str) -> np.ndarray:
    """At each point, the mean over its realisations, as a share of 2N/P."""
    points = results.split(*POINT)
    return np.array([point.column(quantity).mean() / point.rows[0]["bound"] for point in points])


def could_break(results: Results) -> bool:
    """The gap is at most the test error, so only a test error above 2N/P puts the bound to the test."""
    return bool((shares_of_bound(results, "test_error") > 1).any())


def judge_bound(judge: Judge, statement: str, results: Results) -> Claim:
    if not results.rows:
        return judge(statement, False, "No run is that large.", could_fail=False)
    gaps, errors = (shares_of_bound(results, name) for name in ("gap", "test_error"))
    if not could_break(results):
        evidence = (
            f"At all {len(gaps)} point(s) the test error itself is under 2N/P, at up to {errors.max():.2g} "
            "times it."
        )
        return judge(statement, True, evidence, could_fail=False)
    evidence = (
        f"Of {len(gaps)} point(s), {(errors > 1).sum()} could have broken it, and {(gaps > 1).sum()} did. "
        f"The gap reaches {gaps.max():.3g} times 2N/P."
    )
    return judge(statement, (gaps <= 1).all(), evidence)


def resolved_gap(row: Row) -> float:
    """The gap, but no less than its own sampling error, so that every curve has an exponent."""
    resolution = row["test_error"] * np.sqrt(2 / row["test_size"] + 2 / row["size"])
    return max(row["gap"], resolution)
