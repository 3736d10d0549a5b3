"""How tight the Lipschitz bounds are, and how long they take.

python benchmarks/lipschitz_bounds.py MLP.npz    (arrays W0, b0, W1, … of a ReLU network)
"""

import sys
import time
from itertools import pairwise

import numpy as np
import torch
import torchvision
from sklearn.datasets import load_digits
from torch import nn

import gengap


def show(name, model, shape):
    start = time.perf_counter()
    found = gengap.lipschitz(model, shape)
    took = time.perf_counter() - start
    print(
        f"{name}: lower {found.lower:.4g}, upper {found.upper:.4g}, product {found.product:.4g}, {took:.1f} s"
    )


def beside_dense_form(channels):
    """Convolutions on the 8 × 8 digits, trained, and the same network as matrices."""
    torch.manual_seed(0)
    layers = []
    for inputs, outputs in pairwise([1, *channels]):
        layers += [nn.Conv2d(inputs, outputs, 3, padding=1), nn.ReLU()]
    model = nn.Sequential(*layers, nn.Flatten(), nn.Linear(64 * channels[-1], 10))
    x, y = map(torch.tensor, load_digits(return_X_y=True))
    optimizer = torch.optim.Adam(model.parameters(), 0.01)
    for _ in range(60):
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(x.float().reshape(-1, 1, 8, 8) / 16), y).backward()
        optimizer.step()
    matrices = []
    for layer in layers[::2]:
        basis = torch.eye(64 * layer.in_channels).reshape(-1, layer.in_channels, 8, 8)
        matrices.append(nn.functional.conv2d(basis, layer.weight, padding=1).flatten(1).T)
    matrices = [matrix.detach().numpy() for matrix in (*matrices, model[-1].weight)]
    show(f"convolutions of {channels} channels", model, (1, 8, 8))
    show("  as matrices", gengap.Network(matrices, [np.zeros(len(one)) for one in matrices], "relu"), None)


if __name__ == "__main__":
    arrays = np.load(sys.argv[1])
    weights, biases = ([arrays[f"{kind}{i}"].astype(float) for i in range(len(arrays) // 2)] for kind in "Wb")
    show(sys.argv[1], gengap.Network(weights, biases, "relu"), None)
    for channels in ([4], [4, 8], [16, 32]):
        beside_dense_form(channels)
    for name in ("resnet18", "densenet121", "vgg11"):
        torch.manual_seed(0)
        show(f"{name}, as initialised", torchvision.models.get_model(name), (3, 32, 32))
