"""Fully connected students, trained by full-batch Adam.

The gradient is written out by hand, for blocks of rows that stay in the cache. One code serves NumPy
on the CPU and PyTorch on a GPU, where the whole batch is one block.
"""

import math
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from scipy import special

from gengap.arrays import Array, spans
from gengap.experiments.activations import ACTIVATIONS
from gengap.experiments.runs import Outcome, Run, Surroundings
from gengap.experiments.teachers import Teacher
from gengap.experiments.training import train

BLOCK_CELLS = 2**17
BETAS, EPSILON = (0.9, 0.999), 1e-8  # Adam's, as in PyTorch
Pair = tuple[Array, Array]


def first_weights(run: Run, outputs: int = 1, gain: float = 1.0) -> list[Array]:
    """Matrices (outputs, inputs), uniform in ±gain/√inputs: at a gain of 1, PyTorch's default."""
    assert run.dimension and run.depth
    inputs = run.dimension + bool(run.biases)
    sides = [inputs, *[run.inner_width or run.width] * (run.depth - 1), run.width, outputs]
    rng = run.rng("student")
    return [
        rng.uniform(-gain, gain, (after, before)) / math.sqrt(before) for before, after in pairwise(sides)
    ]


def first_biases(run: Run, weights: Sequence[Array]) -> list[Array]:
    """Initial biases of the layers after the first, which has them as weights on a constant input."""
    rng = run.rng("biases")
    shapes = [weight.shape for weight in weights[1:]] if run.biases else []
    return [rng.uniform(-1, 1, after) / math.sqrt(before) for after, before in shapes]


class ToyLearner:
    """`device` is None for NumPy, or a PyTorch device."""

    def __init__(
        self, weights: Sequence[Array], training: Pair, test: Pair, run: Run, device: str | None = None
    ):
        assert run.learning_rate is not None and run.weight_decay is not None
        self.rate, self.decay, self.device = run.learning_rate, run.weight_decay, device
        self.xp: Any = np if device is None else __import__("torch")
        self.special = special if device is None else self.xp.special
        self.activation = ACTIVATIONS[run.activation] if run.activation else None
        parameters = [*weights, *first_biases(run, weights)]
        self.flat = self._array(np.concatenate([parameter.ravel() for parameter in parameters]))
        self.gradient, self.mean, self.square = (self.xp.zeros_like(self.flat) for _ in range(3))
        ends = list(pairwise([0, *accumulate(parameter.size for parameter in parameters)]))
        values, gradients = (
            [flat[start:stop].reshape(one.shape) for (start, stop), one in zip(ends, parameters, strict=True)]
            for flat in (self.flat, self.gradient)
        )
        count = len(weights)
        self.weights, self.gradients = values[:count], gradients[:count]
        self.biases = dict(enumerate(values[count:], 1))  # by layer
        self.bias_gradients = dict(enumerate(gradients[count:], 1))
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

    def _affine(self, layer: int, x: Any) -> Any:
        z = x @ self.weights[layer].T
        if layer in self.biases:
            z += self.biases[layer]
        return z

    def _forward(self, x: Any) -> tuple[list[Any], list[Any], Any]:
        """Each layer's input, the slopes of the activations unless they are ReLUs, and the output."""
        inputs, slopes = [x], []
        for layer in range(len(self.weights) - 1):
            z = self._affine(layer, inputs[-1])
            if self.activation:
                h, slope = self.activation(self.xp, self.special, z)
                slopes.append(slope)
            else:
                # Against an array of zeros, NumPy's maximum is three times as fast as against the number.
                h = self.xp.maximum(z, self.zeros[: math.prod(z.shape)].reshape(z.shape), out=z)
            inputs.append(h)
        return inputs, slopes, self._affine(len(inputs) - 1, inputs[-1])

    def _pull_on(self, layer: int, x: Any, pull: Any) -> None:
        self.gradients[layer] += pull.T @ x
        if layer in self.biases:
            self.bias_gradients[layer] += pull.sum(0)

    def _add_gradient(self, x: Any, y: Any) -> Any:
        """Add half the gradient of the block's squared error, and return that error."""
        inputs, slopes, pull = self._forward(x)

        def slope_after(layer: int) -> Any:
            return slopes[layer] if slopes else self._signs(inputs[layer + 1])

        pull -= y
        loss, top = (pull * pull).sum(), len(inputs) - 1
        self._pull_on(top, inputs[top], pull)
        if top and y.shape[1] == 1:
            # The pull on the last hidden layer is slope ⊙ (r vᵀ). Moving r and v onto the other
            # factors of each product spares forming it.
            v = self.weights[top].T
            top -= 1
            slope = slope_after(top)
            self.gradients[top] += v * (slope.T @ (inputs[top] * pull))
            if top in self.biases:
                self.bias_gradients[top] += (v * (slope.T @ pull))[:, 0]
            if top:
                below = slope @ (v * self.weights[top])
                below *= pull
                pull = below
        elif top:
            pull = pull @ self.weights[top]
        for layer in reversed(range(top)):
            pull *= slope_after(layer)
            self._pull_on(layer, inputs[layer], pull)
            if layer:
                pull = pull @ self.weights[layer]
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
        return np.c_[x, np.ones(rows)] if run.biases else x, y

    sets = sample(run.size, run.rng("train", run.size)), sample(run.test_size, run.rng("test"))
    return train(ToyLearner(first_weights(run), *sets, run, device), run, surroundings, teacher.power)
