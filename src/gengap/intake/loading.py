"""From what the user passed to the inputs that a learner sees."""

from dataclasses import replace

from gengap.errors import option
from gengap.formats.tables import Table
from gengap.intake.loaders import Loader
from gengap.intake.reader import Reader, check_width
from gengap.intake.request import Request
from gengap.intake.runs import check_not_runs
from gengap.intake.scaling import Scaling
from gengap.intake.sources import Source
from gengap.models.extraction import Extractor
from gengap.models.on_workers import extract_rows
from gengap.models.opening import open_model
from gengap.notes import Notes
from gengap.rows.raw import Form, Wanted
from gengap.samples.dataset import Dataset
from gengap.storage.features_file import Checkpoints


class FeatureLoader:
    """Loads the training set, and then others through the same encoding, model and scale."""

    def __init__(self, request: Request, checkpoints: Checkpoints | None = None):
        options = request.options
        self.request = request
        self.model: Extractor | None = None
        wanted = Wanted(
            columns=request.demands.columns,
            form=request.demands.form,
            keeps_shape=request.demands.keeps_shape,
            decomposes=request.demands.decomposes,
        )
        if request.model is not None:
            adapter = open_model(request.model, options, options.get("trust", False))
            self.model = Extractor(adapter, options, checkpoints)
            wanted = Wanted(takes=adapter.takes, columns=adapter.columns)
        wanted = replace(wanted, classifies=request.task == "classification")
        self._reader = Reader(request.reading, wanted, request.pool)
        self.notes = self._reader.notes
        self._first: Dataset | None = None
        self._scaling: Scaling | None = None

    def all_notes(self) -> Notes:
        return Notes([*self.notes, *(self.model.adapter.notes if self.model else ())])

    def training(self, labelled: bool = True) -> Dataset:
        source = self._reader.open_training(self.request.train, labelled, self.request.name)
        if self.request.may_be_runs and isinstance(source.inputs, Table):
            check_not_runs(source.inputs)
        data = self._reader.training(self._streamed(source), labelled)
        self._first = self._features(data, source)
        demands = self.request.demands
        if self.request.standardize and (self.model or demands.form is Form.NUMBERS):
            self._scaling = Scaling.of(self._first.inputs, self.request.pool)
        elif self.request.standardize:
            self.notes.add(
                f"{option('standardize', True)} is not applied: {demands.name} gets the columns as they are."
            )
        return self._scaled(self._first)

    def test(self) -> Dataset | None:
        source = self._reader.open_test(self.request.test)
        return None if source is None else self._like_training(source, labelled=True)

    def unlabelled(self) -> Dataset | None:
        if self.request.unlabelled is None:
            return None
        source = self._reader.open_unlabelled(self.request.unlabelled)
        return self._like_training(source, labelled=False)

    def _like_training(self, source: Source, labelled: bool) -> Dataset:
        assert self._first is not None
        data = self._reader.like_training(self._streamed(source), labelled)
        data = self._features(data, source)
        check_width(data, self._first)
        return self._scaled(data)

    def _streams(self, source: Source) -> bool:
        """Whether a loader's batches go straight through the model, and are not kept."""
        if self.model is None or not isinstance(source.inputs, Loader):
            return False
        return not (self.request.keeps_inputs and self.model.takes == "array")

    def _streamed(self, source: Source) -> Source:
        if not self._streams(source):
            return source
        loader = source.inputs
        assert self.model is not None and isinstance(loader, Loader)
        size = self.model.batch_size
        features, outputs = self.model.extract(loader.batches(size), loader.total(size))
        labels = loader.labels() if source.labels is None else source.labels
        return replace(source, inputs=features, outputs=outputs, labels=labels)

    def _features(self, data: Dataset, source: Source) -> Dataset:
        if self.model is None or self._streams(source):
            return data
        pool = self.request.pool
        # Local workers that are there for refits would each need a copy of the model, and gain nothing.
        runs_model = pool is not None and (pool.remote or self.request.embeds)
        features, outputs = extract_rows(self.model, data.inputs, pool if runs_model else None)
        return replace(data, inputs=features, outputs=outputs, raw=data.inputs, columns=None)

    def _scaled(self, data: Dataset) -> Dataset:
        if self._scaling is None:
            return data
        return replace(data, inputs=self._scaling.apply(data.inputs), is_standardized=True)
