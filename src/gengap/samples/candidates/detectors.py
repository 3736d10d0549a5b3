"""The table of detectors. Each proposes candidates, and decides nothing."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import NamedTuple

from gengap.samples.candidates import clocks, groups, order
from gengap.samples.candidates.candidate import Candidate, Sheet, Standing, follows


class Detector(NamedTuple):
    find: Callable[[Sheet], Iterable[Candidate]]
    finding: str  # the note where one of its candidates leads; {columns} are the candidate's


# Of two that group the rows alike, the first gives the name.
DETECTORS = {
    "repeating column": Detector(
        groups.repeating_columns, "{columns} repeats, so its groups are held out whole"
    ),
    "part of a name": Detector(
        groups.parts_of_names, "A part of {columns} repeats, so its groups are held out whole"
    ),
    "near-copies": Detector(
        groups.near_copies, "Many rows are near-copies of others, and are held out with them"
    ),
    "coordinates": Detector(
        groups.clusters_of_coordinates, "{columns} form clusters, which are held out whole"
    ),
    "runs": Detector(order.runs, "Consecutive rows are alike, so blocks of them are held out"),
    "dates": Detector(order.dates, "{columns} holds dates, so later rows are held out"),
    "clock": Detector(clocks.clocks, "{columns} tells the time, so later rows are held out"),
    "file order": Detector(order.file_order, "The rows drift through the data, so later ones are held out"),
}


def _is_alike(first: Candidate, second: Candidate) -> bool:
    are_groups = not (first.is_order or second.is_order)
    return are_groups and first.count == second.count and follows(first.values, second.values)


def _are_the_classes(sheet: Sheet, candidate: Candidate) -> bool:
    """Whether the groups are just the classes, as folders of images are, and so cannot be held out."""
    classes = sheet.targets
    if classes is None or classes.ndim > 1 or candidate.count >= 2 * (classes.max() + 1):
        return False
    return follows(classes, candidate.values)


def propose(sheet: Sheet, detectors: Iterable[str] = DETECTORS) -> list[Candidate]:
    """The candidates of these detectors, with each grouping of the rows only once."""
    found = [replace(one, detector=name) for name in detectors for one in DETECTORS[name].find(sheet)]
    found = [one for one in found if one.is_order or not _are_the_classes(sheet, one)]
    kept: list[Candidate] = []
    for candidate in sorted(found, key=lambda one: not (one.is_named and one.split.columns)):
        twin = next((place for place, other in enumerate(kept) if _is_alike(candidate, other)), None)
        if twin is None:
            kept.append(candidate)
        elif candidate.is_named:  # a column whose groups are sets of near-copies is their identifier
            kept[twin] = replace(kept[twin], standing=Standing.NAMED)
    return kept
