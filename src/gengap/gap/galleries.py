"""Which images or texts show each finding best."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from gengap.arrays import Array
from gengap.gap.causes import cause, shortcut
from gengap.gap.causes.cause import Cause
from gengap.gap.causes.diagnosis import Diagnosis
from gengap.gap.causes.editing import EditFinding
from gengap.gap.causes.registry import kind_of
from gengap.gap.causes.state import State
from gengap.gap.examples import Gallery, Strand, class_name, example, label_of, places_of, singly
from gengap.gap.label_errors import LabelErrors
from gengap.media.edits import Edit
from gengap.samples.media import Media
from gengap.samples.points import spread_rows
from gengap.samples.samples import Samples
from gengap.seeds import generator

SHOWN = {"images": 6, "texts": 4}  # in one strand
SURVEYED_ROWS = 2000


@dataclass(frozen=True)
class _Curator:
    """Picks the examples for each finding. `new` is the test set, or else the unlabelled rows."""

    state: State
    new: Samples | None
    errors: LabelErrors | None

    @property
    def media(self) -> Media:
        return self.state.train.media

    @property
    def count(self) -> int:
        return SHOWN[self.media.kind]

    def _labelled(self, heading: str, samples: Samples, rows: Array, outlined: Edit | None = None) -> Strand:
        return singly(heading, (example(samples, row, label_of(samples, row), outlined) for row in rows))

    def _typical(self, samples: Samples) -> Array:
        return generator().permutation(len(samples))[: self.count]

    def mistakes(self, among: Array | None = None, outlined: Edit | None = None) -> Iterator[Strand]:
        """The unseen rows with the largest errors, one of each class as far as can be."""
        state = self.state
        samples, scored = (
            (state.test, state.tested) if state.subject.test else (state.held_samples, state.held)
        )
        scored = scored if among is None else scored.select(np.isin(scored.rows, among))
        scores, classes = scored.scores, samples.targets.classes
        worst = np.argsort(-scores.losses, kind="stable")
        if classes and scores.labels is not None:
            worst = worst[(scores.labels != scores.truth)[worst]]
            firsts = np.sort(np.unique(scores.truth[worst], return_index=True)[1])
            worst = np.r_[worst[firsts], np.delete(worst, firsts)]
        examples = []
        for place in worst[: self.count]:
            caption = label_of(samples, row := scored.rows[place])
            if classes and scores.labels is not None and scores.labels[place] < len(classes):
                caption += f", taken for {class_name(classes[scores.labels[place]])}"
            examples.append(example(samples, row, caption, outlined))
        yield singly(f"Unseen {self.media.kind} that it gets wrong", iter(examples))

    def shortcut(self, found: Cause, edit: Edit | None) -> Iterator[Strand]:
        train = self.state.train
        rows = places_of(train, found.rows[: self.count])
        yield self._labelled(f"In training {self.media.kind}, the mark tells the label", train, rows, edit)
        yield from self.mistakes(outlined=edit)

    def copies(self, found: Cause) -> Iterator[Strand]:
        train = self.state.train
        samples = train if found.rows_of == "training" or self.new is None else self.new
        count = self.count * 2 // 3
        rows, twins = places_of(samples, found.rows[:count]), places_of(train, found.training_rows[:count])
        pairs = (
            (example(samples, row, f"{found.rows_of} set"), example(train, twin, "training set"))
            for row, twin in zip(rows, twins, strict=False)
        )
        yield Strand("Each beside the training row that it repeats", tuple(pairs))

    def suspects(self, found: Cause | None) -> Iterator[Strand]:
        if found and found.rows_of == "test":
            yield from self.mistakes(among=places_of(self.state.test, found.rows))
        elif self.errors:
            train = self.state.train
            rows = places_of(train, self.errors.rows[: self.count])
            examples = (
                example(train, row, f"labelled {label_of(train, row)}, looks like {class_name(other)}")
                for row, other in zip(rows, self.errors.predicted, strict=False)
            )
            yield singly(f"The training {self.media.kind} whose labels are the most doubtful", examples)

    def _beyond(self, new: Samples, name: str) -> Array:
        """New rows from the half in which this property differs most from training."""
        rows = spread_rows(len(new), SURVEYED_ROWS)
        features, values = new.media.select(rows).properties()
        column = [feature.name for feature in features].index(name)
        known = self.media.select(spread_rows(len(self.media), SURVEYED_ROWS)).properties()[1][:, column]
        change = values[:, column] * np.sign(values[:, column].mean() - known.mean())
        farthest = np.argsort(-change, kind="stable")[: max(len(rows) // 2, self.count)]
        return rows[farthest[:: max(len(farthest) // self.count, 1)]][: self.count]

    def newest(self, found: Cause, edit: Edit | None) -> Iterator[Strand]:
        new, train, kind = self.new, self.state.train, self.media.kind
        assert new is not None
        rows = self._beyond(new, found.columns[0]) if found.columns else self._typical(new)
        if found.rows and (found.share or 0) < 0.5:  # few are new, and the cause lists some of those
            rows = places_of(new, found.rows[: self.count])
        yield self._labelled(f"Training {kind}", train, self._typical(train))
        yield self._labelled(f"New {kind}", new, rows)
        if edit:
            yield singly("The same, repaired", (example(new, row, "", edit=edit) for row in rows))

    def strands(self, name: str, found: Cause, edit: Edit | None) -> Iterator[Strand]:
        if name == shortcut.KIND.name:
            return self.shortcut(found, edit)
        if name in (cause.UNSEEN_INPUTS, cause.CHANGED_INPUTS):
            return self.newest(found, edit)
        if name == "wrong_labels":
            return self.suspects(found)
        return self.copies(found) if found.training_rows and not found.columns else self.mistakes()


def galleries(
    diagnosis: Diagnosis, causes: Mapping[str, Cause], errors: LabelErrors | None, unlabelled: Samples | None
) -> tuple[Gallery, ...]:
    """One gallery for each clear cause, the main one first. Tables have none."""
    state = diagnosis.given
    new = state.subject.test or unlabelled
    if any(samples is not None and samples.media is None for samples in (state.train, new)):
        return ()
    curator = _Curator(state, new, errors)
    edits = {
        step.name: step.finding.edit for step in diagnosis.steps if isinstance(step.finding, EditFinding)
    }
    main = cause.main_cause(causes)
    names = sorted((name for name, found in causes.items() if found.clear), key=lambda name: name != main)
    found = {kind_of(name).title: curator.strands(name, causes[name], edits.get(name)) for name in names}
    if "wrong_labels" not in names and errors and not errors.is_upper_limit:
        found["labels to check"] = curator.suspects(None)
    shown: set[str] = set()
    result = []
    for title, strands in found.items():
        fresh = tuple(strand for strand in strands if strand.groups and strand.heading not in shown)
        shown.update(strand.heading for strand in fresh)
        result += [Gallery(title, fresh)] if fresh else []
    return tuple(result)
