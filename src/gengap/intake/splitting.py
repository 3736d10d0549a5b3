"""Propose and measure the candidate splits of the training rows, as far as the options leave that open."""

from dataclasses import replace

import numpy as np

from gengap.columns.identifiers import names_people
from gengap.errors import InputError, listing, option
from gengap.intake import keys, repeats
from gengap.intake.arrangement import Arrangement, Sets
from gengap.intake.request import Request
from gengap.progress import stage
from gengap.samples.candidates.candidate import Candidate, Sheet, Standing
from gengap.samples.candidates.decision import Reading, decide_split, measure
from gengap.samples.candidates.detectors import DETECTORS, propose
from gengap.samples.candidates.order import blocks, by_place, runs
from gengap.samples.candidates.probe import Effect
from gengap.samples.candidates.sheets import held_inputs, sheet_of
from gengap.samples.horizon import Horizon

KINDS = ("auto", "random", "time", "groups", "blocks")
FEWEST_VALUES = 8  # of a column with no telling name; fewer are surely all that there are
SHARED = 0.5  # of a test set's rows; if more are of the training rows' groups, it is no test of new groups


def _kind(request: Request) -> str:
    """What the options `split` and `horizon` ask for."""
    split = request.options.get("split")
    kind = "splitter" if not isinstance(split, str | None) else split or "auto"
    if isinstance(split, str) and split not in KINDS:
        raise InputError(
            f"{option('split')} must be one of {listing(KINDS)} or a scikit-learn splitter, not {split!r}."
        )
    if (horizon := request.options.get("horizon")) is None:
        return kind
    Horizon.read(horizon)
    if kind not in ("auto", "time"):
        raise InputError(f"{option('horizon')} is for a split by time. Leave it or {option('split')} out.")
    return "time"


def _candidates(sheet: Sheet, declared: list[Candidate], kind: str, request: Request) -> list[Candidate]:
    """Repeating columns are always proposed, since their roles depend on it."""
    is_separate = request.options.get("copies") == "separate"
    detectors = [name for name in DETECTORS if not (is_separate and name == "near-copies")]
    if kind not in ("auto", "groups"):
        detectors = ["repeating column", "part of a name", "dates"]
    named = {name for one in declared for name in one.split.columns}
    found = [one for one in propose(sheet, detectors) if not named & set(one.split.columns)]
    found = declared + [
        one for one in found if one.is_named or not one.is_column or one.count >= FEWEST_VALUES
    ]
    if kind == "time" and not any(one.is_order for one in found):
        found.append(by_place(sheet, Standing.DECLARED))
    if kind == "blocks":
        found.append(
            replace(next(runs(sheet), None) or blocks(sheet, sheet.rows), standing=Standing.DECLARED)
        )
    return found


def _given_test_set(reading: Reading, arrangement: Arrangement) -> Reading:
    """A test set shows which groups will be new. Those that it shares stay features, but for people."""
    candidate = reading.candidate
    is_credible = candidate.standing is Standing.NAMED or reading.is_borne_out
    if not is_credible or not candidate.is_column or names_people(candidate.split.columns[0]):
        return reading
    train, test, *_ = arrangement.groups_by(candidate)
    if train is None or test is None or np.isin(test, train).mean() <= SHARED:
        return reading
    return replace(reading, candidate=replace(candidate, standing=Standing.SECOND))


@stage("Looking for related rows")
def arrange(sets: Sets, request: Request) -> Arrangement:
    """The sets with their copies and weights, and each candidate with its verdict by the probe alone."""
    kind = _kind(request)
    train, test = sets.train, sets.test
    looks = kind in ("auto", "groups", "blocks") or (request.demands.finds_categories and bool(train.table))
    inputs, categorical = (
        held_inputs([train, test] if test else [train], request.pool) if looks else (None, None)
    )
    rows = np.arange(len(train))
    if inputs is not None and kind == "auto":
        train, test, rows = repeats.without_interpolated(train, test, inputs, categorical)
    if inputs is not None and len(rows) < inputs.shape[0]:
        inputs = inputs[rows]
    train, test = repeats.with_copies(train, test, request)
    weighted = (one and replace(one, weights=keys.weights_of(one)) for one in (train, test, *sets[2:]))
    sets = Sets._make(weighted)
    keys.note_weights(sets.train, sets.test, request.demands.own_outputs)

    arrangement = Arrangement(sets, request, kind)
    sheet = sheet_of(train, inputs, categorical)
    candidates = _candidates(sheet, keys.declared(train), kind, request)
    readings = [Reading(one, Effect()) for one in candidates]
    if looks or kind == "time":
        distinct = (
            np.arange(len(train)) if train.copies is None else np.unique(train.copies, return_index=True)[1]
        )
        readings = measure(sheet, candidates, distinct)
    if test is not None:
        readings = [_given_test_set(one, arrangement) for one in readings]
    arrangement = replace(arrangement, readings=tuple(decide_split(readings, kind)))
    if kind == "groups" and arrangement.lead is None:
        raise InputError(
            f"{train.name} has no identifier that repeats. Name its groups with {option('groups')}."
        )
    return arrangement
