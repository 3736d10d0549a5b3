"""Empty cells, NaN and infinity: refused, dropped or filled in, as the user chooses."""

from dataclasses import replace

import numpy as np

from gengap.arrays import Array, all_finite
from gengap.data.dataset import Dataset
from gengap.data.given import GivenRows
from gengap.data.raw import Form, ObjectRows, is_raw
from gengap.data.rows import MappedRows, Rows
from gengap.errors import InputError, option
from gengap.notes import Notes

LARGEST = 1e100  # squares of squares of larger values overflow


def _absent(values: Array | None, rows: int) -> Array:
    if values is None:
        return np.zeros(rows, bool)
    absent = values == "" if values.dtype == object else ~np.isfinite(values)
    return np.asarray(absent.reshape(rows, -1).any(1))


def _scan_objects(values: Array) -> tuple[Array, int, str]:
    """Empty texts. The cells of a frame are left to the pipeline, which may fill them in."""
    empty = np.array([values.ndim == 1 and (not is_raw(item) or item == "") for item in values])
    return empty, int(empty.sum()), f"data row {empty.argmax() + 1}" if empty.any() else ""


class MissingValues:
    """Applies one policy to a training set and then to others, with the training set's means."""

    def __init__(self, policy: str | None, form: Form, notes: Notes):
        # Without a policy, a learner that can take missing values gets them. Category codes have no mean.
        self.keeps = (policy is None and form is not Form.NUMBERS) or (
            policy == "mean" and form is Form.CODES
        )
        self.policy = "drop" if self.keeps else policy or "refuse"
        self.notes = notes
        self.training: Dataset | None = None

    def _means(self) -> Array:
        assert self.training is not None
        total = count = np.zeros(self.training.inputs.width)
        for _, batch in self.training.inputs.batches("Averaging"):
            seen = np.isfinite(batch)
            total, count = total + np.where(seen, batch, 0).sum(0), count + seen.sum(0)
        return total / np.maximum(count, 1)

    def _filled(self, inputs: Rows) -> Rows:
        assert self.training is not None
        if isinstance(inputs, GivenRows) and isinstance(self.training.inputs, GivenRows):
            return inputs.filled(self.training.inputs)
        means = self._means()
        return MappedRows(inputs, lambda x: np.where(np.isfinite(x), x, means))

    def apply(self, data: Dataset) -> Dataset:
        self.training = self.training or data
        incomplete, count, place = (np.zeros(len(data), bool), 0, "") if self.keeps else self._scan(data)
        unlabelled = _absent(data.labels, len(data)) | _absent(data.groups, len(data))
        if self.policy == "refuse" and (count or unlabelled.any()):
            place = place or f"the label or group of data row {unlabelled.argmax() + 1}"
            raise InputError(
                f"{data.name} has {count + unlabelled.sum():,} missing, NaN or infinite value(s), the first "
                f"in {place}. Mend them, or give {option('missing', 'drop')} or {option('missing', 'mean')}. "
                f"Boosting takes them as they are: {option('learner', 'boosting')}."
            )
        fillable = self.policy == "mean" and not isinstance(data.inputs, ObjectRows)
        if count and fillable:
            data = replace(data, inputs=self._filled(data.inputs))
            self.notes.add(f"{data.name}: {count:,} missing value(s) take the training set's mean.")
        dropped = unlabelled if fillable else unlabelled | incomplete
        if dropped.all():
            raise InputError(
                f"Every row of {data.name} has a missing value or label. Try --ignore or --missing mean."
            )
        if dropped.any():
            self.notes.add(f"{data.name}: left out {dropped.sum():,} row(s) with a missing value or label.")
            return data.select(np.flatnonzero(~dropped))
        return data

    @staticmethod
    def _scan(data: Dataset) -> tuple[Array, int, str]:
        """Which rows are incomplete, how many cells are missing, and where the first is."""
        incomplete, count, place = np.zeros(len(data), bool), 0, ""
        if isinstance(data.inputs, ObjectRows):
            return _scan_objects(data.inputs.values)
        if isinstance(data.inputs, GivenRows):
            absent = data.inputs.absent()
            return (
                absent > 0,
                int(absent.sum()),
                f"data row {(absent > 0).argmax() + 1}" if absent.any() else "",
            )
        names = np.array(data.columns or ())
        # A one-hot or vector column is several features, but one cell.
        starts = (
            np.flatnonzero(np.r_[True, names[1:] != names[:-1]])
            if len(names)
            else np.arange(data.inputs.width)
        )
        for part, batch in data.inputs.batches("Checking values"):
            with np.errstate(over="ignore", invalid="ignore"):
                if np.vdot(batch, batch) < LARGEST:
                    continue
            if (np.abs(batch[np.isfinite(batch)]) > LARGEST**0.7).any():
                raise InputError(
                    f"{data.name} has values beyond ±1e70, too large to square. Rescale or remove them."
                )
            if not all_finite(batch):
                bad = np.logical_or.reduceat(~np.isfinite(batch), starts, axis=1)
                row, cell = np.argwhere(bad)[0]
                column = repr(str(names[starts[cell]])) if len(names) else cell + 1
                place = place or f"data row {part.start + row + 1}, column {column}"
                incomplete[part], count = bad.any(1), count + int(bad.sum())
        return incomplete, count, place
