"""Which row of a second table belongs to each row of the first."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, product
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gengap.arrays import Array
from gengap.columns.identifiers import is_named_like_one
from gengap.columns.roles import find_column
from gengap.errors import InputError, listing, option
from gengap.formats.names import has_name
from gengap.formats.tables import TEXT, Table
from gengap.metrics.paired import is_clear
from gengap.notes import decide

SCREENED_ROWS = 100  # two columns are compared in full only if they share these rows' values
MOSTLY = 0.5  # of the rows; a key that finds more, but not all, shows that rows are missing
# Leading zeros, a fraction of zeros and a time of midnight, which come and go with a column's type.
PADDING = r"^0+([0-9]+?)(\.0*)?$|[ t]00:00:00(\.0*)?$|\.0*$"


class Link(NamedTuple):
    """A column of each table that hold the same values, with one code for each value."""

    names: tuple[str, str]
    ours: Array
    theirs: Array
    is_row_number: bool  # in either table; such columns share their values whatever they mean

    @property
    def has_one_name(self) -> bool:
        first, second = self.names
        return has_name(first, [second]) and not first.startswith(("Unnamed: ", "__index_level"))

    @property
    def is_identifier(self) -> bool:
        return all(map(is_named_like_one, self.names))


@dataclass(frozen=True)
class Pairing:
    links: tuple[Link, ...]  # none, for a pairing by position
    places: Array  # of each row in the second table; -1 if it is not there

    @property
    def names(self) -> list[str]:
        return [" = ".join(dict.fromkeys(link.names)) for link in self.links]

    @property
    def has_one_name(self) -> bool:
        return bool(self.links) and all(link.has_one_name for link in self.links)

    @property
    def is_proof(self) -> bool:
        """Whether chance cannot explain that the tables share these values."""
        is_telling = len(self.links) > 1 or not all(link.is_row_number for link in self.links)
        return is_telling and bool(np.mean(self.places >= 0) > MOSTLY)

    @property
    def is_identifier(self) -> bool:
        return any(link.is_identifier for link in self.links)


def _spelled(array: pa.Array) -> pa.Array:
    """As text in which 7, 7.0 and "007" are equal, unless the column itself tells such values apart."""
    if pa.types.is_floating(array.type) and pc.all(pc.equal(pc.floor(array), array)).as_py():
        array = array.cast(pa.int64(), safe=False)
    text = array.cast(TEXT).fill_null("").dictionary_encode()
    folded = pc.replace_substring_regex(pc.utf8_lower(text.dictionary), PADDING, r"\1")
    is_safe = folded.equals(text.dictionary) or len(folded.unique()) == len(folded)
    return (folded if is_safe else text.dictionary).take(text.indices)


def _is_row_number(values: pa.Array) -> bool:
    if not pc.all(pc.ascii_is_decimal(values)).as_py():
        return False
    numbers = np.sort(values.cast(pa.float64()).to_numpy())
    return bool(numbers[0] <= 1 and (np.diff(numbers) == 1).all())


def _links(ours: Table, theirs: Table, own: Sequence[str], other: Sequence[str]) -> Iterator[Link]:
    def is_plain(table: Table, name: str) -> bool:
        return not table.is_on_disk(name) and not table.columns[name].type.num_fields

    screened = np.linspace(0, len(ours) - 1, SCREENED_ROWS).astype(int)
    for second in [name for name in other if is_plain(theirs, name)]:
        values = _spelled(theirs.columns[second])
        for first in [name for name in own if is_plain(ours, name)]:
            sample = _spelled(ours.columns[first].take(screened))
            share = np.mean(pc.is_in(sample, values.filter(pc.is_in(values, sample))).to_pylist())
            if share > MOSTLY or (has_name(first, [second]) and is_named_like_one(first)):
                both = _spelled(ours.columns[first]), values
                codes = pa.concat_arrays(both).dictionary_encode().indices.to_numpy().astype(np.int64)
                if codes.any():
                    parts = codes[: len(ours)], codes[len(ours) :]
                    yield Link((first, second), *parts, any(map(_is_row_number, both)))


def _by_key(links: Sequence[Link], may_repeat: bool) -> list[Pairing]:
    """The pairing by these columns together, if they name each row of the second table once."""
    if not links or any(len({link.names[side] for link in links}) < len(links) for side in (0, 1)):
        return []
    rows = len(links[0].ours)
    codes = np.r_[links[0].ours, links[0].theirs]
    for link in links[1:]:
        joint = codes + (codes.max() + 1) * np.r_[link.ours, link.theirs]
        codes = np.unique(joint, return_inverse=True)[1]
    ours, theirs = codes[:rows], codes[rows:]
    may_repeat = may_repeat and all(link.has_one_name for link in links)
    if np.bincount(theirs).max() > 1 or (np.bincount(ours).max() > 1 and not may_repeat):
        return []
    places = np.full(codes.max() + 1, -1)
    places[theirs] = np.arange(len(theirs))
    return [Pairing(tuple(links), places[ours])]


def _keys(links: Sequence[Link], may_repeat: bool) -> list[Pairing]:
    """Try one column as the key; failing a proof, pairs of columns, and then all with shared names."""
    found = [pairing for link in links for pairing in _by_key([link], may_repeat)]
    if any(pairing.is_proof for pairing in found):
        return found
    repeating = [link for link in links if np.bincount(link.theirs).max() > 1]
    pairs = [pairing for pair in combinations(repeating, 2) for pairing in _by_key(pair, may_repeat)]
    return found + (pairs or _by_key([link for link in repeating if link.has_one_name], may_repeat))


def _is_key(pairing: Pairing) -> bool:
    """Whether a pairing is a true key: it finds every row, or its name or a proof says so."""
    is_named = pairing.is_identifier and pairing.has_one_name
    return bool(pairing.places.min() >= 0 or is_named or pairing.is_proof)


def _by_position(links: Sequence[Link], ours: Table, theirs: Table) -> list[Pairing]:
    """Unless the tables differ in length, or a column that both have is in another order."""
    if len(ours) != len(theirs):
        return []
    for link in links:
        is_shared = link.ours.max() > 1 and np.array_equal(np.sort(link.ours), np.sort(link.theirs))
        if is_shared and (link.has_one_name or link.is_identifier) and (link.ours != link.theirs).any():
            return []
    return [Pairing((), np.arange(len(ours)))]


def pair_rows(
    ours: Table,
    theirs: Table,
    columns: tuple[Sequence[str], Sequence[str]],
    key: Sequence[str] = (),
    agreement: Callable[[Array], float] | None = None,
    must_agree: bool = False,
) -> Array:
    """The place of each row of `ours` in `theirs`.

    A key is one or more columns, under any names, whose values the tables share and that name each row
    once. A key whose values prove it wins over row numbers, and over position. Of several that disagree,
    one with equal names or an identifier's is taken, unless another has a clearly better `agreement`.

    Args:
        columns: those of each table that may be part of a key.
        key: the columns of `ours` that the user named.
        agreement: how well the contents of the tables fit together under some places, in standard
            errors. Without it, `theirs` holds labels: several rows may share one, and a doubt is refused.
        must_agree: whether rows that do not agree by position must be in the wrong order.
    """
    named = [find_column(name, ours) for name in key]
    links = list(_links(ours, theirs, named or columns[0], columns[1]))
    if named:
        choices = product(*([link for link in links if link.names[0] == name] for name in named))
        found = [pairing for choice in choices for pairing in _by_key(choice, agreement is None)]
    else:
        found = list(filter(_is_key, _keys(links, agreement is None)))
    found = [one for one in found if one.is_proof] or found
    complete = [one for one in found if one.places.min() >= 0]
    partial = [one for one in found if one.places.min() < 0]
    is_sure = any(named or one.is_proof or one.is_identifier for one in complete)
    if partial and not is_sure:
        lacking = np.flatnonzero(partial[0].places < 0)
        raise InputError(
            f"By {listing(partial[0].names)}, {theirs.name} lacks {len(lacking):,} row(s) of {ours.name}, "
            f"the first in data row {lacking[0] + 1}. Give both the same rows, or another {option('key')}."
        )
    if not (named or is_sure):
        complete += _by_position(links, ours, theirs)
    if named and not complete:
        raise InputError(
            f"{listing(named)} must name each row of {ours.name} once, and be written alike in {theirs.name}."
        )
    if not complete:
        raise InputError(
            f"{ours.name} and {theirs.name} are not the same rows in the same order, and share no "
            f"{option('key')} that names each row once. Give both such a column."
        )
    chosen = _choose(complete, agreement, f"{ours.name} and {theirs.name}")
    is_by_place = not chosen.links or not (named or chosen.is_proof or len(ours) == len(theirs))
    if agreement and must_agree and is_by_place and not is_clear(agreement(chosen.places), 1, 0):
        raise InputError(
            f"No key shows which rows of {ours.name} and {theirs.name} belong together, and as they stand "
            f"the second's predictions are no better than chance. Give both a {option('key')} that is "
            "written alike, or the true labels."
        )
    wording = "{ours} and {theirs} share no key, so their rows are paired by position."
    if chosen.links:
        wording = "The rows of {ours} and {theirs} are paired by {key}."
    decide("paired-by", wording, ours=ours.name, theirs=theirs.name, key=chosen.names)
    return chosen.places


def _choose(pairings: list[Pairing], agreement: Callable[[Array], float] | None, tables: str) -> Pairing:
    def agree(some: list[Pairing]) -> bool:
        return all(np.array_equal(one.places, some[0].places) for one in some)

    best = [one for one in pairings if one.has_one_name] or [one for one in pairings if one.is_identifier]
    if agreement and not agree(pairings):
        keys = best or [one for one in pairings if one.links]
        usual, other = (max(some, key=lambda one: agreement(one.places)) for some in (keys, pairings))
        return other if is_clear(agreement(other.places) - agreement(usual.places), 2**0.5, 0) else usual
    best = best or pairings
    if not agree(best):
        ways = " or by ".join(listing(one.names) or "position" for one in best[:3])
        raise InputError(
            f"The rows of {tables} can be paired by {ways}, each in another order. Name the right column "
            f"with {option('key')}, or remove those that are no key."
        )
    return best[0]
