"""Train small networks on long streams, and record their losses against the examples that they have seen.

    python benchmarks/training_curves.py TASKS

These are the long, smooth curves of calibrate_curves.py. Each run becomes TASKS/streams/NAME.WIDTH.npz,
with the `sizes`, and the `log_loss` and `error_rate` on each of a few parts of a test set, as (part, size).
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
import torch
from public_data import FASHION, fortunes, glosses, pixels
from torch import nn

BATCH = 128
STEPS = 6000
TEST_ROWS = 4500
PARTS = 3
CONTEXT = 6  # characters
# Each run's width and learning rate, and how far back its weights are averaged, as a share of its steps.
RUNS = ((24, 0.01, 0.1), (64, 0.001, 0.01), (128, 0.004, 0.05))


def garments():
    """Shifted and speckled, so that no image comes twice."""
    x, y = (torch.tensor(part) for part in pixels(FASHION))
    x = x.float().view(-1, 1, 28, 28)

    def draw(count, testing=False):
        rows = torch.arange(count) if testing else torch.randint(TEST_ROWS, len(x), (count,))
        shift = (0, 0) if testing else torch.randint(-2, 3, (2,)).tolist()
        small = nn.functional.avg_pool2d(x[rows].roll(shift, (2, 3)), 2).flatten(1)
        return small + 0.1 * torch.randn_like(small), y[rows]

    return draw, 10


def characters(read):
    """The next character, from those before it."""
    text = np.frombuffer(" ".join(dict.fromkeys(line for line, _ in read())).lower().encode(), np.uint8)
    ranks = np.bincount(text, minlength=256).argsort()[::-1].argsort()
    codes = torch.tensor(np.minimum(ranks[text], 31))
    places = torch.randperm(len(codes) - CONTEXT)

    def draw(count, testing=False):
        starts = places[torch.arange(count) if testing else torch.randint(TEST_ROWS, len(places), (count,))]
        before = codes[starts[:, None] + torch.arange(CONTEXT)]
        return nn.functional.one_hot(before, 32).flatten(1).float(), codes[starts + CONTEXT]

    return draw, 32


def taught(classes, power, sharpness, features=48):
    """Labels from a random network, on features whose variances fall as a power of their rank."""
    scales = torch.arange(1, features + 1) ** (-power / 2)
    first, second = torch.randn(features, 96) / scales.norm(), torch.randn(96, classes) / 96**0.5

    def draw(count, testing=False):
        x = torch.randn(count, features) * scales
        chances = (sharpness * torch.sin(1.5 * x @ first) @ second).softmax(1)
        return x, torch.multinomial(chances, 1)[:, 0]

    return draw, classes


STREAMS = {
    "garments": garments,
    "nouns": partial(characters, partial(glosses, "noun")),
    "sayings": partial(characters, fortunes),
    "teacher1": partial(taught, 10, 1.5, 30),
    "teacher2": partial(taught, 100, 1.0, 15),
    "teacher3": partial(taught, 40, 2.0, 8),
    "teacher4": partial(taught, 4, 0.6, 20),
}


def train(draw, classes, width, rate, memory):
    x, y = draw(TEST_ROWS, testing=True)
    layers = [nn.Linear(x.shape[1], width), nn.GELU(), nn.Linear(width, width), nn.GELU()]
    network = nn.Sequential(*layers, nn.Linear(width, classes))
    averaged = torch.optim.swa_utils.AveragedModel(network).module
    optimiser = torch.optim.Adam(network.parameters(), rate, fused=True)
    scored = np.unique(np.geomspace(4, STEPS, 90).round().astype(int))
    parts = torch.tensor_split(y.argsort(stable=True), PARTS - 1)  # by class, and then all rows
    found = []
    for step in range(1, STEPS + 1):
        optimiser.param_groups[0]["lr"] = rate * min(1, (300 / step) ** 0.5)
        inputs, labels = draw(BATCH)
        optimiser.zero_grad()
        nn.functional.cross_entropy(network(inputs), labels).backward()
        optimiser.step()
        with torch.no_grad():
            for mean, weights in zip(averaged.parameters(), network.parameters(), strict=True):
                mean.lerp_(weights, min(1, 1 / (memory * step)))
            if step in scored:
                outputs = averaged(x)
                losses = nn.functional.cross_entropy(outputs, y, reduction="none"), outputs.argmax(1) != y
                found.append([[one[part].float().mean() for part in (*parts, ...)] for one in losses])
    log_loss, error_rate = np.transpose(found, (1, 2, 0))
    return {"sizes": BATCH * scored, "log_loss": log_loss, "error_rate": error_rate}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("tasks", type=Path)
    folder = parser.parse_args().tasks / "streams"
    folder.mkdir(parents=True, exist_ok=True)
    torch.set_num_threads(1)
    for seed, (name, build) in enumerate(STREAMS.items()):
        for settings in RUNS:
            path = folder / f"{name}.{settings[0]}.npz"
            if not path.exists():
                torch.manual_seed(seed)
                np.savez(path, **train(*build(), *settings))
                print(path.stem, flush=True)


if __name__ == "__main__":
    main()
