"""The images or texts behind the rows, whatever numbers a model or a learner makes of them."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from gengap.arrays import Array
from gengap.columns.coding import Feature
from gengap.rows.base import Rows

if TYPE_CHECKING:
    from gengap.samples.samples import Samples


@dataclass(frozen=True)
class Reading:
    """How images or texts became the inputs of their samples."""

    again: "Callable[[Samples, Rows], Samples] | None" = None  # the same for edited ones, if that can be done
    by_own_code: bool = False  # whether the user's own code gets them as they are
    by_pretrained: bool = False  # whether the inputs are features of a published model for another task


class Media(ABC):
    """Nothing here is fitted to the labels or to one set of rows, so it can judge whether two sets differ.

    Each method returns one row for each image or text.
    """

    kind: Literal["images", "texts"]
    reading: Reading

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def select(self, kept: Array) -> "Media":
        """The images or texts at the indices `kept`."""

    @abstractmethod
    def fingerprints(self) -> Array:
        """Points that are close for a flipped, shifted or re-saved image, and for a lightly edited text."""

    @abstractmethod
    def plain_features(self) -> Array:
        """Features that need no model: smoothed pixels, or word counts."""

    @abstractmethod
    def properties(self) -> tuple[tuple[Feature, ...], Array]:
        """Named columns that a person understands, such as brightness or length, and their values."""
