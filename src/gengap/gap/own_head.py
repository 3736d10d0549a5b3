"""A trained network as a fit: its own outputs are scored, and what is trained again is its last layer."""

from dataclasses import replace
from functools import cached_property

from gengap.gap.refitting import same_learner
from gengap.intake.outputs import Head
from gengap.learners.base import Checkpoint, Fit, Validation
from gengap.learners.points import Point
from gengap.metrics.metric import Metric
from gengap.metrics.scores import Prediction, Scores
from gengap.samples.samples import Samples


class OwnHeadFit(Fit):
    """Only the `last_layer` can be cross-validated, so the held-out scores are optimistic for the network."""

    def __init__(self, last_layer: Fit, head: Head):
        self._last_layer = last_layer
        self._head = head
        self.learner = same_learner(last_layer)
        self.samples = last_layer.samples
        self.settings = last_layer.settings
        self.features = last_layer.features

    @cached_property
    def trained(self) -> Scores:
        return self.score(self.samples)

    def score(self, other: Samples) -> Scores:
        return self._head.score(other, self.settings.need)

    def predict(self, samples: Samples) -> Prediction:
        assert samples.outputs is not None
        return self._head.prediction(samples.outputs.matrix())

    @property
    def held_out(self) -> Scores:
        return self._last_layer.held_out

    @property
    def validation(self) -> Validation:
        return replace(self._last_layer.validation, trained=None)

    def distinct(self) -> Fit:
        return OwnHeadFit(self._last_layer.distinct(), self._head)

    def points(self, metric: Metric) -> list[Point]:
        return self._last_layer.points(metric)

    def checkpoint(self) -> Checkpoint:
        return self._last_layer.checkpoint()

    def last_point(self, metric: Metric) -> Point:
        return self._last_layer.last_point(metric)
