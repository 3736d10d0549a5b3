"""Rows with no label, and missing values among the inputs."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from gengap.arrays import Array
from gengap.columns.missing import MissingCells, find_missing
from gengap.columns.steps import Fill, Summary
from gengap.errors import InputError, option
from gengap.notes import decide
from gengap.rows.base import Rows
from gengap.rows.given import GivenRows
from gengap.rows.passes import Workers
from gengap.samples.labels import is_absent
from gengap.samples.samples import Samples


def _absent(samples: Samples, with_keys: bool) -> Array:
    keys = [key.values for key in samples.keys if with_keys]
    absent = np.zeros(len(samples), bool)
    for values in keys if samples.labels is None else [samples.labels, *keys]:
        absent |= is_absent(values)
    return absent


def _refusal(samples: Samples, found: MissingCells, absent: Array) -> InputError:
    place = f"the label or group of data row {samples.source_rows(absent.argmax()) + 1}"
    if found.count:
        column = repr(samples.columns[found.first_feature]) if samples.features else found.first_feature + 1
        place = f"data row {samples.source_rows(found.incomplete.argmax()) + 1}, column {column}"
    return InputError(
        f"{samples.name} has {found.count + absent.sum():,} missing, NaN or infinite value(s), the first in "
        f"{place}. Mend them, or give {option('missing', 'drop')} or {option('missing', 'mean')}."
    )


class MissingValues:
    """One policy for a training set and then for others. By default the learner gets missing values."""

    def __init__(self, training: Samples, policy: str | None, for_model: bool, workers: Workers | None):
        self.training = training
        self.policy = policy
        self.for_model = for_model  # which cannot take missing values
        self.workers = workers

    @cached_property
    def _fill(self) -> Fill:
        summary = Summary.of(self.training.inputs, self.workers)
        return Fill.fit(summary, len(self.training), False, np.flatnonzero(self.training.categorical))

    def _filled_as_given(self, given: GivenRows, filled: Rows) -> GivenRows:
        import narwhals as nw

        if not hasattr(given.values, "columns"):
            return GivenRows(filled.take())
        frame = nw.from_native(given.values, eager_only=True)
        means = dict(zip(self.training.columns, self._fill.means, strict=True))
        for name, kind in frame.schema.items():
            if kind.is_numeric() and np.isfinite(mean := means.get(str(name).strip(), np.nan)):
                column = frame.get_column(name).cast(nw.Float64)
                frame = frame.with_columns(
                    nw.when(column.is_finite()).then(column).otherwise(mean).alias(name)
                )
        return GivenRows(frame.to_native())

    def apply(self, samples: Samples) -> Samples:
        found = find_missing(samples.inputs, samples.name, self.workers)
        absent = _absent(samples, with_keys=self.policy is not None)
        is_numeric = samples.inputs.is_numeric
        model_refuses = self.policy is None and self.for_model and is_numeric and found.count
        if model_refuses or (self.policy == "refuse" and (found.count or absent.any())):
            raise _refusal(samples, found, absent)
        drops_rows = self.policy == "drop" or (not is_numeric and (self.for_model or self.policy == "mean"))
        if found.count and not drops_rows and is_numeric:
            samples = replace(samples, has_missing=True)
        if samples.has_missing and self.policy == "mean":
            filled = self._fill(samples.inputs)
            given = samples.given and self._filled_as_given(samples.given, filled)
            samples = replace(samples, inputs=filled, given=given)
            wording = "{name}: {cells:,} missing value(s) take the training set's mean."
            decide("filled", wording, name=samples.name, cells=found.count)
        dropped = absent | found.incomplete if drops_rows else absent
        if dropped.all():
            raise InputError(
                f"Every row of {samples.name} has a missing value or label. Check {option('target')}, or try "
                f"{option('ignore')}."
            )
        if not dropped.any():
            return samples
        wording = "{name}: left out {rows:,} row(s) with a missing value or label."
        decide(
            "dropped-rows", wording, name=samples.name, rows=int(dropped.sum()), asked=self.policy is not None
        )
        unlabelled = 0 if samples.labels is None else int(is_absent(samples.labels).sum())
        return replace(samples.select(np.flatnonzero(~dropped)), unlabelled=unlabelled)
