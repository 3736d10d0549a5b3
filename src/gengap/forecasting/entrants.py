"""Who takes part in a comparison, and on which rows."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gengap.errors import InputError, listing
from gengap.intake import Intake, Options, Request, take_in
from gengap.learners.base import Learner
from gengap.learners.choice import open_learner, pair_up
from gengap.learners.validation import pilot_of
from gengap.metrics.table import Metric
from gengap.models.base import Adapter
from gengap.models.opening import open_model
from gengap.samples.samples import Samples
from gengap.samples.task import Task


@dataclass(frozen=True)
class Entrant:
    features: str  # the name of its feature set
    source: Any
    model: Adapter | None
    learner: Learner


@dataclass(frozen=True)
class Gathered:
    sample_sets: dict[str, Samples]  # the same distinct rows and groups for every entrant
    metric: Metric


def _is_several(value: Any) -> bool:
    return isinstance(value, Mapping | list | tuple)


def _named(values: Any, what: str) -> dict[str, Any]:
    if isinstance(values, Mapping):
        return {str(name): value for name, value in values.items()}
    names = [
        str(one) if isinstance(one, str | os.PathLike) else f"{what} {i + 1}" for i, one in enumerate(values)
    ]
    return dict(zip(names, values, strict=True))


def _holds_sets(candidates: Any, y: Any) -> bool:
    """Beside several learners, a pair or a list may also be one data set."""
    if isinstance(candidates, Mapping):
        return True
    if not isinstance(candidates, list | tuple):
        return False
    if y is not None and hasattr(y, "__len__") and not isinstance(y, str) and len(y) == len(candidates):
        return False
    return isinstance(candidates, list) or all(isinstance(one, str | os.PathLike) for one in candidates)


def _learners(learners: Any, learner: Any) -> dict[str, Learner | None]:
    if learners is None:
        return {"": None if learner is None else open_learner(learner)}
    if learner is not None or not _is_several(learners):
        raise InputError("Give either one learner, or learners as a list or as {name: learner}.")
    if isinstance(learners, Mapping):
        return {str(name): open_learner(one) for name, one in learners.items()}
    found: dict[str, Learner | None] = {}
    for given in learners:
        opened = open_learner(given)
        name = given if isinstance(given, str) else opened.name
        found[f"{name} {len(found) + 1}" if name in found else name] = opened
    return found


def entrants(
    candidates: Any, y: Any, learners: Any, learner: Any, model: Any, options: Options
) -> dict[str, Entrant]:
    """Each learner on each feature set."""
    trainees = _learners(learners, learner)
    if _is_several(model):
        sets = {name: (candidates, each) for name, each in _named(model, "set").items()}
    elif _holds_sets(candidates, y) if learners is not None else _is_several(candidates):
        sets = {name: (source, model) for name, source in _named(candidates, "set").items()}
    else:
        sets = {"": (candidates, model)}
    if len(sets) * len(trainees) < 2:
        raise InputError("A comparison needs at least two different feature sets or learners.")
    found = {}
    for features, (source, each) in sets.items():
        adapter = None if each is None else open_model(each, options, options.get("trust", False))
        for trainee, opened in trainees.items():
            parts = [features] * (len(sets) > 1) + [trainee] * (len(trainees) > 1)
            chosen, backbone = pair_up(opened, adapter)
            found[", ".join(parts)] = Entrant(
                features, source if y is None else (source, y), backbone, chosen
            )
    return found


def _shared_task(field: dict[str, Entrant]) -> Task:
    tasks = {one.learner.demands.task for one in field.values()} - {"auto"}
    if len(tasks) > 1:
        raise InputError(f"{listing(field)} mix classifiers with regressors, so they cannot be compared.")
    return tasks.pop() if tasks else "auto"


def _aligned(sample_sets: dict[str, Samples]) -> dict[str, Samples]:
    (first_name, first), *_ = sample_sets.items()
    places = first.source_rows(np.arange(len(first)))
    for name, samples in sample_sets.items():
        same_labels = np.array_equal(samples.targets.values, first.targets.values)
        if not same_labels or not np.array_equal(samples.source_rows(np.arange(len(samples))), places):
            raise InputError(
                f"{name} ({len(samples):,} rows) and {first_name} ({len(first):,} rows) do not have the same "
                "labels in the same order. Compare features of the same rows."
            )
    finest = max(sample_sets.values(), key=lambda samples: len(samples.distinct()))
    return {
        name: replace(
            samples,
            copies=finest.copies,
            groups=finest.groups,
            times=finest.times,
            split=samples.split if samples.split.kind == "test" else finest.split,
        ).distinct()
        for name, samples in sample_sets.items()
    }


def _pilot(rows: Intake) -> Samples:
    """With its copies, which are settled for all the candidates together."""
    return rows.train if rows.test is None else replace(rows.train, split=pilot_of(rows).train.split)


def gather(field: dict[str, Entrant], request: Request, options: Options) -> Gathered:
    """A feature set is read once for built-in learners and once for the user's own, and a model runs once."""
    task = _shared_task(field)
    preferred = {one.learner.ranks_by for one in field.values()}
    if request.metric is None and len(preferred) == 1 and (usual := preferred.pop()):
        request = replace(request, metric=usual.name)
    taken: dict[object, Intake] = {}
    sample_sets = {}
    for name, one in field.items():
        demands = replace(one.learner.demands, task=task)
        key = one.features, None if one.model else (demands.as_given, tuple(demands.columns or ()))
        if key not in taken:
            taken[key] = take_in(
                replace(request, train=one.source, model=one.model, demands=demands, options=options)
            )
            taken[key].train.check_can_hold_out()
            taken[key].warn_of_seen_rows()
        sample_sets[name] = _pilot(taken[key])
    return Gathered(
        sample_sets=_aligned(sample_sets),
        metric=next(iter(taken.values())).metric,
    )
