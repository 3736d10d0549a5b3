import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pictures import pictures
from PIL import Image
from scipy.ndimage import gaussian_filter

from gengap.media import measures
from gengap.media.edits import EditedImages, Mask, Relight, Strip
from gengap.media.images import Images
from gengap.media.pixels import find_layout
from gengap.media.texts import Texts, Vocabulary
from gengap.rows.base import ArrayRows
from gengap.rows.given import GivenRows
from gengap.rows.raw import objects

IMAGES = pictures(40, colour=True)[0]
FORMS = {
    "bytes": lambda x: x,
    "channels first": lambda x: x.transpose(0, 3, 1, 2) / 255,
    "flat": lambda x: x.transpose(0, 3, 1, 2).reshape(len(x), -1).astype(np.float32),
    "standardised": lambda x: (x / 255 - [0.48, 0.45, 0.4]) / [0.23, 0.22, 0.21],
}


def properties(images, like=None):
    layout = find_layout(ArrayRows(images if like is None else like))
    return dict(zip(measures.PROPERTIES, Images.of(ArrayRows(images), layout).properties()[1].T, strict=True))


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_array_is_read_and_edited_alike(form):
    rows = ArrayRows(FORMS[form](IMAGES))
    assert properties(rows.values)["brightness"] == pytest.approx(IMAGES.mean((1, 2, 3)) / 255, abs=0.02)
    masked = IMAGES.copy()
    masked[:, :6, 12:] = 0
    found = EditedImages(rows, find_layout(rows), Mask(((0, 0.5, 0.25, 1),)), False).whole()
    assert found.dtype == rows.values.dtype and found == pytest.approx(FORMS[form](masked), abs=0.1)


@pytest.mark.parametrize(
    ("change", "name"),
    [
        (lambda x: x / 3, "brightness"),
        (lambda x: (x - 128) / 3 + 128, "contrast"),
        (lambda x: gaussian_filter(x, (0, 1, 1, 0)), "sharpness"),
        (lambda x: x * [1.3, 1, 0.7], "colour"),
    ],
)
def test_a_change_moves_its_own_property(change, name):
    before, after = properties(IMAGES), properties(change(IMAGES.astype(float)), IMAGES)
    moved = {key: abs(after[key].mean() - own.mean()) / (own.std() or 1) for key, own in before.items()}
    assert moved[name] > 3 and (name != "brightness" or sum(moved.values()) < moved[name] + 0.01)


def test_a_table_with_a_square_number_of_columns_is_no_image(rng):
    assert find_layout(ArrayRows(rng.normal(size=(200, 1)) + rng.normal(size=(200, 64)))) is None


def test_files_are_edited_into_files_for_code_that_takes_them(tmp_path):
    Image.fromarray(IMAGES[0] // 4).save(path := tmp_path / "dark.png")
    rows = EditedImages(GivenRows(objects([path, path.read_bytes()])), None, Relight(4), True)
    as_path, as_bytes = rows.whole()
    for source in as_path, io.BytesIO(as_bytes):
        with Image.open(source) as image:
            assert np.array_equal(image, IMAGES[0] // 4 * 4)
    with Image.open(path) as original:
        assert np.array_equal(original, IMAGES[0] // 4)


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.integers(0, 23), st.integers(0, 23), st.booleans(), st.floats(0.1, 1))
def test_a_fingerprint_survives_shifts_flips_and_dimming(down, across, flips, gain):
    pixels = IMAGES[:3] / 255
    moved = gain * np.roll(pixels[:, :, ::-1] if flips else pixels, (down, across), (1, 2))
    assert measures.fingerprints(moved) == pytest.approx(measures.fingerprints(pixels), abs=1e-5)


def test_stripping_leaves_the_rest_of_a_text():
    strip = Strip((("sent", "by", "app"), ("vip",)))
    assert strip("[VIP] It was sent, and fine. Sent by app!") == "It was sent, and fine."
    assert strip("  A viper,  sent by post ") == "  A viper,  sent by post "


def test_texts_have_their_length_and_common_words_but_no_private_one():
    texts = objects(["Okafor liked the kettle"] * 12 + ["Rare words"])
    vocabulary = Vocabulary([texts])
    vocabulary.private.add("okafor")
    features, values = Texts(texts, vocabulary).properties()
    assert [feature.name for feature in features] == ["length", "kettle", "liked"]
    assert values[[0, -1]].tolist() == [[4, 1, 1], [2, 0, 0]]
