"""What each column of a table holds: numbers, truth values, dates, vectors or text."""

import re
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gengap.arrays import Array
from gengap.columns import units
from gengap.errors import InputError
from gengap.formats import cells
from gengap.formats.options import ReadOptions
from gengap.formats.tables import TEXT, Table
from gengap.rows.raw import objects

Kind = Literal["number", "truth", "date", "vector", "text", "image"]
_IMAGE_START = re.compile(rb"\x89PNG|\xff\xd8\xff|GIF8|RIFF....WEBP|II\*\0|MM\0\*|BM....\0\0", re.DOTALL)
MOST_GRADES = 20
COMMON_GRADE = 0.02  # of the cells; rarer text among numbers is more likely a slip
MOSTLY = 0.8  # of a column's cells: if so many are numbers or dates, the rest are mistakes


@dataclass(frozen=True)
class Column:
    """Float64 values with NaN for missing, (rows,) or (rows, length); or text with "" for missing."""

    kind: Kind
    values: Array


@dataclass(frozen=True)
class _Choice:
    """A convention that a cell alone may not settle."""

    option: str
    readings: tuple[str, str]
    example: str


_CHOICES: dict[Kind, _Choice] = {
    "number": _Choice("decimal", (".", ","), "--decimal . or --decimal ,"),
    "date": _Choice("dates", ("dmy", "mdy"), "--dates dmy or --dates mdy"),
}


def list_of_labels(where: str) -> InputError:
    return InputError(
        f"{where} holds a list of labels in each row. Give each label a column of 0 and 1 (and repeat "
        "--target for them), or leave it out with --ignore."
    )


def _is_list(kind: pa.DataType) -> bool:
    return bool(pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind))


