"""A model's own outputs as predictions of the targets, if that is what they are."""

from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np
from scipy import special

from gengap.arrays import Array, spans
from gengap.errors import InputError, listing, option
from gengap.intake.class_order import SAMPLE_ROWS, class_columns
from gengap.intake.request import Options, Request
from gengap.metrics.scores import Need, Prediction, Scores
from gengap.models.base import Adapter
from gengap.notes import decide
from gengap.samples.samples import Samples
from gengap.samples.targets import Targets
from gengap.samples.task import Task

CHOICES = ("auto", "logits", "probabilities", "scores")
ROUNDING = 1e-6
UNEXPLAINED = 0.8  # of the targets' variance: a softmax that leaves more is not how the model is used


class OutputKind(StrEnum):
    VALUES = "values"  # of a regression
    SCORES = "scores"
    LOGITS = "logits"
    PROBABILITIES = "probabilities"

    @property
    def probabilistic(self) -> bool:
        return self in (OutputKind.LOGITS, OutputKind.PROBABILITIES)


@dataclass(frozen=True)
class Head:
    """How to read a model's outputs."""

    kind: OutputKind
    columns: Array | None  # the output that stands for each class
    guessed: bool = False  # whether the kind was read from the values

    def predict(self, outputs: Array) -> Array:
        """Convert outputs to the targets' units: logits to probabilities, and one column to two."""
        if self.columns is None:
            return outputs
        if self.kind is OutputKind.LOGITS:
            return special.softmax(_two_logits(outputs), axis=1)
        return np.c_[1 - outputs, outputs] if outputs.shape[1] == 1 else outputs

    def targets(self, targets: Targets, part: slice, width: int) -> Array:
        """The targets as a matrix, with its columns in the order of the model's outputs."""
        if self.columns is None:
            return targets.matrix(part)
        wanted = self.columns[targets.values[part], None]
        return (wanted == np.arange(max(width, 2))).astype(np.float64)

    def _log_probabilities(self, outputs: Array) -> Array:
        if self.kind is OutputKind.LOGITS:
            return special.log_softmax(_two_logits(outputs), axis=1)
        return np.log(self.predict(outputs).clip(1e-38))

    def prediction(self, outputs: Array) -> Prediction:
        values = self.predict(outputs)
        if self.columns is None:
            return Prediction(values)
        order = np.r_[self.columns, np.setdiff1d(np.arange(values.shape[1]), self.columns)]
        labels = np.argsort(order)[values.argmax(1)] if len(order) == values.shape[1] else None
        logs = self._log_probabilities(outputs)[:, order] if self.kind.probabilistic else None
        # Probabilities round to 1 long before their logs do, which would tie the surest rows.
        return Prediction(values[:, order], labels, logs, logs)

    def score(self, samples: Samples, need: Need = Need.NOTHING) -> Scores:
        outputs = samples.outputs
        assert outputs is not None
        parts = [
            Scores.of(self.prediction(outputs.matrix(part)), samples.targets.values[part], need)
            for part in spans(len(samples), outputs.batch_rows)
        ]
        return replace(Scores.join(parts), clusters=samples.clusters, weights=samples.weights)


def _two_logits(outputs: Array) -> Array:
    return np.c_[np.zeros(len(outputs)), outputs] if outputs.shape[1] == 1 else outputs


def is_in_unit_range(outputs: Array) -> bool:
    return bool(outputs.min() >= -ROUNDING and outputs.max() <= 1 + ROUNDING)


def kind_by_values(outputs: Array, in_class: Array) -> OutputKind:
    """Squared loss on one-hot targets gives scores that sum to about 1, and so may logits plus a constant.

    Several outputs that are not plainly probabilities are therefore logits, unless they are nearer to the
    labels as they are than their softmax is.
    """
    single = outputs.shape[1] == 1
    in_unit_range = is_in_unit_range(outputs)
    if in_unit_range and (single or np.allclose(outputs.sum(1), 1, atol=0.01)):
        return OutputKind.PROBABILITIES
    if single:
        near = abs(outputs.mean() - in_class.mean()) < 0.1 and outputs.std() < 0.6
        return OutputKind.SCORES if near else OutputKind.LOGITS
    one_hot = in_class[:, None] == np.arange(outputs.shape[1])
    if ((outputs - one_hot) ** 2).sum() >= ((special.softmax(outputs, axis=1) - one_hot) ** 2).sum():
        return OutputKind.LOGITS
    if np.abs(outputs.sum(1) - 1).mean() < 0.25:
        return OutputKind.SCORES
    return OutputKind.PROBABILITIES if in_unit_range else OutputKind.LOGITS  # a sigmoid for each class


def _softmax_fails(samples: Samples, columns: Array) -> bool:
    scores = Head(OutputKind.LOGITS, columns).score(samples)
    return bool(scores.losses.mean() > UNEXPLAINED * samples.targets.matrix().var(0).sum())


def _guess(samples: Samples, columns: Array, is_one_function: bool) -> OutputKind:
    """A certificate is about one function, so there a softmax is added only if it is borne out."""
    outputs = samples.outputs
    assert outputs is not None
    sample = np.arange(0, len(outputs), max(len(outputs) // SAMPLE_ROWS, 1))
    kind = kind_by_values(outputs.matrix(sample), columns[samples.targets.values[sample]])
    if (
        is_one_function
        and kind is OutputKind.LOGITS
        and outputs.width > 1
        and _softmax_fails(samples, columns)
    ):
        wording = "The outputs are certified as they are; {other} puts a softmax after them."
        decide("outputs", wording, other=option("outputs", "logits"))
        return OutputKind.SCORES
    decide(
        "outputs",
        "The model's outputs look like {kind}; {other} overrides that.",
        kind=kind.value,
        other=option("outputs"),
    )
    return kind


def task_of_outputs(samples: Samples, adapter: Adapter) -> Task:
    """The task that a model's outputs imply, for labels that could be classes or numbers."""
    if samples.outputs is None or samples.labels is None or samples.labels.ndim > 1:
        return "auto"
    if samples.outputs.width > 1 or adapter.classes:
        return "classification"
    return "regression" if len(set(samples.labels.tolist())) > 2 else "auto"


def stated_kind(options: Options) -> str | None:
    stated = options.get("outputs")
    if stated not in (None, *CHOICES):
        raise InputError(f"outputs must be one of {listing(CHOICES)}, not {stated!r}.")
    return None if stated == "auto" else stated


def find_head(samples: Samples, adapter: Adapter, request: Request) -> Head | None:
    stated = stated_kind(request.options)
    outputs = samples.outputs
    classes = samples.targets.classes
    if outputs is None:
        return None
    if not classes and outputs.width == samples.targets.outputs:
        return Head(OutputKind.VALUES, None)
    columns = class_columns(samples, adapter, request) if classes else None
    if columns is None:
        wording = (
            "The model's {outputs:,} outputs are not for this target, so it serves as a frozen backbone."
        )
        decide("backbone", wording, outputs=outputs.width)
        return None
    known = stated or adapter.output_kind
    kind = OutputKind(known) if known else _guess(samples, columns, request.demands.own_outputs)
    return Head(kind, columns, guessed=not known)
