"""The operations of the layer graph. Arrays have a batch axis first; `shape` leaves it out."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from gengap.arrays import Array
from gengap.networks.activations import Function
from gengap.networks.norms import convolution_norm, spectral_norm

Shape = tuple[int, ...]


class Linear(ABC):
    """A linear map of one input, plus `bias`."""

    bias: Array | float = 0.0

    @abstractmethod
    def apply(self, x: Array) -> Array: ...

    @abstractmethod
    def adjoint(self, y: Array) -> Array: ...

    @cached_property
    def norm(self) -> float:
        """An upper bound on the operator norm."""
        return self._norm()

    @abstractmethod
    def _norm(self) -> float: ...


class Dense(Linear):
    """`weight` (outputs, inputs) acts on the last axis."""

    def __init__(self, weight: Array, bias: Array | float = 0.0):
        self.weight, self.bias = weight, bias

    def apply(self, x: Array) -> Array:
        return x @ self.weight.T

    def adjoint(self, y: Array) -> Array:
        return y @ self.weight

    def _norm(self) -> float:
        return spectral_norm(self.weight)


class Scale(Linear):
    """Elementwise, with `factor` and `bias` broadcast against a sample."""

    def __init__(self, factor: Array, bias: Array | float):
        self.factor, self.bias = factor, bias

    def apply(self, x: Array) -> Array:
        return x * self.factor

    adjoint = apply  # type: ignore[assignment]

    def _norm(self) -> float:
        return float(np.abs(self.factor).max())

    def along(self, axis: int, shape: Shape) -> Array | None:
        """The factors as a vector, if they vary only along this axis of a sample."""
        moved = np.moveaxis(np.broadcast_to(self.factor, shape), axis, 0).reshape(shape[axis], -1)
        return moved[:, 0] if (moved == moved[:, :1]).all() else None


@dataclass(frozen=True)
class Window:
    """Where a kernel or a pool is laid, with one entry for each spatial axis."""

    stride: Shape
    padding: tuple[tuple[int, int], ...]
    dilation: Shape


class Convolution(Linear):
    """`kernel` is (groups, outputs, inputs, *taps); samples are (channels, *sides); padding is zero."""

    def __init__(self, kernel: Array, bias: Array | float, shape: Shape, window: Window):
        self.kernel, self.bias, self.shape, self.window = kernel, bias, shape, window

    def _patches(self, padded: Array) -> Array:
        """A view (rows, channels, *positions, *taps)."""
        window, taps = self.window, self.kernel.shape[3:]
        reach = [(size - 1) * gap + 1 for size, gap in zip(taps, window.dilation, strict=True)]
        view = sliding_window_view(padded, reach, tuple(range(2, padded.ndim)), writeable=True)
        return view[:, :, *(slice(None, None, step) for step in (*window.stride, *window.dilation))]

    def _padded(self, x: Array) -> Array:
        return np.pad(x, [(0, 0), (0, 0), *self.window.padding])

    def _columns_first(self, patches: Array) -> Array:
        """(channels, *taps, rows, *positions)."""
        axes = len(self.shape) - 1
        return patches.transpose(1, *range(2 + axes, 2 + 2 * axes), 0, *range(2, 2 + axes))

    def apply(self, x: Array) -> Array:
        columns = self._columns_first(self._patches(self._padded(x)))
        matrix, places = self.kernel.reshape(*self.kernel.shape[:2], -1), columns.shape[len(self.shape) :]
        result = matrix @ columns.reshape(len(matrix), matrix.shape[2], -1)
        return result.reshape(-1, *places).swapaxes(0, 1)

    def adjoint(self, y: Array) -> Array:
        padded = self._padded(np.zeros((len(y), *self.shape)))
        matrix = self.kernel.reshape(*self.kernel.shape[:2], -1)
        columns = self._columns_first(self._patches(padded))
        spread = (matrix.mT @ y.swapaxes(0, 1).reshape(*matrix.shape[:2], -1)).reshape(columns.shape)
        for tap in np.ndindex(self.kernel.shape[3:]):  # patches overlap, but not within one tap
            columns[(slice(None), *tap)] += spread[(slice(None), *tap)]
        inner = zip(self.window.padding, self.shape[1:], strict=True)
        return padded[:, :, *(slice(before, before + side) for (before, _), side in inner)]

    def _norm(self) -> float:
        return self.scaled_norm(1.0, 1.0)

    def scaled_norm(self, outputs: Array | float, inputs: Array | float) -> float:
        """The norm with each output and input channel multiplied by a factor."""
        groups, taps, window = len(self.kernel), (1,) * (len(self.shape) - 1), self.window
        kernel = self.kernel * (np.reshape(outputs, (groups, -1, 1, *taps)) if np.ndim(outputs) else outputs)
        kernel *= np.reshape(inputs, (groups, 1, -1, *taps)) if np.ndim(inputs) else inputs
        return convolution_norm(kernel, self.shape[1:], window.stride, window.padding, window.dilation)


class Average(Linear):
    """A matrix of weights along one axis of a sample. Pooling in several axes is several of these."""

    def __init__(self, matrix: Array, axis: int):
        self.matrix, self.axis = matrix, axis + 1

    def apply(self, x: Array) -> Array:
        return (x.swapaxes(self.axis, -1) @ self.matrix.T).swapaxes(self.axis, -1)

    def adjoint(self, y: Array) -> Array:
        return (y.swapaxes(self.axis, -1) @ self.matrix).swapaxes(self.axis, -1)

    def _norm(self) -> float:
        return spectral_norm(self.matrix)


class Gather(Linear):
    """Each output is one input, or 0 where `sources` is −1: reshapes, transposes and padding."""

    def __init__(self, sources: Array, shape: Shape):
        self.sources, self.shape = sources, shape

    def apply(self, x: Array) -> Array:
        return np.where(self.sources >= 0, x.reshape(len(x), -1)[:, self.sources], 0)

    def adjoint(self, y: Array) -> Array:
        size, places = math.prod(self.shape) + 1, self.sources.ravel() + 1
        return np.array([np.bincount(places, row.ravel(), size)[1:] for row in y]).reshape(
            len(y), *self.shape
        )

    def _norm(self) -> float:
        return math.sqrt(np.bincount(self.sources[self.sources >= 0], minlength=1).max())


@dataclass(frozen=True)
class Activation:
    function: Function

    @property
    def norm(self) -> float:
        return max(map(abs, self.function.slopes))


@dataclass(frozen=True, eq=False)
class Maximum:
    """Max pooling along one axis of a sample. Each row of `members` lists a window's places."""

    members: Array
    axis: int

    @property
    def norm(self) -> float:
        """An input that wins m overlapping windows is copied m times."""
        return math.sqrt(np.bincount(np.concatenate([np.unique(window) for window in self.members])).max())

    def winners(self, x: Array) -> Array:
        """The index of each window's maximum, for `np.take_along_axis`."""
        best = np.take(x, self.members, self.axis + 1).argmax(self.axis + 2)
        return self.members[np.arange(len(self.members)).reshape(-1, *[1] * (x.ndim - self.axis - 2)), best]


@dataclass(frozen=True)
class Sum:
    """Of inputs with one shape."""


@dataclass(frozen=True)
class Concatenation:
    axis: int  # of a sample


Layer = Linear | Activation | Maximum | Sum | Concatenation
