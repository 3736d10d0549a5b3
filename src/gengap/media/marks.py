"""The sign of a shortcut: a mark that gives the label away in the training rows, and not in the test rows.

Any other source changes many associations a little. A mark changes a few, and far more than any of the rest.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from scipy import ndimage, sparse

from gengap.arrays import Array, numbered
from gengap.media import measures
from gengap.media.associations import Associations, compare_associations
from gengap.media.edits import Edit, Equalise, Mask, Strip
from gengap.media.images import Images
from gengap.media.texts import LEAST_TEXTS, Texts, words_of
from gengap.samples.media import Media
from gengap.samples.points import spread_rows

SURVEYED_ROWS = 2000  # of each set
STANDS_OUT = 2.0  # a mark's change is at least so many times that of anything else
EVIDENT = 0.45  # a pixel that loses this much correlation, a fifth of the variance, is no mere edge
LARGEST_MASK = 0.3  # share of an image
GIVES_AWAY = 0.7  # the correlation at which a whole image's colour or brightness tells half of the label
SAME_PHRASE = 0.9  # share of a word's uses that have one neighbour, if the two belong to one phrase
MOST_PHRASES = 20

Phrase = tuple[str, ...]


@dataclass(frozen=True)
class Mark:
    names: tuple[str, ...]  # the regions, phrases or property, strongest first
    removal: Edit
    rows: Array  # training rows that show it well, of several classes


def find_mark(train: Media, train_classes: Array, test: Media, test_classes: Array) -> Mark | None:
    """The mark in these images or texts, if there is one. Classes are numbered from 0."""
    rows, others = (spread_rows(len(media), SURVEYED_ROWS) for media in (train, test))
    first, second = train.select(rows), test.select(others)
    classes = train_classes[rows], test_classes[others]
    mark = None
    if isinstance(first, Images) and isinstance(second, Images):
        mark = _marked_region(first, second, *classes) or _telling_light(first, second, *classes)
    elif isinstance(first, Texts) and isinstance(second, Texts):
        mark = _marked_words(first, second, *classes)
    return mark and replace(mark, rows=rows[mark.rows])


def _in_pairs(order: Array, classes: Array) -> Array:
    """Reorder the rows to begin with two of each class, which show that the mark follows the class."""
    labels = classes[order]
    pairs = [np.flatnonzero(labels == label)[:2] for label in dict.fromkeys(labels.tolist())]
    firsts = np.concatenate(pairs)
    return np.r_[order[firsts], np.delete(order, firsts)]


def _layers(pixels: Array) -> Array:
    """For each pixel: its level, how it differs from those around it, and its colour."""
    levels = measures.grey(pixels)
    detail = levels - ndimage.uniform_filter(levels, (1, 3, 3))
    colours = list(np.moveaxis(pixels - levels[..., None], 3, 0)) if pixels.shape[3] == 3 else []
    return np.stack([levels, detail, np.abs(detail), *colours], axis=1)


def _marked_pixels(found: Associations, shape: tuple[int, ...]) -> Array | None:
    """A mask of the pixels that lose most correlation; None if they do not stand out from the rest."""
    layers = found.lost.reshape(shape)
    lost = layers.max(0)
    peak = lost.max()
    if not found.is_clear(peak):
        return None
    core = np.pad(lost >= peak / STANDS_OUT, 2)
    marked = ndimage.binary_closing(core, np.ones((3, 3)))[2:-2, 2:-2]
    around = ndimage.binary_dilation(marked, np.ones((3, 3)))
    if marked.mean() > LARGEST_MASK or around.all():
        return None
    ring = ndimage.binary_dilation(around, np.ones((3, 3))) & ~around
    if max(np.quantile(lost[~around], 0.95), np.quantile(lost[ring], 0.75)) >= peak / STANDS_OUT**2:
        return None
    # A shift or noise changes the rim of the things in a picture. That still tells the label in its other
    # layers, and tells no more than the pixels beside it.
    strengths = found.strength.reshape(shape)
    beside = np.median(strengths[:, ring], axis=1)[:, None, None]
    is_mark = (layers >= EVIDENT) | ((strengths >= strengths.max(0)) & (layers > beside))
    return marked if found.is_clear(layers[is_mark & marked].max(initial=0)) else None


def _patches(marked: Array) -> tuple[tuple[str, ...], Mask]:
    """The regions at the middles of the marked patches, the largest first, and a mask with a margin."""
    height, width = marked.shape
    patches = ndimage.label(ndimage.binary_dilation(marked, np.ones((3, 3))), np.ones((3, 3)))[0]
    largest_first = np.argsort(-np.bincount(patches[marked])[1:], kind="stable") + 1
    middles = ndimage.center_of_mass(marked, patches, largest_first)
    names = (measures.region_at((down + 0.5) / height, (across + 0.5) / width) for down, across in middles)
    boxes = (
        (down.start / height, across.start / width, down.stop / height, across.stop / width)
        for down, across in ndimage.find_objects(patches)
    )
    return tuple(dict.fromkeys(names)), Mask(tuple(boxes))


def _marked_region(train: Images, test: Images, classes: Array, test_classes: Array) -> Mark | None:
    first, second = train.of_thumbnails(_layers), test.of_thumbnails(_layers)
    if first.shape[1:] != second.shape[1:]:
        return None
    found = compare_associations(
        first.reshape(len(first), -1), classes, second.reshape(len(second), -1), test_classes
    )
    layers = found.lost.reshape(first.shape[1:])
    marked = _marked_pixels(found, first.shape[1:])
    if marked is None:
        return None
    telling = first[:, layers >= layers.max() / STANDS_OUT]
    means = np.stack([telling[classes == label].mean(0) for label in np.unique(classes)])
    profile = (means - means.mean(0))[numbered(classes)]
    evidence = ((telling - means.mean(0)) * profile).sum(1)
    order = np.argsort(-evidence, kind="stable")
    order = order[evidence[order] >= evidence.max() / STANDS_OUT**2]  # some classes may have no mark
    return Mark(*_patches(marked), _in_pairs(order, classes))


def _light(pixels: Array) -> Array:
    """Each image's brightness, and its channels' shares of that."""
    channels = pixels.mean((1, 2))
    brightness = channels.mean(1, keepdims=True)
    return np.hstack([brightness, channels / np.maximum(brightness, measures.DARKEST)])


def _telling_light(train: Images, test: Images, classes: Array, test_classes: Array) -> Mark | None:
    """A shortcut in the colour or the brightness of whole images, if there is one."""
    first, second = train.of_thumbnails(_light), test.of_thumbnails(_light)
    if first.shape[1] != second.shape[1]:
        return None
    found = compare_associations(first, classes, second, test_classes)
    lost = np.where(found.strength >= GIVES_AWAY, found.lost, 0)
    if not found.is_clear(lost.max()):
        return None
    is_colour = found.is_clear(lost[1:].max())
    removal = Equalise(float(np.median(first[:, 0])), keeps_colour=not is_colour)
    rows = _in_pairs(np.arange(len(first)), classes)
    return Mark(("colour" if is_colour else "brightness",), removal, rows)


def _terms(words: Sequence[str]) -> set[Phrase]:
    return {*zip(words), *pairwise(words)}


def _presence(texts: Sequence[set[Phrase]], places: dict[Phrase, int]) -> sparse.csr_array:
    columns = [[places[term] for term in terms if term in places] for terms in texts]
    starts = np.cumsum([0, *map(len, columns)])
    cells = np.ones(starts[-1]), np.array([place for own in columns for place in own], int), starts
    return sparse.csr_array(cells, (len(texts), len(places)))


def _whole_phrase(phrase: Phrase, texts: Sequence[Phrase]) -> Phrase:
    """Extend a phrase by the words that nearly always come before and after it."""
    uses = [
        (words, at)
        for words in texts
        for at, word in enumerate(words)
        if word == phrase[0] and words[at : at + len(phrase)] == phrase
    ]
    sides: list[list[str]] = [[], []]
    for side, start, step in zip(sides, (-1, len(phrase)), (-1, 1), strict=True):
        while True:
            places = ((words, at + start + step * len(side)) for words, at in uses)
            beside = Counter(words[at] for words, at in places if 0 <= at < len(words))
            if max(beside.values(), default=0) < SAME_PHRASE * len(uses):
                break
            side.append(beside.most_common(1)[0][0])
    return (*reversed(sides[0]), *phrase, *sides[1])


def _marked_words(train: Texts, test: Texts, classes: Array, test_classes: Array) -> Mark | None:
    """A shortcut in the wording, if there is one. Phrases are chosen greedily, and share no words."""
    texts = [tuple(words_of(text)) for text in train.texts]
    own, others = list(map(_terms, texts)), [_terms(words_of(text)) for text in test.texts]
    counts = Counter(term for terms in own for term in terms)
    private = train.vocabulary.private
    terms = sorted(
        term for term, count in counts.items() if count >= LEAST_TEXTS and private.isdisjoint(term)
    )
    if not terms:
        return None
    places = {term: place for place, term in enumerate(terms)}
    first = _presence(own, places)
    found = compare_associations(first, classes, _presence(others, places), test_classes)
    lost = found.lost
    peak = lost.max()
    if not found.is_clear(peak):
        return None
    phrases: list[Phrase] = []
    while lost.max() >= peak / STANDS_OUT and found.is_clear(lost.max()) and len(phrases) < MOST_PHRASES:
        term = terms[lost.argmax()]
        phrases.append(_whole_phrase(term, texts))
        # Its own words, and its pairs with whatever follows, say nothing more.
        lost = np.where([not set(phrases[-1]).isdisjoint(other) for other in terms], 0, lost)
    if lost.max() >= peak / STANDS_OUT:
        return None
    removal = Strip(tuple(phrases))
    rows = np.flatnonzero([bool(removal.spans(text)) for text in train.texts])
    names = (train.vocabulary.masked(_as_written(phrase, train.texts[rows])) for phrase in phrases)
    return Mark(tuple(names), removal, _in_pairs(rows, classes))


def _as_written(phrase: Phrase, texts: Array) -> str:
    """The phrase's commonest spelling in the texts, with its punctuation."""
    spans = Strip((phrase,)).spans
    spellings = Counter(text[start:end] for text in texts for start, end in spans(text))
    return " ".join(spellings.most_common(1)[0][0].split()) if spellings else " ".join(phrase)
