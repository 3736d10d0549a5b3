"""Numbers, dates, truth values and vectors, from cells of text. Ambiguity is refused."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from dateutil import parser

from gengap.arrays import Array
from gengap.errors import InputError

MISSING_TEXT = ("", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "#N/A", "<NA>", "NaT", "\\N")
MISSING_NUMBER = {
    *(word.lower() for word in MISSING_TEXT),
    *("none", "?", "-", "--", "–", "—", ".", "n.a.", "missing", "#div/0!", "#value!", "#num!", "#ref!"),
    *("inf", "+inf", "-inf", "infinity", "-infinity"),
}
TRUTH = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0}
YEAR_SECONDS = 365.25 * 86400
EPOCH = datetime(2000, 1, 1, tzinfo=UTC)
DEFAULTS = (datetime(2001, 1, 1), datetime(2004, 3, 3))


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


def with_units(cells: pa.Array) -> tuple[pa.Array, pa.Array]:
    """'12 kg' as '12' and 'kg', and '12' as '12' and ''. Both are null for any other cell."""
    found = pc.extract_regex(
        cells, r"^(?P<number>[-+]?[\d.,]+(?:[eE][-+]?\d+)?) ?(?P<unit>\pL\S{0,7}|°[CF]?|)$"
    )
    return pc.struct_field(found, "number"), pc.struct_field(found, "unit")


def signs(cells: pa.Array) -> list[str]:
    """The currency and per cent signs of numbers, with "" for none. Zero is the same in any."""
    amounts = cells.filter(pc.match_substring_regex(cells, "[1-9]"))
    return sorted(pc.replace_substring_regex(amounts, "[^$€£¥%]", "").unique().to_pylist())


def to_floats(cells: pa.Array) -> Array:
    """Float64, with NaN for null."""
    return cells.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)


def is_list(kind: pa.DataType) -> bool:
    return isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType)


def to_vectors(cells: pa.Array, where: str, length: int | None = None) -> Array:
    """Lists of one length, by default the first's. Lists of lists, such as an image's rows, are laid flat."""
    lengths = to_floats(pc.list_value_length(cells))
    flat = cells.flatten()
    while is_list(flat.type) and len(flat):
        inner = pc.list_value_length(flat).unique().to_pylist()
        if len(inner) != 1 or None in inner:
            raise InputError(f"{where} holds lists of lists of different lengths.")
        lengths = lengths * inner[0]
        flat = flat.flatten()
    present = ~np.isnan(lengths)
    length = length or (int(lengths[present][0]) if present.any() else 1)
    if len(wrong := np.flatnonzero(present & (lengths != length))):
        raise InputError(
            f"{where}, data row {wrong[0] + 1} has a vector of {lengths[wrong[0]]:.0f} numbers, but the "
            f"first has {length}. Embeddings must have one length. For a list of labels a row, give each "
            "label a column of 0 and 1."
        )
    values = np.full((len(lengths), length), np.nan)
    if len(flat):
        values[present] = to_floats(flat).reshape(-1, length)
    return values


def are_long(values: Array) -> bool:
    """Whether these are codes, such as hashes, with more digits than a float keeps."""
    sizes = np.abs(values[np.isfinite(values)])
    return bool(len(sizes) and 2**53 < sizes.max() < 2**64 and 2 * len(np.unique(sizes)) <= len(sizes))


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
    cells = replace(cells, r"^([\d.,]+)-$", r"-\1")  # as ledgers write it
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


class _Calendar(parser.parserinfo):
    def convertyear(self, year: int, century_specified: bool = False) -> int:
        """As POSIX does. dateutil's own rule moves with today's date."""
        return year if year >= 100 or century_specified else year + (2000 if year < 69 else 1900)


@lru_cache(2**16)
def _day(text: str, order: str) -> datetime:
    """dateutil fills in what a date lacks, and swaps day and month to make one fit. Neither is wanted."""
    numbers = re.findall(r"\d+", text)
    named = any(map(str.isalpha, text))
    if (
        len(numbers) != 3 - named
        or (not named and " " in text)
        or max(len(numbers[0]) - 2, len(numbers[-1])) < 2
    ):
        raise ValueError(text)
    day_first = len(numbers[0]) < 4 and (order == "dmy" or "." in text)
    first, second = (parser.parse(text, _Calendar(day_first), default=one, ignoretz=True) for one in DEFAULTS)
    if first != second or (not named and first.month != int(numbers[day_first or len(numbers[0]) == 4])):
        raise ValueError(text)
    return first


@lru_cache(2**16)
def _time(text: str) -> timedelta:
    return parser.parse(text, default=EPOCH, tzinfos=lambda _, offset: offset or 0) - EPOCH


def _date(text: str, order: str) -> float:
    with suppress(ValueError):
        if text[4:5] == text[7:8] == "-":
            return years(datetime.fromisoformat(text))
    day, *clock = re.split(r"[ T,]+(?=\d\d?:\d\d)", text, maxsplit=1)
    try:
        return years(_day(day, order) + sum(map(_time, clock), timedelta()))
    except (ValueError, ArithmeticError):
        return np.nan


def parse_dates(cells: pa.Array, order: str) -> Array:
    """Each cell in years since 2000, or NaN. `order` ("dmy" or "mdy") settles 01/02/2024."""
    coded = cells.dictionary_encode()
    values = pa.array([_date(text, order) for text in coded.dictionary.to_pylist()], pa.float64())
    return to_floats(values.take(coded.indices))


def proved(columns: Iterable[pa.Array], parse: Callable[..., Array], ways: Iterable[str]) -> str | None:
    """The one way of `parse` that some column can be read in alone, unless the columns disagree."""
    found = set()
    for array in columns:
        values = blank(array, MISSING_NUMBER, fold=True).drop_null().unique()[:2000]
        possible = [way for way in ways if not np.isnan(parse(values, way)).any()]
        found |= set(possible if len(possible) == 1 else [])
    return found.pop() if len(found) == 1 else None


def _inside(text: str) -> str:
    """Without the names, brackets and settings that Python, NumPy, PyTorch, R or SQL print around numbers."""
    text = re.sub(r",\s*(dtype|device|grad_fn|requires_grad|shape)=.*", "", text, flags=re.DOTALL)
    return re.sub(r"[A-Za-z][\w.]*\(|[][(){},;|]", " ", text)


def looks_like_vector(text: str) -> bool:
    """Also one that is cut short or has a gap. Bare whole numbers, as in a telephone's, need to be many."""
    items = _inside(text).split()
    numbers = [item for item in items if re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?|nan", item)]
    if not numbers or len(numbers) + sum(item in ("...", "?") for item in items) < len(items):
        return False
    wrapped = bool(re.match(r"[A-Za-z.]*[\[({]", text)) and text[-1] in "])}"
    fractions = any("." in number for number in numbers)
    return "[" in text or len(numbers) >= (2 if wrapped or fractions else 8)


def parse_vector(text: str) -> Array | None:
    """None if it is anything else."""
    try:
        return np.array(_inside(text).split(), dtype=np.float64)
    except ValueError:
        return None
