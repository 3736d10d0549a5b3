"""Random models, whose deterministic bounds are attacked through their own calls.

`python tests/certificates/attack.py FIRST LAST` tries those seeds, and prints each false bound.
"""

import sys
import tempfile
import warnings
from collections import Counter
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import torch
from scipy import special
from sklearn import preprocessing
from sklearn.decomposition import PCA
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from torch import nn

import gengap
from gengap.models.opening import open_model

ROWS = 12
FLOAT32 = 1e-4  # bounds are for exact arithmetic, and the attack's own calls round


@dataclass
class Victim:
    model: object
    call: object  # from rows to outputs, by the model's own means
    shape: tuple
    kind: str  # "values", "scores", "logits" or "probabilities"
    has_link: bool = False


def pick(rng, *choices):
    return choices[rng.integers(len(choices))]


class Rescaled(MLPRegressor):
    def predict(self, x):
        return 30 * super().predict(x)


class Sharpened(MLPClassifier):
    def predict_proba(self, x):
        return special.softmax(50 * super().predict_proba(x), axis=1)


def scikit_model(rng, _folder):
    width = int(rng.integers(1, 5))
    x = rng.normal(size=(30, width)) * rng.exponential(2, width)
    labels = np.arange(30) % rng.integers(2, 5)
    task = pick(rng, "numbers", "classes", "one-hot", "multi-label")
    y = {
        "numbers": x[:, 0] + labels,
        "classes": labels,
        "one-hot": np.eye(labels.max() + 1, dtype=int)[labels],
        "multi-label": rng.integers(2, size=(30, 3)),
    }[task]
    kinds = (MLPRegressor, Rescaled) if task == "numbers" else (MLPClassifier, Sharpened)
    activation = pick(rng, "relu", "tanh", "logistic", "identity")
    network = kinds[int(rng.random() < 0.15)](
        hidden_layer_sizes=rng.integers(1, 7, rng.integers(1, 3)).tolist(),
        activation=activation,
        max_iter=3,
        learning_rate_init=0.5,
        random_state=0,
    )
    scalers = (preprocessing.StandardScaler(), preprocessing.MinMaxScaler(), preprocessing.RobustScaler())
    step = pick(rng, None, None, *scalers, PCA(whiten=True), preprocessing.FunctionTransformer(np.sinh))
    model = (network if step is None else make_pipeline(step, network)).fit(x, y)
    if task == "numbers":
        return Victim(model, model.predict, (width,), "values")
    return Victim(
        model, model.predict_proba, (width,), "values" if task == "multi-label" else "probabilities", True
    )


class Twisted(nn.Module):
    def __init__(self, inner, twist):
        super().__init__()
        self.inner, self.twist = inner, twist

    def forward(self, x):
        y = self.inner(x)
        if self.twist == "out":
            torch.mul(y, 20, out=y)
        elif self.twist == "data":
            y.data.mul_(20)
        elif self.twist == "set data":
            y.data = y + 20 * (y - 30).relu()
        elif self.twist == "view":
            y.view(-1).mul_(20)
        elif self.twist == "in place":
            y.mul_(5).add_(y.tanh())
        elif self.twist == "batch":
            y = y * (20 if len(x) > 6 else 1)
        elif self.twist == "mixing":
            y = y + 20 * (y - y.mean(0))
        return y


class Residual(nn.Module):
    def __init__(self, inner):
        super().__init__()
        self.inner = inner

    def forward(self, x):
        return x + self.inner(x)


def torch_activation(rng):
    return pick(
        rng, nn.ReLU(), nn.ReLU(True), nn.LeakyReLU(-2), nn.Tanh(), nn.Sigmoid(), nn.GELU(), nn.SiLU()
    )


def torch_layers(rng):
    if rng.random() < 0.4:
        return (3,), [nn.Linear(3, 4), torch_activation(rng), Residual(nn.Linear(4, 4)), nn.Dropout()]
    layers = []
    for inputs in (2, 4)[: rng.integers(1, 3)]:
        settings = {
            "stride": pick(rng, 1, 1, 2),
            "groups": pick(rng, 1, 2),
            "padding_mode": pick(rng, "zeros", "zeros", "circular", "replicate"),
        }
        pools = (nn.MaxPool2d(2, 1, 1), nn.AvgPool2d(3, 2, 1), nn.AdaptiveAvgPool2d(3), nn.BatchNorm2d(4))
        after = [torch_activation(rng), pick(rng, nn.Identity(), *pools)]
        layers += [
            nn.Conv2d(inputs, 4, pick(rng, 1, 2, 3), padding=1, **settings),
            *after[:: pick(rng, 1, -1)],
        ]
    return (2, 3, 3), [*layers, nn.Flatten()]


