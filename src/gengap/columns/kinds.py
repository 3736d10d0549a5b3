"""What each column of a table holds: numbers, truth values, dates, vectors or text."""

import re
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pyarrow as pa

from gengap.arrays import Array
from gengap.columns import units
from gengap.errors import InputError, option
from gengap.formats import cells
from gengap.formats.options import ReadOptions
from gengap.formats.tables import TEXT, Table, bytes_of
from gengap.rows.raw import objects

Kind = Literal["number", "truth", "date", "vector", "text", "image"]
_IMAGE_START = re.compile(rb"\x89PNG|\xff\xd8\xff|GIF8|RIFF....WEBP|II\*\0|MM\0\*|BM....\0\0", re.DOTALL)
MOST_GRADES = 20  # distinct cells: with so few, words among numbers are more grades, and with more, slips
CELLS_A_GRADE = 3  # on average; in a short column, any numbers are few
MOSTLY = 0.8  # of a column's cells: if so many are numbers or dates, the rest are mistakes


@dataclass(frozen=True)
class Column:
    """Float64 values with NaN for missing, (rows,) or (rows, length); or text with "" for missing."""

    kind: Kind
    values: Array


class NotAFeature(InputError):
    """A column that holds nothing to learn from as it stands, such as lists of different lengths."""


# Conventions that a cell alone may not settle: the option, its values, and the parser that takes one.
_CHOICES = {
    "number": ("decimal", (".", ","), cells.parse_numbers),
    "date": ("dates", ("dmy", "mdy"), cells.parse_dates),
}


def list_of_labels(where: str) -> NotAFeature:
    return NotAFeature(
        f"{where} holds a list of labels in each row. Give each label a column of 0 and 1 (and name them all "
        f"with {option('target')}), or leave it out with {option('ignore')}."
    )


