"""A bound for a classifier that was trained on every labelled row (Kääriäinen 2005).

For any two classifiers, error(model) ≤ error(stand-in) + P(they disagree). The stand-in is trained on some
of the labelled rows and scored on the rest; unlabelled rows show the disagreement. Each term gets half of
the risk. The model has seen the rest, so the stand-in must take nothing from it.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gengap.arrays import Array
from gengap.certificates import shared_weights
from gengap.certificates.claims import Found, NotApplicable
from gengap.certificates.draws import Draws
from gengap.certificates.moved import what_moved
from gengap.certificates.sampling import Sampling, in_order, joined, repeats
from gengap.certificates.subject import Side, Subject
from gengap.errors import InputError, option
from gengap.intake import Intake, Request, take_in
from gengap.intake.loaders import is_loader
from gengap.learners.base import Learner, Settings
from gengap.learners.choice import open_learner
from gengap.models.base import Adapter
from gengap.models.opening import open_model
from gengap.notes import decide
from gengap.samples.samples import Samples
from gengap.samples.splits import GroupSplit, RandomSplit
from gengap.samples.targets import Targets

SCORED_SHARES = (0.25, 0.1)  # of the labelled rows: the first up to ENOUGH_ROWS, and the second past it
ENOUGH_ROWS = 2000
FEWEST_LABELLED = 12  # rows or groups, so that at least three score the stand-in
ASSUMES = (
    "Labelled and unlabelled {units} are independent draws from the data to come. The unlabelled ones played "
    "no part in making the model. The stand-in's recipe and backbone owe nothing to the model or to these "
    "rows."
)


@dataclass(frozen=True)
class StandIn:
    learner: Learner
    backbone: Adapter | None

    @classmethod
    def open(cls, learner: Any, backbone: Any, model: Any, adapter: Adapter | None, trust: bool) -> "StandIn":
        chosen = open_learner(learner)
        features = None if backbone is None else open_model(backbone, {}, trust)
        recipe = chosen.recipe()
        own = [part for part in (model, adapter) if part is not None and not isinstance(part, str)]
        same_file = isinstance(backbone, str) and backbone == model
        if same_file or any(shared_weights.holds([recipe, features], part) for part in own):
            raise InputError(
                "The stand-in holds the certified model or some of its weights, which would make the bound "
                f"false. Give a {option('learner')} that starts afresh, from the raw inputs or from a "
                f"{option('backbone')} that was never trained on these rows."
            )
        if chosen.has_frozen_step:
            raise InputError(f"The stand-in {chosen.name} has a frozen step, which may have seen these rows.")
        return cls(chosen, features)

    def read(self, request: Request, subject: Subject, labelled: Samples) -> Intake:
        """Read the same data again, in the form that the stand-in's learner needs."""
        assert subject.unlabelled is not None
        demands = self.learner.demands
        if request.options.get("missing") == "mean":
            raise NotApplicable(
                f"With {option('missing', 'mean')} the stand-in would use the rows that score it. Leave "
                "it out, or fill the values in within a Pipeline."
            )
        train = request.train
        unlabelled = request.unlabelled
        if is_loader(train):
            train = _drained(subject.train), labelled.labels
        if is_loader(unlabelled):
            unlabelled = _drained(subject.unlabelled)
        again = Request(
            train=train,
            unlabelled=unlabelled,
            model=self.backbone,
            task="classification",
            demands=demands,
            options=dict(request.reading),  # type: ignore[arg-type]
        )
        return take_in(again)


def _drained(side: Side | None) -> Any:
    """The rows that a data loader gave the model. Reading it again might give other rows, or none."""
    raw = side.data.raw if side else None
    if raw is None:
        raise NotApplicable("The stand-in must read the same rows again. Give arrays or files, not loaders.")
    return raw.read(slice(0, len(raw)))


