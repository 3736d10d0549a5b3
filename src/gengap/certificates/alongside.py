"""The certificate that `analyze` attaches to its result."""

import math

from gengap.certificates.audit import Asked
from gengap.certificates.certificate import Certificate, certificate_of
from gengap.certificates.evidence import Evidence, Premises
from gengap.certificates.sampling import Sampling
from gengap.certificates.subjects import Sets, last_layer, whole_model
from gengap.errors import InputError, option
from gengap.intake import Intake
from gengap.learners.base import Fit
from gengap.learners.capabilities import LeastSquares

QUICK_MULTIPLICATIONS = 2e10  # in all pairs of rows: a second or so
QUICK_WEIGHTS = 1e6


def _is_quick(rows: Intake, test_rows: int) -> bool:
    data = rows.train
    width = data.inputs.width
    if rows.model:
        width = max(width, math.prod(rows.model.picture or ()))
    if rows.model and rows.head:
        if rows.model.takes == "array" and rows.model.adapter.size() > QUICK_WEIGHTS:
            return False
        width = max(width, data.raw.width if data.raw else 0)
    return (len(data) + test_rows) ** 2 * (width + 50) / 2 <= QUICK_MULTIPLICATIONS


def certify_alongside(rows: Intake, fit: Fit, wanted: bool | None) -> tuple[Certificate | None, str | None]:
    """Return the certificate, or the reason for none. If `wanted` is None, certify only when it is quick."""
    test = rows.test
    if wanted is False:
        return None, "They were turned off."
    if test is None:
        if wanted:
            raise InputError(f"Bounds are about test rows: give {option('test')}.")
        return None, f"They need a test set: give {option('test')}."
    if not isinstance(fit, LeastSquares) and rows.head is None:
        reason = f"Bounds are for a network or a ridge layer, not for {fit.learner.name}."
        if wanted:
            raise InputError(reason)
        return None, reason
    if wanted is None and not _is_quick(rows, len(test)):
        return None, f"They would be slow here: ask for them with {option('bounds', True)}, or use certify."
    sets = Sets(rows.train, test)
    if rows.model and rows.head:
        subject = whole_model(rows.model, rows.head, sets, 2.0 if wanted else 0.5, fit.settings.seed)
    else:
        assert isinstance(fit, LeastSquares)
        subject = last_layer(fit, sets, "features" if rows.model else "inputs")
    level = fit.settings.level
    draws = Sampling.of(rows.options).draws(test, rows.train, subject.test.misses(bool(subject.classes)))
    known = Evidence(subject, Premises(level), draws)
    return certificate_of(known, Asked(level)), None