class ColumnReader:
    """Reads the columns of one table. An ambiguous column follows the conventions of the others."""

    def __init__(self, table: Table, options: ReadOptions, inherited: dict[str, str] | None = None):
        self.table, self.given, self.inherited = table, dict(options), inherited or {}
        self.conventions: dict[str, str] = {}
        self.units: dict[str, str] = {}  # of each column of numbers that was read; "" for none

    def read(self, name: str, kind: Kind | None = None) -> Column:
        """The column as `kind`, or as whatever it holds."""
        array = self.table.columns[name]
        if kind == "text":
            return self._text(name)
        if kind is None and name in self.table.classes:
            return self._text(name)
        column = self._from_text(name, kind) if array.type == TEXT else self._typed(name)
        if column.kind == "number":
            self.units.setdefault(name, "")
        if kind and kind != column.kind and {kind, column.kind} != {"number", "truth"}:
            raise InputError(
                f"{self._at(name)} holds {column.kind} values, but {kind} values in the training set."
            )
        return column

    def is_numeric(self, name: str) -> bool:
        """Whether a column of text is meant as numbers."""
        if name in self.table.classes:
            return False
        array, _ = self._bare(name)
        return self._share(self._sample(array), "number") >= MOSTLY and not self._is_graded(array)

    def holds_images(self, name: str) -> bool:
        if self.table.is_on_disk(name):
            return False
        array = self.table.columns[name]
        if not (pa.types.is_binary(array.type) or pa.types.is_large_binary(array.type)):
            return False
        return any(map(_IMAGE_START.match, array.drop_null()[:1].to_pylist()))

    def _is_graded(self, array: pa.Array) -> bool:
        """Whether these are a few grades, of which some that are common, such as U or 6+, are no numbers."""
        present = array.drop_null()
        if len(present.unique()) > MOST_GRADES:
            return False
        strays = min(int(np.isnan(values).sum()) for values in self._readings(present, "number").values())
        return strays >= max(COMMON_GRADE * len(present), 3)

    def _bare(self, name: str) -> tuple[pa.Array, str]:
        array = cells.normalized(self.table.columns[name])
        return units.without_unit(cells.blank(array, cells.MISSING_NUMBER, fold=True), self._at(name))

    @staticmethod
    def _sample(array: pa.Array) -> pa.Array:
        present = array.drop_null()
        return present.take(np.linspace(0, len(present) - 1, min(len(present), 200)).astype(int))

    def _share(self, sample: pa.Array, kind: Kind) -> float:
        """Of the cells that can be read as this kind."""
        readings = self._readings(sample, kind).values()
        return max(float(np.mean(~np.isnan(values))) for values in readings) if len(sample) else 1

    def _at(self, name: str, row: int | None = None) -> str:
        return f"{self.table.name}, column {name!r}" + ("" if row is None else f", data row {row + 1}")

    def _text(self, name: str) -> Column:
        try:
            text = cells.blank(self.table.columns[name].cast(TEXT), cells.MISSING_TEXT)
        except pa.ArrowException as error:
            raise self._unsupported(name) from error
        return Column("text", text.fill_null("").to_numpy(zero_copy_only=False))

    def _unsupported(self, name: str) -> InputError:
        held = self.table.columns[name].type
        if pa.types.is_nested(held) and "string" in str(held):
            return list_of_labels(self._at(name))
        return InputError(
            f"{self._at(name)} has type {held}, which is not a feature. Leave it out with --ignore."
        )

    def _typed(self, name: str) -> Column:
        array, types = self.table.columns[name], pa.types
        if types.is_boolean(array.type):
            return Column("truth", cells.to_floats(array))
        if types.is_integer(array.type) or types.is_floating(array.type) or types.is_decimal(array.type):
            return Column("number", cells.to_floats(array))
        if types.is_timestamp(array.type) or types.is_date(array.type):
            micro = cells.to_floats(array.cast(pa.timestamp("us"), safe=False).cast(pa.int64()))
            return Column("date", (micro / 1e6 - cells.EPOCH.timestamp()) / cells.YEAR_SECONDS)
        if types.is_duration(array.type) or types.is_time(array.type):
            ticks = array.view(pa.int32() if array.type.bit_width == 32 else pa.int64())
            return Column(
                "number", cells.to_floats(ticks) / 1000 ** ["s", "ms", "us", "ns"].index(array.type.unit)
            )
        if self.holds_images(name):
            return Column("image", objects(array.to_pylist()))
        return self._lists(name) if _is_list(array.type) else self._text(name)

    def _lists(self, name: str) -> Column:
        """Lists of lists, such as an image's rows, are laid flat."""
        array = self.table.columns[name]
        lengths = cells.to_floats(pc.list_value_length(array))
        flat = array.flatten()
        while _is_list(flat.type):
            inner = pc.list_value_length(flat).unique().to_pylist()
            if len(inner) != 1 or None in inner:
                raise InputError(f"{self._at(name)} holds lists of lists of different lengths.")
            lengths = lengths * inner[0]
            flat = flat.flatten()
        try:
            return self._vectors(name, lengths, cells.to_floats(flat))
        except pa.ArrowException as error:
            raise self._unsupported(name) from error

    def _vectors(self, name: str, lengths: Array, flat: Array) -> Column:
        present = ~np.isnan(lengths)
        length = int(lengths[present][0]) if present.any() else 1
        if len(wrong := np.flatnonzero(present & (lengths != length))):
            raise InputError(
                f"{self._at(name, wrong[0])} has a vector of {lengths[wrong[0]]:.0f} numbers, but the first "
                f"has {length}. Embeddings must have one length. For a list of labels a row, give each label "
                "a column of 0 and 1."
            )
        values = np.full((len(lengths), length), np.nan)
        values[present] = flat.reshape(present.sum(), length)
        return Column("vector", values)

    def _text_vectors(self, name: str, array: pa.Array) -> Column:
        vectors = []
        for row, text in enumerate(array.to_pylist()):
            vectors.append(None if text is None else cells.parse_vector(text))
            if text is not None and vectors[-1] is None:
                cause = "is cut short with '...'" if "..." in text else "is not a list of numbers"
                raise InputError(
                    f"{self._at(name, row)} {cause}. Save vectors whole, with .tolist(), or use Parquet. If "
                    "these are columns, give --delimiter."
                )
        lengths = np.array([np.nan if vector is None else len(vector) for vector in vectors])
        return self._vectors(name, lengths, np.concatenate([[], *(v for v in vectors if v is not None)]))

    def _from_text(self, name: str, kind: Kind | None) -> Column:
        array = self.table.columns[name]
        if kind in (None, "number") and self.given.get("decimal") != "," and not self.table.doubtful_points:
            try:
                return Column("number", cells.to_floats(array))  # the usual case, at full speed
            except pa.ArrowInvalid:
                pass
        array, unit = self._bare(name)
        sample = self._sample(array)
        is_vector = (
            kind is None and len(sample) > 0 and all(map(cells.looks_like_vector, sample[:20].to_pylist()))
        )
        if kind == "vector" or (is_vector and re.fullmatch(r"(?s)\[.*\]", sample[0].as_py())):
            return self._text_vectors(name, array)
        for candidate in (kind, "truth", "number") if kind else ("number", "truth", "date"):
            if kind is None and candidate == "number" and self._is_graded(array):
                continue
            if self._share(sample, candidate) >= (1 if candidate == "truth" else MOSTLY):
                column = self._settle(name, array, candidate, strict=candidate != "truth" or bool(kind))
                if column.kind == "number":
                    self.units[name] = unit or units.sign_of(array, self._at(name))
                return column
        if is_vector and 2 * len(sample.unique()) > len(sample):  # ranges such as (1, 5] are categories
            return self._text_vectors(name, array)
        return self._settle(name, array, kind, strict=True) if kind else self._text(name)

    def _readings(self, array: pa.Array, kind: Kind) -> dict[str, Array]:
        if kind == "truth":
            return {"": cells.parse_truth(array)}
        choice, parse = _CHOICES[kind], cells.parse_numbers if kind == "number" else cells.parse_dates
        given = self.given.get(choice.option)
        return {way: parse(array, way) for way in ([str(given)] if given else choice.readings)}

    def _settle(self, name: str, array: pa.Array, kind: Kind, strict: bool) -> Column:
        present = array.is_valid().to_numpy(zero_copy_only=False)
        readings = self._readings(array, kind)
        failures = {way: np.flatnonzero(present & np.isnan(values)) for way, values in readings.items()}
        whole = {way: values for way, values in readings.items() if not len(failures[way])}
        if not whole:
            if not strict:
                return self._text(name)
            row = int(min(failures.values(), key=len)[0])
            raise InputError(
                f"{self._at(name, row)} holds {array[row].as_py()[:40]!r} where {kind} values are expected. "
                "Mend that cell, or leave the column out with --ignore."
            )
        first, *other = whole.values()
        if other and not np.array_equal(first, other[0], equal_nan=True):
            row = int(np.flatnonzero(present & (first != other[0]))[0])
            return Column(kind, whole[self._convention(kind, name, row)])
        if not other and kind in _CHOICES:
            self.conventions.setdefault(_CHOICES[kind].option, next(iter(whole)))
        return Column(kind, first)

    def _convention(self, kind: Kind, name: str, row: int) -> str:
        """The reading that some other column of the table proves."""
        choice, proved = _CHOICES[kind], set()
        for array in self.table.texts().values():
            values = cells.blank(array, cells.MISSING_NUMBER, fold=True).drop_null().unique()[:2000]
            ways = [way for way, read in self._readings(values, kind).items() if not np.isnan(read).any()]
            proved |= set(ways if len(ways) == 1 else [])
        if len(proved) == 1:
            return self.conventions.setdefault(choice.option, proved.pop())
        text = self.table.columns[name][row].as_py()
        if choice.option in self.inherited:
            return self.inherited[choice.option]
        if kind == "number" and not self.table.doubtful_points and "," not in text:
            return "."
        raise InputError(f"{self._at(name, row)}: {text!r} can be read in two ways. Give {choice.example}")
