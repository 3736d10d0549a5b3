"""What each column of a table is for: the target, the inputs, or what says which rows belong together."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import pyarrow.compute as pc

from gengap.columns.kinds import ColumnReader
from gengap.errors import InputError, listing, option
from gengap.formats.names import LABEL_WORDS, has_name, match_name
from gengap.formats.options import ReadOptions, as_list
from gengap.formats.tables import Table
from gengap.notes import decide
from gengap.rows.raw import Takes


@dataclass(frozen=True)
class Roles:
    targets: list[str]
    inputs: list[str]
    is_raw: bool  # whether the inputs are one column of texts or images, to be passed on as it is
    others: list[str]  # all but the targets and those that are left out; they may hold dates or groups
    ignored: list[str]


def find_column(wanted: str | int, table: Table) -> str:
    """A column by name, or by its position from 0."""
    names = list(table.columns)
    is_position = str(wanted) not in names and re.fullmatch(r"-?\d+", str(wanted))
    placed = [name for name in names if name not in table.index]
    if is_position and -len(placed) <= int(wanted) < len(placed):
        return placed[int(wanted)]
    return match_name(str(wanted), names, table.name)


def named_columns(table: Table, options: ReadOptions) -> set[str]:
    """The columns that any option names."""
    values = [options.get(name) for name in ("target", "text", "ignore", "groups", "time", "sample_weight")]
    names = [
        name for value in values if isinstance(value, str | list | tuple) for name in as_list(value)[:100]
    ]
    names = [name for name in names if isinstance(name, str) and has_name(name, table.columns)]
    return {find_column(name, table) for name in names}


def _raw_column(table: Table, options: ReadOptions, takes: Takes | None, names: list[str]) -> str | None:
    if text := options.get("text"):
        return find_column(text, table)
    pictures = list(filter(ColumnReader(table, options).holds_images, names))
    if pictures and takes not in ("text", "frame"):
        return pictures[0]
    if takes == "image":
        raise InputError(f"{table.name} is a table, but the model takes images. Give a folder of them.")
    if takes not in ("text", "image or text"):
        return None
    texts = {name: array for name, array in table.texts().items() if name in names}
    if not texts:
        raise InputError(
            f"The model takes texts, but {table.name} has no column of them. Name it with {option('text')}."
        )
    longest = max(texts, key=lambda name: pc.mean(pc.utf8_length(texts[name])).as_py() or 0)
    wording = "The model reads {column!r}, the column with the longest texts; {other} chooses another."
    decide("text-column", wording, column=longest, other=option("text"))
    return longest


def _usual_target(table: Table, names: list[str]) -> list[str]:
    usual = [name for name in names if name.lower() in LABEL_WORDS]
    if len(usual) > 1:
        raise InputError(
            f"{table.name} has the columns {listing(usual)}. Choose one with {option('target')}."
        )
    for name in usual or names[-1:]:
        decide("target", "No target was named, so column {column!r} is the target.", column=name)
    return usual or names[-1:]


def leave_out(names: Sequence[str], reason: str) -> None:
    if names:
        decide("left-out", "Left out {reason}: {columns}.", reason=reason, columns=list(names))


def find_roles(
    table: Table,
    options: ReadOptions,
    taken: Collection[str],
    keys: Collection[str],
    needs_target: bool,
    takes: Takes | None,
    fitted_on: Sequence[str] | None,
) -> Roles:
    """Choose the target and the inputs. `taken` cannot be inputs, and `keys` cannot be targets."""
    targets = [find_column(name, table) for name in as_list(options.get("target"))]
    ignored = [find_column(name, table) for name in as_list(options.get("ignore"))]
    names = [name for name in table.columns if name not in {*taken, *ignored, *targets}]
    known = [match_name(str(name), list(table.columns), table.name) for name in fitted_on or ()]
    index = [name for name in names if name in table.index and name not in known]
    leave_out(index, "of the inputs, as the frame's index")
    others = names  # with the index
    names = [name for name in names if name not in index]
    raw = None if known else _raw_column(table, options, takes, [name for name in names if name not in keys])
    inputs = [raw] if raw else known
    spare = [name for name in names if name not in inputs]
    if not targets and needs_target:
        targets = _usual_target(table, [name for name in spare or names if name not in keys])
    elif not targets and raw:
        targets = [name for name in spare if name.lower() in LABEL_WORDS][:1]
    spare = [name for name in spare if name not in targets]
    if inputs:
        leave_out([name for name in spare if name not in keys], f"since only {listing(inputs, 4)} is read")
    return Roles(
        targets, inputs or spare, raw is not None, [name for name in others if name not in targets], ignored
    )
