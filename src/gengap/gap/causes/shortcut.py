"""A mark in the images or texts gives the label away in training, and not later. The repair removes it."""

from dataclasses import replace

import numpy as np

from gengap.arrays import Array
from gengap.errors import listing
from gengap.gap.advice.action import Advice
from gengap.gap.causes import cause
from gengap.gap.causes.editing import EditFinding, repair_by
from gengap.gap.causes.finding import Finding, Kind
from gengap.gap.causes.state import State
from gengap.media.edits import Mask, Strip
from gengap.media.marks import Mark, find_mark
from gengap.samples.samples import Samples

BINS = 5  # of equal shares of the rows, which stand for classes where the target is a number


def _classes(train: Samples, test: Samples) -> list[Array]:
    values = [samples.targets.values for samples in (train, test)]
    if train.targets.classes:
        return values
    cuts = np.quantile(values[0][:, 0], np.arange(1, BINS) / BINS)
    return [np.searchsorted(cuts, own[:, 0]) for own in values]


def _words(mark: Mark) -> tuple[str, str]:
    """What the mark is, and how to remove it."""
    removal = mark.removal
    if isinstance(removal, Strip):
        phrases = listing(mark.names, cause.NAMED_COLUMNS)
        return f"the wording {phrases}", f"Strip {listing(mark.names)} from all the texts"
    if not isinstance(removal, Mask):
        grey = " turn them grey and" if mark.names == ("colour",) else ""
        return f"the images' {mark.names[0]}", f"In all the images,{grey} even out the brightness"
    boxes = "; ".join(
        f"{left:.0%} to {right:.0%} of the way across, and {top:.0%} to {bottom:.0%} down"
        for top, left, bottom, right in removal.boxes
    )
    place = mark.names[0]
    return f"a mark at the {place} of the images", f"Black out the {place} of all the images ({boxes})"


def find(state: State) -> Finding | None:
    train, test = state.train, state.test
    if train.media is None or test.media is None:
        return None
    old, new = _classes(train, test)
    mark = find_mark(train.media, old, test.media, new)
    if mark is None:
        return None
    repair = repair_by(mark.removal, train.media, edits_training=True)
    what, how = _words(mark)
    finding = f"{what} gives the label away in training, and not in the test set"
    facts = {"columns": mark.names, "finding": finding, "rows": mark.rows[: cause.SHOWN_ROWS]}
    found = EditFinding(finding, facts | {"rows_of": "training"}, repair, edit=mark.removal)
    return replace(found, advice=Advice("remove_shortcut", f"{how}, and train again.", columns=mark.names))


KIND = Kind("shortcut", "a shortcut", find, is_shift=True)
