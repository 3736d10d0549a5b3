"""Who takes part in a comparison, and on which rows."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, cast

import numpy as np

from gengap.errors import InputError, listing
from gengap.intake import Intake, Options, Request, take_in
from gengap.intake.metric import open_metric
from gengap.intake.outputs import stated_kind
from gengap.learners.base import Learner, Settings
from gengap.learners.choice import open_learner, pair_up
from gengap.learners.validation import confirmed, pilot_of
from gengap.metrics.metric import Metric
from gengap.models.base import Adapter, ModelOptions
from gengap.models.opening import open_model
from gengap.models.scripts import Script
from gengap.samples.samples import Samples
from gengap.samples.task import Task

ARRAY_FILES = (".npy", ".npz", ".safetensors", ".pt")


@dataclass(frozen=True)
class Contender:
    features: str  # the name of its feature set
    source: Any
    model: Adapter | None
    learner: Learner


@dataclass(frozen=True)
class Gathered:
    sample_sets: dict[str, Samples]  # the same distinct rows and groups for every contender
    intakes: dict[str, Intake]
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


@dataclass(frozen=True)
class _Trainee:
    learner: Learner | None
    brings_model: bool = False
    model: Any = None  # its own; None for the raw rows


def _trainee(given: Any, outputs: str | None) -> _Trainee:
    """A learner, or one with its own model: as a pair, or as LEARNER@MODEL."""
    if isinstance(given, str) and (found := re.fullmatch(r"(\w+|.+?\.py:\w+)@(.+)", given)):
        given = given if Script.named(given) and Path(given.rpartition(":")[0]).is_file() else found.groups()
    if isinstance(given, tuple) and len(given) == 2:
        return _Trainee(open_learner(given[0], outputs if given[1] is None else None), True, given[1])
    return _Trainee(None if given is None else open_learner(given, outputs))


def _learners(learners: Any, learner: Any, outputs: str | None) -> dict[str, _Trainee]:
    if learners is None:
        return {"": _trainee(learner, outputs)}
    if learner is not None or not _is_several(learners):
        raise InputError("Give either one learner, or learners as a list or as {name: learner}.")
    if isinstance(learners, Mapping):
        return {str(name): _trainee(one, outputs) for name, one in learners.items()}
    found: dict[str, _Trainee] = {}
    for given in learners:
        opened = _trainee(given, outputs)
        name = given if isinstance(given, str) or opened.learner is None else opened.learner.name
        found[f"{name} {len(found) + 1}" if name in found else name] = opened
    return found


def _model_for(trainee: _Trainee, usual: Any) -> Any:
    if trainee.brings_model:
        return trainee.model
    return None if trainee.learner and trainee.learner.demands.needs_raw_rows else usual


def _can_read(trainee: _Trainee, source: Any) -> bool:
    """An array of numbers, in memory or in a file, has no texts and no named columns."""
    source = source[0] if isinstance(source, tuple) else source
    is_array = getattr(getattr(source, "dtype", None), "kind", "O") in "biuf"
    is_file = isinstance(source, str | os.PathLike) and Path(source).suffix in ARRAY_FILES
    return not (trainee.learner and trainee.learner.demands.needs_raw_rows and (is_array or is_file))


def list_contenders(
    candidates: Any, y: Any, learners: Any, learner: Any, model: Any, options: Options
) -> dict[str, Contender]:
    """Each learner on each feature set that it can read. One that needs the raw rows gets them, once."""
    trainees = _learners(learners, learner, stated_kind(options) if model is None else None)
    if _is_several(model):
        sets = {name: (candidates, each) for name, each in _named(model, "set").items()}
    elif _holds_sets(candidates, y) if learners is not None else _is_several(candidates):
        sets = {name: (source, model) for name, source in _named(candidates, "set").items()}
    else:
        sets = {"": (candidates, model)}
    adapters: dict[int, Adapter] = {}
    found = {}
    for features, (source, usual) in sets.items():
        for name, trainee in trainees.items():
            each = _model_for(trainee, usual)
            is_apart = each is not usual and _is_several(model)  # it is the same beside every model
            if not _can_read(trainee, source) and len(trainees) > 1:
                continue
            if each is not None and id(each) not in adapters:
                adapters[id(each)] = open_model(each, options, options.get("trust", False))
            chosen, backbone = pair_up(trainee.learner, adapters.get(id(each)))
            parts = [features] * (len(sets) > 1 and not is_apart) + [name] * (len(trainees) > 1)
            found[", ".join(parts)] = Contender(
                features, source if y is None else (source, y), backbone, chosen
            )
    if len(found) < 2:
        raise InputError(
            "A comparison needs at least two different feature sets or learners that can read them."
        )
    return found


def _shared_task(contenders: dict[str, Contender]) -> Task:
    tasks = {one.learner.demands.task for one in contenders.values()} - {"auto"}
    if len(tasks) > 1:
        raise InputError(
            f"{listing(contenders)} mix classifiers with regressors, so they cannot be compared."
        )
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
    weights = next((one.weights for one in sample_sets.values() if one.weights is not None), None)
    finest = max(sample_sets.values(), key=lambda samples: len(samples.distinct()))
    strictest = max([finest, *sample_sets.values()], key=lambda samples: samples.split.kind != "random")
    return {
        name: replace(
            samples,
            copies=finest.copies,
            interpolated=finest.interpolated,
            groups=strictest.groups,
            times=strictest.times,
            weights=weights,
            split=samples.split if samples.split.kind == "test" else strictest.split,
        ).distinct()
        for name, samples in sample_sets.items()
    }


def _pilot(rows: Intake) -> Samples:
    """With its copies, which are settled for all the candidates together."""
    return rows.train if rows.test is None else replace(rows.train, split=pilot_of(rows).train.split)


def _options_for(one: Contender, contenders: dict[str, Contender], options: Options) -> Options:
    """Less those about models, outputs and texts that are meant for other candidates."""
    demands = one.learner.demands
    text = options.get("text")
    if text and demands.needs_raw_rows and not demands.takes_texts and demands.mentions(text):
        options = {**options, "text": None}  # it picks that column from the whole table
    if one.model or not any(
        other.model or other.learner.demands.takes_outputs for other in contenders.values()
    ):
        return options
    has_models = any(other.model for other in contenders.values())
    unused = ModelOptions.__annotations__ if has_models else ["outputs"]
    return cast(Options, {key: value for key, value in options.items() if key not in unused})


def gather(
    contenders: dict[str, Contender], request: Request, options: Options, settings: Settings
) -> Gathered:
    """The built-in learners share one reading of a feature set, and a model runs once."""
    task = _shared_task(contenders)
    request = replace(request, metric=open_metric(request.metric))
    preferred = {one.learner.ranks_by for one in contenders.values()}
    if request.metric is None and len(preferred) == 1 and (usual := preferred.pop()):
        request = replace(request, metric=usual.name)
    taken: dict[object, Intake] = {}
    settled = {}
    for name, one in contenders.items():
        demands = replace(one.learner.demands, task=task)
        key = one.features, one.model or (name if demands.as_given else None)
        if key not in taken:
            own = _options_for(one, contenders, options)
            taken[key] = take_in(
                replace(request, train=one.source, model=one.model, demands=demands, options=own)
            )
            taken[key].train.check_can_hold_out()
            taken[key].warn_of_seen_rows()
        settled[name] = confirmed(one.learner, taken[key], replace(settings, metric=taken[key].metric))
    # What one learner or one set of inputs shows of the rows, such as their dates, holds for all.
    strictest = max(settled.values(), key=lambda rows: rows.train.split.kind != "random")
    strictest.note_split()
    for name, rows in settled.items():
        settled[name] = strictest if rows.arrangement.sets is strictest.arrangement.sets else rows
    return Gathered(
        _aligned({name: _pilot(rows) for name, rows in settled.items()}), settled, strictest.metric
    )
