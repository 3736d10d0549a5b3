"""Units, currencies and per cent signs. One is dropped only if it is the same throughout."""

import re
from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from gengap.errors import InputError, listing
from gengap.formats import cells

CURRENCIES = set("$€£¥")
MOST_UNITS = 4
MOST_CATEGORIES = 12  # with so few distinct cells, such as 64GB and 1TB, categories are a true reading


def clash(first: str, second: str) -> bool:
    """Whether two units conflict. A currency sign does not conflict with no unit, as it is often omitted."""
    return first != second and not ("" in (first, second) and first + second in CURRENCIES)


def mixed(where: str, spellings: Sequence[str]) -> InputError:
    names = [spelling or "no unit" for spelling in spellings]
    return InputError(f"{where} has numbers in different units, {listing(names)}. Convert them to one.")


def _are_codes(units: Sequence[str], numbers: pa.Array, whole: pa.Array) -> bool:
    """Whether the suffixes are no units, as in 1st and 2nd, seats 12A and 12B, or 2024 Q1."""
    lettered = all(re.fullmatch(r"[A-J]?|[a-f]?|st|nd|rd|th|[Qq][1-4]", unit) for unit in units)
    plurals = len({unit.removesuffix("s") if len(unit) > 3 else unit for unit in units}) == 1
    few = len(whole.drop_null().unique()) <= MOST_CATEGORIES
    return lettered or plurals or few or len(units) > MOST_UNITS or numbers.null_count > whole.null_count


def without_unit(array: pa.Array, where: str) -> tuple[pa.Array, str]:
    """Split a common unit off a column: '12 kg' becomes '12' and 'kg'. Other columns stay as they are."""
    if cells.with_units(array.drop_null()[:1])[0].null_count:
        return array, ""
    numbers, units = cells.with_units(array)
    found = sorted(units.drop_null().unique().to_pylist())
    if len(found) == 1 and numbers.null_count == array.null_count:
        return numbers, found[0]
    mostly_bare = (pc.mean(pc.equal(units, "")).as_py() or 0) > 0.9  # the rest are then slips, and are named
    if len(found) > 1 and not mostly_bare and not _are_codes(found, numbers, array):
        raise mixed(where, found)
    return array, ""


def sign_of(array: pa.Array, where: str) -> str:
    """The one currency or per cent sign of a column of numbers, or ""."""
    found = cells.signs(array)
    if any(clash(found[-1], other) for other in found):
        raise mixed(where, found)
    return found[-1] if found else ""
