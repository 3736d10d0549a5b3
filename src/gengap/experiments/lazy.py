"""Students whose hidden layers keep their first weights. The last layer is solved exactly."""

from dataclasses import replace
from functools import cached_property, lru_cache, reduce

import numpy as np
from scipy import linalg, special

from gengap.arrays import Array, spans, squared_norms
from gengap.experiments.activations import ACTIVATIONS
from gengap.experiments.runs import Outcome, Run, Surroundings, scaled_errors
from gengap.experiments.teachers import Teacher
from gengap.experiments.toy import first_weights
from gengap.theory import replica
from gengap.theory.eigen import eigen_gram
from gengap.theory.moments import Modes, SecondMoments, batch_moments

BLOCK_ROWS = 2000
LEVERAGE_ROWS = 3000
ROWS_PER_FEATURE = 200  # in the sample that stands for the population, where there is no closed form


def _in_span(teacher: Teacher, first: Array) -> tuple[Teacher, Array]:
    """Both see x only through a few projections, so x can be drawn in their span: exactly, and faster."""
    both = np.vstack([teacher.directions, first])
    if both.shape[1] <= 1.1 * len(both):
        return teacher, first
    factor = np.linalg.cholesky(both @ both.T)  # rows with the same lengths and angles
    return replace(teacher, directions=factor[: -len(first)]), factor[-len(first) :]


class LazyTask:
    """A teacher and fixed features, with everything about them that does not depend on the training set."""

    def __init__(self, run: Run):
        self.run, weights = run, first_weights(run)[:-1]
        self.teacher, weights[0] = _in_span(Teacher.of(run), weights[0])
        self.weights, self.exact = weights, len(weights) == 1 and run.activation is None
        self.population = (
            self.teacher.moments(weights[0])
            if self.exact
            else self.sample_moments(max(ROWS_PER_FEATURE * run.width, 20_000), run.rng("test"))
        )
        values, vectors = eigen_gram(self.population.phi)
        self.whitening = vectors / np.sqrt(values)
        overlap = self.whitening.T @ self.population.j
        self.best, power = self.whitening @ overlap, overlap[:, 0] ** 2
        self.modes = Modes(values, power, max(self.population.t - float(power.sum()), 0.0), False)

    def sample(self, rows: int, rng: np.random.Generator) -> tuple[Array, Array]:
        x, y = self.teacher.sample(rows, rng)
        for weight in self.weights:
            x = x @ weight.T
            if self.run.activation:
                x, _ = ACTIVATIONS[self.run.activation](np, special, x)
            else:
                np.maximum(x, 0, out=x)
        return x, y

    def sample_moments(self, rows: int, rng: np.random.Generator) -> SecondMoments:
        batches = (self.sample(part.stop - part.start, rng) for part in spans(rows, BLOCK_ROWS))
        return reduce(SecondMoments.merge, (batch_moments(x, y, intercept=False) for x, y in batches))

    @cached_property
    def leverage_ratio(self) -> float:
        """E[r² φᵀΦ⁻¹φ]/(ε_R·N): Takeuchi's leading term over Eq. 10's."""
        features, y = self.sample(LEVERAGE_ROWS, self.run.rng("leverage"))
        losses, leverage = squared_norms(y - features @ self.best), squared_norms(features @ self.whitening)
        plain = float(losses.mean() * leverage.mean())
        return float((losses * leverage).mean()) / plain if plain else 1.0


_task = lru_cache(maxsize=2)(LazyTask)


def last_layer(sample: SecondMoments, k: float) -> Array:
    """The minimiser of the mean squared error plus k|v|²; at k = 0, the one of least norm."""
    if k > 1e-10 * np.trace(sample.phi):
        return linalg.cho_solve(linalg.cho_factor(sample.phi + k * np.eye(len(sample.phi))), sample.j)
    values, vectors = eigen_gram(sample.phi)
    return vectors @ (vectors.T @ sample.j / (values + k)[:, None])


def error_of(weights: Array, moments: SecondMoments) -> float:
    """T − 2Jᵀv + vᵀΦv."""
    return max(moments.t + float((weights * (moments.phi @ weights - 2 * moments.j)).sum()), 0.0)


def run_lazy(run: Run, _surroundings: Surroundings) -> Outcome:
    task = _task(replace(run, size=0, ridge=None, weight_decay=None))
    ridge = run.size * (run.weight_decay or 0) / 2 if run.ridge is None else run.ridge
    sample = task.sample_moments(run.size, run.rng("train", run.size))
    weights, power, modes = last_layer(sample, ridge / run.size), task.teacher.power, task.modes
    train, test = error_of(weights, sample), error_of(weights, task.population)
    # The best predictor's own gap has mean zero, and carries most of the noise.
    luck = modes.residual - error_of(task.best, sample) if task.exact else 0.0
    sizes, ridges = np.array([float(run.size)]), np.array([ridge])
    theory = replica.solve(modes, sizes, ridges)
    expected, fitted = float(theory.test_error[0]), float(theory.train_error[0])
    found = {
        "steady_gap": test - train - luck,
        "residual": modes.residual,
        "theory_train_error": fitted,
        "theory_test_error": expected,
        "corrected_gap": (expected - fitted) * task.leverage_ratio,
        "printed_train_error": float(replica.printed_train_error(modes, sizes, theory)[0]),
    }
    return Outcome(
        scaled_errors(run, train, test, power) | {name: value / power for name, value in found.items()}
    )
