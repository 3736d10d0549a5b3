import numpy as np
import pytest
from PIL import Image
from sklearn.datasets import load_digits


@pytest.fixture
def image_folder(tmp_path):
    """Real handwritten digits 0, 1 and 2, as one folder of pictures each."""
    digits = load_digits(n_class=3)
    for index, (pixels, label) in enumerate(zip(digits.images[:36], digits.target, strict=False)):
        (folder := tmp_path / "digits" / "zero one two".split()[label]).mkdir(parents=True, exist_ok=True)  # noqa: SIM905
        Image.fromarray((pixels * 15).astype(np.uint8)).save(folder / f"{index:02}.png")
    return tmp_path / "digits"
