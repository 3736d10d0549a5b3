"""Data with a known answer, and slow but plain oracles."""

import signal
import time
from dataclasses import replace

import numpy as np
from sklearn.linear_model import LinearRegression, Ridge

from gengap.intake import Request, opening, reader
from gengap.learners.design import Design
from gengap.notes import decisions


def linear(rows=120, features=6, noise=0.5, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, features))
    return x, x @ np.linspace(1, -1, features) + 3 + noise * rng.normal(size=rows)


def blobs(rows=150, features=8, classes=3, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.integers(classes, size=rows)
    return rng.normal(size=(rows, features)) + 2 * np.eye(classes, features)[y], y


def power_law_task(features=200, decay=1.5, noise=0.1):
    """Φ, J and T of Gaussian features with a power-law spectrum and weights of 1, and a sampler."""
    s = np.arange(1.0, features + 1) ** -decay

    def sample(rows, rng):
        x = rng.normal(size=(rows, features)) * np.sqrt(s)
        return x, x.sum(1) + np.sqrt(noise) * rng.normal(size=rows)

    return (np.diag(s), s, s.sum() + noise), sample


def refitted_residuals(x, y, ridge, groups=None):
    """Held-out residuals by really refitting without each row or group."""
    groups = np.arange(len(x)) if groups is None else groups
    residuals = np.empty(y.shape)
    for group in np.unique(groups):
        out = groups == group
        model = Ridge(ridge, solver="svd") if ridge else LinearRegression(tol=1e-12)
        residuals[out] = y[out] - model.fit(x[~out], y[~out]).predict(x[out])
    return residuals


class Reader:
    """Reads a training set and then test sets, with their categories one-hot, as a linear layer gets them."""

    def __init__(self, options):
        self.options = options
        self._reader = reader.Reader(Request(train=None, options=options))

    def training(self, value, labelled=True):
        self._opened = opening.open_training(value, self.options, labelled)
        samples = self._reader.training(self._opened.train, labelled)
        samples = samples.without([key.name for key in samples.keys]) if samples.features else samples
        self._design = Design.fit(samples, False, False, None) if samples.inputs.is_numeric else None
        return self._designed(samples)

    def test(self, value=None):
        source = (
            self._opened.test() if value is None else opening.open_unseen(value, self.options, "The test set")
        )
        return self._designed(self._reader.further(source, True))

    def notes(self):
        return decisions().notes()

    def _designed(self, samples):
        groups = next((key.values for key in samples.keys if key.role == "groups"), None)
        inputs = self._design(samples).inputs if self._design else samples.inputs
        return replace(samples, inputs=inputs, groups=groups)


def codes(result):
    return {caution.code for caution in result.warnings}


def export_onnx(module, shape, path, dynamic=True):
    import pytest

    torch = pytest.importorskip("torch")
    pytest.importorskip("onnxscript")
    pytest.importorskip("onnxruntime")
    rows = ({0: torch.export.Dim("rows")},) if dynamic else None
    torch.onnx.export(module.eval(), (torch.zeros(2, *shape),), path, dynamic_shapes=rows, verbose=False)
    return path


def hear_ctrl_c():
    """For `preexec_fn`: a shell's background jobs ignore SIGINT, and their children inherit that."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.01)
