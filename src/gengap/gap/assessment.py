"""The steps that `analyze` and the monitor share: measure a fit, and split a network's gap."""

from dataclasses import replace

from gengap.gap import network
from gengap.intake import Intake, checks
from gengap.learners.base import Fit
from gengap.learners.capabilities import LeastSquares
from gengap.learners.measured import measure, measure_held_out, ranking
from gengap.learners.tuned import tuned_score


class Assessment:
    def __init__(self, rows: Intake, fit: Fit):
        test = rows.test
        targets = fit.samples.targets
        settings = fit.settings
        self.fit = fit
        if test is None:
            self.measured = measure_held_out(fit)
            scores = fit.held_out
        else:
            trained = fit.trained
            scores = fit.score(test)
            self.measured = measure(trained, scores, settings.metric, targets.classes, settings.level)
        self.measured = replace(self.measured, ranking=ranking(fit, scores if test else None))
        self.scores = scores  # on the unseen rows
        self.measured = replace(self.measured, tuned=tuned_score(fit, scores if test else None))
        checks.of_losses(scores, test or fit.samples, targets.variance)
        rows.warn_of_seen_rows()
        self.cautions = list(fit.cautions()) if isinstance(fit, LeastSquares) else []
        self.network = None
        if rows.model is not None and test is not None and test.can_hold_out:
            self.network = network.diagnose(
                fit, test, rows.head, rows.validation, rows.model.adapter.is_pretrained
            )
            self.cautions += network.cautions(self.network)
