"""Running a model over rows: here, or on workers that open it and read the rows themselves."""

import pickle
import threading
import uuid
from dataclasses import dataclass
from functools import partial

import cloudpickle
import numpy as np

from gengap.arrays import Array, spans
from gengap.errors import InputError, first_line, on_command_line, option
from gengap.models.extraction import Extractor
from gengap.models.noting import record
from gengap.models.opening import open_model
from gengap.notes import Decisions, decisions, recording
from gengap.rows import passes
from gengap.rows.base import Rows
from gengap.rows.spool import Spool
from gengap.runner.pool import Pool
from gengap.storage.features_file import Checkpoints

_opened = threading.local()  # a worker's thread keeps the model of the last job


@dataclass(frozen=True)
class Job:
    name: str
    origin: bytes  # the arguments of `open_model`
    first: Rows  # the first batch, which settles the shapes as it did in the calling process
    checkpoints: Checkpoints | None
    on_command_line: bool  # so that a worker names options as the caller does


@dataclass(frozen=True)
class Extracted:
    features: Array
    outputs: Array | None
    decisions: Decisions
    reused: int


def _here(model: Extractor, rows: Rows, before: int = 0) -> tuple[Rows, Rows | None]:
    parts = spans(len(rows), model.batch_size)
    return model.extract(map(rows.read, parts), len(parts), before)


def _whole(rows: Rows) -> Array:
    return rows.read(slice(0, len(rows)))


def _reused(model: Extractor) -> int:
    return model.checkpoints.reused if model.checkpoints else 0


@recording()
def _on_worker(job: Job, task: tuple[int, Rows]) -> Extracted:
    on_command_line.set(job.on_command_line)
    if getattr(_opened, "name", None) != job.name:
        source, options, trust = pickle.loads(job.origin)
        _opened.model = Extractor(open_model(source, options, trust), options, job.checkpoints)
        _opened.model.settle(_whole(job.first))
        _opened.name = job.name
    model: Extractor = _opened.model
    earlier = _reused(model)
    before, rows = task
    features, outputs = _here(model, rows, before)
    own = None if outputs is None else _whole(outputs)
    return Extracted(_whole(features), own, decisions(), _reused(model) - earlier)


def _job(model: Extractor, rows: Rows) -> Job:
    try:
        origin = cloudpickle.dumps(model.adapter.origin)
    except Exception as error:  # the user's own objects
        raise InputError(
            f"{model.adapter.name} cannot be sent to a worker: {first_line(error)}. Name it by its file, or "
            f"leave out {option('workers')} and {option('scheduler')}."
        ) from error
    first = rows.portable(np.arange(min(model.batch_size, len(rows))))
    return Job(uuid.uuid4().hex, origin, first, model.checkpoints, on_command_line.get())


def _on_workers(model: Extractor, rows: Rows, pool: Pool) -> tuple[Rows, Rows | None]:
    job = _job(model, rows)
    model.settle(_whole(job.first))  # so that a mistake is named before any worker starts
    parts = passes.task_rows(rows, model.batch_size, passes.BATCHES_ON_DISK)
    tasks = ((part.start, rows.portable(np.arange(part.start, part.stop))) for part in parts)
    features = Spool()
    outputs = Spool()
    for found in passes.spread(pool, partial(_on_worker, job), tasks, "Running the model", len(parts)):
        features.add(found.features)
        if found.outputs is not None:
            outputs.add(found.outputs)
        for decision in found.decisions:
            record(decision)
        if model.checkpoints:
            model.checkpoints.reused += found.reused
    return features.rows(), outputs.rows() if outputs.count else None


def extract_rows(model: Extractor, rows: Rows, pool: Pool | None) -> tuple[Rows, Rows | None]:
    """The features, and the model's own outputs if it has any."""
    return _here(model, rows) if pool is None else _on_workers(model, rows, pool)