class ColumnReader:
    """Reads the columns of one table. An ambiguous column follows the conventions of the others."""

    def __init__(self, table: Table, options: ReadOptions, inherited: dict[str, str] | None = None):
        self.table, self.given, self.inherited = table, dict(options), inherited or {}
        self.options = options
        self.conventions: dict[str, str] = {}
        self.units: dict[str, str] = {}  # of each column of numbers that was read; "" for none
        self.known: dict[str, Column] = {}  # each column, as it was first read

    def read(self, name: str, kind: Kind | None = None) -> Column:
        """The column as `kind`, or as whatever it holds."""
        if name in self.known and self.known[name].kind == kind:
            return self.known[name]
        column = self._read(name, kind)
        self.known.setdefault(name, column)
        return column

    def _read(self, name: str, kind: Kind | None) -> Column:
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
        """Whether these are a few grades, of which some, such as U or 6+, are no numbers."""
        if len(array[:1000].drop_null().unique()) > MOST_GRADES:
            return False
        distinct = array.drop_null().unique()
        if len(distinct) > min(MOST_GRADES, (len(array) - array.null_count) / CELLS_A_GRADE):
            return False
        return all(np.isnan(values).any() for values in self._readings(distinct, "number").values())

    def _bare(self, name: str) -> tuple[pa.Array, str]:
        array = cells.normalized(self.table.columns[name])
        return units.without_unit(cells.blank(array, cells.MISSING_NUMBER, fold=True), self._at(name))

    @staticmethod
    def _sample(array: pa.Array) -> pa.Array:
        present = array.drop_null()
        return present.take(np.linspace(0, len(present) - 1, min(len(present), 200)).astype(int))

    def _share(self, sample: pa.Array, kind: Kind) -> float:
        """The share of the cells that can be parsed as this kind."""
        readings = self._readings(sample, kind).values()
        return max(float(np.mean(~np.isnan(values))) for values in readings) if len(sample) else 1

    def _at(self, name: str, row: int | None = None) -> str:
        return f"{self.table.name}, column {name!r}" + ("" if row is None else f", data row {row + 1}")

    def _text(self, name: str) -> Column:
        try:
            text = cells.blank(self.table.columns[name].cast(TEXT), cells.MISSING_TEXT)
        except pa.ArrowException as error:
            raise self._unsupported(name) from error
        coded = text.fill_null("").dictionary_encode()  # so that equal texts are one object
        return Column("text", coded.dictionary.to_numpy(zero_copy_only=False)[coded.indices.to_numpy()])

    def _unsupported(self, name: str) -> NotAFeature:
        held = self.table.columns[name].type
        if pa.types.is_nested(held) and "string" in str(held):
            return list_of_labels(self._at(name))
        return NotAFeature(
            f"{self._at(name)} has type {held}, which is not a feature. Leave it out with {option('ignore')}."
        )

    def _typed(self, name: str) -> Column:
        array, types = self.table.columns[name], pa.types
        if types.is_boolean(array.type):
            return Column("truth", cells.to_floats(array))
        if types.is_integer(array.type) or types.is_floating(array.type) or types.is_decimal(array.type):
            return Column("number", cells.to_floats(array))
        if types.is_timestamp(array.type) or types.is_date(array.type):
            micro = cells.to_floats(array.cast(pa.timestamp("us"), safe=False).cast(pa.int64()))
            return Column("date", cells.from_unix(micro / 1e6))
        if types.is_duration(array.type) or types.is_time(array.type):
            ticks = array.view(pa.int32() if array.type.bit_width == 32 else pa.int64())
            return Column(
                "number", cells.to_floats(ticks) / 1000 ** ["s", "ms", "us", "ns"].index(array.type.unit)
            )
        if self.holds_images(name):
            return Column("image", objects(array.to_pylist()))
        return self._vectors(name, array) if cells.is_list(array.type) else self._text(name)

    def _vectors(self, name: str, lists: pa.Array) -> Column:
        try:
            return Column("vector", cells.to_vectors(lists, self._at(name)))
        except InputError as error:
            raise NotAFeature(str(error)) from error
        except pa.ArrowException as error:
            raise self._unsupported(name) from error

    def _text_vectors(self, name: str, array: pa.Array) -> Column:
        vectors = []
        for row, text in enumerate(array.to_pylist()):
            vectors.append(None if text is None else cells.parse_vector(text))
            if text is not None and vectors[-1] is None:
                cause = "is cut short with '...'" if "..." in text else "is not a list of numbers"
                raise InputError(
                    f"{self._at(name, row)} {cause}. Save vectors whole, with .tolist(), or use Parquet. If "
                    f"these are columns, give {option('delimiter')}."
                )
        return self._vectors(name, pa.array(vectors, pa.large_list(pa.float64())))

    def _from_text(self, name: str, kind: Kind | None) -> Column:
        array = self.table.columns[name]
        has_points = self.given.get("decimal") != "," and not self.table.doubtful_points
        may_be_plain = kind in (None, "number") and (has_points or ord(".") not in bytes_of(array))
        if may_be_plain and (numbers := cells.numbers_or_missing(array)) is not None:
            return Column("number", numbers)
        array, unit = self._bare(name)
        sample = self._sample(array)
        may_be_clock = kind == "number" or (kind is None and len(sample.unique()) > MOST_GRADES)
        if may_be_clock and (times := cells.parse_clock(array)) is not None:
            return Column("number", times)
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
        setting, ways, parse = _CHOICES[kind]
        given = self.given.get(setting)
        return {way: parse(array, way) for way in ([str(given)] if given else ways)}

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
                f"Mend that cell, or leave the column out with {option('ignore')}."
            )
        first, *other = whole.values()
        if other and not np.array_equal(first, other[0], equal_nan=True):
            row = int(np.flatnonzero(present & (first != other[0]))[0])
            return Column(kind, whole[self._convention(kind, name, row)])
        if not other and kind in _CHOICES:
            self.conventions.setdefault(_CHOICES[kind][0], next(iter(whole)))
        return Column(kind, first)

    def _convention(self, kind: Kind, name: str, row: int) -> str:
        """The decimal mark or date order for an ambiguous column, as other columns of the table prove it."""
        setting, ways, parse = _CHOICES[kind]
        if proved := cells.proved(self.table.texts().values(), parse, ways):
            return self.conventions.setdefault(setting, proved)
        if setting in self.inherited:
            return self.inherited[setting]
        text = self.table.columns[name][row].as_py()
        if kind == "number" and not self.table.doubtful_points and "," not in text:
            return "."
        choices = " or ".join(option(setting, way) for way in ways)
        raise InputError(f"{self._at(name, row)}: {text!r} can be read in two ways. Give {choices}")
