"""Numbers, dates, truth values and vectors, from cells of text. Ambiguity is refused."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from datetime import UTC, datetime

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gengap.arrays import Array
from gengap.errors import InputError
from gengap.formats.tables import bytes_of

MISSING_TEXT = ("", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "#N/A", "<NA>", "NaT", "\\N")
MISSING_NUMBER = {
    *(word.lower() for word in MISSING_TEXT),
    *("none", "?", "-", "--", "–", "—", ".", "n.a.", "missing", "#div/0!", "#value!", "#num!", "#ref!"),
    *("inf", "+inf", "-inf", "infinity", "-infinity"),
}
TRUTH = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0}
YEAR_SECONDS = 365.25 * 86400
EPOCH = datetime(2000, 1, 1, tzinfo=UTC)
_MONTHS = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
_DAY_FORMS = ("%Y-%m-%d", "%Y.%m.%d", "%d.%m.%Y", "%d-%b-%Y", "%b-%d-%Y", "%Y-%b-%d")
_ORDERED_FORMS = {"dmy": "%d-%m-%Y", "mdy": "%m-%d-%Y"}
LATEST_YEAR = 2045  # that two digits stand for, unless the column's years run on through it
NEAR_YEARS = 10  # on either side of that one, which show that they do
_MOMENT = (
    r"^(?P<day>\D*\d+\D+\d+(?:[-/.]\d+)?[.,]?)"
    r"(?:(?:[t, ]+| at )(?P<hour>\d\d?):?(?P<minute>\d\d)?:?(?P<second>\d\d(?:\.\d+)?)?(?:,\d+)?"
    r" ?(?:(?P<half>[ap])\.?m\.?)? ?[a-z]{0,5} ?"
    r"(?:(?P<sign>[-+])(?P<zone_hours>\d\d?):?(?P<zone_minutes>\d\d)?)?(?: [a-z]{1,5})?)?$"
)
_replace = pc.replace_substring_regex


def blank(cells: pa.Array, words: Iterable[str], fold: bool = False) -> pa.Array:
    """Make the cells that spell a missing value null."""
    found = pc.is_in(pc.ascii_lower(cells) if fold else cells, pa.array(list(words), cells.type))
    return pc.if_else(found, pa.scalar(None, cells.type), cells) if found.true_count else cells


def normalized(cells: pa.Array) -> pa.Array:
    """One spelling for characters that Unicode can write in several ways."""
    if pc.all(pc.string_is_ascii(cells)).as_py() is not False:
        return cells
    coded = cells.dictionary_encode()
    texts = [unicodedata.normalize("NFKC", text) for text in coded.dictionary.to_pylist()]
    return pa.array(texts, cells.type).take(coded.indices)


def category(text: str) -> str:
    """What a category's spellings have in common. In a code of one or two letters, case is meaning."""
    text = unicodedata.normalize("NFKC", text)
    return " ".join(text.casefold().split()).rstrip(".") if len(text) > 2 else text


def with_units(cells: pa.Array) -> tuple[pa.Array, pa.Array]:
    """'12 kg' as '12' and 'kg', and '12' as '12' and ''. Both are null for any other cell."""
    coded = cells.dictionary_encode()
    pattern = r"^(?P<number>[-+]?[\d.,]+(?:[eE][-+]?\d+)?) ?(?P<unit>\pL\S{0,7}|°[CF]?|)$"
    found = pc.extract_regex(coded.dictionary, pattern).take(coded.indices)
    return pc.struct_field(found, "number"), pc.struct_field(found, "unit")


def signs(cells: pa.Array) -> list[str]:
    """The currency and per cent signs of numbers, with "" for none. Zero is the same in any."""
    distinct = cells.unique()
    amounts = distinct.filter(pc.match_substring_regex(distinct, "[1-9]"))
    return sorted(_replace(amounts, "[^$€£¥%]+", "").unique().to_pylist())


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


def _cast(cells: pa.Array, kind: pa.DataType) -> pa.Array | None:
    """Cast the cells to a type; None unless Arrow can read every one."""
    try:
        cells[:100].cast(kind)  # it takes long to fail on a whole column
        return cells.cast(kind)
    except pa.ArrowInvalid:
        return None


def plain_numbers(cells: pa.Array) -> Array | None:
    """Parse numbers with no thousands marks or units; None unless every cell is one."""
    numbers = _cast(cells, pa.float64())
    return None if numbers is None else to_floats(numbers)


