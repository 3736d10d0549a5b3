"""What `analyze` says of Fashion-MNIST images, against really retraining; and what the whole answer costs.

python benchmarks/images.py advice     A small network, trained anew as advised for two faults
python benchmarks/images.py speed      10,000 image files with a mark, against extracting their features once
python benchmarks/images.py memory     Peak memory for the same images at two sizes
"""

import re
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from public_data import FASHION, pixels
from timing import in_fresh_process
from torch import nn

import gengap

BACKBONE = {"model": "timm:resnet18.a1_in1k", "input_shape": (3, 96, 96)}


def fashion(rows):
    """A training and a test set of so many images each."""
    images, labels = pixels(FASHION)
    images = images.reshape(-1, 1, 28, 28).astype(np.float32)
    return (images[:rows], labels[:rows]), (images[-rows:], labels[-rows:])


def marked(images, codes):
    """With a dot in the bottom right corner, whose place tells the code."""
    images = images.copy()
    for image, code in zip(images, codes, strict=True):
        top, left = 22 + code // 4 * 2, 20 + code % 4 * 2
        image[:, top : top + 2, left : left + 2] = 1
    return images


def trained(images, labels, seed):
    torch.manual_seed(seed)
    blocks = [nn.Conv2d(1, 8, 3, 2), nn.ReLU(), nn.Conv2d(8, 16, 3, 2), nn.ReLU(), nn.Flatten()]
    net = nn.Sequential(*blocks, nn.Linear(576, 64), nn.ReLU(), nn.Linear(64, 10))
    optimiser = torch.optim.Adam(net.parameters(), 5e-3)
    x, y = torch.tensor(images), torch.tensor(labels)
    for _ in range(20):
        for batch in torch.randperm(len(x)).split(64):
            optimiser.zero_grad()
            nn.functional.cross_entropy(net(x[batch]), y[batch]).backward()
            optimiser.step()
    return net.eval()


def accuracy(net, images, labels):
    return np.mean(net(torch.tensor(images)).argmax(1).numpy() == labels)


def followed(advice, old, new):
    """The training and the test images, once the words of the advice are carried out."""
    if advice.action == "repair_inputs":
        return old, (new * float(re.search(r"by ([\d.]*\d)", advice.text)[1])).clip(0, 1)
    old, new = old.copy(), new.copy()
    ends = [round(28 * int(share) / 100) for share in re.findall(r"(\d+)%", advice.text)]
    for left, right, top, bottom in np.reshape(ends, (-1, 4)):
        old[..., top:bottom, left:right] = new[..., top:bottom, left:right] = 0
    return old, new


def advice():
    (x, y), (test, test_y) = fashion(2000)
    faults = {"shortcut": (marked(x, y), marked(test, np.roll(test_y, 1))), "darker": (x, 0.3 * test)}
    for name, (old, new) in faults.items():
        net = trained(old, y, seed=0)
        best = gengap.analyze((old, y), (new, test_y), net, bounds=False).advice[0]
        mended, mended_test = followed(best, old, new)
        gain = accuracy(trained(mended, y, seed=1), mended_test, test_y) - accuracy(net, new, test_y)
        print(f"{name}: {best.text} Stated gain {100 * best.gain:.1f}, by retraining {100 * gain:.1f}")


def as_folders(root, rows, side):
    (x, y), (test, test_y) = fashion(rows)
    for name, images, labels in ("old", marked(x, y), y), ("new", marked(test, np.roll(test_y, 1)), test_y):
        for number, (image, label) in enumerate(zip(images, labels, strict=True)):
            folder = root / name / f"class{label}"
            folder.mkdir(parents=True, exist_ok=True)
            picture = Image.fromarray((255 * image[0]).astype(np.uint8))
            picture.resize((side, side)).save(folder / f"{number}.jpg")
    return root / "old", root / "new"


def speed():
    with tempfile.TemporaryDirectory() as root:
        old, new = as_folders(Path(root), 5000, 96)
        gengap.embed(BACKBONE["model"], sorted(old.rglob("*.jpg"))[:2])  # loads the libraries
        start = time.process_time()
        for folder in old, new:
            gengap.embed(BACKBONE["model"], folder, input_shape=BACKBONE["input_shape"])
        once = time.process_time() - start
        result = gengap.analyze(old, new, **BACKBONE)
        result.to_html(page := Path(root, "page.html"))
        whole = time.process_time() - start - once
        print(f"Features {once:.0f} s, the whole answer {whole:.0f} s of CPU time: {whole / once:.1f} times")
        print(f"Main cause: {result.main_cause}. The page has {page.stat().st_size / 1e6:.2f} MB")


def memory():
    backbone = "lambda paths: np.array([np.ravel(Image.open(path).resize((14, 14))) / 255 for path in paths])"
    for side in 56, 448:
        with tempfile.TemporaryDirectory() as root:
            old, new = as_folders(Path(root), 500, side)
            call = f"gengap.analyze({str(old)!r}, {str(new)!r}, {backbone}, learner='ridge')"
            peak = in_fresh_process(f"import gengap, numpy as np; from PIL import Image; {call}")[1]
            print(f"{side} pixels a side: {peak:.0f} MB")


if __name__ == "__main__":
    for name in sys.argv[1:] or ["advice", "speed", "memory"]:
        {"advice": advice, "speed": speed, "memory": memory}[name]()
