"""One call from what the user passed to prepared rows."""

from dataclasses import dataclass

from gengap.errors import Caution
from gengap.intake import agreement, checks
from gengap.intake.loading import FeatureLoader
from gengap.intake.metric import choose_metric, find_metric
from gengap.intake.outputs import Head, find_head
from gengap.intake.request import Options, Request
from gengap.intake.task import choose_task
from gengap.metrics.table import Metric
from gengap.models.extraction import Extractor
from gengap.notes import Notes
from gengap.samples.dataset import Dataset
from gengap.samples.problem import Problem, prepare

__all__ = ["Intake", "Options", "Request", "take_in"]


@dataclass(frozen=True)
class Intake:
    """With a model, the inputs of every set are its features."""

    train: Problem
    test: Problem | None
    unlabelled: Dataset | None
    model: Extractor | None
    head: Head | None  # how to read the model's own outputs, if they predict this target
    metric: Metric
    cautions: tuple[Caution, ...]
    notes: Notes
    equal_rows: str | None  # the option `copies`

    def seen_rows(self) -> list[Caution]:
        """Without a test set, nothing can show whether a model for this target was trained on these rows."""
        if self.head is None or self.test is not None:
            return []
        message = (
            "The model's outputs match this target. If it was trained on these rows, their features are "
            "fitted to them and held-out errors here are too low. Use rows that it has not seen, or analyze "
            "with --test."
        )
        return [Caution("seen-rows", message)]


def take_in(request: Request) -> Intake:
    """Read the rows, run the model, settle the task, and find what must be held out together."""
    if request.metric is not None:
        find_metric(request.metric)  # before the long work
    loader = FeatureLoader(request)
    notes = loader.notes
    training = loader.training()
    testing = loader.test() if request.reads_test else None
    unlabelled = loader.unlabelled()
    task = choose_task(request, training, loader.model, notes)
    classifies = task == "classification"
    training = agreement.one_spelling(training, notes)
    testing = testing and agreement.matched(testing, training, classifies, notes)
    unlabelled = unlabelled and agreement.matched(unlabelled, training, classifies, notes)
    equal_rows = request.options.get("copies")
    train, test, cautions = prepare(training, testing, task, equal_rows, notes, request.pool)
    if testing:
        cautions += tuple(agreement.cautions(testing, training, request.options.get("groups")))
    if request.holds_out:
        train.check_can_hold_out()
    head = None if loader.model is None else find_head(train, loader.model.adapter, request, notes)
    metric = choose_metric(request.metric, request.positive, train.targets, notes)
    cautions += tuple(checks.of_balance(train.targets, metric))
    return Intake(
        train, test, unlabelled, loader.model, head, metric, cautions, loader.all_notes(), equal_rows
    )
