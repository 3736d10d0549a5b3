"""Frameworks' operations as layers. Axes are counted as frameworks do, with the batch as axis 0."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gengap.arrays import Array, as_finite
from gengap.errors import InputError
from gengap.networks.activations import Function
from gengap.networks.graph import Graph
from gengap.networks.layers import (
    Activation,
    Average,
    Concatenation,
    Convolution,
    Dense,
    Gather,
    Layer,
    Maximum,
    Scale,
    Shape,
    Sum,
    Window,
)


def unsupported(operation: str) -> InputError:
    return InputError(f"No Lipschitz bound is known here for {operation}, so the model cannot be certified.")


def _weights(values: Any) -> Array:
    if isinstance(values, Value):
        raise unsupported("a layer whose weights depend on the input")
    return as_finite(values, "A weight of the model")


@dataclass(frozen=True)
class Value:
    """A tensor that depends on the input. Each method adds to the graph, and returns the result."""

    graph: Graph
    index: int
    batch: int  # the number of rows with which the model was traced

    @classmethod
    def start(cls, shape: Shape, batch: int = 1) -> "Value":
        return cls(Graph(shape), 0, batch)

    def finish(self) -> Graph:
        self.graph.output = self.index
        return self.graph

    @property
    def shape(self) -> Shape:
        return self.graph.shapes[self.index]

    def _then(self, layer: Layer, *others: "Value") -> "Value":
        index = self.graph.add(layer, self.index, *(other.index for other in others))
        return Value(self.graph, index, self.batch)

    def axis(self, axis: int) -> int:
        """Convert a framework's axis, which counts the batch, to an axis of one sample."""
        if not (axis := axis % (len(self.shape) + 1)):
            raise unsupported("an operation across the batch")
        return axis - 1

    def dense(self, weight: Any, bias: Any = None) -> "Value":
        self.axis(-1)
        return self._then(Dense(_weights(weight), 0.0 if bias is None else self._constant(bias)))

    def activate(self, function: Function) -> "Value":
        return self._then(Activation(function))

    def _constant(self, values: Any) -> Array:
        array = _weights(values)
        if array.ndim > len(self.shape) and math.prod(array.shape[: array.ndim - len(self.shape)]) > 1:
            raise unsupported("a constant that differs along the batch")
        return array.reshape(array.shape[max(array.ndim - len(self.shape), 0) :])

    def _broadcast(self, shape: Shape) -> "Value":
        return self.rearrange(lambda places: np.broadcast_to(places, shape))

    def scale(self, factor: Any = 1.0, bias: Any = 0.0) -> "Value":
        if isinstance(factor, Value):
            raise unsupported("mul or div of two tensors that both depend on the input")
        factor, bias = self._constant(factor), self._constant(bias)
        shape = np.broadcast_shapes(self.shape, factor.shape, bias.shape)
        return self._broadcast(shape)._then(Scale(factor, bias))

    def plus(self, other: Any, factor: float = 1) -> "Value":
        if not isinstance(other, Value):
            return self.scale(bias=factor * _weights(other))
        if len(self.shape) != len(other.shape):
            raise unsupported("a sum that broadcasts across the batch")
        shape = np.broadcast_shapes(self.shape, other.shape)
        scaled = other if factor == 1 else other.scale(factor)
        return self._broadcast(shape)._then(Sum(), scaled._broadcast(shape))

    def batch_norm(self, weight: Any, bias: Any, mean: Any, variance: Any, epsilon: float) -> "Value":
        factor = (1 if weight is None else _weights(weight)) / np.sqrt(_weights(variance) + epsilon)
        shift = (0 if bias is None else _weights(bias)) - factor * _weights(mean)
        return self.scale(*(values.reshape(-1, *[1] * (len(self.shape) - 1)) for values in (factor, shift)))

    def concatenate(self, others: Sequence[Any], axis: int) -> "Value":
        if not all(isinstance(other, Value) for other in others):
            raise unsupported("concatenation with a constant")
        return self._then(Concatenation(self.axis(axis)), *others) if others else self

    def rearrange(self, move: Callable[[Array], Array]) -> "Value":
        """Apply a reshaping or indexing function, given by what it does to indices. Index −1 gives 0."""
        places = np.arange(math.prod(self.shape)).reshape(self.shape)
        moved = np.asarray(move(places))
        return self if np.array_equal(moved, places) else self._then(Gather(moved, self.shape))

    def reshape(self, shape: Sequence[int]) -> "Value":
        """Reshape each sample. `shape` includes the batch."""
        if not shape or shape[0] != self.batch:
            raise unsupported("a reshape across the batch")
        return self.rearrange(lambda places: places.reshape(shape[1:]))

    def permute(self, axes: Sequence[int]) -> "Value":
        return self.rearrange(lambda places: places.transpose([self.axis(axis) for axis in axes[1:]]))

    def pad(self, widths: Sequence[tuple[int, int]], mode: Any, fill: float = 0) -> "Value":
        """Pad the last axes by `widths`, in one of NumPy's modes."""
        if len(widths) > len(self.shape) or fill or min(map(min, widths), default=0) < 0:
            raise unsupported("padding that is negative, not zero, or along the batch")
        widths = [(0, 0)] * (len(self.shape) - len(widths)) + list(widths)
        return self.rearrange(lambda places: np.pad(places + 1, widths, mode) - 1)

    def convolve(self, kernel: Any, bias: Any, window: Window, groups: int) -> "Value":
        kernel = _weights(kernel)
        if kernel.ndim != len(self.shape) + 1:
            raise unsupported("a convolution across the batch")
        bias = 0.0 if bias is None else _weights(bias).reshape(-1, *[1] * (kernel.ndim - 2))
        grouped = kernel.reshape(groups, -1, *kernel.shape[1:])
        return self._then(Convolution(grouped, bias, self.shape, window))

    def _pool_axis(self, axis: int, windows: Sequence[Array], divisors: Sequence[int] | None) -> "Value":
        """Pool along one axis: each window's maximum, or its sum over its divisor if `divisors` are given."""
        if divisors is None:
            longest = max(map(len, windows))
            return self._then(Maximum(np.array([np.resize(window, longest) for window in windows]), axis))
        rows = [
            np.bincount(window, minlength=self.shape[axis]) / d
            for window, d in zip(windows, divisors, strict=True)
        ]
        return self._then(Average(np.array(rows), axis))

    def pool(
        self, sizes: Sequence[int], window: Window, ceil: bool, average: bool, count_padding: bool = False
    ) -> "Value":
        value = self
        settings = zip(sizes, *vars(window).values(), strict=True)
        for axis, (size, step, (before, after), dilation) in enumerate(settings, -len(sizes)):
            side = self.shape[axis := self.axis(axis)]
            room = side + before + after - (size - 1) * dilation - 1
            starts = np.arange((-(-room // step) if ceil else room // step) + 1) * step - before
            places = [start + np.arange(size) * dilation for start in starts[starts < side]]
            inside = [p[(p >= 0) & (p < side)] for p in places]
            if not all(map(len, inside)):
                raise unsupported("a pooling window that holds only padding")
            divisors = (
                [int((p < side + after).sum()) for p in places] if count_padding else list(map(len, inside))
            )
            value = value._pool_axis(axis, inside, divisors if average else None)
        return value

    def adaptive_pool(self, sizes: dict[int, int], average: bool) -> "Value":
        """`sizes` gives the new length of some axes. Windows overlap unless it divides the old one."""
        value = self
        for axis, size in sizes.items():
            side = self.shape[axis := self.axis(axis)]
            windows = [np.arange(i * side // size, -(-(i + 1) * side // size)) for i in range(size)]
            value = value._pool_axis(axis, windows, list(map(len, windows)) if average else None)
        return value

    def mean(self, axes: Sequence[int], keep: bool) -> "Value":
        pooled = self.adaptive_pool(dict.fromkeys(axes or [0], 1), average=True)
        return (
            pooled if keep else pooled.rearrange(lambda places: places.squeeze(tuple(map(self.axis, axes))))
        )
