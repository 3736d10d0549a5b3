"""The design matrix of a linear layer. Its steps read no labels, so all the refits of a layer share them."""

from dataclasses import dataclass, replace

import numpy as np

from gengap.columns.steps import Fill, OneHot, Scale, Step, Summary, apply
from gengap.intake.reader import needs_model
from gengap.notes import decide
from gengap.rows.passes import Workers
from gengap.samples.samples import Samples


@dataclass(frozen=True)
class Design:
    steps: tuple[Step, ...]
    width: int

    @classmethod
    def fit(
        cls, samples: Samples, scales_numbers: bool, scales_all: bool, workers: Workers | None
    ) -> "Design":
        """One-hot columns are scaled only with `scales_all`: that lifts the penalty from rare categories."""
        inputs = samples.inputs
        if not inputs.is_numeric:
            raise needs_model(samples.name)
        codes = np.flatnonzero(samples.categorical)
        steps: list[Step] = []

        def add(step: Step) -> None:
            nonlocal inputs
            steps.append(step)
            inputs = step(inputs)

        if samples.has_gaps:
            fill = Fill.fit(Summary.of(inputs, workers), len(samples), True, codes)
            _note_gaps(samples, fill)
            add(fill)
        if scales_numbers and not scales_all:
            marks = np.arange(samples.inputs.width, inputs.width)
            add(Scale.fit(Summary.of(inputs, workers), inputs, np.r_[codes, marks]))
        if len(codes):
            add(OneHot(inputs, codes))
        if scales_all:
            add(Scale.fit(Summary.of(inputs, workers), inputs, codes[:0]))
        return cls(tuple(steps), inputs.width)

    def __call__(self, samples: Samples) -> Samples:
        if not self.steps:
            return samples
        return replace(samples, inputs=apply(self.steps, samples.inputs), features=(), has_gaps=False)


def _note_gaps(samples: Samples, fill: Fill) -> None:
    if len(fill.marked):
        names = samples.columns
        wording = "Gaps in {columns:6} take the column's mean, and a further column marks each."
        decide("filled", wording, columns=list(dict.fromkeys(names[place] for place in fill.marked)))