def numbers_or_missing(cells: pa.Array) -> Array | None:
    """`plain_numbers`, where some cells may spell a missing value. This is the usual case, at full speed."""
    if plain_numbers(blank(cells[:100], MISSING_TEXT)) is None:
        return None
    if bytes_of(cells).max(initial=0) > ord("9"):  # so there may be words
        return plain_numbers(blank(cells, MISSING_TEXT))
    return plain_numbers(pc.if_else(pc.equal(cells, ""), None, cells))


def parse_numbers(cells: pa.Array, decimal: str) -> Array:
    """Each cell as a number with this decimal mark, or NaN. Takes thousands marks, currency and per cent."""
    if decimal == "." or ord(".") not in bytes_of(cells):
        values = plain_numbers(pc.replace_substring(cells, ",", ".") if decimal == "," else cells)
        if values is not None and (decimal == "." or not np.isinf(values).any()):
            return values
    coded = cells.dictionary_encode()
    cells, mark = coded.dictionary, re.escape(decimal)
    thousands = "[,'’ \u00a0\u202f]" if decimal == "." else "[.'’ \u00a0\u202f]"
    cells = _replace(cells, r"[\s\x{a0}]*[$€£¥][\s\x{a0}]*", "")
    cells = _replace(cells, r"^\((.*)\)$|^[−–](.*)|^([\d.,]+)-$", r"-\1\2\3")  # as ledgers write it
    percent = pc.ends_with(cells, "%").to_numpy(zero_copy_only=False)
    cells = _replace(cells, r"[\s\x{a0}]*%$", "")
    whole = rf"(\d+|[1-9]\d{{0,2}}({thousands}\d{{3}})+)"
    valid = pc.match_substring_regex(cells, rf"^[-+]?({whole}({mark}\d*)?|{mark}\d+)([eE][-+]?\d+)?$")
    cells = _replace(pc.if_else(valid, cells, None), rf"{thousands}|^\+", "")
    return _spread(to_floats(pc.replace_substring(cells, ",", ".")) / np.where(percent, 100, 1), coded)


def _spread(values: Array, coded: pa.DictionaryArray) -> Array:
    """From the distinct cells to all."""
    return to_floats(pa.array(values).take(coded.indices))


def from_unix(seconds: Array) -> Array:
    """Convert Unix seconds to years since 2000, in which dates are held."""
    return (seconds - EPOCH.timestamp()) / YEAR_SECONDS


def parse_clock(cells: pa.Array) -> Array | None:
    """Times such as 12:34, or 1:02:10 and 2 days 1:02:10, counted in their last unit. None for any others."""
    minutes = r"(?P<a>\d+):(?P<b>[0-5]\d(?:\.\d+)?)$"
    hours = r"(?:(?P<days>-?\d+) days?,? \+?)?(?P<hours>\d+):" + minutes
    for pattern, units in ((minutes, [60, 1]), (hours, [86400, 3600, 60, 1])):
        if pc.extract_regex(cells[:100], "^" + pattern).null_count > cells[:100].null_count:
            continue
        parts = pc.extract_regex(cells, "^" + pattern)
        if parts.null_count == cells.null_count < len(cells):
            return np.dot(units, [to_floats(pc.utf8_lpad(part, 1, "0")) for part in parts.flatten()])
    return None


def parse_truth(cells: pa.Array) -> Array:
    places = pc.index_in(pc.utf8_lower(cells), pa.array(list(TRUTH), cells.type))
    return to_floats(pa.array(list(TRUTH.values())).take(places))


def _with_centuries(days: pa.Array) -> pa.Array:
    """Years of two digits are written out, so that neighbouring years never lie a century apart."""
    parts = pc.extract_regex(days, r"^(?P<start>\w{1,3}[-.]\w+[-.])(?P<year>\d\d)$")
    years = LATEST_YEAR - (LATEST_YEAR - to_floats(pc.struct_field(parts, "year"))) % 100
    known = np.unique(years[~np.isnan(years)])
    if len(known) > 1 and known[0] + 100 - known[-1] < min(NEAR_YEARS, np.diff(known).max()):
        years = np.where(years <= known[np.diff(known).argmax()], years + 100, years)
        years -= 100 * (np.nanmedian(years) > LATEST_YEAR)
    written = pa.array(years, from_pandas=True).cast(pa.int64()).cast(days.type)
    whole = pc.binary_join_element_wise(pc.struct_field(parts, "start"), written, pa.scalar("", days.type))
    return pc.coalesce(whole, days)


