"""A model's own outputs as predictions of the targets, if that is what they are."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from gengap.analysis.fitting import Scores
from gengap.analysis.problem import Problem
from gengap.arrays import Array, spans
from gengap.data.targets import Targets
from gengap.errors import InputError, listing

KINDS = ("auto", "logits", "probabilities", "scores")


def class_columns(
    classes: Sequence[str], width: int, names: Sequence[str] | None, notes: list[str]
) -> Array | None:
    """Which output stands for each class; None if the head is for another task."""
    count, known = max(width, 2), [name.casefold() for name in names or ()]
    if all(name.casefold() in known for name in classes):
        return np.array(
            [list(names or ()).index(c) if c in (names or ()) else known.index(c.casefold()) for c in classes]
        )
    numbers = [int(name) for name in classes if re.fullmatch(r"[0-9]+", name)]
    if len(numbers) == len(classes) and max(numbers) < count <= 1.5 * len(classes):
        return np.array(numbers)
    if count != len(classes):
        return None
    notes.append(f"The model's outputs are taken to be the classes in this order: {listing(classes)}.")
    return np.arange(count)


def _detect(outputs: Array, in_class: Array) -> str:
    """Squared loss on one-hot targets gives scores that sum to about 1; cross-entropy has no reason to."""
    if (
        outputs.min() >= 0
        and outputs.max() <= 1
        and (outputs.shape[1] == 1 or np.allclose(outputs.sum(1), 1, atol=0.01))
    ):
        return "probabilities"
    if outputs.shape[1] == 1:
        near = abs(outputs.mean() - in_class.mean()) < 0.1 and outputs.std() < 0.6
    else:
        near = np.abs(outputs.sum(1) - 1).mean() < 0.25
    return "scores" if near else "logits"


@dataclass(frozen=True)
class Head:
    """How to read a model's outputs. `kind` is "values" for regression."""

    kind: str
    columns: Array | None

    def predict(self, outputs: Array) -> Array:
        """In the targets' units: probabilities in place of logits, and two columns in place of one."""
        if self.columns is None:
            return outputs
        if self.kind == "logits":
            return special.softmax(_two_logits(outputs), axis=1)
        return np.c_[1 - outputs, outputs] if outputs.shape[1] == 1 else outputs

    def targets(self, targets: Targets, part: slice, width: int) -> Array:
        """In the order of the model's outputs."""
        if self.columns is None:
            return targets.matrix(part)
        return (self.columns[targets.values[part], None] == np.arange(max(width, 2))).astype(np.float64)

    def score(self, problem: Problem) -> tuple[Scores, Array | None]:
        """Each row's squared error and hit, and its cross-entropy if the outputs are probabilistic."""
        outputs, scores = problem.data.outputs, Scores.empty(problem)
        assert outputs is not None
        entropy = np.empty(len(problem)) if self.kind in ("logits", "probabilities") else None
        for part in spans(len(problem), outputs.batch_rows):
            raw, targets = outputs.matrix(part), self.targets(problem.targets, part, outputs.width)
            predicted = self.predict(raw)
            scores.record(part, Scores.of(targets, targets - predicted, scores.correct is not None))
            if entropy is not None:
                logs = (
                    special.log_softmax(_two_logits(raw), axis=1)
                    if self.kind == "logits"
                    else np.log(predicted.clip(1e-38))
                )
                entropy[part] = -logs[targets > 0]
        return scores, entropy


def _two_logits(outputs: Array) -> Array:
    return np.c_[np.zeros(len(outputs)), outputs] if outputs.shape[1] == 1 else outputs


def find_head(
    problem: Problem, names: Sequence[str] | None, kind: str | None, notes: list[str]
) -> Head | None:
    if kind not in (None, *KINDS):
        raise InputError(f"outputs must be one of {listing(KINDS)}, not {kind!r}.")
    outputs, classes = problem.data.outputs, problem.targets.classes
    if outputs is None:
        return None
    columns = class_columns(classes, outputs.width, names, notes) if classes else None
    if columns is None:
        if not classes and outputs.width == problem.targets.outputs:
            return Head("values", None)
        notes.append(
            f"The model's {outputs.width:,} outputs are not for this target, so it serves as a frozen "
            "backbone."
        )
        return None
    if kind in (None, "auto"):
        sample = np.arange(0, len(outputs), max(len(outputs) // 2000, 1))
        kind = _detect(outputs.matrix(sample), columns[problem.targets.values[sample]])
        notes.append(f"The model's outputs look like {kind}; --outputs overrides that.")
    return Head(str(kind), columns)
