"""The one way in for data."""

from dataclasses import replace
from typing import Any

from gengap.data.dataset import Dataset
from gengap.data.encoding import TableEncoder
from gengap.data.missing import MissingValues
from gengap.data.options import ReadOptions, check_options
from gengap.data.sources import Source, is_path, open_source, read_labels
from gengap.data.tables import Table
from gengap.errors import InputError


class Reader:
    """Reads a training set, and then test or unlabelled sets in the same encoding.

    `notes` collects every decision that was made on the user's behalf.
    """

    def __init__(self, options: ReadOptions):
        check_options(options)
        self.options = options
        self.notes: list[str] = []
        self._missing = MissingValues(options.get("missing") or "refuse", self.notes)
        self._encoder: TableEncoder | None = None
        self._first: Dataset | None = None
        self._bundled_test: Source | None = None

    def training(self, value: Any, labelled: bool = True) -> Dataset:
        source = open_source(value, "The training set", self.options, labelled, self.notes)
        self._bundled_test = source.test
        if isinstance(source.inputs, Table):
            self.notes += source.inputs.notes
            options = self.options
            if source.labels is not None:  # `target` then names a column of the labels' own file
                options = {**options, "target": None}
            self._encoder = TableEncoder(
                source.inputs, options, labelled and source.labels is None, self.notes
            )
        data, groups = self._encode(source, labelled), self.options.get("groups")
        if groups is not None and data.groups is None:
            data = replace(data, groups=read_labels(groups, {}, self.notes))
        if data.groups is not None and data.groups.ndim != 1:
            raise InputError(f"groups must have one value a row, but has shape {data.groups.shape}.")
        self._first = self._missing.apply(data)
        return self._first

    def test(self, value: Any) -> Dataset | None:
        """The given test set, or the one that came with the training set."""
        if value is not None:
            return self.further(value, "The test set", labelled=True)
        if self._bundled_test is None:
            return None
        self.notes.append(f"The test set is {self._bundled_test.name}.")
        return self._like_training(self._bundled_test, labelled=True)

    def further(self, value: Any, name: str, labelled: bool) -> Dataset:
        source = open_source(value, name, {**self.options, "groups": None}, labelled, self.notes)
        if source.test is not None and labelled and is_path(value):
            source = source.test
        return self._like_training(source, labelled)

    def _like_training(self, source: Source, labelled: bool) -> Dataset:
        assert self._first is not None
        if isinstance(source.inputs, Table):
            self.notes += source.inputs.notes
            if self._encoder is None:
                raise InputError(
                    f"{source.name} is a table, but {self._first.name} is not. Give both in one form."
                )
        data = self._encode(source, labelled)
        if data.inputs.width != self._first.inputs.width:
            raise InputError(
                f"{data.name} has {data.inputs.width:,} features, but {self._first.name} has "
                f"{self._first.inputs.width:,}. Both must have the same features."
            )
        return self._missing.apply(data)

    def _encode(self, source: Source, labelled: bool) -> Dataset:
        labels = source.labels if labelled else None
        if isinstance(source.inputs, Table):
            assert self._encoder is not None
            data = self._encoder.encode(source.inputs, labels, labelled)
        else:
            data = Dataset(source.name, source.inputs, labels, source.groups, source.target)
        if labelled and data.labels is None:
            raise InputError(
                f"{source.name} has no labels. Pass (X, y); on the command line, give --labels FILE "
                "(--test-labels for the test set), or --target -1 if they are the last column."
            )
        return data
