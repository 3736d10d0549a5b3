"""The synthetic targets of Ariosto et al. (Appendix B), with their exact moments for x ~ N(0, I)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gengap.arrays import Array, spans, squared_norms
from gengap.experiments.runs import Outcome, Run, Surroundings, scaled_errors
from gengap.theory.moments import SecondMoments


def relu_kernel(first: Array, second: Array) -> Array:
    """E[ReLU(u·x) ReLU(v·x)] for each row u of `first` and v of `second`."""
    lengths = np.sqrt(np.outer(squared_norms(first), squared_norms(second)))
    cosine = np.clip(first @ second.T / lengths, -1, 1)
    return lengths * (np.sqrt(1 - cosine**2) + (np.pi - np.arccos(cosine)) * cosine) / (2 * np.pi)


@dataclass(frozen=True, eq=False)
class Teacher:
    """t·x, t·x + (t·x)², Σ qₘ ReLU(Sₘ·x), or random signs that ignore x."""

    kind: str
    directions: Array  # the unit vector t (1, D), or S (M, D)
    output: Array  # q (M,)
    noise: float = 0.0  # the share of T that Gaussian noise takes over

    @classmethod
    def of(cls, run: Run) -> "Teacher":
        assert run.dimension
        rng, count = run.rng("teacher"), run.teacher_width or 1
        directions = rng.normal(0, run.dimension**-0.5, (count, run.dimension))
        if run.teacher != "hidden":
            directions /= np.linalg.norm(directions)
        return cls(run.teacher, directions, rng.normal(0, count**-0.5, count), run.label_noise or 0.0)

    def sample(self, rows: int, rng: np.random.Generator) -> tuple[Array, Array]:
        """Inputs (rows, D) and targets (rows, 1)."""
        x = rng.standard_normal((rows, self.directions.shape[1]))
        y = self._targets(x, rng)
        if self.noise:
            y = np.sqrt(1 - self.noise) * y + rng.normal(0, np.sqrt(self.noise * self.power), y.shape)
        return x, y

    def _targets(self, x: Array, rng: np.random.Generator) -> Array:
        if self.kind == "random":
            return rng.choice([-1.0, 1.0], (len(x), 1))
        z = x @ self.directions.T
        if self.kind == "hidden":
            return np.maximum(z, 0, out=z) @ self.output[:, None]
        return z + z**2 if self.kind == "quadratic" else z

    @cached_property
    def power(self) -> float:
        """T = E[y²], the error of the trivial predictor."""
        if self.kind == "hidden":
            return float(self.output @ relu_kernel(self.directions, self.directions) @ self.output)
        return 4.0 if self.kind == "quadratic" else 1.0

    def moments(self, weights: Array) -> SecondMoments:
        """Eq. 6 for the features ReLU(weights·x), with nothing sampled."""
        along, lengths = weights @ self.directions[0], np.sqrt(squared_norms(weights))
        if self.kind == "hidden":
            j = relu_kernel(weights, self.directions) @ self.output
        elif self.kind == "quadratic":
            j = along / 2 + lengths * (1 + (along / lengths) ** 2) / np.sqrt(2 * np.pi)
        else:
            j = along / 2 * (self.kind == "linear")
        return SecondMoments(relu_kernel(weights, weights), np.sqrt(1 - self.noise) * j[:, None], self.power)


def run_trivial(run: Run, _surroundings: Surroundings) -> Outcome:
    """The student that always says 0. Its training error is Eq. B3's estimate of T."""
    teacher, rng = Teacher.of(run), run.rng("train")
    total = sum(
        float((teacher.sample(part.stop - part.start, rng)[1] ** 2).sum()) for part in spans(run.size, 1000)
    )
    return Outcome(scaled_errors(run, total / run.size, teacher.power, teacher.power))
