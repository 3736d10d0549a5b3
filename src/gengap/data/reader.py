"""The one way in for data."""

from dataclasses import replace
from typing import Any

from gengap import limits
from gengap.arrays import spans
from gengap.data.dataset import Dataset
from gengap.data.encoding import TableEncoder
from gengap.data.labels import read_labels
from gengap.data.loaders import Loader
from gengap.data.missing import MissingValues
from gengap.data.options import ReadOptions, check_options
from gengap.data.raw import Embedder, ObjectRows
from gengap.data.sources import Source, open_source
from gengap.data.spool import Spool
from gengap.data.tables import Table
from gengap.errors import InputError
from gengap.progress import track

LOADER_BATCH = 256


class Reader:
    """Reads a training set, and then test or unlabelled sets in the same encoding.

    With a model, a data set's `inputs` are the model's features. `notes` collects every decision
    that was made on the user's behalf. A loader's own batches are kept only with `keep_inputs`.
    """

    def __init__(self, options: ReadOptions, model: Embedder | None = None, keep_inputs: bool = False):
        check_options(options)
        self.options, self.model = options, model
        self._streams = model is not None and not (keep_inputs and model.takes == "array")
        self.notes: list[str] = []
        self._missing = MissingValues(options.get("missing") or "refuse", self.notes)
        self._encoder: TableEncoder | None = None
        self._first: Dataset | None = None
        self._bundled_test: Source | None = None

    def training(self, value: Any, labelled: bool = True) -> Dataset:
        """Unless `labelled`, labels are kept if they are there, but not looked for."""
        source = open_source(
            value, "The training set" if labelled else "The input", self.options, labelled, self.notes
        )
        self._bundled_test = source.test
        if isinstance(source.inputs, Table):
            options = self.options
            if source.labels is not None:  # `target` then names a column of the labels' own file
                options = {**options, "target": None}
            self.notes += source.inputs.notes
            self._encoder = TableEncoder(
                source.inputs, options, labelled and source.labels is None, self.notes, self.model
            )
        data, groups = self._encode(source, labelled, keep_labels=True), self.options.get("groups")
        if groups is not None and data.groups is None:
            data = replace(data, groups=read_labels(groups, {}, self.notes))
        if data.groups is not None and data.groups.ndim != 1:
            raise InputError(f"groups must have one value a row, but has shape {data.groups.shape}.")
        if labelled and self.model is None:  # before the first pass over what may be a huge file
            limits.check_fit(len(data), data.inputs.width)
        self._first = self._finish(data, source)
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
        return self._like_training(source.test if source.test and labelled else source, labelled)

    def _like_training(self, source: Source, labelled: bool) -> Dataset:
        assert self._first is not None
        if isinstance(source.inputs, Table):
            self.notes += source.inputs.notes
            if self._encoder is None:
                raise InputError(
                    f"{source.name} is a table, but {self._first.name} is not. Give both in one form."
                )
        data = self._encode(source, labelled, keep_labels=labelled)
        if self.model is None:
            self._check_width(data, self._first)
        return self._check_width(self._finish(data, source), self._first)

    @staticmethod
    def _check_width(data: Dataset, first: Dataset) -> Dataset:
        if data.inputs.width != first.inputs.width:
            raise InputError(
                f"{data.name} has {data.inputs.width:,} features, but {first.name} has "
                f"{first.inputs.width:,}. Both must have the same features."
            )
        return data

    def _encode(self, source: Source, labelled: bool, keep_labels: bool) -> Dataset:
        labels = source.labels if keep_labels else None
        if isinstance(source.inputs, Table):
            assert self._encoder is not None
            data = self._encoder.encode(source.inputs, labels, keep_labels)
        elif isinstance(source.inputs, Loader):
            data = self._drain(source.inputs)
            data = data if keep_labels and labels is None else replace(data, labels=labels)
        else:
            data = Dataset(source.name, source.inputs, labels, source.groups, source.target)
        if labelled and data.labels is None:
            raise InputError(
                f"{source.name} has no labels. Pass (X, y); on the command line, give --labels FILE "
                "(--test-labels for the test set), --target -1 if they are the last column, "
                "or put images in one subfolder a class."
            )
        return data

    def _drain(self, loader: Loader) -> Dataset:
        if self.model and self._streams:
            size = self.model.batch_size
            features, outputs = self.model.extract(loader.batches(size), loader.total(size))
            return Dataset(loader.name, features, loader.labels(), outputs=outputs)
        spool = Spool()
        for batch in track(loader.batches(LOADER_BATCH), "Reading batches", loader.total(LOADER_BATCH)):
            if isinstance(batch, dict) or batch.dtype == object:
                raise _needs_model(loader.name)
            spool.add(batch)
        return Dataset(loader.name, spool.rows(), loader.labels())

    def _finish(self, data: Dataset, source: Source) -> Dataset:
        """Deal with missing values, and run the model unless a loader has already been through it."""
        if self.model is None and isinstance(data.inputs, ObjectRows):
            raise _needs_model(data.name)
        data = self._missing.apply(data)
        if self.model is None or (self._streams and isinstance(source.inputs, Loader)):
            return data
        parts = spans(len(data), self.model.batch_size)
        features, outputs = self.model.extract(map(data.inputs.read, parts), len(parts))
        return replace(data, inputs=features, outputs=outputs, raw=data.inputs, columns=None)


def _needs_model(name: str) -> InputError:
    return InputError(
        f"{name} holds images or texts, which need a model, such as --model timm:resnet18.a1_in1k "
        "or --model hf:sentence-transformers/all-MiniLM-L6-v2."
    )
