"""The papers' students, beside a plain PyTorch loop on the same single thread.

python benchmarks/toy_speed.py
"""

from dataclasses import replace

import numpy as np
import torch
from threadpoolctl import threadpool_limits
from timing import seconds, side_by_side

from gengap.experiments import convnets, mnist
from gengap.experiments.engine import perform
from gengap.experiments.presets import plan
from gengap.experiments.runs import LAST_WIDTHS, Surroundings, make_run
from gengap.experiments.teachers import Teacher
from gengap.experiments.toy import ToyLearner, first_weights

PAPER_EPOCHS = 30_000


def plain_loop(run, epochs, frozen=False):
    """With `frozen`, only the last layer trains, on features that are computed once."""
    x, y = (torch.tensor(a, dtype=torch.float32) for a in Teacher.of(run).sample(run.size, run.rng("train")))
    layers = []
    for weight in first_weights(run):
        layers += [torch.nn.Linear(*weight.shape[::-1], bias=False), torch.nn.ReLU()]
    model = torch.nn.Sequential(*layers[:-1])
    if frozen:
        x, model = model[:-1](x).detach(), model[-1]
    adam = torch.optim.Adam(model.parameters(), 1e-3, weight_decay=1e-5)

    def loop():
        for _ in range(epochs):
            adam.zero_grad()
            torch.nn.functional.mse_loss(model(x), y).backward()
            adam.step()

    return loop


def figure_1a():
    """One realisation of every point. Each further one costs the same on both sides."""
    runs = [run for run in plan("fig1", "paper")["sizes"] if run.seed == 0]
    ours = seconds(lambda: [perform((run, Surroundings())) for run in runs])
    theirs = sum(seconds(plain_loop(run, 10, frozen=True), 2) / 10 * PAPER_EPOCHS for run in runs)
    print(f"Fig. 1a: {ours:.1f} s, against {theirs:,.0f} s for Adam (extrapolated): {theirs / ours:,.0f}×")


def training(depth, epochs=50):
    run = make_run("quadratic", "trained", 10_000, 0, depth=depth)
    rows = Teacher.of(run).sample(run.size, run.rng("train"))
    learner = ToyLearner(first_weights(run), rows, rows, run)
    times = side_by_side(lambda: [learner.epoch(n + 1) for n in range(epochs)], plain_loop(run, epochs), 4)
    ours, theirs = (1000 * time / epochs for time in times)
    print(
        f"{depth} hidden layer(s), P = 10,000: {ours:.1f} ms an epoch, against {theirs:.1f}: "
        f"{theirs / ours:.2f}×"
    )


def convolutional(student, rows=192):
    """An epoch in batches of 64. The time does not depend on what the images show."""
    run, digits = make_run("mnist", student, rows, 0, batch_size=64), mnist.noise(rows)
    exact = convnets.ConvLearner(run, digits, "cpu")
    mixed = convnets.ConvLearner(replace(run, bfloat16=True), digits, "cpu")
    model, (x, y) = convnets.plain_network(run), exact.training
    adam = torch.optim.Adam(model.parameters(), 1e-4, weight_decay=1e-5)

    def loop():
        for batch in torch.randperm(rows).split(64):
            adam.zero_grad()
            torch.nn.functional.mse_loss(model(x[batch].repeat(1, 3, 1, 1)), y[batch]).backward()
            adam.step()

    steps = lambda: exact.epoch(1), lambda: mixed.epoch(1), loop
    ours, faster, theirs = 1000 / rows * np.min([[seconds(step) for step in steps] for _ in range(2)], axis=0)
    print(
        f"{student}: {ours:.1f} ms an image, {faster:.1f} in bfloat16, against {theirs:.1f}: "
        f"{theirs / ours:.2f}× and {theirs / faster:.2f}×"
    )


if __name__ == "__main__":
    torch.set_num_threads(1)
    with threadpool_limits(1):
        figure_1a()
        training(1)
        training(2)
        for student in LAST_WIDTHS:
            convolutional(student)
