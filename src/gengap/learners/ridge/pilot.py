"""What a fitted pilot says about other sizes."""

import numpy as np

from gengap.arrays import Array
from gengap.curves.outlook import Outlook
from gengap.curves.shape import Shape, extrapolate, flat_shape
from gengap.learners.base import Settings, class_sharing
from gengap.learners.ridge.solver import Solver, decompose
from gengap.metrics.intervals import influence, standard_error
from gengap.rows.joined import one_after_another
from gengap.samples.samples import Samples
from gengap.samples.targets import Targets
from gengap.theory.ridge import RidgeSystem
from gengap.theory.sample import leverage_ratio
from gengap.theory.tail import fit_spectrum

FEWEST_THINNED_ROWS = 20
# From simulation, with benchmarks/interval_coverage.py.
LEAST_INFLATION = 1.05
MOST_INFLATION = 1.7
BY_USED = 0.9  # times the share of the rows that the fit uses up
BY_WIDTH = 0.12  # times the share that it could, since the choice of ridge is noisy too


def _relative_error(solver: Solver) -> float:
    losses = solver.best.held_out.losses
    return standard_error(losses, solver.samples.clusters) / losses.mean() if losses.any() else 0.0


def _thinned(solver: Solver, rng: np.random.Generator) -> Solver:
    """As many rows, spread over the groups, as the grouped rows are worth.

    The theory needs independent rows. The gap is inversely proportional to their number, so the
    gap of held-out rows over that of held-out groups is the share to keep.
    """
    samples = solver.samples
    rows = solver.best
    groups = samples.held_groups
    if groups is None:
        return solver
    trained = rows.trained.losses
    by_rows = (trained / np.maximum(1 - rows.leverage, 1e-9) ** 2 - trained).mean()
    by_groups = (rows.held_out.losses - trained).mean()
    share = by_rows / by_groups if by_groups > by_rows else 1
    count = max(int(share * len(samples)), int(groups.max()) + 1, FEWEST_THINNED_ROWS)
    if count > 0.8 * len(samples):
        return solver
    order = np.lexsort((rng.random(len(samples)), groups))
    place_in_group = np.arange(len(order)) - np.searchsorted(groups[order], groups[order])
    turns = np.argsort(place_in_group + rng.random(len(order)))
    return Solver(samples.select(np.sort(order[turns[:count]])))


def _with_unlabelled(samples: Samples, unlabelled: Samples) -> RidgeSystem:
    flat = [one.inputs.flat() for one in (samples, unlabelled)]
    inputs = one_after_another(flat, [samples.name, unlabelled.name])
    return decompose(Samples(unlabelled.name, inputs, targets=Targets(np.zeros((len(inputs), 1)))))


def _shape(solver: Solver, unlabelled: Samples | None) -> Shape:
    if not solver.system.rank or not solver.errors.all():
        return flat_shape(solver.path, solver.system.rows)
    spectrum = fit_spectrum(
        solver.system if unlabelled is None else _with_unlabelled(solver.samples, unlabelled)
    )
    return extrapolate(solver.path, solver.system.rows, _relative_error(solver), spectrum)


def inflation(solver: Solver, ridge: float) -> float:
    """Held-out errors share their training rows, and the more so the more of them the fit uses up."""
    units = solver.samples.units
    used = (solver.system.effective_dimension(ridge) - 1) / units
    width = min(solver.system.rank / units, 1)
    return min(
        LEAST_INFLATION + BY_USED * used + BY_WIDTH * width + class_sharing(solver.samples), MOST_INFLATION
    )


def level_noise(solver: Solver, terms: Array) -> tuple[float, float]:
    """The relative standard error and the skewness of the mean of the held-out `terms`."""
    clusters = solver.samples.clusters
    path = solver.path
    rows = len(solver.samples)
    parts = influence(terms, clusters)
    size = np.linalg.norm(parts)
    if not size:
        return 0.0, 0.0
    # A fit that uses up d₂ of its rows leaves only the rest to average over.
    free = 1 - np.interp(solver.best_ridge, path.k * (rows - path.d1), path.d2) / rows
    relative = standard_error(terms, clusters) / terms.mean() / np.sqrt(max(free, 0.1))
    return float(relative), float(((parts / size) ** 3).sum())


def outlook(solver: Solver, settings: Settings) -> Outlook:
    """`solver` must be of distinct rows."""
    best = solver.best
    independent = _thinned(solver, np.random.default_rng(settings.seed))
    return Outlook(
        shape=_shape(independent, settings.unlabelled),
        rows=len(solver.samples),
        features=max(solver.system.live_features, 1),
        leverage_ratio=leverage_ratio(best.trained.losses, best.leverage),
    )
