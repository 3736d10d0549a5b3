"""Fully connected ReLU students, trained by full-batch Adam. Only the first layer can have biases.

The gradient is written out by hand, for blocks of rows that stay in the cache. One code serves NumPy
on the CPU and PyTorch on a GPU, where the whole batch is one block.
"""

import math
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from gengap.arrays import Array, spans
from gengap.experiments.runs import Outcome, Run, Surroundings
from gengap.experiments.teachers import Teacher
from gengap.experiments.training import train

BLOCK_CELLS = 2**17
BETAS, EPSILON = (0.9, 0.999), 1e-8  # Adam's, as in PyTorch
Pair = tuple[Array, Array]


def first_weights(run: Run, outputs: int = 1, gain: float = 1.0) -> list[Array]:
    """Matrices (outputs, inputs), uniform in ±gain/√inputs: at a gain of 1, PyTorch's default."""
    assert run.dimension and run.depth
    inputs = run.dimension + bool(run.first_bias)
    sides = [inputs, *[run.inner_width or run.width] * (run.depth - 1), run.width, outputs]
    rng = run.rng("student")
    return [
        rng.uniform(-gain, gain, (after, before)) / math.sqrt(before) for before, after in pairwise(sides)
    ]


class ToyLearner:
    """`device` is None for NumPy, or a PyTorch device."""

    def __init__(
        self, weights: Sequence[Array], training: Pair, test: Pair, run: Run, device: str | None = None
    ):
        assert run.learning_rate is not None and run.weight_decay is not None
        self.rate, self.decay, self.device = run.learning_rate, run.weight_decay, device
        self.xp: Any = np if device is None else __import__("torch")
        self.flat = self._array(np.concatenate([weight.ravel() for weight in weights]))
        self.gradient, self.mean, self.square = (self.xp.zeros_like(self.flat) for _ in range(3))
        ends = list(pairwise([0, *accumulate(weight.size for weight in weights)]))
        self.weights, self.gradients = (
            [
                flat[start:stop].reshape(weight.shape)
                for (start, stop), weight in zip(ends, weights, strict=True)
            ]
            for flat in (self.flat, self.gradient)
        )
        widest = max(map(len, weights))
        step = max((BLOCK_CELLS if device is None else 2**27) // widest, 256)
        self.training, self.test = (
            [(self._array(x[part]), self._array(y[part])) for part in spans(len(x), step)]
            for x, y in (training, test)
        )
        self.rows = len(training[0]), len(test[0])
        self.zeros = self._array(np.zeros(min(step, max(self.rows)) * widest))

    def _array(self, values: Array) -> Any:
        values = np.array(values, np.float32)
        return values if self.device is None else self.xp.from_numpy(values).to(self.device)

    def _signs(self, h: Any) -> Any:
        """Where a ReLU is on, as floats. NumPy's own sign is twice as slow."""
        return (h > 0).astype(np.float32) if self.device is None else h.sign()

    def _forward(self, x: Any) -> list[Any]:
        """The input, each hidden layer's activations, and the output."""
        layers = [x]
        for weight in self.weights[:-1]:
            z = layers[-1] @ weight.T
            # Against an array of zeros, NumPy's maximum is three times as fast as against the number.
            layers.append(self.xp.maximum(z, self.zeros[: len(z) * len(weight)].reshape(z.shape), out=z))
        return [*layers, layers[-1] @ self.weights[-1].T]

    def _add_gradient(self, x: Any, y: Any) -> Any:
        """Add half the gradient of the block's squared error, and return that error."""
        *layers, pull = self._forward(x)
        pull -= y
        loss, top = (pull * pull).sum(), len(layers) - 1
        self.gradients[top] += pull.T @ layers[top]
        if top and y.shape[1] == 1:
            # The pull on the last hidden layer is mask ⊙ (r vᵀ). Moving r and v onto the other
            # factors of each product spares forming it.
            mask, v = self._signs(layers[top]), self.weights[top].T
            top -= 1
            self.gradients[top] += v * (mask.T @ (layers[top] * pull))
            if top:
                below = mask @ (v * self.weights[top])
                below *= pull
                pull = below
        elif top:
            pull = pull @ self.weights[top]
        for layer in range(top, 0, -1):
            pull *= self._signs(layers[layer])
            self.gradients[layer - 1] += pull.T @ layers[layer - 1]
            if layer > 1:
                pull = pull @ self.weights[layer - 1]
        return loss

    def epoch(self, number: int) -> float:
        gradient, (first, second) = self.gradient, BETAS
        gradient[:] = 0
        with np.errstate(over="ignore", invalid="ignore", under="ignore"):
            loss = sum(self._add_gradient(x, y) for x, y in self.training)
            gradient *= 2 / self.rows[0]
            gradient += self.decay * self.flat
            self.mean += (1 - first) * (gradient - self.mean)
            self.square += (1 - second) * (gradient * gradient - self.square)
            scale = self.xp.sqrt(self.square / (1 - second**number)) + EPSILON
            self.flat -= self.rate / (1 - first**number) * self.mean / scale
            if number % 16 == 0:  # decay drives unused weights towards subnormal numbers, which are slow
                for values, least in ((self.flat, 1e-12), (self.mean, 1e-24), (self.square, 1e-34)):
                    values *= abs(values) > least
        return float(loss) / self.rows[0]

    def errors(self) -> tuple[float, float]:
        with np.errstate(over="ignore", invalid="ignore"):
            trained, tested = (
                sum(float(((self._forward(x)[-1] - y) ** 2).sum()) for x, y in blocks) / rows
                for blocks, rows in zip((self.training, self.test), self.rows, strict=True)
            )
        return trained, tested

    def state(self) -> dict[str, Array]:
        arrays = {name: getattr(self, name) for name in ("flat", "mean", "square")}
        return {name: array if self.device is None else array.cpu().numpy() for name, array in arrays.items()}

    def restore(self, state: dict[str, Array]) -> None:
        for name, array in state.items():
            getattr(self, name)[:] = self._array(array)


def run_trained(run: Run, surroundings: Surroundings) -> Outcome:
    assert run.test_size
    teacher, device = Teacher.of(run), None if surroundings.device == "cpu" else surroundings.device

    def sample(rows: int, rng: np.random.Generator) -> Pair:
        """A bias is the weight of an input that is always 1."""
        x, y = teacher.sample(rows, rng)
        return np.c_[x, np.ones(rows)] if run.first_bias else x, y

    sets = sample(run.size, run.rng("train", run.size)), sample(run.test_size, run.rng("test"))
    return train(ToyLearner(first_weights(run), *sets, run, device), run, surroundings, teacher.power)
