import io

import numpy as np
import pytest
from pictures import pictures, texts
from PIL import Image

from gengap.intake import Request, take_in
from gengap.rows.base import ArrayRows
from gengap.samples.near_copies import find_shared, near_copy_sets
from gengap.samples.samples import Samples


def shared(known, new):
    return find_shared(Samples("known", ArrayRows(known)), Samples("new", ArrayRows(new)))


def read(train, test):
    rows = take_in(Request(train=train, test=test, options={"split": "random"}))
    return rows.train, rows.test


def resaved(image):
    Image.fromarray(image).save(file := io.BytesIO(), "JPEG", quality=70)
    return np.asarray(Image.open(file))


@pytest.mark.parametrize("rows", [400, 9000])
def test_noisy_copies_are_paired_with_their_originals(rng, rows):
    known, new = rng.normal(size=(2, rows, 6))
    copied = rows // 5
    new[:copied] = known[:copied] + new[:copied] / 100
    found = shared(known, new)
    assert found.clear and np.mean(found.new == (np.arange(rows) < copied)) > 0.98
    assert np.mean(found.nearest[:copied] == np.arange(copied)) > 0.98


def test_copies_of_rows_that_have_copies_themselves(rng):
    originals = rng.normal(size=(150, 8))
    known = np.tile(originals, (6, 1)) + rng.normal(size=(900, 8)) / 100
    new = np.r_[originals[:50] + rng.normal(size=(50, 8)) / 100, rng.normal(size=(150, 8))]
    assert np.mean(shared(known, new).new == (np.arange(200) < 50)) > 0.98


def test_a_single_rounded_row_is_marked_but_no_cause(rng):
    known, new = rng.normal(size=(2, 500, 6))
    new[7] = known[3].round(3)
    found = shared(known, new)
    assert not found.clear and np.flatnonzero(found.new).tolist() == [7] and found.nearest[7] == 3


def test_rows_that_are_close_by_nature_are_not_shared(rng):
    assert shared(rng.normal(size=(1000, 6)), rng.normal(size=(1000, 6)) / 3) is None
    assert shared(*rng.integers(4, size=(2, 1000, 6)).astype(float)) is None
    assert find_shared(*read(pictures(300), pictures(300, seed=1))) is None
    assert find_shared(*read(texts(300), texts(300, seed=1))) is None
    short = [f"pet w{number}" for number in range(900)], np.arange(900) % 3
    assert find_shared(*read(*(tuple(part[half::2] for part in short) for half in (0, 1)))) is None


@pytest.mark.parametrize("edit", [np.fliplr, resaved, lambda image: np.pad(image, (1, 0), "edge")[:-1, :-1]])
def test_edited_images_are_copies(edit):
    (x, y), (new, new_y) = pictures(300), pictures(200, seed=1)
    new[:60] = list(map(edit, x[:60]))
    found = find_shared(*read((x, y), (new, new_y)))
    assert found.new[:60].mean() > 0.9 and found.new[60:].mean() < 0.03


def test_mirrored_images_within_one_set():
    x, y = pictures(300)
    sets = near_copy_sets(read((np.r_[x, x[:60, :, ::-1]], np.r_[y, y[:60]]), None)[0])
    assert np.array_equal(sets[:60], sets[300:]) and len(set(sets)) == 300


def test_lightly_edited_texts_are_copies():
    (x, y), (new, new_y) = texts(300), texts(200, seed=1)
    new[:60] = ["Re: " + " ".join(text.upper().split()[2:]) for text in x[:60]]
    assert np.array_equal(find_shared(*read((x, y), (new, new_y))).new, np.arange(200) < 60)
