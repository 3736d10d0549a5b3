"""A bound for a classifier that was trained on every labelled row (Kääriäinen 2005).

For any two classifiers, error(model) ≤ error(stand-in) + P(they disagree). The stand-in is trained on some
of the labelled rows and scored on the rest; unlabelled rows show the disagreement. Each term gets half of
the risk. The model has seen the rest, so the stand-in must take nothing from it.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gengap.certificates import kinship
from gengap.certificates.claims import Found, NotApplicable
from gengap.certificates.draws import Draws
from gengap.certificates.sampling import draws_of, repeats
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
from gengap.samples.targets import Targets

SCORED_SHARES = (0.25, 0.1)  # of the labelled rows: the first up to ENOUGH_ROWS, and the second past it
ENOUGH_ROWS = 2000
FEWEST_UNITS = 12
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
        if same_file or any(kinship.holds([recipe, features], part) for part in own):
            raise InputError(
                "The stand-in holds the certified model or some of its weights, which would make the bound "
                f"false. Give a {option('learner')} that starts afresh, from the raw inputs or from a "
                f"{option('backbone')} that was never trained on these rows."
            )
        if chosen.has_frozen_step:
            raise InputError(f"The stand-in {chosen.name} has a frozen step, which may have seen these rows.")
        return cls(chosen, features)

    def read(self, request: Request, subject: Subject, labelled: Samples) -> Intake:
        """The same rows, as the stand-in's learner takes them."""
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
    """A loader may be spent, or shuffle, so its rows are taken as the model got them."""
    raw = side.data.raw if side else None
    if raw is None:
        raise NotApplicable("The stand-in must read the same rows again. Give arrays or files, not loaders.")
    return raw.read(slice(0, len(raw)))


def _split(samples: Samples, seed: int) -> tuple[Samples, Samples]:
    """At random, and not by class, so that the scored rows are independent draws."""
    if samples.units < FEWEST_UNITS:
        raise NotApplicable(f"It needs at least {FEWEST_UNITS} labelled rows or groups.")
    few, many = (share * samples.units for share in SCORED_SHARES)
    count = round(max(min(few, ENOUGH_ROWS), many))
    units = np.arange(len(samples)) if samples.clusters is None else samples.clusters
    scored = np.random.default_rng(seed).permutation(samples.units)[units] < count
    return samples.select(np.flatnonzero(~scored)), samples.select(np.flatnonzero(scored))


def _unlabelled_draws(rows: Intake) -> Draws:
    """Rows are told apart by their inputs alone."""
    assert rows.unlabelled is not None

    def blank(data: Samples) -> Samples:
        return replace(data, targets=Targets())

    draws = draws_of(blank(rows.unlabelled), blank(rows.train), rows.equal_rows)
    if isinstance(draws, str):
        raise NotApplicable(draws)
    return draws


def disagreement(
    stand_in: StandIn, request: Request, subject: Subject, first: Intake, settings: Settings
) -> Found:
    side = subject.unlabelled
    assert side is not None and subject.columns is not None
    rows = stand_in.read(request, subject, first.train)
    assert rows.unlabelled is not None
    everyone = np.arange(len(side.data))
    if (
        len(rows.unlabelled) != len(everyone)
        or (rows.unlabelled.source_rows(everyone) != side.data.source_rows(everyone)).any()
    ):
        raise NotApplicable("The model and the stand-in leave out different rows for their missing values.")
    draws = _unlabelled_draws(rows)
    if rows.train.groups is None and draws.groups is not None:
        raise NotApplicable("The unlabelled rows are in groups, so the labelled rows must be too.")
    taught, scored = _split(rows.train, settings.seed)
    fit = stand_in.learner.fit(taught, settings)
    own = fit.score(scored)
    other = fit.score(
        replace(rows.unlabelled, targets=replace(taught.targets, values=np.zeros(len(everyone), int)))
    )
    assert own.correct is not None and other.labels is not None and subject.classes and taught.targets.classes
    differ = np.array(taught.targets.classes)[other.labels] != np.array(subject.classes)[side.chosen]
    level = (1 + settings.level) / 2
    error = Draws.of(repeats(scored.copies, scored.held_groups, len(scored)), scored.held_groups).rate(
        ~own.correct, level
    )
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