def _days(cells: pa.Array, order: str) -> Array:
    """Seconds since 2000. Only listed forms count: a parser that guesses would swap day and month to fit."""
    import pandas as pd

    coded = cells.dictionary_encode()
    texts = _replace(coded.dictionary, r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*[., ]+|[.,]$", "")
    texts = _replace(texts, r"(\d)(st|nd|rd|th)\b( of)?", r"\1")
    texts = _replace(texts, rf"[-/., ]*({_MONTHS})[a-z]*[-/., ]*", r"-\1-")
    texts = _replace(texts, r"^-([a-z]+-\d+)[-/, ]+", r"\1-")
    texts = _with_centuries(pc.replace_substring(texts, "/", "-")).to_numpy(zero_copy_only=False)
    seconds = np.full(len(texts), np.nan)
    for form in (*_DAY_FORMS, _ORDERED_FORMS[order]):
        if (unread := np.isnan(seconds)).any():
            days = pd.to_datetime(texts[unread], format=form, errors="coerce", cache=False)
            seconds[unread] = (days.as_unit("s").tz_localize(UTC) - EPOCH).total_seconds()
    return _spread(seconds, coded)


def _clock(parts: pa.StructArray) -> Array:
    """Seconds after midnight in UTC. Of a zone, only its offset is known."""
    names = "hour", "minute", "second", "zone_hours", "zone_minutes"
    numbers = (pc.utf8_lpad(pc.struct_field(parts, name), 1, "0") for name in names)
    hour, minute, second, zone_hours, zone_minutes = map(to_floats, numbers)
    half, sign = (pc.struct_field(parts, name).to_numpy(zero_copy_only=False) for name in ("half", "sign"))
    exists = (hour <= np.where(half == "", 23, 12)) & (minute < 60) & (second < 61)
    hour = np.where(half == "", hour, hour % 12 + 12 * (half == "p"))
    offset = np.where(sign == "-", -1, 1) * (3600 * zone_hours + 60 * zone_minutes)
    return np.where(exists, 3600 * hour + 60 * minute + second - offset, np.nan)


def parse_dates(cells: pa.Array, order: str) -> Array:
    """Each cell in years since 2000, or NaN. `order` ("dmy" or "mdy") settles 01/02/2024."""
    if (moments := _cast(cells, pa.timestamp("s"))) is not None:  # ISO 8601, which Arrow reads at full speed
        return from_unix(to_floats(moments.cast(pa.int64())))
    coded = cells.dictionary_encode()
    parts = pc.extract_regex(pc.utf8_lower(coded.dictionary), _MOMENT)
    if parts.null_count == len(parts):
        return np.full(len(cells), np.nan)
    return _spread((_days(pc.struct_field(parts, "day"), order) + _clock(parts)) / YEAR_SECONDS, coded)


def proved(columns: Iterable[pa.Array], parse: Callable[..., Array], ways: Iterable[str]) -> str | None:
    """The one way of `parse` that some column can be read in alone, unless the columns disagree."""
    found = set()
    for array in columns:
        values = blank(array.unique()[:2000], MISSING_NUMBER, fold=True).drop_null()
        possible = [way for way in ways if not np.isnan(parse(values, way)).any()]
        found |= set(possible if len(possible) == 1 else [])
    return found.pop() if len(found) == 1 else None


def _inside(text: str) -> str:
    """Strip the names, brackets and settings that Python, NumPy, PyTorch, R or SQL print around numbers."""
    text = re.sub(r",\s*(dtype|device|grad_fn|requires_grad|shape)=.*", "", text, flags=re.DOTALL)
    return re.sub(r"[A-Za-z][\w.]*\(|[][(){},;|]", " ", text)


def looks_like_vector(text: str) -> bool:
    """Whether a cell prints a vector, even in part. Bare integers must be many, unlike a phone number."""
    items = _inside(text).split()
    numbers = [item for item in items if re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?|nan", item)]
    if not numbers or len(numbers) + sum(item in ("...", "?") for item in items) < len(items):
        return False
    wrapped = bool(re.match(r"[A-Za-z.]*[\[({]", text)) and text[-1] in "])}"
    fractions = any("." in number for number in numbers)
    return "[" in text or len(numbers) >= (2 if wrapped or fractions else 8)


def parse_vector(text: str) -> Array | None:
    """Parse a printed vector of numbers; None for any other text."""
    try:
        return np.array(_inside(text).split(), dtype=np.float64)
    except ValueError:
        return None
