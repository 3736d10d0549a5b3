"""What an adapter provides, and the options that all of them take."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, NamedTuple, TypedDict

import numpy as np
from scipy import special

from gengap.arrays import Array
from gengap.errors import InputError, first_line, listing
from gengap.models.images import Decoder
from gengap.networks.graph import Graph
from gengap.networks.layers import Shape
from gengap.rows.raw import Takes
from gengap.seeds import generator
from gengap.storage.atomic import PathLike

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
    classes: Sequence[str] | None  # the class of each of its outputs
    prompt: str | None  # goes before each text
    remote_code: bool | None  # allow a hub repository's own code to run


class Link(NamedTuple):
    """A last step from logits to probabilities, which the layer graph leaves out."""

    apply: Callable[[Array], Array]
    gain: float  # its Lipschitz constant
    each_alone: bool  # whether the probabilities need not sum to 1


SOFTMAX = Link(partial(special.softmax, axis=1), 0.5, each_alone=False)
SIGMOID = Link(special.expit, 0.25, each_alone=True)
PROBE_CELLS = 300_000
PROBE_ROWS = (10, 1100)
PROBE_SIZES = (0.1, 1, 1, 1, 10)  # of the random inputs on which a graph is checked


@dataclass(frozen=True)
class Traced:
    """A model as a layer graph, and the call of the very object that the user passed."""

    graph: Graph
    original: Callable[[Array], Array]
    link: Link | None = None
    tolerance: float = 1e-3

    def outputs(self, x: Array) -> Array:
        values = self.graph(x)
        return self.link.apply(values) if self.link else values

    def check(self, ours: Array, theirs: Array, name: str) -> None:
        """Refuse a graph whose outputs differ from the model's, since it would certify something else."""
        allowed = self.tolerance * (np.abs(theirs).max() + 1e-3)
        if ours.shape != theirs.shape or not np.abs(ours - theirs).max() <= allowed:
            raise InputError(
                f"The layers that gengap reads from {name} do not give its outputs, so it is not certified."
            )


class Adapter(ABC):
    """A model of some framework."""

    name: str
    takes: Takes = "array"
    columns: Sequence[str] | None = None
    column_types: Any = None  # of the user's frame, whose batches come as arrays
    classes: Sequence[str] | None = None  # the name of each output, where the model knows them
    input_shape: tuple[int, ...] | None = None  # where the model knows it
    output_kind: str | None = None  # where the model knows it
    batch_size = 64
    takes_objects = False  # whether images reach it undecoded
    resizes = False  # whether it brings images to the user's `input_shape` itself
    takes_bytes = False  # whether its inputs are whole numbers from 0 to 255
    is_pretrained = False  # whether it is a hub's general model, which never saw the user's rows
    source = b""  # the code that built it
    origin: tuple[Any, ModelOptions, bool]  # what `open_model` needs to open it again, in any folder
    estimator: Any = None  # a fitted estimator with no last layer, whose clone can be a learner

    def __init__(self, name: str, layer: str | None):
        self.name, self.layer = name, layer
        self.images = Decoder()

    @abstractmethod
    def run(self, batch: Any) -> Pass:
        """One forward pass. The framework's own errors may escape."""

    @abstractmethod
    def identity(self) -> Iterable[bytes] | None:
        """Everything that decides the features; None if that cannot be known."""

    def prompted(self, texts: Array, prompt: str) -> Array:
        return np.array([prompt + text for text in texts], object)

    def weight_bytes(self) -> Iterable[bytes] | None:
        """The bytes that a certificate hashes. They should be the same on every machine."""
        return self.identity()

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
        """Trace the model, and check the graph on random inputs. Callers check it on real rows too."""
        if self.input_shape and shape != self.input_shape:
            raise InputError(f"{self.name} takes samples of shape {self.input_shape}, not {shape}.")
        rng = generator()
        x = np.array([rng.normal(0, size, shape) for size in PROBE_SIZES], np.float32)
        many = int(np.clip(PROBE_CELLS // x[0].size, *PROBE_ROWS))
        with self.evaluating():
            traced = self.trace(shape)
            ours = traced.outputs(x)
            for count in (len(x), many):  # a trace cannot see a branch on the size of the batch
                rows = np.arange(count) % len(x)
                try:
                    theirs = np.reshape(traced.original(x[rows]), (count, -1))
                except Exception as error:  # the model's own code
                    raise InputError(
                        f"{self.name} cannot take a batch of shape {(count, *shape)}: {first_line(error)}."
                    ) from error
                traced.check(ours[rows], theirs, self.name)
        return traced

    def unknown_layer(self, names: Iterable[str]) -> InputError:
        return InputError(f"{self.name} has no layer {self.layer!r}. Its layers are {listing(names, 400)}.")


def leaves(output: Any) -> list[Any]:
    """The arrays in a model's output, be it one array, a tuple or a mapping; logits come first."""
    if isinstance(output, Mapping):
        output = [output[key] for key in sorted(output, key=lambda key: key != "logits")]
    if isinstance(output, tuple | list):
        return [leaf for part in output for leaf in leaves(part)]
    return [output] if hasattr(output, "shape") else []
