"""The texts behind the rows."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import xxhash

from gengap.arrays import Array, spans
from gengap.columns.coding import Feature
from gengap.samples.media import Media, Reading
from gengap.samples.points import spread_rows

# Chinese and Japanese put no spaces between words, so there each character counts as one.
WORD = re.compile(r"[぀-ヿ一-鿿]|[^\W_぀-ヿ一-鿿]+")
PLAIN_WIDTH = 1024
NAMED_WORDS = 60  # the commonest, which are properties
SURVEYED_TEXTS = 3000
LEAST_TEXTS = 10  # a word in fewer could tell whom a text is about, and is never named
BATCH_TEXTS = 2000


def words_of(text: str) -> list[str]:
    return WORD.findall(text.lower())


def _hashed(texts: Sequence[set[str]]) -> Array:
    """Count the words in `PLAIN_WIDTH` columns, by feature hashing."""
    from sklearn.feature_extraction import FeatureHasher

    return FeatureHasher(PLAIN_WIDTH, input_type="string", dtype=np.float32).transform(texts).toarray()


def _signs(texts: Sequence[set[str]]) -> Array:
    """A SimHash of each text: the sum of the 128 hash bits of its words, each taken as ±1."""
    places = {word: place for place, word in enumerate(set().union(*texts))}
    digests = b"".join(xxhash.xxh3_128_digest(word.encode(errors="replace")) for word in places)
    signs = 2 * np.unpackbits(np.frombuffer(digests, np.uint8)).reshape(-1, 128).astype(np.float32) - 1
    return np.stack([signs[[places[word] for word in words]].sum(0) for words in texts])


class Vocabulary:
    """The words that serve as properties of all the sets of one analysis. `private` ones are never named."""

    def __init__(self, sets: Iterable[Array] = ()):
        self.sets = list(sets)
        self.columns: list[tuple[str, Array]] = []  # that came beside the texts, by their names
        self.private: set[str] = set()

    def hide(self, values: Array) -> None:
        for value in set(values.ravel().tolist()):
            self.private.update(words_of(f"{value:.15g}" if isinstance(value, float) else str(value)))

    def hide_columns(self, names: Collection[str]) -> None:
        for name, values in self.columns:
            if name in names:
                self.hide(values)

    def masked(self, text: str) -> str:
        return WORD.sub(lambda word: "…" if word[0].lower() in self.private else word[0], text)

    @cached_property
    def common(self) -> tuple[str, ...]:
        from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

        shares: dict[str, float] = {}
        for texts in self.sets:
            sample = texts[spread_rows(len(texts), SURVEYED_TEXTS)]
            counts = Counter(word for text in sample for word in set(words_of(text)))
            for word, count in counts.items():
                if count >= LEAST_TEXTS and (len(word) > 2 or not word.isascii()):
                    shares[word] = max(shares.get(word, 0), count / len(sample))
        words = shares.keys() - ENGLISH_STOP_WORDS - self.private - {"length"}
        return tuple(sorted(words, key=lambda word: (-shares[word], word))[:NAMED_WORDS])


@dataclass(frozen=True, eq=False)
class Texts(Media):
    texts: Array
    vocabulary: Vocabulary
    reading: Reading = field(default_factory=Reading)
    kind = "texts"

    def __len__(self) -> int:
        return len(self.texts)

    def select(self, kept: Array) -> "Texts":
        return replace(self, texts=self.texts[kept])

    def _points(self, code: Callable[[Sequence[set[str]]], Array]) -> Array:
        """Which words each text has, as a point of length 1."""
        batches = (self.texts[part] for part in spans(len(self), BATCH_TEXTS))
        points = np.concatenate([code([set(words_of(text)) for text in batch]) for batch in batches])
        return points / np.maximum(np.linalg.norm(points, axis=1, keepdims=True), 1)

    def fingerprints(self) -> Array:
        return self._points(_signs)

    def plain_features(self) -> Array:
        return self._points(_hashed)

    def properties(self) -> tuple[tuple[Feature, ...], Array]:
        """The length in words, and whether each common word is present."""
        places = {word: place for place, word in enumerate(self.vocabulary.common, 1)}
        values = np.zeros((len(self), 1 + len(places)))
        for row, words in zip(values, map(words_of, self.texts), strict=True):
            row[0] = len(words)
            row[[places[word] for word in places.keys() & words]] = 1
        words_as_features = (Feature(word, "text", categories=("absent", "present")) for word in places)
        return (Feature("length", "number"), *words_as_features), values
