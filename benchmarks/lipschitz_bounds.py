"""How tight the Lipschitz bounds are, and how long they take.

python benchmarks/lipschitz_bounds.py MLP.npz    (arrays W0, b0, W1, … of a ReLU network)
"""

import sys
import time

import numpy as np
import torch
import torchvision

import gengap


def show(name, model, shape):
    start = time.perf_counter()
    found = gengap.lipschitz(model, shape)
    took = time.perf_counter() - start
    print(
        f"{name}: lower {found.lower:.4g}, upper {found.upper:.4g}, product {found.product:.4g}, {took:.1f} s"
    )


if __name__ == "__main__":
    arrays = np.load(sys.argv[1])
    weights, biases = ([arrays[f"{kind}{i}"].astype(float) for i in range(len(arrays) // 2)] for kind in "Wb")
    show(sys.argv[1], gengap.Network(weights, biases, "relu"), None)
    for name in ("resnet18", "densenet121", "vgg11"):
        torch.manual_seed(0)
        show(f"{name}, as initialised", torchvision.models.get_model(name), (3, 32, 32))
