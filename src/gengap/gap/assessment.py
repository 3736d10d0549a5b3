"""The steps that `analyze` and the monitor share: fit, measure, and split a network's gap."""

from dataclasses import replace

from gengap.gap import split
from gengap.intake import Intake, checks
from gengap.learners.base import Settings
from gengap.learners.measured import measure
from gengap.learners.ridge import RidgeLearner


class Assessment:
    def __init__(self, rows: Intake, learner: RidgeLearner, settings: Settings):
        train = rows.train
        test = rows.test
        self.fit = learner.fit(train, settings)
        scored = train if test is None else test
        scores = self.fit.held_out if test is None else self.fit.score(test)
        rotation = self.fit.rotation if test is None else None
        self.measured = measure(
            self.fit.trained, scores, settings.level, train.clusters, scored.clusters, rotation
        )
        self.cautions = [
            *rows.cautions,
            *self.fit.cautions(),
            *checks.of_losses(scores.losses, scored.data, train.targets.variance),
            *rows.seen_rows(),
        ]
        self.unseen = None
        self.network = None
        if rows.model is not None and test is not None and test.can_hold_out:
            self.unseen = RidgeLearner().fit(test.distinct(), replace(settings, pool=None))
            self.network = split.diagnose(self.fit, test, self.unseen, rows.head, self.measured)
            self.cautions += split.cautions(self.network)
