"""Findings whose repair is an edit of the images or texts themselves."""

from dataclasses import dataclass
from functools import lru_cache, partial

from gengap.gap.causes.finding import Finding
from gengap.gap.causes.state import Repair
from gengap.media.edits import Edit, edited
from gengap.samples.media import Media


@dataclass(frozen=True, kw_only=True)
class EditFinding(Finding):
    edit: Edit  # which the page shows


def repair_by(edit: Edit, media: Media, edits_training: bool) -> Repair | None:
    """A repair that edits the images or texts and runs the model again; None if they cannot be reread."""
    if media.reading.again is None:
        return None
    apply = lru_cache(maxsize=None)(partial(edited, edit=edit))
    return Repair(training=apply if edits_training else None, test=apply)
