"""Small images and texts whose classes can be learnt, and the faults that can befall them."""

import numpy as np
from PIL import Image
from scipy.ndimage import gaussian_filter

SIDE = 24


def pictures(rows, seed=0, classes=3, colour=False):
    """Smooth noise over a faint pattern for each class, as bytes; and the classes."""
    rng = np.random.default_rng(seed)
    shape = (SIDE, SIDE, 3 if colour else 1)
    patterns = gaussian_filter(np.random.default_rng(99).normal(size=(classes, *shape)), (0, 2, 2, 0))
    labels = rng.integers(classes, size=rows)
    levels = 0.3 * patterns[labels] + gaussian_filter(rng.normal(size=(rows, *shape)), (0, 1.2, 1.2, 0))
    images = (128 + 160 * levels).clip(0, 255).astype(np.uint8)
    return (images if colour else images[..., 0]), labels


def marked(images, codes, top=1, left=1, share=1.0):
    """With a white square at a place that tells the code."""
    images = images.copy()
    for image, code in zip(images[: round(share * len(images))], codes, strict=False):
        image[top : top + 2, left + 2 * code : left + 2 * code + 2] = 255
    return images


def as_folder(folder, images, labels):
    for number, (image, label) in enumerate(zip(images, labels, strict=True)):
        (folder / f"class{label}").mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(folder / f"class{label}" / f"picture{number}.png")
    return folder


def texts(rows, seed=0):
    """Thirty words each, of which a few lean to the class; and the classes."""
    rng = np.random.default_rng(seed)
    labels = rng.integers(2, size=rows)
    words = rng.integers(2000, size=(rows, 30)) // rng.integers(1, 6, size=(rows, 30))
    leaning = np.where(rng.random((rows, 3)) < 0.75, labels[:, None], 1 - labels[:, None])
    words[:, 5:8] = 2000 + 10 * leaning + rng.integers(10, size=(rows, 3))
    return [" ".join(f"word{word}" for word in row) for row in words], labels