def _scored_rows(units: Array, seed: int) -> Array:
    """Choose the rows that score the stand-in. They are not stratified, so they stay independent draws."""
    count = units.max() + 1
    if count < FEWEST_LABELLED:
        raise NotApplicable(f"It needs at least {FEWEST_LABELLED} labelled rows or groups.")
    few, many = (share * count for share in SCORED_SHARES)
    return np.random.default_rng(seed).permutation(count)[units] < round(max(min(few, ENOUGH_ROWS), many))


def _premises(labelled: Samples, unlabelled: Samples, sampling: Sampling) -> tuple[Array | None, Draws]:
    """Check the bound's assumptions. Returns the labelled rows' groups, and the unlabelled draws."""
    if reason := sampling.refusal(labelled):
        raise NotApplicable(reason)
    if labelled.split.kind == "time":
        raise NotApplicable(in_order(f"{labelled.name} drifts from row to row"))
    draws = sampling.draws(replace(unlabelled, targets=Targets()), replace(labelled, targets=Targets()))
    if isinstance(draws, str):
        raise NotApplicable(draws)
    if labelled.groups is None and unlabelled.groups is not None and draws.groups is not None:
        raise NotApplicable("The unlabelled rows are in groups, so the labelled rows must be too.")
    groups = joined(labelled.groups, sampling.near_copies(labelled))
    fresh = np.flatnonzero(~draws.suspect)
    units = joined(groups, labelled.copies), draws.within(fresh).groups
    if reason := what_moved(labelled, unlabelled.select(fresh), units):
        raise NotApplicable(reason)
    return groups, draws


def _read_alike(own: Samples, other: Samples) -> bool:
    everyone = np.arange(len(own))
    return len(other) == len(own) and np.array_equal(other.source_rows(everyone), own.source_rows(everyone))


def disagreement(
    stand_in: StandIn, request: Request, subject: Subject, first: Intake, settings: Settings
) -> Found:
    side = subject.unlabelled
    assert side is not None and subject.columns is not None
    rows = stand_in.read(request, subject, first.train)
    assert rows.unlabelled is not None
    if not _read_alike(side.data, rows.unlabelled):
        raise NotApplicable("The model and the stand-in leave out different rows for their missing values.")
    groups, draws = _premises(rows.train, rows.unlabelled, Sampling.of(request.options))
    units = joined(groups, rows.train.copies)
    is_scored = _scored_rows(np.arange(len(rows.train)) if units is None else units, settings.seed)
    plain = replace(rows.train, groups=groups, split=RandomSplit() if groups is None else GroupSplit())
    taught, scored = (plain.select(np.flatnonzero(part)) for part in (~is_scored, is_scored))
    fit = stand_in.learner.fit(taught, settings)
    own = fit.score(scored)
    blank = replace(taught.targets, values=np.zeros(len(rows.unlabelled), int))
    other = fit.score(replace(rows.unlabelled, targets=blank))
    assert own.correct is not None and other.labels is not None and subject.classes and taught.targets.classes
    differ = np.array(taught.targets.classes)[other.labels] != np.array(subject.classes)[side.chosen]
    level = (1 + settings.level) / 2
    held = None if groups is None or units is None else units[is_scored]
    error = Draws.of(repeats(scored.copies, held, len(scored)), held).rate(~own.correct, level)
    apart = draws.rate(differ, level)
    assert error.measured is not None and apart.measured is not None
    decide(
        "stand-in",
        "The stand-in, {learner}, was trained on {taught:,} labelled rows, and is wrong on {error:.1%} of "
        "the other {scored:,}. It differs from the model on {apart:.1%} of the {unlabelled:,} unlabelled "
        "rows.",
        learner=stand_in.learner.title,
        taught=len(taught),
        error=error.measured,
        scored=len(scored),
        apart=apart.measured,
        unlabelled=len(differ),
    )
    constants = {
        "stand_in_error": error.measured,
        "stand_in_bound": error.value,
        "disagreement": apart.measured,
        "disagreement_bound": apart.value,
    }
    assumes = ASSUMES.format(units="rows" if draws.groups is None else "groups, which weigh equally,")
    return Found(min(error.value + apart.value, 1.0), constants, assumes=assumes)
