"""What an adapter provides, and the options that all of them take."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Literal, TypedDict

import numpy as np

from gengap.arrays import Array
from gengap.data.atomic import PathLike
from gengap.data.raw import Takes
from gengap.errors import InputError, first_line, listing
from gengap.networks.graph import Graph
from gengap.networks.layers import Shape
from gengap.notes import Notes, Topic

Pass = tuple[Array, Array | None]  # features (rows, N), and the model's own outputs (rows, Q)


class ModelOptions(TypedDict, total=False):
    """See docs/models.md."""

    layer: str | None  # use this module's output as the features
    weights: PathLike | None  # for file.py:function
    device: str | None  # "auto", "cpu", "cuda", "cuda:1" or "mps"
    batch_size: int | None
    input_shape: Sequence[int] | None  # of one sample
    input_scale: float | None  # inputs are multiplied by it
    outputs: Literal["auto", "logits", "probabilities", "scores"] | None  # what a classifier puts out


@dataclass(frozen=True)
class Traced:
    """A model as a layer graph, and the model's own way of computing the same outputs."""

    graph: Graph
    original: Callable[[Array], Array]
    stops_at_logits: bool = False  # the graph leaves out a final softmax
    tolerance: float = 1e-3


class Adapter(ABC):
    """A model of some framework."""

    name: str
    takes: Takes = "array"
    columns: Sequence[str] | None = None
    classes: Sequence[str] | None = None  # the name of each output, where the model knows them
    input_shape: tuple[int, ...] | None = None  # where the model knows it
    output_kind: str | None = None  # where the model knows it
    batch_size = 64
    takes_objects = False  # whether images reach it undecoded
    source = b""  # the code that built it
    estimator: Any = None  # a fitted estimator with no last layer, whose clone can be a learner

    def __init__(self, name: str, layer: str | None):
        self.name, self.layer = name, layer
        self.notes = Notes()

    @abstractmethod
    def run(self, batch: Any) -> Pass:
        """One forward pass. The framework's own errors may escape."""

    @abstractmethod
    def identity(self) -> Iterable[bytes] | None:
        """Everything that decides the features; None if that cannot be known."""

    @contextmanager
    def evaluating(self) -> Iterator[None]:
        """Put the model in a state to be run, and leave it as it was."""
        yield

    def size(self) -> int:
        """The number of weights, where that could make tracing slow."""
        return 0

    def likely_shape(self) -> Shape | None:
        return self.input_shape

    def trace(self, shape: Shape) -> Traced:
        raise InputError(f"gengap cannot see the layers of {self.name}, so it cannot be certified.")

    def verified_trace(self, shape: Shape) -> Traced:
        """A graph that disagrees with its model would certify something else, so it is refused."""
        if self.input_shape and shape != self.input_shape:
            raise InputError(f"{self.name} takes samples of shape {self.input_shape}, not {shape}.")
        with self.evaluating():
            traced, x = (
                self.trace(shape),
                np.random.default_rng(0).normal(size=(3, *shape)).astype(np.float32),
            )
            try:
                theirs = np.reshape(traced.original(x), (3, -1))
            except Exception as error:  # the model's own code
                raise InputError(
                    f"{self.name} cannot take a batch of shape {x.shape}: {first_line(error)}."
                ) from error
        ours = traced.graph(x)
        if ours.shape != theirs.shape or not np.abs(ours - theirs).max() <= traced.tolerance * (
            np.abs(theirs).max() + 1e-3
        ):
            raise InputError(
                f"The layers that gengap reads from {self.name} do not give its outputs, so it is not "
                "certified."
            )
        return traced

    def unknown_layer(self, names: Iterable[str]) -> InputError:
        return InputError(f"{self.name} has no layer {self.layer!r}. Its layers are {listing(names, 400)}.")

    def note(self, text: str) -> None:
        self.notes.add(text, topic=Topic.MODEL)

    def note_features(self, where: str, width: int) -> None:
        self.notes.add(f"Features: {where}, {width:,} wide. --layer chooses another.", topic=Topic.FEATURES)


def leaves(output: Any) -> list[Any]:
    """The arrays in a model's output, be it one array, a tuple or a mapping; logits come first."""
    if isinstance(output, Mapping):
        output = [output[key] for key in sorted(output, key=lambda key: key != "logits")]
    if isinstance(output, tuple | list):
        return [leaf for part in output for leaf in leaves(part)]
    return [output] if hasattr(output, "shape") else []
