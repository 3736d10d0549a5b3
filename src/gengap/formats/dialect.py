"""How a delimited text file is written: its delimiter, and where its header stands."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice, tee

import numpy as np

from gengap.errors import InputError, listing
from gengap.formats.cells import MISSING_NUMBER

DELIMITERS = {"\t": "tab", ";": "semicolon", "|": "bar", ",": "comma", " ": "space"}  # earlier wins a tie
SAMPLE_ROWS = 300
SAMPLE_CHARACTERS = 2**24  # enough for several rows of a very wide table
EVEN_NAMES, SORTED_NAMES = 5, 8  # fewer numbers than these are evenly spaced, or sorted, by chance too often
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_PERIOD = re.compile(r"(1[89]|20)\d\d(\.0|[-/]\d\d?|[-/]\d{4})?|\d+([-/.])\d+\3\d+\b.*|\d\d?/\d{4}")
_NUMERIC = re.compile(r"[-+−($€£\s]*[.,]?\d[\d.,'’\s/:T-]*([eE][-+]?\d+)?[%)€$£Z\s]*|\[.*\]", re.DOTALL)


def is_numeric(cell: str) -> bool:
    """Whether it looks like a number, a date or a vector."""
    return bool(_NUMERIC.fullmatch(cell))


def _first_lines(text: str) -> Iterator[str]:
    """Lazily yield the text's first lines, with their line endings."""
    return (line[0] for line in _LINE.finditer(text, 0, SAMPLE_CHARACTERS))


def sample_rows(text: str, delimiter: str) -> tuple[list[list[str]], list[int]]:
    """The first rows, and the offset in `text` at which each starts."""
    lines, copies = tee(_first_lines(text))
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=delimiter != " ")
    rows, starts, taken = [], [0], 0
    with suppress(csv.Error):  # a stray quote: the rows so far will do, and the real parser names the place
        for row in islice(reader, SAMPLE_ROWS):
            end = starts[-1] + sum(map(len, islice(copies, reader.line_num - taken)))
            taken = reader.line_num
            if end < SAMPLE_CHARACTERS:
                rows.append([cell.strip() for cell in row])
                starts.append(end)
    return rows, starts


def usual_width(rows: Sequence[Sequence[str]]) -> int:
    widths = Counter(len(row) for row in rows if any(row))
    return max(widths, key=lambda width: (widths[width], width), default=0)


def find_delimiter(text: str) -> str:
    """The delimiter that gives the most rows the same number of cells."""

    def agreement(delimiter: str) -> float:
        rows, starts = sample_rows(text, delimiter)
        if delimiter == " ":
            rows = sample_rows(squeeze(text[: starts[-1]]), delimiter)[0]
        rows = [row for row in rows if any(row)]
        width = usual_width(rows)
        if width < 2:
            return 0
        share = sum(len(row) == width for row in rows) / len(rows)
        if delimiter != " ":
            return share
        numbers = sum(map(is_numeric, rows[-1]))  # sentences and names have spaces too
        return share / 2 if numbers == len(rows[-1]) or (numbers and width > 2 and share > 0.9) else 0

    scores = {delimiter: agreement(delimiter) for delimiter in DELIMITERS if delimiter in text[: 2**20]}
    best = max(scores, key=scores.__getitem__, default=",")
    return best if scores.get(best, 0) > 0 else ","


def squeeze(text: str) -> str:
    """Columns lined up with blanks, as one space between cells."""
    return re.sub(r"(?m)^ | (?=\r?$)", "", re.sub(r"[ \t]+", " ", text))


@dataclass(frozen=True)
class Layout:
    """Where a table starts among the rows of a file or sheet."""

    names: list[str] | None
    first_row: int  # the first row of data
    skipped: int  # title rows above the table
    width: int
    units: dict[str, str] = field(default_factory=dict)  # from a row between the header and the data
    header_row: int = 0

    @property
    def description(self) -> str:
        skipped = f", {self.skipped} title row(s) skipped" if self.skipped else ""
        units = " and a row of units" if self.units else ""
        return ("with a header" if self.names else "no header") + units + skipped


