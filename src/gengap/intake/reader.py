"""From an opened source to samples: columns are coded, missing values handled, and the model run."""

from dataclasses import replace

import numpy as np

from gengap import limits
from gengap.arrays import Array
from gengap.columns.steps import OneHot, Scale, Step, Summary, apply
from gengap.errors import InputError, option
from gengap.formats.tables import Table
from gengap.intake.loaders import Loader
from gengap.intake.media import MediaFinder, Passing, in_given_form
from gengap.intake.missing import MissingValues
from gengap.intake.request import Demands, Request
from gengap.intake.sources import Source
from gengap.intake.tables import TableReader
from gengap.intake.words import Words
from gengap.models.extraction import Extractor
from gengap.models.on_workers import extract_rows
from gengap.models.opening import open_model
from gengap.progress import track
from gengap.rows.base import ArrayRows, Rows
from gengap.rows.given import GivenRows
from gengap.rows.spool import Spool
from gengap.runner.pool import Pool
from gengap.samples.samples import Samples
from gengap.storage.features_file import Checkpoints

LOADER_BATCH = 256


def needs_model(name: str) -> InputError:
    return InputError(
        f"{name} holds images or texts, which need a model, such as "
        f"{option('model', 'timm:resnet18.a1_in1k')} or "
        f"{option('model', 'hf:sentence-transformers/all-MiniLM-L6-v2')}."
    )


def _drained(loader: Loader) -> Rows:
    spool = Spool()
    for batch in track(loader.batches(LOADER_BATCH), "Reading batches", loader.total(LOADER_BATCH)):
        if isinstance(batch, dict) or batch.dtype == object:
            raise needs_model(loader.name)
        spool.add(batch)
    return spool.rows()


def _texts(inputs: Rows) -> Array | None:
    """The inputs as texts, if they are a list of texts and not of images' paths."""
    is_vector = not inputs.is_numeric and isinstance(inputs.values, np.ndarray) and inputs.values.ndim == 1
    if not is_vector or not isinstance(inputs.values[0], str) or inputs.select(np.arange(1)).files():
        return None
    return np.array([text if isinstance(text, str) else "" for text in inputs.values], object)


