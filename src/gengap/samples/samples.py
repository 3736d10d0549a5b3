"""Rows, with their labels and what is known of how they belong together."""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import PurePath
from typing import Any

import numpy as np

from gengap.arrays import Array, numbered
from gengap.columns.coding import Feature, names_by_place, places_of
from gengap.columns.kinds import Column
from gengap.columns.steps import AsCategory, Keep
from gengap.errors import InputError, option
from gengap.rows.base import Rows
from gengap.rows.given import GivenRows
from gengap.samples.copies import merge_clusters
from gengap.samples.keys import Key
from gengap.samples.labels import class_name
from gengap.samples.splits import RandomSplit, Split
from gengap.samples.targets import Targets

FEW_COPIES = 0.02  # share of the rows
FEWEST_TO_HOLD_OUT = 4  # rows: two to train on and two to score
_ARRAYS = ("labels", "texts", "groups", "times", "weights", "copies", "interpolated")
_ROWS = ("inputs", "given", "words", "raw", "outputs", "media")


@dataclass(frozen=True, eq=False)
class Samples:
    """Inputs may stream. Everything else is in memory, with one entry a row."""

    name: str
    inputs: Rows  # numbers, the codes of categories, and NaN where missing; with a model, its features
    labels: Array | None = None  # as they were read: numbers, or text with "" for missing
    targets: Targets = field(default_factory=Targets)
    label_type: Any = None  # none of the labels, in the container and the type that the user has them in
    target: str | None = None  # what the labels are called
    has_unit: bool = False  # whether they were written with a unit or a currency
    class_order: tuple[str, ...] | None = None  # where the file numbers its classes
    features: tuple[Feature, ...] = ()  # the columns behind `inputs`, if those came from a table
    has_missing: bool = False
    given: GivenRows | None = None  # what the user's own script would have
    texts: Array | None = None  # a table's free text, until it is made into `words`
    words: Rows | None = None  # its TF-IDF weights, if there are other inputs
    raw: Rows | None = None  # what a model was given
    outputs: Rows | None = None  # and what it answered
    media: Any = None  # the images or texts behind the rows
    free_text: tuple[str, ...] = ()  # the columns behind `texts`
    table: Mapping[str, Column] = field(default_factory=dict)  # a table's columns as read, for the detectors
    ignored: frozenset[str] = frozenset()  # those of them that an option leaves out
    keys: tuple[Key, ...] = ()  # the groups, times and weights that options give
    masks: tuple[Callable[[Array], Array], ...] = ()  # each finds the part of a file's name that is its group
    group_parts: frozenset[str] = frozenset()  # what they find in the training rows' names
    private: frozenset[str] = frozenset()  # the columns whose values no answer may show
    groups: Array | None = None  # a group has the same number in the training and the test set
    times: Array | None = None
    weights: Array | None = None
    copies: Array | None = None  # numbered from 0; rows with one number are one sample
    interpolated: Array | None = None  # whether a row was made from others, as by SMOTE
    split_after_oversampling: bool = False  # if so, the model has seen traces of these rows
    origin: Array | None = None  # each row's place in its source, if rows were left out
    unlabelled: int = 0  # how many were left out because they have no label
    split: Split = field(default_factory=RandomSplit)

    def __post_init__(self) -> None:
        if not self.inputs.shape or not len(self.inputs) or not self.inputs.width:
            raise InputError(f"{self.name} has shape {self.inputs.shape}, but needs rows and features.")
        if self.labels is not None:
            self._check_length(self.labels, "labels")
        for key in self.keys:
            self._check_length(key.values, f"values of {option(key.role)}")

    def _check_length(self, values: Array, what: str) -> None:
        if not values.ndim or len(values) != len(self) or not values.size:
            raise InputError(
                f"{self.name} has {len(self):,} rows of inputs, but its {what} have shape {values.shape}. "
                "There must be one for each row."
            )

    def __len__(self) -> int:
        return len(self.inputs)

    @property
    def task(self) -> str:
        return "classification" if self.targets.classes else "regression"

    @property
    def columns(self) -> list[str]:
        """The name behind each column of `inputs`; its position, if it has no other."""
        return names_by_place(self.features) or list(map(str, range(self.inputs.width)))

    @property
    def categorical(self) -> Array:
        """Whether each column of `inputs` holds the codes of categories."""
        return np.isin(np.arange(self.inputs.width), places_of(self.features, "text"))

    @cached_property
    def held_groups(self) -> Array | None:
        """The groups that the split keeps whole, numbered from 0. Copies are in one group."""
        groups = self.split.groups(self)
        if groups is None or self.copies is None:
            return None if groups is None else numbered(groups)
        return numbered(merge_clusters(numbered(groups), self.copies))

    @property
    def clusters(self) -> Array | None:
        """The independent units, if rows are not."""
        return self.copies if self.held_groups is None else self.held_groups

    @property
    def units(self) -> int:
        return len(self) if self.clusters is None else int(self.clusters.max()) + 1

    @property
    def can_hold_out(self) -> bool:
        return len(self.distinct()) >= FEWEST_TO_HOLD_OUT and self.units >= 2

    def check_can_hold_out(self) -> None:
        if not self.can_hold_out:
            raise InputError(
                f"{self.name} has {len(self.distinct())} distinct row(s) in {self.units} group(s). "
                f"Holding rows out needs at least {FEWEST_TO_HOLD_OUT} rows and 2 groups."
            )

    def source_rows(self, index: Any) -> Any:
        """Where these rows stand in the user's data, counting from 0."""
        return index if self.origin is None else self.origin[index]

    def file_of(self, row: int) -> str | None:
        """The image file that a row came from."""
        return next(map(str, (self.raw or self.inputs).select(np.array([row])).files()), None)

    def shown_name(self, row: int) -> str | None:
        """The name of a row's image file as an answer may show it: no folders, and no group's part."""
        if (file := self.file_of(row)) is None:
            return None
        name = PurePath(file).name
        parts = [mask(np.array([file], object))[0] for mask in self.masks]
        parts += [part for part in self.group_parts if part in re.split(r"[\W_]+", name)]
        for part in sorted(filter(None, parts), key=len, reverse=True):
            name = name.replace(part, "…")
        return name

    def masked(self, message: str) -> str:
        """A message from the user's own code, with the quoted values of private columns left out."""
        frame: Any = self.given.values if self.given else None
        for name in self.private.intersection(getattr(frame, "columns", ())):
            import narwhals as nw

            cells = set(map(str, nw.from_native(frame, eager_only=True)[name].unique().to_list()))
            for quoted in cells.intersection(re.findall("'([^']*)'", message)):
                message = message.replace(f"'{quoted}'", f"[a value of {name!r}]")
        return message

    def select(self, kept: Array) -> "Samples":
        """The rows at the indices `kept`, in that order."""
        own = vars(self)
        parts: dict[str, Any] = {name: own[name][kept] for name in _ARRAYS if own[name] is not None}
        parts |= {name: own[name].select(kept) for name in _ROWS if own[name] is not None}
        parts["keys"] = tuple(key.select(kept) for key in self.keys)
        parts["table"] = {name: replace(one, values=one.values[kept]) for name, one in self.table.items()}
        if self.copies is not None:
            parts["copies"] = numbered(parts["copies"])
        return replace(self, **parts, targets=self.targets.select(kept), origin=self.source_rows(kept))

    def as_given(self) -> Any:
        """A copy of the inputs, for the user's own code."""
        inputs = self.inputs
        if self.given or not inputs.is_numeric or hasattr(inputs.values, "tocsr"):
            return (self.given or GivenRows(inputs.values)).take()
        return inputs.take() if inputs.is_sparse else inputs.whole().reshape(len(self), -1).copy()

    def portable(self) -> "Samples":
        """With only what a learner needs, to be sent to a worker."""
        everyone = np.arange(len(self))
        given = self.given and self.given.portable(everyone)
        split = self.split.for_tuning()  # without a test set's rows
        return replace(
            self,
            inputs=self.inputs.portable(everyone),
            given=given,
            raw=None,
            outputs=None,
            media=None,
            labels=None,
            keys=(),
            table={},
            split=split,
        )

    @property
    def has_repeats(self) -> bool:
        return self.copies is not None or self.interpolated is not None

    @property
    def has_many_repeats(self) -> bool:
        """Whether they are worth refits of their own. A few copies that stay together change no curve."""
        distinct = len(self) if self.copies is None else int(self.copies.max()) + 1
        return self.interpolated is not None or distinct < (1 - FEW_COPIES) * len(self)

    def distinct(self) -> "Samples":
        """One row for each set of copies, and none that was made from others."""
        if not self.has_repeats:
            return self
        kept = np.arange(len(self)) if self.copies is None else np.unique(self.copies, return_index=True)[1]
        kept = kept if self.interpolated is None else kept[~self.interpolated[kept]]
        return replace(self.select(np.sort(kept)), copies=None, interpolated=None)

    def without(self, columns: Collection[str]) -> "Samples":
        """Drop the inputs with these names. At least one must be left."""
        kept = np.flatnonzero([name not in columns for name in self.columns])
        return replace(
            self,
            inputs=self.inputs if len(kept) == self.inputs.width else Keep(kept)(self.inputs),
            features=tuple(feature for feature in self.features if feature.name not in columns),
            given=self.given and self.given.without(columns),
        )

    def with_category(self, name: str, numbers: Array) -> "Samples":
        """With a column of whole numbers as categories, of which the sorted `numbers` are the known ones."""
        category = Feature(name, "text", categories=tuple(map(class_name, numbers.tolist())))
        return replace(
            self,
            inputs=AsCategory(self.columns.index(name), numbers)(self.inputs),
            features=tuple(category if one.name == name else one for one in self.features),
        )
