"""Repeated cross-validation, so that a small pilot's forecast hardly depends on the seed."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from gengap.errors import InputError
from gengap.learners.base import Fit
from gengap.learners.capabilities import own_curve
from gengap.notes import recording
from gengap.progress import track

MOST_RUNS = 8  # of the whole cross-validation; so many leave about a third of one run's scatter
REPEATED_ROWS = 1200  # all the runs together train on no more rows than one run on a pilot of this size


def repeats_of(fit: Fit) -> Iterator[Fit]:
    """Yield further fits of the same learner, each tuned and cross-validated with another seed.

    Their number depends on the pilot's size alone, unless a time budget ends first. There are none for a
    costly learner, for a split whose folds are fixed, or for a curve that comes from a theory.
    """
    samples, settings = fit.samples, fit.settings
    if fit.learner.is_costly or not samples.split.is_exchangeable or own_curve(fit, settings.metric):
        return
    runs = np.clip(REPEATED_ROWS // len(samples), 1, MOST_RUNS)
    seeds = np.random.SeedSequence(settings.seed).generate_state(runs - 1)
    for seed in track(seeds.tolist(), "Repeating the refits"):
        if settings.clock.left and (again := _with_seed(fit, seed)):
            yield again


def _with_seed(fit: Fit, seed: int) -> Fit | None:
    """None if it lacks a fold or a size, as when time runs out. Its notes would be duplicates."""
    metric = fit.settings.metric
    with recording(), suppress(InputError):
        again = fit.learner.fit(fit.samples, replace(fit.settings, seed=seed))
        if len(again.held_out) == len(fit.held_out) and len(again.points(metric)) == len(fit.points(metric)):
            return again
    return None
