"""gengap's own networks: storing, exporting, and running them as models."""

import json
from collections.abc import Iterable, Sequence
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from gengap.arrays import Array, as_finite
from gengap.errors import InputError, listing, require
from gengap.models.base import Adapter, Pass, Traced
from gengap.networks.dense import DenseNetwork, graph_of
from gengap.networks.layers import Shape
from gengap.storage import stored
from gengap.storage.atomic import PathLike, atomic_path

if TYPE_CHECKING:
    import torch

FORMAT_VERSION = 1
SUFFIXES = (".safetensors", ".onnx", ".pt")
ONNX_STEPS: dict[str, list[tuple[str, ...]]] = {  # from z to h: an operation, its inputs and its output
    "relu": [("Relu", "z", "h")],
    "softplus": [  # spelt out, as onnxruntime has no float64 Softplus
        ("Abs", "z", "size"),
        ("Neg", "size", "minus"),
        ("Exp", "minus", "small"),
        ("Add", "small", "one", "sum"),
        ("Log", "sum", "excess"),
        ("Relu", "z", "positive"),
        ("Add", "positive", "excess", "h"),
    ],
}


def check_name(path: PathLike) -> None:
    if Path(path).suffix not in SUFFIXES:
        raise InputError(f"A network is saved as .safetensors, .onnx or .pt, not as {Path(path).name!r}.")


class Network(DenseNetwork):
    """A fully connected float64 network: call it on rows, export it, or pass it as a model.

    Args:
        weights: one matrix (outputs, inputs) a layer. The last layer has no activation.
        biases: one vector a layer.
        activation: "relu" or "softplus".
        classes: the name of each output, for a classifier.

    Example:
        >>> absolute = Network([[[1], [-1]], [[1, 1]]], [[0, 0], [0]], "relu")
        >>> absolute([[-3], [2]]).tolist()
        [[3.0], [2.0]]
    """

    def __init__(
        self,
        weights: Sequence[Any],
        biases: Sequence[Any],
        activation: str,
        classes: tuple[str, ...] | None = None,
    ):
        if activation not in ONNX_STEPS:
            raise InputError(f"activation must be one of {listing(ONNX_STEPS)}, not {activation!r}.")
        weights = [as_finite(w, "A weight") for w in weights]
        biases = [as_finite(b, "A bias") for b in biases]
        are_matrices = bool(weights) and all(w.ndim == 2 and w.size for w in weights)
        have_biases = [b.shape for b in biases] == [w.shape[:1] for w in weights]
        if not (are_matrices and have_biases and all(len(a) == b.shape[1] for a, b in pairwise(weights))):
            raise InputError(
                f"Weights of shapes {listing(w.shape for w in weights)} and biases of shapes "
                f"{listing(b.shape for b in biases)} do not make a network. Each weight is (outputs, inputs)."
            )
        super().__init__(weights, biases, activation, classes)

    def _state(self) -> dict[str, Array]:
        """Named as in the module of `to_torch`."""
        layers = enumerate(zip(self.weights, self.biases, strict=True))
        return {
            f"{2 * i}.{name}": array
            for i, pair in layers
            for name, array in zip(("weight", "bias"), pair, strict=True)
        }

    def to_torch(self) -> "torch.nn.Sequential":
        """The same function as a float64 module. In float32 the loss would no longer be zero."""
        torch = require("torch", "torch", "Exporting to PyTorch")
        layers = []
        for weight in self.weights:
            linear = torch.nn.utils.skip_init(torch.nn.Linear, *weight.shape[::-1], dtype=torch.float64)
            activation = torch.nn.ReLU() if self.activation == "relu" else torch.nn.Softplus(threshold=40)
            layers += [linear, activation]
        module = torch.nn.Sequential(*layers[:-1])
        module.load_state_dict({name: torch.tensor(array) for name, array in self._state().items()})
        return module.eval()

    def _to_onnx(self) -> bytes:
        onnx = require("onnx", "onnx", "Exporting to ONNX")
        make, nodes, last = onnx.helper, [], "input"
        for i in range(len(self.weights)):
            hidden = i < len(self.weights) - 1
            inputs, last = [last, f"{2 * i}.weight", f"{2 * i}.bias"], f"z{i}" if hidden else "output"
            nodes.append(make.make_node("Gemm", inputs, [last], f"layer{i + 1}", transB=1))
            if hidden:
                names = {"z": last, "h": f"h{i}", "one": "one"}
                for kind, *operands in ONNX_STEPS[self.activation]:
                    *inputs, last = (names.get(operand, f"{operand}{i}") for operand in operands)
                    nodes.append(make.make_node(kind, inputs, [last], last))
        sides = {"input": self.weights[0].shape[1], "output": len(self.weights[-1])}
        first, final = (
            make.make_tensor_value_info(name, onnx.TensorProto.DOUBLE, ["rows", n])
            for name, n in sides.items()
        )
        constants = self._state() | ({"one": np.array(1.0)} if self.activation == "softplus" else {})
        tensors = [onnx.numpy_helper.from_array(array, name) for name, array in constants.items()]
        graph = make.make_graph(nodes, "gengap", [first], [final], tensors)
        model = make.make_model(graph, opset_imports=[make.make_opsetid("", 17)], ir_version=8)
        make.set_model_props(model, {"gengap.classes": json.dumps(self.classes)})
        return model.SerializeToString()

    def save(self, path: PathLike) -> None:
        """Write .safetensors, which `load` reads; .onnx; or .pt, the state dict of `to_torch()`."""
        check_name(path)
        if Path(path).suffix == ".safetensors":
            details = {"activation": self.activation, "classes": self.classes}
            stored.save(path, "network", FORMAT_VERSION, self._state(), details)
            return
        with atomic_path(path) as temporary, temporary.open("wb") as file:
            if Path(path).suffix == ".onnx":
                file.write(self._to_onnx())
            else:
                require("torch", "torch", "Exporting to PyTorch").save(self.to_torch().state_dict(), file)

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Read a .safetensors file that `save` wrote."""
        arrays, details = stored.load(path, "network", FORMAT_VERSION)
        weights, biases = (
            [arrays.get(f"{i}.{name}", np.zeros(0)) for i in range(0, len(arrays), 2)]
            for name in ("weight", "bias")
        )
        try:
            classes = tuple(map(str, details.get("classes") or ())) or None
            return cls(weights, biases, details.get("activation", ""), classes)
        except (InputError, TypeError) as error:
            raise InputError(f"{path} is damaged: {error}") from error


class OwnModel(Adapter):
    batch_size = 4096

    def __init__(self, network: DenseNetwork, name: str, layer: str | None):
        super().__init__(name, layer)
        self.network, self.classes, self.input_shape = network, network.classes, network.weights[0].shape[1:]
        self.layers = ["input", *(f"hidden{i}" for i in range(1, len(network.weights)))]
        self.output_kind = "scores"
        if layer not in (None, *self.layers):
            raise self.unknown_layer(self.layers)

    def identity(self) -> Iterable[bytes]:
        arrays = *self.network.weights, *self.network.biases
        return [self.network.activation.encode(), *(array.tobytes() for array in arrays)]

    def run(self, batch: Any) -> Pass:
        values = self.network._layers(batch)
        return values[self.layers.index(self.layer or self.layers[-1])], values[-1]

    def trace(self, shape: Shape) -> Traced:
        return Traced(graph_of(self.network), self.network)
