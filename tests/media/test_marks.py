import numpy as np
import pytest
from pictures import marked, pictures, texts
from scipy.ndimage import gaussian_filter

from gengap.media.images import Images
from gengap.media.marks import find_mark
from gengap.media.pixels import find_layout
from gengap.media.texts import Texts, Vocabulary
from gengap.rows.base import ArrayRows
from gengap.rows.raw import objects

(X, Y), (NEW, NEW_Y) = pictures(500), pictures(500, seed=1)
(OLD_TEXTS, LABELS), (NEW_TEXTS, NEW_LABELS) = texts(600), texts(600, seed=1)


def in_images(old, new, labels=Y, new_labels=NEW_Y):
    layout = find_layout(ArrayRows(old))
    return find_mark(Images.of(ArrayRows(old), layout), labels, Images.of(ArrayRows(new), layout), new_labels)


def in_texts(old, new):
    return find_mark(Texts(objects(old), Vocabulary()), LABELS, Texts(objects(new), Vocabulary()), NEW_LABELS)


@pytest.mark.parametrize(
    ("top", "left", "share", "region"),
    [(0, 0, 1, "top left"), (11, 9, 0.5, "centre"), (21, 17, 0.4, "bottom right")],
)
@pytest.mark.parametrize("later", [None, np.roll(NEW_Y, 1), (NEW_Y + 1) % 3])
def test_a_mark_is_found_wherever_it_is_and_masked(top, left, share, region, later):
    old = marked(X, Y, top, left, share)
    mark = in_images(old, NEW if later is None else marked(NEW, later, top, left, share))
    assert (
        mark.names[0] == region and len(set(Y[mark.rows[:6]])) == 3 and mark.rows[:6].max() < share * len(X)
    )
    masked, clean = (mark.removal(images[..., None] / 255) for images in (old, X))
    assert np.array_equal(masked, clean) and np.mean(masked == 0) < 0.15


@pytest.mark.parametrize("new", [NEW, NEW // 5, gaussian_filter(NEW, (0, 2, 2)), NEW[:, ::-1], 255 - NEW])
def test_another_camera_is_no_mark(new):
    assert in_images(X, new) is None


def test_a_mark_that_lasts_is_no_shortcut():
    assert in_images(marked(X, Y), marked(NEW, NEW_Y)) is None


def test_a_tint_for_each_class():
    old, new = (
        0.6 * images[..., None] * (1 + np.eye(3)[y, None, None] / 2)
        for images, y in ((X, Y), (NEW, NEW_Y[::-1]))
    )
    mark = in_images(old, new)
    assert mark.names == ("colour",) and np.ptp(mark.removal(old / 255), axis=3).max() < 1e-6


@pytest.mark.parametrize("share", [1, 0.4])
def test_a_phrase_is_named_whole(share):
    has = (LABELS == 1) & (np.arange(600) < share * 600)
    old = [text + " (Sent from my phone.)" * int(one) for text, one in zip(OLD_TEXTS, has, strict=True)]
    mark = in_texts(old, NEW_TEXTS)
    assert mark.names == ("(Sent from my phone.)",) and list(map(mark.removal, old)) == OLD_TEXTS


def test_another_subject_is_no_mark():
    assert in_texts(OLD_TEXTS, NEW_TEXTS) is None
    assert in_texts(OLD_TEXTS, [text.replace("word", "term") for text in NEW_TEXTS]) is None
