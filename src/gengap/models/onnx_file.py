"""ONNX files, run by onnxruntime with no PyTorch."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from gengap.arrays import Array, batch_length, spans
from gengap.errors import InputError, first_line, listing, option, reading, require
from gengap.models.base import Adapter, Pass, Traced
from gengap.models.noting import note_features
from gengap.networks.layers import Shape

WEIGHTED = (
    "Gemm",
    "MatMul",
    "Conv",
    "ConvTranspose",
    "BatchNormalization",
    "LayerNormalization",
    "LSTM",
    "GRU",
)


def _descendants(nodes: Iterable[Any], roots: set[str]) -> set[str]:
    """The tensors whose values depend on the roots' values. Nodes are stored in running order."""
    found = set(roots)
    for node in nodes:
        if node.op_type != "Shape" and found.intersection(node.input):
            found.update(node.output)
    return found


class OnnxModel(Adapter):
    def __init__(self, path: Path, layer: str | None, device: str | None):
        super().__init__(path.name, layer)
        onnx, runtime = (require(name, "onnx", f"Running {path}") for name in ("onnx", "onnxruntime"))
        with reading(path, Exception):
            self.proto = onnx.load(path)
            graph, constants = self.proto.graph, {tensor.name for tensor in self.proto.graph.initializer}
            inputs = {
                value.name: value.type.tensor_type for value in graph.input if value.name not in constants
            }
            self.types = {
                name: onnx.helper.tensor_dtype_to_np_dtype(kind.elem_type) for name, kind in inputs.items()
            }
            self.fixed_rows, *sides = (
                max(side.dim_value, 0) for side in next(iter(inputs.values())).shape.dim
            )
            self.input_shape = tuple(sides) if sides and all(sides) and len(inputs) == 1 else None
            metadata = {entry.key: entry.value for entry in self.proto.metadata_props}
            self.classes = json.loads(metadata.get("gengap.classes", "null"))
            self.takes_bytes = list(self.types.values()) == [np.uint8]
            self.zipped = next((node for node in graph.node if node.op_type == "ZipMap"), None)
            if self.zipped is not None:  # a classifier from scikit-learn, with a mapping for each row
                (names,) = map(onnx.helper.get_attribute_value, self.zipped.attribute)
                self.classes = [name.decode() if isinstance(name, bytes) else str(name) for name in names]
            self.head = self._find_head(set(inputs))
            self.wanted, self.where = self._tensors()
            running = onnx.ModelProto()
            running.CopyFrom(self.proto)
            added = set(self.wanted) - {value.name for value in graph.output}
            running.graph.output.extend(onnx.ValueInfoProto(name=name) for name in sorted(added))
            settings = runtime.SessionOptions()
            settings.log_severity_level = 4
            self.runtime = runtime.InferenceSession(
                running.SerializeToString(), settings, _providers(runtime, device)
            )

    def _find_head(self, inputs: set[str]) -> Any:
        """The last node with weights, if it is linear and nothing bypasses it."""
        nodes = list(self.proto.graph.node)
        varying = _descendants(nodes, inputs)
        weighted = [
            n for n in nodes if n.op_type in WEIGHTED and n.input[0] in varying and n.input[1] not in varying
        ]
        if not weighted:
            return None
        last, sizes = weighted[-1], {tensor.name: tensor.dims for tensor in self.proto.graph.initializer}
        pointwise = last.op_type == "Conv" and set(sizes.get(last.input[1], [])[2:]) == {1}
        after = _descendants(nodes, set(last.output))
        bypassed = any(after.intersection(n.input) and (varying - after).intersection(n.input) for n in nodes)
        return last if (last.op_type in ("Gemm", "MatMul") or pointwise) and not bypassed else None

    def _tensors(self) -> tuple[list[str], str]:
        """The names of the features' and the outputs' tensors, and a description of the features."""
        graph, own = self.proto.graph, []
        floats = [value.name for value in graph.output if value.type.tensor_type.elem_type in (1, 10, 11)]
        if self.head is not None:
            after = _descendants(graph.node, set(self.head.output))
            own = [name for name in floats if name in after][:1]
        if self.zipped is not None:
            own = floats = [self.zipped.input[0]]
        if self.layer is not None:
            nodes = [node for node in graph.node if node.op_type != "Constant"]
            named = {node.name: node.output[0] for node in nodes if node.name}
            tensors = {name: name for node in nodes for name in node.output}
            if self.layer not in named | tensors:
                raise self.unknown_layer(named or tensors)
            return [(named | tensors)[self.layer], *own], f"the output of {self.layer!r}"
        if self.head is None:
            last = (floats or [graph.output[0].name])[0]
            return [last, *own], "the model's output, as it has no linear head"
        name = self.head.name or self.head.output[0]
        return [self.head.input[0], *own], f"the input of the last layer, {name!r}"

    def identity(self) -> Iterable[bytes]:
        return [self.proto.SerializeToString(deterministic=True)]

    def size(self) -> int:
        return sum(int(np.prod(tensor.dims)) for tensor in self.proto.graph.initializer)

    def trace(self, shape: Shape) -> Traced:
        from gengap.models.onnx_graph import OnnxTranslation

        if len(self.types) > 1:
            raise InputError(f"A certificate needs one input, but {self.name} has {listing(self.types)}.")
        try:
            graph = OnnxTranslation(self.proto, next(iter(self.types)), shape, self.fixed_rows or 2).run()
        except InputError:
            raise
        except ValueError as error:
            raise InputError(
                f"{self.name} cannot take samples of shape {shape}: {first_line(error)}."
            ) from error
        output = self.proto.graph.output[0].name
        return Traced(graph, lambda x: self._evaluate(dict.fromkeys(self.types, x), [output])[0])

    def _evaluate(self, feed: Mapping[str, Array], wanted: list[str]) -> list[Array]:
        """A graph exported for one batch size gets batches of that size, the last one padded."""
        rows, results = batch_length(feed), []
        size, names = self.fixed_rows or rows, list(dict.fromkeys(wanted))
        for part in spans(rows, size):
            index = np.minimum(np.arange(part.start, part.start + size), rows - 1)
            padded = {name: np.asarray(feed[name][index], self.types[name]) for name in self.types}
            results.append(dict(zip(names, self.runtime.run(names, padded), strict=True)))
        return [
            np.concatenate([result[name] for result in results])[: rows if self.fixed_rows else None]
            for name in wanted
        ]

    def run(self, batch: Any) -> Pass:
        is_array = not isinstance(batch, Mapping)
        if is_array and len(self.types) > 1:
            raise InputError(
                f"{self.name} has the inputs {listing(self.types)}. Pass a loader of dicts with those keys."
            )
        if is_array and self.takes_bytes and (batch != batch.clip(0, 255).round()).any():
            raise InputError(f"{self.name} takes whole numbers from 0 to 255, but these inputs are not.")
        feed = dict.fromkeys(self.types, batch) if is_array else batch
        features, *outputs = self._evaluate(feed, self.wanted)
        if self.layer is None and self.head is not None and features.ndim > 2:
            places = range(2, features.ndim) if self.head.op_type == "Conv" else range(1, features.ndim - 1)
            features = features.mean(tuple(places))
        note_features(self.where, features[0].size)
        return features.reshape(len(features), -1), outputs[0].reshape(len(features), -1) if outputs else None


def _providers(runtime: Any, device: str | None) -> list[Any]:
    available = runtime.get_available_providers()
    kind, _, number = (device or "auto").partition(":")
    names = {"cpu": "CPUExecutionProvider", "cuda": "CUDAExecutionProvider", "mps": "CoreMLExecutionProvider"}
    if kind == "auto":
        kind = "cuda" if names["cuda"] in available else "cpu"
    if names.get(kind) not in available:
        raise InputError(
            f"Device {device!r} cannot be used: this onnxruntime has {listing(available)}. "
            f"Try {option('device', 'cpu')}."
        )
    return [(names[kind], {"device_id": number} if number else {})]
