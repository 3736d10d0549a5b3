"""The one way in for data."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from gengap import limits
from gengap.errors import InputError
from gengap.formats.libsvm import IndexedRows
from gengap.formats.options import ReadOptions, check_options
from gengap.formats.tables import Table
from gengap.intake.encoding import TableEncoder
from gengap.intake.labels import read_labels
from gengap.intake.loaders import Loader
from gengap.intake.missing import MissingValues
from gengap.intake.sources import Source, open_source
from gengap.notes import Notes
from gengap.progress import track
from gengap.rows.given import GivenRows
from gengap.rows.passes import Workers
from gengap.rows.raw import Form, ObjectRows, Wanted
from gengap.rows.sparse import SparseRows
from gengap.rows.spool import Spool
from gengap.samples.dataset import Dataset

LOADER_BATCH = 256


class Reader:
    """Reads a training set, and then test or unlabelled sets in the same encoding.

    `notes` collects every decision that was made on the user's behalf.
    """

    def __init__(self, options: ReadOptions, wanted: Wanted | None = None, workers: Workers | None = None):
        check_options(options)
        self.options = options
        self.wanted = wanted or Wanted()
        self.notes = Notes()
        self._missing = MissingValues(options.get("missing"), self.wanted.form, self.notes, workers)
        self._encoder: TableEncoder | None = None
        self._first: Dataset | None = None
        self._indexed: IndexedRows | None = None
        self._bundled_test: Source | None = None

    def open_training(self, value: Any, labelled: bool, name: str = "The training set") -> Source:
        name = name if labelled else "The input"
        return open_source(value, name, self.options, labelled, self.notes, self.wanted.form)

    def open_test(self, value: Any) -> Source | None:
        """The given test set, or the one that came with the training set."""
        if value is not None:
            source = self._open_further(value, "The test set", labelled=True)
            return source.test or source
        if self._bundled_test is not None:
            self.notes.add(f"The test set is {self._bundled_test.name}.")
        return self._bundled_test

    def open_unlabelled(self, value: Any) -> Source:
        return self._open_further(value, "The unlabelled set", labelled=False)

    def _open_further(self, value: Any, name: str, labelled: bool) -> Source:
        groups = self.options.get("groups")
        options: ReadOptions = {**self.options, "groups": groups if isinstance(groups, str) else None}
        return open_source(value, name, options, labelled, self.notes, self.wanted.form)

    def training(self, value: Any, labelled: bool = True) -> Dataset:
        """Unless `labelled`, labels are kept if they are there, but not looked for."""
        source = self.open_training(value, labelled)
        self._bundled_test = source.test
        self._indexed = source.inputs if isinstance(source.inputs, IndexedRows) else None
        if isinstance(source.inputs, Table):
            options = self.options
            if source.labels is not None:  # `target` then names a column of the labels' own file
                options = {**options, "target": None}
            self.notes.add(*source.inputs.notes)
            needs_target = labelled and source.labels is None
            self._encoder = TableEncoder(source.inputs, options, needs_target, self.notes, self.wanted)
        data = self._encode(source, labelled, keep_labels=True)
        groups = self.options.get("groups")
        if groups is not None and data.groups is None:
            if isinstance(groups, str) and not Path(groups).expanduser().exists() and "*" not in groups:
                raise InputError(f"{source.name} has no array {groups!r} of groups, and that is no file.")
            data = replace(data, groups=read_labels(groups, {}, self.notes))
        if data.groups is not None and data.groups.ndim != 1:
            raise InputError(f"groups must have one value a row, but has shape {data.groups.shape}.")
        if labelled and self.wanted.decomposes:  # before the first pass over what may be a huge file
            limits.check_fit(len(data), data.inputs.width, data.inputs.is_sparse)
        self._first = self._finish(data)
        return self._first

    def like_training(self, source: Source, labelled: bool) -> Dataset:
        assert self._first is not None
        if isinstance(source.inputs, Table):
            self.notes.add(*source.inputs.notes)
            if self._encoder is None:
                raise InputError(
                    f"{source.name} is a table, but {self._first.name} is not. Give both in one form."
                )
        if isinstance(source.inputs, IndexedRows) and self._indexed is not None:
            source = replace(source, inputs=source.inputs.like(self._indexed, source.name, self.notes))
        data = self._encode(source, labelled, keep_labels=labelled)
        if self.wanted.takes is None:
            check_width(data, self._first)
        return self._finish(data)

    def _encode(self, source: Source, labelled: bool, keep_labels: bool) -> Dataset:
        labels = source.labels if keep_labels else None
        if isinstance(source.inputs, Table):
            assert self._encoder is not None
            data = self._encoder.encode(source.inputs, labels, keep_labels)
        elif isinstance(source.inputs, Loader):
            data = _drain(source.inputs)
            data = data if keep_labels and labels is None else replace(data, labels=labels)
        else:
            data = Dataset(
                source.name, source.inputs, labels, source.groups, source.target, outputs=source.outputs
            )
        if labelled and data.labels is None:
            raise InputError(
                f"{source.name} has no labels. Pass (X, y); on the command line, give --labels FILE "
                "(--test-labels for the test set), --target -1 if they are the last column, "
                "or put images in one subfolder a class."
            )
        return data

    def _finish(self, data: Dataset) -> Dataset:
        if self.wanted.takes is None and isinstance(data.inputs, ObjectRows):
            if self.wanted.form is not Form.GIVEN:
                raise _needs_model(data.name)
            data = replace(data, inputs=GivenRows(data.inputs.values))
        elif self.wanted.form is Form.GIVEN and isinstance(data.inputs, SparseRows):
            data = replace(data, inputs=GivenRows(data.inputs.values))
        elif self.wanted.keeps_shape and not isinstance(data.inputs, GivenRows):
            limits.check_bytes(len(data) * data.inputs.read(slice(0, 1)).nbytes, f"the rows of {data.name}")
            data = replace(data, inputs=GivenRows(data.inputs.read(slice(0, len(data)))))
        return self._missing.apply(data)


def check_width(data: Dataset, first: Dataset) -> None:
    if data.inputs.width != first.inputs.width:
        raise InputError(
            f"{data.name} has {data.inputs.width:,} features, but {first.name} has "
            f"{first.inputs.width:,}. Both must have the same features."
        )


def _drain(loader: Loader) -> Dataset:
    spool = Spool()
    for batch in track(loader.batches(LOADER_BATCH), "Reading batches", loader.total(LOADER_BATCH)):
        if isinstance(batch, dict) or batch.dtype == object:
            raise _needs_model(loader.name)
        spool.add(batch)
    return Dataset(loader.name, spool.rows(), loader.labels())


def _needs_model(name: str) -> InputError:
    return InputError(
        f"{name} holds images or texts, which need a model, such as --model timm:resnet18.a1_in1k "
        "or --model hf:sentence-transformers/all-MiniLM-L6-v2."
    )
