"""What a fitted pilot says about other sizes."""

from dataclasses import replace

import numpy as np

from gengap.analysis.fitting import Fit, decompose
from gengap.analysis.problem import Problem
from gengap.data.dataset import Dataset
from gengap.data.rows import JoinedRows, MappedRows
from gengap.data.targets import Targets
from gengap.theory.extrapolation import Shape, extrapolate, flat_shape
from gengap.theory.intervals import influence, rate_interval, standard_error
from gengap.theory.outlook import Outlook
from gengap.theory.ridge import RidgeSystem
from gengap.theory.sample import leverage_ratio
from gengap.theory.tail import fit_spectrum

FEWEST_THINNED_ROWS = 20


def _relative_error(fit: Fit) -> float:
    losses = fit.at(fit.best_ridge).held_out.losses
    return standard_error(losses, fit.problem.clusters) / losses.mean() if losses.any() else 0.0


def _thinned(fit: Fit, rng: np.random.Generator) -> Fit:
    """As many rows, spread over the groups, as the grouped rows are worth.

    The theory needs independent rows. The gap is inversely proportional to their number, so the
    gap of held-out rows over that of held-out groups is the share to keep.
    """
    problem, rows = fit.problem, fit.at(fit.best_ridge)
    if problem.groups is None:
        return fit
    trained = rows.trained.losses
    by_rows = (trained / np.maximum(1 - rows.leverage, 1e-9) ** 2 - trained).mean()
    by_groups = (rows.held_out.losses - trained).mean()
    share = by_rows / by_groups if by_groups > by_rows else 1
    count = max(int(share * len(problem)), int(problem.groups.max()) + 1, FEWEST_THINNED_ROWS)
    if count > 0.8 * len(problem):
        return fit
    order = np.lexsort((rng.random(len(problem)), problem.groups))
    place_in_group = np.arange(len(order)) - np.searchsorted(problem.groups[order], problem.groups[order])
    return Fit(problem.select(np.sort(order[np.argsort(place_in_group + rng.random(len(order)))[:count]])))


def _with_unlabelled(problem: Problem, unlabelled: Dataset) -> RidgeSystem:
    flat = [
        MappedRows(data.inputs, lambda batch: batch, (data.inputs.width,))
        for data in (problem.data, unlabelled)
    ]
    inputs = JoinedRows(flat, [problem.data.name, unlabelled.name])
    return decompose(Problem(Dataset(unlabelled.name, inputs), Targets(np.zeros((len(inputs), 1)))))


def _shape(fit: Fit, unlabelled: Dataset | None) -> Shape:
    if not fit.system.rank or not fit.errors.all():
        return flat_shape(fit.path, fit.system.rows)
    spectrum = fit_spectrum(fit.system if unlabelled is None else _with_unlabelled(fit.problem, unlabelled))
    return extrapolate(fit.path, fit.system.rows, _relative_error(fit), spectrum)


def outlook(fit: Fit, level: float, seed: int, unlabelled: Dataset | None = None) -> Outlook:
    """`fit` must be of distinct rows."""
    best = fit.at(fit.best_ridge)
    held, clusters, rows = best.held_out, fit.problem.clusters, len(fit.problem)
    terms = influence(held.losses, clusters)
    size = np.linalg.norm(terms)
    # A fit that uses up d₂ of its rows leaves only the rest to average over.
    free = 1 - np.interp(fit.best_ridge, fit.path.k * (rows - fit.path.d1), fit.path.d2) / rows
    result = Outlook(
        shape=_shape(_thinned(fit, np.random.default_rng(seed)), unlabelled),
        rows=rows,
        error=float(held.losses.mean()),
        relative_error=float(_relative_error(fit) / np.sqrt(max(free, 0.1))),
        skewness=float(((terms / size) ** 3).sum()) if size else 0.0,
        units=len(terms),
        leverage_ratio=leverage_ratio(best.trained.losses, best.leverage),
        level=level,
        rate=None,
        rate_interval=None,
    )
    if held.correct is None:
        return result
    return replace(
        result,
        rate=1 - float(held.correct.mean()),
        rate_interval=rate_interval(~held.correct, level, clusters),
    )
