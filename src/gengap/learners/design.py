"""The design matrix of a linear layer. Its steps read no labels, so all the refits of a layer share them."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from gengap.columns.steps import Clip, Fill, OneHot, Scale, Step, Summary, apply
from gengap.intake.reader import needs_model
from gengap.intake.words import note_words
from gengap.notes import decide
from gengap.rows.passes import Workers
from gengap.rows.sparse import SparseRows
from gengap.samples.samples import Samples


@dataclass(frozen=True)
class Design:
    steps: tuple[Step, ...]
    width: int
    with_words: bool = False  # whether the TF-IDF weights of a table's free text are further columns

    @classmethod
    def fit(
        cls,
        samples: Samples,
        scales_numbers: bool,
        scales_all: bool,
        workers: Workers | None,
        with_words: bool = False,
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

        if samples.has_missing:
            fill = Fill.fit(Summary.of(inputs, workers), len(samples), True, codes)
            _note_filling(samples, fill)
            add(fill)
        if scales_numbers and not scales_all:
            marks = np.arange(samples.inputs.width, inputs.width)
            if samples.features and not inputs.on_disk:
                clip = Clip.fit(np.nan_to_num(inputs.matrix()), np.r_[codes, marks])
                if names := list(dict.fromkeys(samples.columns[place] for place in clip.places)):
                    wording = "Far outliers in {columns:6} are pulled in to the range of the other values."
                    decide("clipped", wording, columns=names)
                    add(clip)
            add(Scale.fit(Summary.of(inputs, workers), inputs, np.r_[codes, marks]))
        if len(codes):
            add(OneHot(inputs, codes))
        if scales_all:
            add(Scale.fit(Summary.of(inputs, workers), inputs, codes[:0]))
        if not with_words or samples.words is None:
            return cls(tuple(steps), inputs.width)
        note_words()
        return cls(tuple(steps), inputs.width + samples.words.width, True)

    def __call__(self, samples: Samples) -> Samples:
        if not self.steps and not self.with_words:
            return samples
        inputs = apply(self.steps, samples.inputs)
        if self.with_words and samples.words:
            inputs = SparseRows(
                sparse.hstack([sparse.csr_array(inputs.operand()), samples.words.values], "csr")
            )
        return replace(samples, inputs=inputs, features=(), has_missing=False, words=None)


def _note_filling(samples: Samples, fill: Fill) -> None:
    if len(fill.marked):
        names = samples.columns
        wording = "Missing values in {columns:6} take the column's mean, and a further column marks each."
        decide("filled", wording, columns=list(dict.fromkeys(names[place] for place in fill.marked)))
