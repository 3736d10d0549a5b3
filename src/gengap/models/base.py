"""What an adapter provides, and the options that all of them take."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Literal, TypedDict

from gengap.arrays import Array
from gengap.data.atomic import PathLike
from gengap.data.raw import Takes
from gengap.errors import InputError, listing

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


class Adapter(ABC):
    """A model of some framework."""

    name: str
    takes: Takes = "array"
    columns: Sequence[str] | None = None
    classes: Sequence[str] | None = None  # the name of each output, where the model knows them
    input_shape: tuple[int, ...] | None = None  # where the model knows it
    batch_size = 64
    takes_objects = False  # whether images reach it undecoded
    source = b""  # the code that built it

    def __init__(self, name: str, layer: str | None):
        self.name, self.layer = name, layer
        self.notes: list[str] = []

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

    def unknown_layer(self, names: Iterable[str]) -> InputError:
        return InputError(f"{self.name} has no layer {self.layer!r}. Its layers are {listing(names, 400)}.")

    def note_features(self, where: str, width: int) -> None:
        self.notes.append(f"Features: {where}, {width:,} wide. --layer chooses another.")


def leaves(output: Any) -> list[Any]:
    """The arrays in a model's output, be it one array, a tuple or a mapping; logits come first."""
    if isinstance(output, Mapping):
        output = [output[key] for key in sorted(output, key=lambda key: key != "logits")]
    if isinstance(output, tuple | list):
        return [leaf for part in output for leaf in leaves(part)]
    return [output] if hasattr(output, "shape") else []
