"""The way in, the same for every command: open → roles → encode → features → check."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from gengap.errors import InputError, option
from gengap.intake import checks
from gengap.intake.arrangement import Arrangement, Sets
from gengap.intake.metric import choose_metric, expected_task, open_metric
from gengap.intake.opening import Opened, open_training, open_unseen
from gengap.intake.outputs import Head, find_head, task_of_outputs
from gengap.intake.reader import Reader
from gengap.intake.request import Options, RareOptions, Request
from gengap.intake.splitting import arrange
from gengap.metrics.metric import Metric
from gengap.models.extraction import Extractor
from gengap.notes import decide, warn
from gengap.samples.candidates.candidate import Candidate
from gengap.samples.candidates.decision import Reading
from gengap.samples.samples import Samples
from gengap.samples.targets import encode_targets
from gengap.samples.task import Task, guess_task

__all__ = ["Intake", "Options", "RareOptions", "Request", "take_in"]


@dataclass(frozen=True)
class Intake:
    """With a model, the inputs of every set are its features."""

    train: Samples  # or the test set, if there is no other
    test: Samples | None
    validation: Samples | None  # like the training rows, but never seen by the model
    unlabelled: Samples | None
    model: Extractor | None
    head: Head | None  # how to read the model's own outputs, if they predict this target
    metric: Metric
    options: Options
    arrangement: Arrangement  # every candidate split, with its verdict
    is_pilot: bool = False  # whether the training rows are only the distinct ones

    @property
    def leading(self) -> Candidate | None:
        """The candidate that the split holds out, unless that is random rows."""
        lead = self.arrangement.lead
        return lead.candidate if lead else None

    def sets_under(self, reading: Reading | None) -> Sets:
        """The sets as they would be if this candidate led; with None, under a random split."""
        sets = self.arrangement.under(reading)
        return sets._replace(train=sets.train.distinct()) if self.is_pilot else sets

    def decided(self, readings: Sequence[Reading]) -> "Intake":
        """Under new verdicts. The sets stay the very same unless another candidate leads."""
        rows = replace(self, arrangement=replace(self.arrangement, readings=tuple(readings)))
        if rows.leading is self.leading:
            return rows
        return replace(rows, **rows.sets_under(rows.arrangement.lead)._asdict())

    def note_split(self) -> None:
        """Say which split leads and what follows from it. A command calls this once the decision is final."""
        self.arrangement.note(self.train, self.test)
        checks.of_units(self.train)

    def warn_of_seen_rows(self) -> None:
        """Without a test set, nothing can show whether a model for this target was trained on these rows."""
        if self.head is not None and self.test is None:
            warn(
                "seen-rows",
                "If the model was trained on these rows, held-out errors here are too low. Its outputs match "
                "this target, so its features may be fitted to them. Use rows that it has not seen, or give "
                "{test}.",
                test=option("test"),
            )


def _read(request: Request, reader: Reader) -> tuple[Samples, Samples | None, Samples | None]:
    options = request.reading
    as_given = reader.demands.as_given
    if request.train is None:
        opened = Opened(open_unseen(request.test, options, "The test set", True, as_given, alone=True), None)
    else:
        opened = open_training(request.train, options, True, as_given)
    train = reader.training(opened.train)
    source = None
    if request.train is not None and request.test is not None:
        source = open_unseen(request.test, options, "The test set", True, as_given)
    elif opened.test is not None:
        source = opened.test()
        decide("test-set", "The test set is {name}.", name=source.name)
    if source and request.unlabelled is None and not reader.has_labels(source):
        decide("unlabelled-test-set", "{name} has no labels, so it cannot be scored.", name=source.name)
        return train, None, reader.further(source, False)
    test = reader.further(source, True) if source else None
    if request.unlabelled is None:
        return train, test, None
    source = open_unseen(request.unlabelled, options, "The unlabelled set", False, as_given)
    return train, test, reader.further(source, False)


def _task(request: Request, train: Samples, model: Extractor | None, expected: Task) -> Task:
    assert train.labels is not None
    demands = request.demands
    if demands.own_outputs and model and expected == "auto":
        expected = task_of_outputs(train, model.adapter)
    expected = "regression" if train.has_unit and expected == "auto" else expected
    is_for_classes = train.raw is not None and train.labels.dtype != object and train.labels.min() in (0, 1)
    inputs = None if is_for_classes else train.inputs  # a model's classes are numbered so, however uneven
    task = (
        guess_task(train.labels, expected, inputs, train.categorical)
        if request.task == "auto"
        else request.task
    )
    if demands.task not in ("auto", task):
        found = "numbers" if task == "regression" else "classes"
        raise InputError(
            f"{demands.name} is for {demands.task}, but the target is taken as {found}. Check "
            f"{option('target')}, give {option('task', demands.task)}, or choose another learner."
        )
    return task


def take_in(request: Request) -> Intake:
    """Read the rows, run the model, settle the task, and find how rows must be held out."""
    demands = request.demands
    request = replace(request, metric=open_metric(request.metric))
    expected = expected_task(request.metric)  # which checks its name before the long work
    pool = request.pool
    # Local workers that are there for refits would each need a copy of the model, and gain nothing.
    reader = Reader(request, pool if pool and pool.remote else None)
    train, test, unlabelled = _read(request, reader)
    validation = None
    if request.validation is not None:
        source = open_unseen(
            request.validation, request.reading, "The validation set", True, demands.as_given
        )
        validation = reader.further(source, True)
    model = reader.model
    task = _task(request, train, model, expected if demands.task == "auto" else demands.task)
    labels = [np.asarray(samples.labels) for samples in (train, test, validation) if samples]
    targets = encode_targets(labels, task, [*demands.classes, *((model and model.adapter.classes) or ())])
    has_missing = any(samples.has_missing for samples in (train, test, validation, unlabelled) if samples)
    train = replace(train, targets=targets[0], has_missing=has_missing)
    test = test and replace(test, targets=targets[1])
    validation = validation and replace(validation, targets=targets[-1])
    for other in filter(None, (test, validation)):
        checks.of_test_classes(train, other)
    arrangement = arrange(Sets(train, test, validation, unlabelled), request)
    sets = arrangement.under(arrangement.lead)
    head = None if model is None else find_head(sets.train, model.adapter, request)
    metric = choose_metric(request, sets.train.targets)
    checks.of_targets(sets.train)
    return Intake(*sets, model, head, metric, request.options, arrangement)
