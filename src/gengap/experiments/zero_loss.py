"""Students for Chen et al.'s claims: constructed or trained networks, with their certificates."""

from dataclasses import replace

import numpy as np

from gengap.arrays import Array
from gengap.certificates.certify import certify
from gengap.certificates.construct import zero_loss_network
from gengap.experiments.runs import Outcome, Run, Surroundings, scaled_errors
from gengap.experiments.toy import Pair, ToyLearner, first_weights
from gengap.experiments.training import train
from gengap.models.own import Network

CLUSTERS, CLUSTER_DISTANCE = 3, 8.0  # unit balls, this far from the origin
BOUNDS = ("pointwise", "chamfer", "diameter", "vc")


def _directions(shape: tuple[int, ...], rng: np.random.Generator) -> Array:
    vectors = rng.normal(size=shape)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def _rows(run: Run, count: int) -> Pair:
    """Inputs and one-hot targets: scikit-learn's 8 × 8 digits in [0, 1], or points in separate balls."""
    assert run.dimension
    rng = run.rng("rows")
    if run.teacher == "digits":
        from sklearn.datasets import load_digits

        x, labels = load_digits(return_X_y=True)
        chosen = rng.permutation(len(x))[:count]
        return x[chosen] / 16, np.eye(10)[labels[chosen]]
    labels, radii = np.arange(count) % CLUSTERS, rng.random((count, 1)) ** (1 / run.dimension)
    centres = CLUSTER_DISTANCE * np.eye(CLUSTERS, run.dimension)[labels]
    return centres + radii * _directions(centres.shape, rng), np.eye(CLUSTERS)[labels]


def _network(run: Run, training: Pair, surroundings: Surroundings) -> Network:
    assert run.depth
    x, y = training
    if run.student == "interpolating":
        return zero_loss_network(x, y, widths=[run.width] * run.depth, task="regression")
    if run.student == "collapsing":
        return zero_loss_network(x, y.argmax(1), method="collapse", task="classification", seed=run.seed)
    first = first_weights(run, y.shape[1], gain=np.sqrt(6))  # He's gain
    learner = ToyLearner(first, training, training, run)
    train(learner, run, replace(surroundings, device="cpu"), 1.0)
    weights = [weight.astype(np.float64) for weight in learner.weights]
    return Network(weights, [np.zeros(len(weight)) for weight in weights], "relu")


def run_certified(run: Run, surroundings: Surroundings) -> Outcome:
    """One-hot targets have T = 1. With no time to search, the Lipschitz bound is the same on any machine."""
    assert run.test_size
    x, y = _rows(run, run.size + run.test_size)
    training, test_x = (x[: run.size], y[: run.size]), x[run.size :]
    test_x = test_x + (run.shift or 0) * _directions(test_x.shape, run.rng("shift"))
    network = _network(run, training, surroundings)
    found = certify(network, training, (test_x, y[run.size :]), task="regression", time_budget=0)
    assert found.train_error is not None and found.test_error is not None and found.lipschitz
    bounds = {name: value for name in BOUNDS if (value := found.bounds[name].value) is not None}
    constants = {"lipschitz": found.lipschitz.upper, "product": found.lipschitz.product}
    errors = scaled_errors(run, found.train_error, found.test_error, 1.0)
    return Outcome(errors | bounds | constants | {"constant_error": found.constant_error})
