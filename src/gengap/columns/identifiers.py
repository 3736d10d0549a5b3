"""Columns that name a row, or the owner of several, and so are no ordinary features."""

import re

import numpy as np
import pyarrow as pa

from gengap.arrays import Array
from gengap.columns.kinds import Column
from gengap.formats.names import ordered_words
from gengap.formats.tables import TEXT, Table

_INDEX = re.compile(
    r"(?i)unnamed: 0(\.\d)?|__index_level_\d+__|index|idx|id|uuid"
    r"|row ?_?(names?|id|number)?|#|\.\.\.1|obs|(s\.? ?)?n[or]\.?"
)
_PEOPLE = {
    *("patient", "subject", "subj", "participant", "person", "individual", "respondent", "child", "student"),
    *("user", "customer", "client", "speaker", "author", "writer", "household", "donor", "pupil", "employee"),
    *("worker", "player", "driver", "member", "rater", "annotator", "reviewer", "animal", "mouse", "rat"),
}
_THINGS = {"account", "session", "document", "device", "recording", "encounter", "visit", "clip", "video"}
_PLACES = {
    *("clinic", "hospital", "site", "centre", "center", "lab", "school", "firm", "company", "shop", "store"),
    *("country", "state", "county", "region", "district", "city", "village"),
    *("farm", "plant", "batch", "team"),
}
_OWNERS = _PEOPLE | _THINGS | _PLACES
_KEYS = {"id", "ids", "uuid", "guid", "uid", "identifier", "mrn", "pid", "hhid", "famid"}
_NUMBERED = {"no", "nr", "nbr", "num", "number", "code", "name", "key", "idx", "index", "hash"}
_NAME_WORDS = {"name", "first", "last", "full", "surname", "firstname", "lastname", "username"}
_PERSONAL = {*_NAME_WORDS, "email", "phone"}
MANY_GROUPS = 16  # of equal size; fewer are more likely all the categories that there are than a sample
FEWEST_WORDS = 3  # in a text, on average; fewer make a name


def _parts(name: str) -> list[str]:
    """The words of a name in their order, with `childid` and `idcode` taken apart."""
    parts = []
    for word in filter(None, ordered_words(name)):
        stem = word.removesuffix("id").removeprefix("id")
        parts += [stem, "id"] if stem != word and stem in _OWNERS | _NUMBERED else [word]
    return parts or [""]


def is_named_like_one(name: str) -> bool:
    """Whether a name suggests an identifier: `order_id`, `patient` or `session_no`, but not `num_child`."""
    first, *rest = parts = _parts(name)
    is_owner = first in _PEOPLE | _THINGS and set(rest) <= _OWNERS | _NUMBERED
    return is_owner or bool(_KEYS.intersection(parts))


def names_people(name: str) -> bool:
    """Whether it suggests an identifier of people or animals. A bare `id` may well be one."""
    parts = set(_parts(name))
    return is_named_like_one(name) and bool(parts & _PEOPLE or parts <= _KEYS | _NUMBERED)


def is_personal(name: str) -> bool:
    """Whether a column's values may tell who a row is about."""
    return names_people(name) or set(_parts(name)) <= _PERSONAL


def plural_owner(name: str) -> str | None:
    """What a column identifies, in the plural: "patients" for `patient_id`."""
    owner = min(_OWNERS.intersection(_parts(name)) - {"subj"}, default=None)
    irregular = {"child": "children", "person": "people", "mouse": "mice", "batch": "batches"}
    return owner and irregular.get(owner, re.sub(r"y$", "ie", owner) + "s")


def names_groups(name: str, table: Table) -> bool:
    """Whether a column is named like an identifier and repeats names or whole numbers: it is read as text."""
    if not is_named_like_one(name):
        return False
    array = table.columns[name]
    if pa.types.is_nested(array.type) or pa.types.is_temporal(array.type):
        return False
    values = array.drop_null().unique()
    cells = values[:1000].cast(TEXT).to_pylist()
    is_measured = any(re.fullmatch(r"[-+]?\d*[.,]\d*[1-9]\d*", cell) for cell in cells)
    return not is_measured and 2 < len(values) < len(array) - array.null_count


def is_index(name: str, column: Column) -> bool:
    """Whether a column is named like an index or an identifier, and its values are mostly distinct."""
    values = column.values
    if not (_INDEX.fullmatch(name) or "id" in _parts(name)) or column.kind not in ("number", "text"):
        return False
    is_whole = column.kind == "text" or not np.nan_to_num(values % 1).any()
    return is_whole and 2 * len(set(values)) >= len(values)


def is_too_varied(column: Column) -> bool:
    """Whether a column of text has too many values to be categories."""
    return column.kind == "text" and len(set(column.values)) >= max(len(column.values) / 2, 25)


def is_free_text(texts: Array) -> bool:
    """Whether a column that is too varied for categories holds sentences, and not names."""
    return bool(np.mean([len(text.split()) for text in texts[:500]]) >= FEWEST_WORDS)
