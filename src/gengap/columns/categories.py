"""A column of text as features: one-hot, or as one code a category."""

from collections import Counter
from collections.abc import Iterable

import numpy as np
from scipy import sparse

from gengap import limits
from gengap.arrays import Array
from gengap.formats.cells import category

MOST_CODES = 255  # histogram boosting has no more bins


class Categories:
    """Those of a training column. Spellings that differ only in case or form are one."""

    def __init__(self, values: Iterable[str]):
        spellings = Counter(values)
        del spellings[""]
        self.counts: Counter[str] = Counter()
        for text, count in spellings.items():
            self.counts[category(text)] += count
        self.names = sorted(self.counts)
        self.merged = len(self.names) < len(spellings)

    def __len__(self) -> int:
        return len(self.names)

    def places(self, values: Array) -> Array:
        """Each cell's place in `names`; −1 for one that is missing or new."""
        places = {text: place for place, text in enumerate(self.names)}
        places = {f"{text}.0": place for text, place in places.items() if text.isdigit()} | places
        known = {text: places.get(category(text), -1) for text in set(values)}
        return np.fromiter(map(known.__getitem__, values), np.int64)

    def one_hot(self, places: Array, missing: Array) -> sparse.csr_array:
        """No value for a new category, and NaN throughout for a missing cell."""
        count = len(self)
        limits.check_bytes(12.0 * count * missing.sum(), f"{missing.sum():,} gaps among {count:,} categories")
        kinds = sparse.vstack([sparse.eye_array(count), np.full((1, count), np.nan), np.zeros((1, count))])
        return sparse.csr_array(kinds)[np.where(missing, count, places)]

    def codes(self, places: Array) -> Array:
        """NaN for a missing or new category. Past MOST_CODES, the rarest share the last code."""
        table = np.arange(len(self), dtype=np.float64)
        if len(self) > MOST_CODES:
            by_count = np.argsort([-self.counts[name] for name in self.names], kind="stable")
            table[by_count] = np.minimum(np.arange(len(self)), MOST_CODES - 1)
        return np.r_[table, np.nan][places]
