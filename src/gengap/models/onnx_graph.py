"""An ONNX model as a layer graph. Any operation not listed here is refused."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
from onnx.reference import ReferenceEvaluator

from gengap.errors import InputError
from gengap.networks.activations import FUNCTIONS, leaky_relu
from gengap.networks.builder import Value, unsupported
from gengap.networks.graph import Graph
from gengap.networks.layers import Shape, Window

X = "x"
_GATE = ("Add", ("Erf", ("Div", X, math.sqrt(2))), 1.0)
# Exporters spell some activations as several operations.
SPELLINGS = [
    ("silu", ("Mul", X, ("Sigmoid", X))),
    ("gelu", ("Mul", ("Mul", X, _GATE), 0.5)),
    ("gelu", ("Mul", ("Mul", X, 0.5), _GATE)),
    ("gelu", ("Mul", X, ("Mul", _GATE, 0.5))),
    ("softplus", ("Add", ("Relu", X), ("Log", ("Add", ("Exp", ("Neg", ("Abs", X))), 1.0)))),
    ("softplus", ("Where", ("Greater", X, 20.0), X, ("Softplus", X))),
    ("softplus", ("Where", ("Greater", X, 20.0), X, ("Div", ("Softplus", X), 1.0))),
]
PLAIN = {"Relu": "relu", "Tanh": "tanh", "Sigmoid": "sigmoid", "Softplus": "softplus"}
RESHAPES = ("Reshape", "Flatten", "Squeeze", "Unsqueeze")


def _window(x: Value, taps: Sequence[int], given: dict[str, Any]) -> Window:
    axes, mode = len(taps), given.get("auto_pad", b"NOTSET")
    stride, dilation = (tuple(given.get(key, [1] * axes)) for key in ("strides", "dilations"))
    pads = given.get("pads", [0] * 2 * axes)
    padding = list(zip(pads[:axes], pads[axes:], strict=True))
    if mode.startswith(b"SAME"):
        geometry = zip(x.shape[1:], taps, stride, dilation, strict=True)
        totals = [
            max((-(-side // step) - 1) * step + (size - 1) * spacing + 1 - side, 0)
            for side, size, step, spacing in geometry
        ]
        padding = [(t // 2, t - t // 2) if mode == b"SAME_UPPER" else (t - t // 2, t // 2) for t in totals]
    return Window(stride, tuple(padding), dilation)


def _arithmetic(kind: str, a: Any, b: Any) -> Value:
    sign = -1 if kind == "Sub" else 1
    if kind in ("Add", "Sub"):
        return a.plus(b, sign) if isinstance(a, Value) else b.scale(sign, a)
    if isinstance(b, Value) and (kind == "Div" or isinstance(a, Value)):
        raise unsupported(f"{kind} by a tensor that depends on the input")
    return b.scale(a) if isinstance(b, Value) else a.scale(b if kind == "Mul" else 1 / b.astype(np.float64))


def _layer(kind: str, x: Value, rest: list[Any], given: dict[str, Any]) -> Value:
    """Apply one ONNX operation to `x`. `rest` holds its other inputs, padded with None."""
    if kind in PLAIN:
        return x.activate(FUNCTIONS[PLAIN[kind]])
    match kind:
        case "LeakyRelu":
            return x.activate(leaky_relu(given.get("alpha", 0.01)))
        case "Gelu":
            return x.activate(FUNCTIONS["gelu_tanh" if given.get("approximate") == b"tanh" else "gelu"])
        case "Swish" if given.get("alpha", 1) == 1:
            return x.activate(FUNCTIONS["silu"])
        case "Gemm" | "MatMul" if rest[0].ndim == 2 and not given.get("transA"):
            weight = (rest[0] if given.get("transB") else rest[0].T).astype(np.float64)
            bias = None if rest[1] is None else rest[1].astype(np.float64) * given.get("beta", 1)
            return x.dense(weight * given.get("alpha", 1), bias)
        case "Conv":
            return x.convolve(rest[0], rest[1], _window(x, rest[0].shape[2:], given), given.get("group", 1))
        case "BatchNormalization" if not given.get("training_mode"):
            return x.batch_norm(rest[0], rest[1], rest[2], rest[3], given.get("epsilon", 1e-5))
        case "MaxPool" | "AveragePool":
            sizes, counted = given["kernel_shape"], given.get("count_include_pad", 0)
            window = _window(x, sizes, given)
            return x.pool(sizes, window, given.get("ceil_mode", 0), kind == "AveragePool", counted)
        case "GlobalAveragePool" | "GlobalMaxPool":
            return x.adaptive_pool(dict.fromkeys(range(2, len(x.shape) + 1), 1), kind == "GlobalAveragePool")
        case "ReduceMean":
            axes = given.get("axes", []) if rest[0] is None else rest[0].tolist()
            return x.mean(axes, given.get("keepdims", 1))
        case "Transpose":
            return x.permute(given.get("perm", range(len(x.shape), -1, -1)))
        case "Gather":
            return x.rearrange(lambda places: places.take(rest[0], x.axis(given.get("axis", 0))))
        case "Pad" if rest[2] is None:
            widths = np.reshape(given.get("pads", rest[0]), (2, -1)).T
            fill = given.get("value", 0) if rest[1] is None else rest[1].item()
            padded = widths if widths[0].any() else widths[1:]  # the first axis is the batch
            return x.pad([*map(tuple, padded)], given.get("mode", b"constant").decode(), fill)
        case "Neg":
            return x.scale(-1)
        case "Identity":
            return x
        case "Dropout" if not rest[1]:
            return x
        case "Cast" if given["to"] in (onnx.TensorProto.FLOAT, onnx.TensorProto.DOUBLE):
            return x
    raise unsupported(kind)


class OnnxTranslation:
    """Follows the nodes in order. An unknown operation is refused only if its result is needed."""

    def __init__(self, proto: Any, name: str, shape: Shape, batch: int):
        self.graph, self.versions = proto.graph, {entry.domain: entry.version for entry in proto.opset_import}
        self.values: dict[str, Any] = {
            tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in self.graph.initializer
        }
        self.values[name] = Value.start(shape, batch)
        self.makers = {node.output[0]: node for node in self.graph.node if node.domain in ("", "ai.onnx")}

    def _matches(self, name: str, pattern: Any, bound: dict[str, str]) -> bool:
        if pattern == X:
            return bound.setdefault(X, name) == name
        if isinstance(pattern, float):
            value: Any = self.values.get(name)
            is_scalar = isinstance(value, np.ndarray) and value.size == 1
            return is_scalar and abs(value.item() - pattern) <= 1e-7 * pattern
        node = self.makers.get(name)
        if node is None or node.op_type != pattern[0]:
            return False
        for inputs in [node.input, node.input[::-1]] if node.op_type in ("Add", "Mul") else [node.input]:
            trial = dict(bound)
            pairs = zip(inputs, pattern[1:], strict=True)
            if all(self._matches(part, wanted, trial) for part, wanted in pairs):
                bound.update(trial)
                return True
        return False

    def _carry_out(self, node: Any, inputs: list[Any]) -> list[Any]:
        feed = {name: value for name, value in zip(node.input, inputs, strict=True) if name}
        names, outputs = ([onnx.ValueInfoProto(name=name) for name in group] for group in (feed, node.output))
        graph = onnx.helper.make_graph([node], "constant", names, outputs)
        return list(ReferenceEvaluator(graph, opsets=self.versions).run(None, feed))

    def _results(self, node: Any) -> list[Any]:
        for name, pattern in SPELLINGS:
            bound: dict[str, str] = {}
            if self._matches(node.output[0], pattern, bound) and isinstance(self.values[bound[X]], Value):
                return [self.values[bound[X]].activate(FUNCTIONS[name])]
        kind, inputs = node.op_type, [self.values[name] if name else None for name in node.input]
        if failure := next((value for value in inputs if isinstance(value, InputError)), None):
            raise failure
        has_body = any(entry.type in (entry.GRAPH, entry.GRAPHS) for entry in node.attribute)
        is_random = kind.startswith(("Random", "Bernoulli", "Multinomial"))
        if node.domain not in ("", "ai.onnx") or has_body or is_random:
            raise unsupported(kind)
        if not any(isinstance(value, Value) for value in inputs):
            return self._carry_out(node, inputs)
        given = {entry.name: onnx.helper.get_attribute_value(entry) for entry in node.attribute}
        x, *rest = inputs
        if kind in ("Add", "Sub", "Mul", "Div"):
            return [_arithmetic(kind, *inputs)]
        if kind == "Concat" and isinstance(x, Value):
            return [x.concatenate(rest, given["axis"])]
        if not isinstance(x, Value) or any(isinstance(value, Value) for value in rest):
            raise unsupported(f"{kind} of these operands")
        if kind == "Shape" or kind in RESHAPES:
            (result,) = self._carry_out(node, [np.zeros((x.batch, *x.shape), np.float32), *rest])
            return [result if kind == "Shape" else x.reshape(result.shape)]
        return [_layer(kind, x, [*rest, None, None, None, None], given)]

    def run(self) -> Graph:
        for node in self.graph.node:
            self.values |= dict.fromkeys(node.output, unsupported(f"a further output of {node.op_type}"))
            try:
                self.values |= dict(zip(node.output, self._results(node), strict=False))
            except InputError as error:
                self.values |= dict.fromkeys(node.output, error)
        outputs = [self.values[value.name] for value in self.graph.output]
        if failure := next((value for value in outputs if isinstance(value, InputError)), None):
            raise failure
        if len(outputs) != 1 or not isinstance(outputs[0], Value):
            raise InputError(
                f"A certificate needs one output that depends on the input, but the model has {len(outputs)}."
            )
        return outputs[0].finish()