class Reader:
    """Reads a training set, and then others in the same way. `model_pool` runs the model."""

    def __init__(
        self, request: Request, model_pool: Pool | None = None, checkpoints: Checkpoints | None = None
    ):
        self.request = request
        self.model: Extractor | None = None
        self.demands = request.demands
        if request.model is not None:
            adapter = open_model(request.model, request.options, request.options.get("trust", False))
            self.model = Extractor(adapter, request.options, checkpoints)
            self.demands = Demands(columns=None if adapter.takes == "array" else adapter.columns)
        if request.task != "auto":
            self.demands = replace(self.demands, task=request.task)
        self._model_pool = model_pool
        self._table: TableReader | None = None
        self._first: Samples | None = None  # the training set, before the model
        self._words: Words | None = None
        self._width = 0  # and after it
        self._before_model: list[Step] = []
        self._after_model: list[Step] = []
        self._media = MediaFinder(self.model, self.demands.as_given)

    def training(self, source: Source, labelled: bool = True) -> Samples:
        """Unless `labelled`, labels are kept if they are there, but not looked for."""
        request = self.request
        if isinstance(source.inputs, Table):
            takes = self.model.takes if self.model else None
            self._table = TableReader(source, request.reading, self.demands, takes, labelled)
        self._first = first = self._samples(source, True, labelled)
        if self.demands.decomposes and not first.inputs.is_sparse:  # before a pass over a huge file
            limits.check_fit(len(first), first.inputs.width, is_sparse=False)
        self._missing = MissingValues(first, request.options.get("missing"), bool(self.model), request.pool)
        if self.model and first.categorical.any():
            self._before_model = [OneHot(first.inputs, np.flatnonzero(first.categorical))]
        samples = self._through_model(self._missing.apply(first), source)
        if samples.texts is not None and not self.demands.as_given:
            self._words = Words(samples.texts, samples.name)
            samples = self._words(samples)
        if self.model and request.standardize:
            summary = Summary.of(samples.inputs, request.pool)
            self._after_model = [Scale.fit(summary, samples.inputs, np.zeros(0, int))]
        self._width = samples.inputs.width
        return replace(samples, inputs=apply(self._after_model, samples.inputs))

    def has_labels(self, source: Source) -> bool:
        if source.labels is not None or isinstance(source.inputs, Loader):
            return True
        return isinstance(source.inputs, Table) and (
            self._table is None or self._table.has_labels(source.inputs)
        )

    def further(self, source: Source, labelled: bool) -> Samples:
        first = self._first
        assert first is not None
        if isinstance(source.inputs, Table) and self._table is None:
            raise InputError(f"{source.name} is a table, but {first.name} is not. Give both in one form.")
        samples = self._samples(source, labelled, labelled)
        samples = replace(
            samples, inputs=samples.inputs.like(first.inputs, samples.name), features=first.features
        )
        if not self.model and not self._words:
            self._check_width(samples)
        samples = self._through_model(self._missing.apply(samples), source)
        samples = self._words(samples) if self._words else samples
        self._check_width(samples)
        return replace(samples, inputs=apply(self._after_model, samples.inputs))

    def _check_width(self, samples: Samples) -> None:
        assert self._first is not None
        if samples.inputs.width != self._width:
            raise InputError(
                f"{samples.name} has {samples.inputs.width:,} features, but {self._first.name} has "
                f"{self._width:,}. Both must have the same features."
            )

    def _streams(self, source: Source) -> bool:
        """Whether a loader's batches go straight through the model, and are not kept."""
        if self.model is None or not isinstance(source.inputs, Loader):
            return False
        return not (self.request.demands.raw_inputs and self.model.takes == "array")

    def _samples(self, source: Source, keeps_labels: bool, needs_labels: bool) -> Samples:
        inputs = source.inputs
        labels = source.labels
        outputs = None
        media = None
        if isinstance(inputs, Table):
            assert self._table is not None
            samples = self._table.read(source, keeps_labels)
        else:
            if isinstance(loader := inputs, Loader):
                if self.model and self._streams(source):
                    size = self.model.batch_size
                    passing = Passing(loader.batches(size))
                    inputs, outputs = self.model.extract(passing, loader.total(size))
                    media = self._media.of_passing(passing, self._read_again)
                else:
                    inputs = _drained(loader)
                labels = loader.labels() if labels is None else labels
            assert isinstance(inputs, Rows)
            labels = labels if keeps_labels else None
            samples = Samples(source.name, inputs, labels, target=source.target, outputs=outputs)
            samples = replace(samples, keys=source.keys, given=source.given, texts=_texts(inputs))
            samples = replace(samples, label_type=source.label_type)
        if not self._streams(source):
            media = self._media.of(samples, self._read_again)
        if needs_labels and samples.labels is None:
            raise InputError(
                f"{source.name} has no labels. Pass (X, y), or a file of labels beside it; give "
                f"{option('target', -1)} if they are the last column; or put images in one subfolder a class."
            )
        return replace(samples, media=media)

    def _read_again(self, samples: Samples, rows: Rows) -> Samples:
        """The same samples, with inputs that are made from these edited images or texts."""
        if self.model:
            features, outputs = extract_rows(self.model, rows, None)
            return replace(samples, inputs=apply(self._after_model, features), outputs=outputs)
        if self._words:
            return self._words(replace(samples, inputs=rows, texts=rows.values))
        values = rows.whole()
        return replace(
            samples,
            inputs=ArrayRows(values) if rows.is_numeric else GivenRows(values),
            given=samples.given and in_given_form(values, samples.given),
            texts=None if samples.texts is None else values,
        )

    def _through_model(self, samples: Samples, source: Source) -> Samples:
        if self.model is None or self._streams(source):
            return samples
        raw = apply(self._before_model, samples.inputs)
        self.model.adapter.column_types = getattr(raw.values, "dtypes", None)
        features, outputs = extract_rows(self.model, raw, self._model_pool)
        return replace(
            samples,
            inputs=features,
            outputs=outputs,
            raw=raw,
            features=(),
            given=None,
            texts=None,
            has_missing=False,
        )