def torch_model(rng, _folder):
    torch.manual_seed(rng.integers(2**31))
    shape, layers = torch_layers(rng)
    width = nn.Sequential(*layers).eval()(torch.zeros(1, *shape)).shape[1]
    model = nn.Sequential(*layers, nn.Linear(width, pick(rng, 1, 2, 3)))
    for parameter in model.parameters():
        parameter.data.mul_(rng.exponential(2))
    twist = pick(rng, *[None] * 8, "out", "data", "set data", "view", "in place", "batch", "mixing")
    model = Twisted(model, twist) if twist else model
    model = pick(rng, model, model, nn.DataParallel(model)).eval()
    hook = pick(rng, *[None] * 9, "after", "far", "before")
    if hook == "before":
        model.register_forward_pre_hook(lambda _, inputs: (9 * inputs[0],))
    elif hook:
        model.register_forward_hook(lambda _, __, y: 9 * y if hook == "after" else y + 50 * (y - 40).relu())

    def call(x):
        with torch.no_grad():
            return model(torch.tensor(x).float()).double().numpy()

    return Victim(model, call, shape, pick(rng, "values", "scores", "logits"))


def onnx_model(rng, folder):
    make, nodes, constants = onnx.helper, [], []

    def add(kind, *operands, **settings):
        names = [f"c{len(constants) + at}" for at in range(len(operands))]
        for name, operand in zip(names, operands, strict=True):
            constants.append(onnx.numpy_helper.from_array(np.asarray(operand, "f4"), name))
        nodes.append(make.make_node(kind, [f"v{len(nodes)}", *names], [f"v{len(nodes) + 1}"], **settings))

    shape, width = pick(rng, ((3,), 3), ((1, 4, 4), 32))
    if width > 3:
        add("Conv", rng.normal(size=(2, 1, 3, 3)), pads=[1] * 4)
        add(pick(rng, "Relu", "Tanh"))
        add(pick(rng, "MaxPool", "AveragePool"), kernel_shape=[2, 2], pads=[0, 0, 1, 1])
        add("Flatten")
    add("Gemm", rng.normal(size=(5, width)), rng.normal(size=5), transB=1, alpha=rng.normal(0, 2))
    add(pick(rng, "Relu", "Sigmoid", "Softplus", "LeakyRelu", "Elu"))
    add(pick(rng, "Mul", "Div", "Sub"), rng.uniform(0.2, 3, 5))
    outputs = pick(rng, 1, 2, 3)
    add("MatMul", rng.normal(size=(5, outputs)))
    kind = pick(rng, "values", "scores", "logits", "probabilities")
    if kind == "probabilities":
        add("Sigmoid" if outputs == 1 else pick(rng, "Sigmoid", "Softmax"))
    ends = (("v0", shape), (f"v{len(nodes)}", (outputs,)))
    first, last = (make.make_tensor_value_info(name, 1, ["rows", *sides]) for name, sides in ends)
    graph = make.make_graph(nodes, "random", [first], [last], constants)
    path = folder / "random.onnx"
    onnx.save(make.make_model(graph, opset_imports=[make.make_opsetid("", 17)], ir_version=8), path)
    runtime = onnxruntime.InferenceSession(path)
    return Victim(path, lambda x: runtime.run(None, {"v0": x.astype("f4")})[0].astype(float), shape, kind)


def predictor(victim, scale):
    def predict(x):
        outputs = victim.call(x * scale).reshape(len(x), -1)
        if victim.kind == "values":
            return outputs
        if victim.kind == "logits":
            return special.softmax(np.c_[0 * outputs, outputs] if outputs.shape[1] == 1 else outputs, axis=1)
        return np.c_[1 - outputs, outputs] if outputs.shape[1] == 1 else outputs

    return predict


def norms(x):
    return np.linalg.norm(x.reshape(len(x), -1), axis=1)