def find_layout(rows: Sequence[Sequence[str]], header: bool | None, where: str) -> Layout:
    """The header is the fullest row above the first one that has numbers where the body has."""
    width = usual_width(rows)
    filled = {place: sum(map(bool, row)) for place, row in enumerate(rows) if any(row)}
    if not filled:
        raise InputError(f"{where} has no rows.")
    full = [place for place in filled if len(rows[place]) == width]
    body = [rows[place] for place in full[len(full) // 2 :][-50:]]
    numeric = [
        c for c in range(width) if 2 * sum(bool(_NUMERIC.fullmatch(row[c])) for row in body) > len(body)
    ]
    usual = sorted(sum(map(bool, row)) for row in body)[len(body) // 2]

    def is_data(place: int) -> bool:
        cells = [rows[place][c] for c in numeric if rows[place][c].lower() not in MISSING_NUMBER]
        fits = 2 * filled[place] > usual and bool(cells) and all(map(_NUMERIC.fullmatch, cells))
        return fits and not _numbers_name_columns(rows[place], body, numeric)

    first = next((place for place in full if is_data(place)), None)
    above = [place for place in filled if place < (full[0] + 20 if first is None else first)]
    above = [p for p in above if 2 * filled[p] >= usual and abs(len(rows[p]) - width) <= 1]
    top = max(above, key=lambda place: (filled[place], -place), default=None)
    if (
        top is not None
        and first is None
        and header is None
        and _recurs(rows[top], body, top in full[len(full) // 2 :])
    ):
        header, first = False, top
    if header is False or (top is None and not header):
        start = top if top is not None else next(p for p in full if filled[p] > 1 or usual == 1)
        return Layout(None, start, sum(place < start for place in filled), width)
    top = (first or full[0]) if top is None else top
    names = [name for name in rows[top] if name]
    may_be_units = first == top + 2 and top + 1 in full and len(set(names)) == len(names)
    units = list(rows[top + 1]) if may_be_units and _gives_units(rows[top + 1], numeric) else []
    if not units and first and top + 1 < first and _is_heading(rows[top + 1], numeric, width):
        raise InputError(
            f"{where} has two header rows, {listing(rows[top], 4)} and {listing(rows[top + 1], 4)}. Join "
            "them into one, with one name a column."
        )
    stated = {name: unit.strip("()[]") for name, unit in zip(rows[top], units, strict=False) if unit}
    skipped = sum(place < top for place in filled)
    return Layout(list(rows[top]), top + 1 + bool(units), skipped, width, stated, top)


def _is_heading(row: Sequence[str], numeric: Sequence[int], width: int) -> bool:
    """Whether a row has words over most of several columns of numbers."""
    cells = [row[place] for place in numeric] if len(row) == width else []
    words = [cell for cell in cells if cell.lower() not in MISSING_NUMBER and not is_numeric(cell)]
    return len(words) >= max(2, len(numeric) - 1)


def _gives_units(row: Sequence[str], numeric: Sequence[int]) -> bool:
    """Whether a row has short words such as kg over the columns of numbers, and nothing over the others."""
    given = {place: cell for place, cell in enumerate(row) if cell.lower() not in MISSING_NUMBER}
    words = all(re.fullmatch(r"[^\d#]{1,12}([23][)\]]?)?", cell) for cell in given.values())
    return words and bool(given) and given.keys() <= set(numeric) and len(row) > 1


def _patterns(cells: Sequence[str]) -> set[str]:
    """What these cells have of names that are numbers: years or dates, even steps, or a long sorted run."""
    if len(set(cells)) < len(cells):
        return set()
    are_periods = all(map(_PERIOD.fullmatch, cells))
    steps = np.diff([float(cell) if re.fullmatch(r"\d+(\.\d*)?", cell) else np.nan for cell in cells])
    is_even = len(steps) > 1 and np.allclose(steps, steps[0])
    is_sorted = abs(np.sign(steps).sum()) == len(steps)
    found = {
        "periods": are_periods,
        "even": is_even and (are_periods or cells[0] == "0" or len(cells) >= EVEN_NAMES),
        "sorted": is_sorted and len(cells) >= SORTED_NAMES,
        "recent years": is_sorted and all(re.fullmatch(r"19[5-9]\d|20[0-3]\d", cell) for cell in cells),
    }
    return {name for name, holds in found.items() if holds}


def _numbers_name_columns(row: Sequence[str], body: Sequence[Sequence[str]], numeric: Sequence[int]) -> bool:
    """Whether a row's numbers, such as 2000, 2001, … or 0, 1, …, have a pattern that no row of data has."""
    places = [place for place in numeric if row[place]]
    own = _patterns([row[place] for place in places])
    return bool(own and own.difference(*(_patterns([one[place] for place in places]) for one in body)))


def _recurs(row: Sequence[str], body: Sequence[Sequence[str]], inside: bool) -> bool:
    """Whether a row of text repeats the body's values, as a header would not."""
    columns = zip(row, zip(*body, strict=True), strict=False)
    return not inside and 2 * sum(cell in column for cell, column in columns) > len(row)
