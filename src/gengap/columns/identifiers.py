"""Columns that name a row, or the owner of several, and so are no ordinary features."""

import re

import numpy as np
import pyarrow as pa

from gengap.columns.kinds import Column
from gengap.formats.names import words
from gengap.formats.tables import TEXT, Table

_INDEX = re.compile(
    r"(?i)unnamed: 0(\.\d)?|__index_level_\d+__|index|idx|id|uuid|row ?_?(names?|id|number)|#"
)
_OWNERS = {
    *("patient", "subject", "subj", "participant", "person", "individual", "respondent", "child", "student"),
    *("user", "customer", "client", "account", "speaker", "author", "writer", "session", "document"),
    *("household", "animal", "donor", "device", "recording", "encounter"),
    *("pupil", "employee", "worker", "player", "driver", "member", "rater", "annotator", "reviewer"),
    *("mouse", "rat"),
}
_PLACES = {
    *("clinic", "hospital", "site", "centre", "center", "lab", "school", "firm", "company", "shop", "store"),
    *(
        "country",
        "state",
        "county",
        "region",
        "district",
        "city",
        "village",
        "farm",
        "plant",
        "batch",
        "team",
    ),
}
_KEYS = {"id", "ids", "uuid", "guid", "uid", "identifier", "mrn"}
_NUMBERED = {"no", "nr", "nbr", "num", "number", "code", "name", "key", "idx", "index", "hash"}
# Words that end in "id", and are no word joined to it as `childid` is.
_ENDS_IN_ID = re.compile(
    r".*(acid|aid|oid|uid|valid|grid|humid|lipid|hybrid|solid|rapid|covid|rigid|morbid|arid|amid|madrid)"
    r"|[bklmr]id|[a-z]*(vivid|turbid|lucid|candid|orchid|aphid|squid|skid|eyelid|maxbid|openbid|minbid)"
)
FEWEST_OWNERS = 5  # with fewer, holding some out tells nothing
MOST_OWNERS = 0.98  # of the rows; with more, it names the rows themselves
FEWEST_WORDS = 3  # in a text, on average; fewer make a name


def is_named_like_one(name: str) -> bool:
    parts = words(name) - {""}
    joined = re.sub(r"[^a-z]", "", name.lower())
    if parts & _KEYS or (parts & _OWNERS and parts <= _OWNERS | _NUMBERED):
        return True
    if joined.startswith("id") and joined[2:] in _OWNERS | _NUMBERED:
        return True
    return joined.endswith("id") and (joined[:-2] in _OWNERS or not _ENDS_IN_ID.fullmatch(joined))


def names_places(name: str) -> bool:
    """Whether its numbers may be those of clinics, shops or the like."""
    return bool(words(name) & _PLACES)


def plural_owner(name: str) -> str | None:
    """As "patients" for `patient_id`."""
    parts = {*words(name), name.lower().removesuffix("id")}
    owner = min(parts & (_OWNERS | _PLACES) - {"subj"}, default=None)
    irregular = {"child": "children", "person": "people", "mouse": "mice", "batch": "batches"}
    return owner and irregular.get(owner, re.sub(r"y$", "ie", owner) + "s")


def names_groups(name: str, table: Table) -> bool:
    """Whether a column is an identifier that repeats, such as a patient's."""
    if not is_named_like_one(name):
        return False
    array = table.columns[name]
    if pa.types.is_nested(array.type) or pa.types.is_temporal(array.type):
        return False
    values = array.drop_null().unique()
    cells = values[:1000].cast(TEXT).to_pylist()
    is_measured = any(re.fullmatch(r"[-+]?\d*[.,]\d*[1-9]\d*", cell) for cell in cells)
    return not is_measured and FEWEST_OWNERS <= len(values) <= MOST_OWNERS * (len(array) - array.null_count)


def names_rows(name: str, column: Column, is_first: bool) -> bool:
    """Whether a column is an index, or an identifier of little more than single rows."""
    values = column.values
    if column.kind == "number":
        known = values[~np.isnan(values)]
        if (known != np.round(known)).any():
            return False
        if is_first and len(values) >= 20 and values[0] in (0, 1) and (np.diff(values) == 1).all():
            return True
    elif column.kind != "text":
        return False
    return bool(_INDEX.fullmatch(name)) or ("id" in words(name) and 2 * len(set(values)) >= len(values))


def is_too_varied(column: Column) -> bool:
    """Whether a column of text has too many values to be categories."""
    return column.kind == "text" and len(set(column.values)) >= max(len(column.values) / 2, 25)


def is_free_text(column: Column) -> bool:
    """Whether a column that is too varied for categories holds sentences, and not names."""
    return bool(np.mean([len(text.split()) for text in column.values[:500]]) >= FEWEST_WORDS)