def climb(harm, x, distance, rng):
    """The most `harm` of each row that a random search finds at a distance from it."""
    best = harm(x)
    direction = np.zeros_like(x)
    for step in np.geomspace(3, 0.1, 25):
        trial = direction + step * rng.normal(size=x.shape) / np.sqrt(x[0].size)
        trial /= norms(trial).reshape(-1, *[1] * (x.ndim - 1))
        found = harm(x + distance * trial)
        direction[found > best] = trial[found > best]
        best = np.maximum(best, found)
    return best


def steepest(call, shape, rng):
    """Over pairs of inputs near and far from the origin."""
    x = rng.normal(size=(ROWS, *shape)) * np.geomspace(0.1, 100, ROWS).reshape(-1, *[1] * len(shape))
    start = call(x)
    moves = climb(lambda moved: norms(call(moved) - start), x, 0.5, rng)
    return ((moves - FLOAT32 * norms(start)) / 0.5).max()


def false_bounds(seed, folder):
    """The names of the bounds that the attack breaks, and of those that it tried."""
    rng = np.random.default_rng(seed)
    victim = pick(rng, scikit_model, scikit_model, torch_model, onnx_model)(rng, folder)
    scale = pick(rng, None, None, 0.2, -7.0)
    predict = predictor(victim, scale or 1)
    x = rng.normal(size=(ROWS, *victim.shape))
    u = x + pick(rng, 1e-3, 0.1, 1) * rng.normal(size=x.shape)
    classifies = victim.kind != "values"
    y, v = (predict(rows).argmax(1) if classifies else 0.9 * predict(rows) for rows in (x, u))
    targets = np.eye(predict(u).shape[1])[v] if classifies else v
    if classifies:  # so that every class is there
        y[:4] = np.arange(4) % targets.shape[1]
    drift = pick(rng, 0.01, 0.3, 3)
    options = {"outputs": victim.kind} if classifies else {}
    task = "classification" if classifies else "regression"
    budget = pick(rng, 0, 0.01)
    model = open_model(victim.model, {}, trust=False)
    model.trace = cache(model.trace)  # which is slow for PyTorch
    options |= {"drift": drift, "input_scale": scale, "task": task, "time_budget": budget}
    result = gengap.certify(model, (x, y), (u, v), **options)

    def losses(rows):
        return norms(predict(rows) - targets) ** 2

    trained = norms(predict(x) - (np.eye(targets.shape[1])[y] if classifies else y)) ** 2
    truths = {
        "test error": losses(u).mean(),
        "absolute gap": abs(losses(u).mean() - trained.mean()),
        "test error after drift": climb(losses, u, drift, rng).mean(),
    }
    given = {
        name: b for name, b in result.bounds.items() if b.kind == "deterministic" and b.value is not None
    }
    pairs = {name: (bound.value, truths[bound.quantity]) for name, bound in given.items()}
    if given:
        pairs["c0"] = given["drift"].constants["c0"], steepest(predictor(victim, 1), victim.shape, rng)
    # The test rows are near-copies of the training rows, beside which they get no bound on the future.
    alone = gengap.certify(model, None, (u, v), **options) if classifies and given else result
    if (margins := alone.bounds["drift_error_rate"]).value is not None:

        def lead(rows):
            found = predict(rows)
            return np.where(targets > 0, -np.inf, found).max(1) - found[targets > 0]

        pairs["drift_error_rate"] = margins.constants["mistakes"], (climb(lead, u, drift, rng) > 0).sum()
    if not victim.has_link:
        try:
            upper = gengap.lipschitz(model, victim.shape, time_budget=budget).upper
            call = predictor(Victim(None, victim.call, victim.shape, "values"), 1)
            pairs["lipschitz"] = upper, steepest(call, victim.shape, rng)
        except gengap.InputError:
            pass
    return [name for name, (bound, truth) in pairs.items() if bound < truth * (1 - FLOAT32) - 1e-9], list(
        pairs
    )


def campaign(seeds):
    """The false bounds by seed, and how often each bound was tried."""
    broken, tried = {}, Counter()
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        for seed in seeds:
            try:
                false, names = false_bounds(seed, Path(folder))
            except gengap.InputError as refusal:
                false, names = [], [f"refused: {str(refusal)[:30]}"]
            tried.update(names)
            broken |= {seed: false} if false else {}
    return broken, tried


if __name__ == "__main__":
    print(*campaign(range(*map(int, sys.argv[1:]))), sep="\n")
