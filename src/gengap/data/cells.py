"""Numbers, dates, truth values and vectors, from cells of text. Ambiguity is refused."""

import re
import unicodedata
from collections.abc import Iterable
from datetime import UTC, datetime

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gengap.arrays import Array

MISSING_TEXT = ("", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "#N/A", "<NA>", "NaT", "\\N")
MISSING_NUMBER = {
    *(word.lower() for word in MISSING_TEXT),
    *("none", "?", "-", "--", "–", "—", ".", "n.a.", "missing", "#div/0!", "#value!", "#num!", "#ref!"),
    *("inf", "+inf", "-inf", "infinity", "-infinity"),
}
TRUTH = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0}
YEAR_SECONDS = 365.25 * 86400
EPOCH = datetime(2000, 1, 1, tzinfo=UTC)


def blank(cells: pa.Array, words: Iterable[str], fold: bool = False) -> pa.Array:
    """Make the cells that spell a missing value null."""
    found = pc.is_in(pc.utf8_lower(cells) if fold else cells, pa.array(list(words), cells.type))
    return pc.if_else(found, pa.scalar(None, cells.type), cells)


def normalized(cells: pa.Array) -> pa.Array:
    """One spelling for characters that Unicode can write in several ways."""
    if pc.all(pc.string_is_ascii(cells)).as_py() is not False:
        return cells
    return pa.array([text and unicodedata.normalize("NFKC", text) for text in cells.to_pylist()], cells.type)


def category(text: str) -> str:
    """What a category's spellings have in common. In a code of one or two letters, case is meaning."""
    text = unicodedata.normalize("NFKC", text)
    return " ".join(text.casefold().split()).rstrip(".") if len(text) > 2 else text


def without_unit(cells: pa.Array) -> pa.Array:
    """'12 kg' as '12', if every cell is a number with the same unit."""
    first = cells.drop_null()[:1].to_pylist()
    if not first or not (found := re.fullmatch(r"[-+\d.,]+( ?[^\W\d][^\s]{0,7}| ?°[CF]?)", first[0])):
        return cells
    bare = pc.utf8_slice_codeunits(cells, 0, -len(found[1]))
    alike = pc.and_(pc.ends_with(cells, found[1]), pc.match_substring_regex(bare, r"^[-+\d.,]+$"))
    return bare if pc.all(alike).as_py() and not re.fullmatch(r"[eE][-+]?\d+", found[1]) else cells


def to_floats(cells: pa.Array) -> Array:
    """Float64, with NaN for null."""
    return cells.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)


def parse_numbers(cells: pa.Array, decimal: str) -> Array:
    """Each cell as a number with this decimal mark, or NaN. Takes thousands marks, currency and per cent."""
    if decimal == ".":
        try:
            return to_floats(cells)
        except pa.ArrowInvalid:
            pass
    replace, mark = pc.replace_substring_regex, re.escape(decimal)
    thousands = "[,'’ \u00a0\u202f]" if decimal == "." else "[.'’ \u00a0\u202f]"
    cells = replace(cells, r"[\s\x{a0}]*[$€£¥][\s\x{a0}]*", "")
    cells = replace(replace(cells, r"^\((.*)\)$", r"-\1"), r"^[−–]", "-")
    percent = pc.ends_with(cells, "%").fill_null(False).to_numpy(zero_copy_only=False)
    cells = replace(cells, r"[\s\x{a0}]*%$", "")
    whole = rf"(\d+|[1-9]\d{{0,2}}({thousands}\d{{3}})+)"
    valid = pc.match_substring_regex(cells, rf"^[-+]?({whole}({mark}\d*)?|{mark}\d+)([eE][-+]?\d+)?$")
    cells = replace(pc.if_else(valid, cells, pa.scalar(None, cells.type)), rf"{thousands}|^\+", "")
    return to_floats(pc.replace_substring(cells, ",", ".")) / np.where(percent, 100, 1)


def parse_truth(cells: pa.Array) -> Array:
    places = pc.index_in(pc.utf8_lower(cells), pa.array(list(TRUTH), cells.type))
    return to_floats(pa.array(list(TRUTH.values())).take(places))


def years(moment: datetime) -> float:
    """Years since 2000: a unit that keeps a date near the scale of other features."""
    return ((moment if moment.tzinfo else moment.replace(tzinfo=UTC)) - EPOCH).total_seconds() / YEAR_SECONDS


_CLOCK = r"(?:[ T,]+(\d{1,2}):(\d\d)(?::(\d\d(?:\.\d+)?))?\s*([AaPp][Mm])?)?"
_NUMERIC_DATE = re.compile(r"(\d{4}|\d{1,2})([-/.])(\d{1,2})\2(\d{4}|\d{1,2})" + _CLOCK)
_NAMED_DATE = re.compile(
    r"(?:(\d{1,2})\.?[- ]([A-Za-z]{3,9})\.?|([A-Za-z]{3,9})\.? (\d{1,2})),?[- ](\d{4}|\d\d)" + _CLOCK
)
_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905


def _date(text: str, order: str) -> float:
    try:
        if found := _NUMERIC_DATE.fullmatch(text):
            first, mark, second, third, *clock = found.groups()
            if len(first) == 4:
                year, month, day = first, int(second), third
            elif order == "dmy" or mark == ".":
                year, month, day = third, int(second), first
            else:
                year, month, day = third, int(first), second
        elif found := _NAMED_DATE.fullmatch(text):
            day, name, year, clock = (
                found[1] or found[4],
                found[2] or found[3],
                found[5],
                [*found.groups()[5:]],
            )
            month = [whole.startswith(name.lower()) for whole in _MONTHS].index(True) + 1
        else:
            return years(datetime.fromisoformat(text)) if re.match(r"\d{4}-\d\d-\d\d", text) else np.nan
        if len(year) == 1:
            return np.nan
        century = 0 if len(year) == 4 else 2000 if int(year) < 69 else 1900
        hour, minute, second, half = (part or "0" for part in clock)
        hours = int(hour) if half == "0" else int(hour) % 12 + 12 * (half.lower() == "pm")
        moment = datetime(int(year) + century, month, int(day), hours, int(minute))
        return years(moment) + float(second) / YEAR_SECONDS
    except (ValueError, OverflowError):
        return np.nan


def parse_dates(cells: pa.Array, order: str) -> Array:
    """Each cell in years since 2000, or NaN. `order` ("dmy" or "mdy") settles 01/02/2024."""
    coded = cells.dictionary_encode()
    values = pa.array([_date(text, order) for text in coded.dictionary.to_pylist()], pa.float64())
    return to_floats(values.take(coded.indices))


def parse_vector(text: str) -> Array | None:
    """'[0.1, 0.2]' as Python, JSON or NumPy prints it; None if it is anything else."""
    if not (text.startswith("[") and text.endswith("]")):
        return None
    try:
        return np.array(text[1:-1].replace(",", " ").split(), dtype=np.float64)
    except ValueError:
        return None
