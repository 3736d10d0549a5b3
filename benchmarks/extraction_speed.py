"""Feature extraction beside a bare batched forward pass, and its memory against the number of images.

apt-get install dataset-fashion-mnist
python benchmarks/extraction_speed.py
"""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import timm
import torch
import torchvision
from PIL import Image
from public_data import FASHION, pixels
from timing import in_fresh_process, side_by_side

import gengap
from gengap.intake import Request
from gengap.intake.opening import open_training
from gengap.intake.reader import Reader

FILES = 640


def forward(model, inputs, batch):
    with torch.no_grad():
        return [model(part) for part in inputs.split(batch)]


def write_images(folder, count):
    rng = np.random.default_rng(0)
    for index in range(count):
        (folder / str(index % 10)).mkdir(parents=True, exist_ok=True)
        picture = Image.fromarray(rng.integers(256, size=(12, 16, 3), dtype=np.uint8)).resize((320, 240))
        picture.save(folder / str(index % 10) / f"{index}.jpg")
    return folder


def show(name, ours, bare):
    print(f"{name}: gengap {ours:.2f} s, bare forward pass {bare:.2f} s: {ours / bare:.2f}×", flush=True)


def main():
    model = torchvision.models.resnet18().eval()
    images = pixels(FASHION)[0].astype(np.float32).reshape(-1, 1, 28, 28)
    inputs = torch.nn.functional.interpolate(torch.from_numpy(images), 32).repeat(1, 3, 1, 1)[:24_000]
    ours, bare = partial(gengap.embed, model, inputs), partial(forward, model, inputs, 64)
    show(f"{len(inputs):,} arrays, 32 px", *side_by_side(ours, bare, 3))
    with tempfile.TemporaryDirectory() as scratch:
        # Both sides have their model loaded. Only gengap has to decode and resize its JPEG files.
        folder, name = write_images(Path(scratch) / "few", FILES), "resnet18.a1_in1k"
        reader = Reader(Request(train=folder, model=f"timm:{name}", options={}))
        ours = partial(reader.training, open_training(folder, {}).train)
        bare = partial(forward, timm.create_model(name, True).eval(), torch.randn(FILES, 3, 224, 224), 16)
        show(f"{FILES} JPEG files, 224 px", *side_by_side(ours, bare, 3))
        for count in 1000, 10_000:
            folder = write_images(Path(scratch) / str(count), count)
            code = (
                "import torchvision; from gengap.intake.embed import extract\n"
                f"extract(torchvision.models.resnet18(), {str(folder)!r}, {scratch + '/f.npz'!r}, "
                "{'input_shape': (3, 32, 32)})"
            )
            print(f"{count:,} images saved as features: peak {in_fresh_process(code)[1]:.0f} MB")


if __name__ == "__main__":
    main()
