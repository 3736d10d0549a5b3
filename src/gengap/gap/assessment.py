"""The steps that `analyze` and the monitor share: fit, measure, and split a network's gap."""

from gengap.gap import network
from gengap.intake import Intake, checks
from gengap.learners.base import Learner, Settings
from gengap.learners.measured import measure


class Assessment:
    def __init__(self, rows: Intake, learner: Learner, settings: Settings):
        test = rows.test
        targets = rows.train.targets
        self.fit = learner.fit(rows.train, settings)
        trained = self.fit.trained  # first, so that a time budget counts it
        scored = rows.train if test is None else test
        scores = self.fit.held_out if test is None else self.fit.score(test)
        trained = self.fit.trained_alike if test is None else trained
        rotation = self.fit.rotation if test is None else None
        allowances = (self.fit.inflation, self.fit.gain) if test is None else ()
        self.measured = measure(
            trained, scores, settings.metric, targets.classes, settings.level, rotation, *allowances
        )
        self.cautions = [
            *rows.cautions,
            *self.fit.cautions(),
            *checks.of_losses(scores, scored.data, targets.variance),
            *rows.seen_rows(),
        ]
        self.network = None
        if rows.model is not None and test is not None and test.can_hold_out:
            self.network = network.diagnose(self.fit, test, rows.head)
            self.cautions += network.cautions(self.network)
