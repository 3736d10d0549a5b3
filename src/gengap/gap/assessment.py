"""The steps that `analyze` and the monitor share: measure a fit, and split a network's gap."""

from dataclasses import dataclass, replace

from gengap.errors import Caution
from gengap.gap import network
from gengap.intake import Intake, checks
from gengap.learners.base import Fit
from gengap.learners.capabilities import LeastSquares
from gengap.learners.measured import Measured, measure, measure_held_out, ranking
from gengap.learners.tuned import tuned_score
from gengap.metrics.scores import Scores


@dataclass(frozen=True)
class Assessment:
    measured: Measured
    scores: Scores  # of each unseen row
    network: network.NetworkGap | None
    cautions: list[Caution]


def assess(rows: Intake, fit: Fit) -> Assessment:
    """Score a fit on the test set, or else on its held-out rows."""
    test = rows.test
    targets = fit.samples.targets
    if test is None:
        tested = None
        measured = measure_held_out(fit)
    else:
        trained = fit.trained
        tested = fit.score(test)
        measured = measure(trained, tested, fit.settings.metric, targets.classes, fit.settings.level)
    measured = replace(measured, ranking=ranking(fit, tested), tuned=tuned_score(fit, tested))
    scores = fit.held_out if tested is None else tested
    checks.of_losses(scores, test or fit.samples, targets.variance)
    rows.warn_of_seen_rows()
    cautions = list(fit.cautions()) if isinstance(fit, LeastSquares) else []
    gap = None
    if rows.model is not None and test is not None and test.can_hold_out:
        gap = network.diagnose(fit, test, rows.head, rows.validation, rows.model.adapter.is_pretrained)
        cautions += network.cautions(gap)
    return Assessment(measured, scores, gap, cautions)
