"""A PyTorch module as a layer graph, through torch.export. Any operation not listed here is refused."""

import operator
from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any

import torch
from torch.fx.node import map_aggregate, map_arg

from gengap.errors import InputError, first_line
from gengap.networks.activations import FUNCTIONS, leaky_relu, softplus
from gengap.networks.builder import Value, unsupported
from gengap.networks.graph import Graph
from gengap.networks.layers import Shape, Window

BATCH = 2  # with 1, a trace could not show an operation that mixes samples
VIEWS = {"view", "reshape", "flatten", "unflatten", "squeeze", "unsqueeze", "_unsafe_view"}
COPIES = {"clone", "contiguous", "detach", "alias", "to", "_to_copy", "type_as"}
DROPOUTS = {"dropout", "feature_dropout", "alpha_dropout", "feature_alpha_dropout"}
PADS = {"constant": "constant", "reflect": "reflect", "replicate": "edge", "circular": "wrap"}


def _each(values: Sequence[int] | int, axes: int) -> Shape:
    values = [values] if isinstance(values, int) else list(values)
    return tuple(values * axes if len(values) == 1 else values)


def _window(given: Any, axes: int, stride: Any) -> Window:
    padding = tuple((side, side) for side in _each(given.padding, axes))
    return Window(_each(stride, axes), padding, _each(getattr(given, "dilation", 1), axes))


def _convolution(x: Value, given: Any, axes: int) -> Value:
    if not isinstance(given.padding, str):
        return x.convolve(given.weight, given.bias, _window(given, axes, given.stride), given.groups)
    dilations = _each(given.dilation, axes)
    totals = [
        (taps - 1) * dilation * (given.padding == "same")
        for taps, dilation in zip(given.weight.shape[2:], dilations, strict=True)
    ]
    window = Window(
        _each(given.stride, axes), tuple((total // 2, total - total // 2) for total in totals), dilations
    )
    return x.convolve(given.weight, given.bias, window, given.groups)


def _pool(x: Value, given: Any, axes: int, average: bool) -> Value:
    if getattr(given, "divisor_override", None):
        raise unsupported("average pooling with divisor_override")
    window = _window(given, axes, given.stride or given.kernel_size)
    return x.pool(
        _each(given.kernel_size, axes), window, given.ceil_mode, average, average and given.count_include_pad
    )


def _softplus(x: Value, given: Any) -> Value:
    if given.threshold < 20:  # above it PyTorch switches to the identity, with a jump of exp(−threshold)
        raise unsupported("softplus with a threshold below 20")
    return x.activate(softplus(given.beta))


def _batch_norm(x: Value, given: Any) -> Value:
    if given.training:
        raise unsupported("batch_norm without running statistics")
    return x.batch_norm(given.weight, given.bias, given.running_mean, given.running_var, given.eps)


def _transpose(x: Value, given: Any) -> Value:
    return x.rearrange(lambda places: places.swapaxes(x.axis(given.dim0), x.axis(given.dim1)))


def _matmul(x: Value, given: Any) -> Value:
    if isinstance(given.other, Value) or given.other.ndim != 2:
        raise unsupported("matmul with anything but a constant matrix")
    return x.dense(given.other.T)


def _divide(x: Value, given: Any) -> Value:
    if getattr(given, "rounding_mode", None):
        raise unsupported("div with rounding")
    other = given.other
    return x.scale(other if isinstance(other, Value) else 1 / torch.as_tensor(other, dtype=torch.float64))


RULES: dict[str, Callable[[Value, Any], Value]] = {
    "linear": lambda x, given: x.dense(given.weight, given.bias),
    "matmul": _matmul,
    "batch_norm": _batch_norm,
    "leaky_relu": lambda x, given: x.activate(leaky_relu(given.negative_slope)),
    "gelu": lambda x, given: x.activate(FUNCTIONS["gelu" if given.approximate == "none" else "gelu_tanh"]),
    "softplus": _softplus,
    "add": lambda x, given: x.plus(given.other, given.alpha),
    "sub": lambda x, given: x.plus(given.other, -given.alpha),
    "rsub": lambda x, given: x.scale(-given.alpha).plus(given.other),
    "neg": lambda x, _: x.scale(-1),
    "mul": lambda x, given: x.scale(given.other),
    "div": _divide,
    "mean": lambda x, given: x.mean(getattr(given, "dim", None) or [0], getattr(given, "keepdim", False)),
    "permute": lambda x, given: x.permute(given.dims),
    "transpose": _transpose,
    "pad": lambda x, given: x.pad(
        list(zip(given.pad[-2::-2], given.pad[::-2], strict=True)), PADS[given.mode], given.value or 0
    ),
}


def _translate(name: str, given: Any, node: Any) -> Any:
    x = next(iter(vars(given).values()))
    if name in ("cat", "concat", "concatenate") and isinstance(x[0], Value):
        return x[0].concatenate(x[1:], given.dim)
    if not isinstance(x, Value):
        if name not in ("add", "mul", "sub") or node.target.__name__.split(".")[0].endswith("_"):
            raise unsupported(f"{name} with a constant as its first operand")
        if name == "mul":
            return given.other.scale(x)
        return given.other.scale(given.alpha if name == "add" else -given.alpha, x)
    if name in RULES:
        return RULES[name](x, given)
    if name in ("relu", "tanh", "sigmoid", "silu"):
        return x.activate(FUNCTIONS[name])
    only_reshapes = name in VIEWS | COPIES and node.target.__name__ != "view.dtype"
    if only_reshapes and node.meta["val"].is_floating_point():
        return x.reshape(tuple(node.meta["val"].shape))
    if name in DROPOUTS and not (given.train and given.p):
        return x
    if name[-2:] in ("1d", "2d", "3d"):
        axes, average = int(name[-2]), "avg" in name
        if name[:-2] == "conv":
            return _convolution(x, given, axes)
        if name[:-2] in ("max_pool", "avg_pool"):
            return _pool(x, given, axes, average)
        if name[:-2] in ("adaptive_max_pool", "adaptive_avg_pool"):
            pooled = x.adaptive_pool(dict(enumerate(_each(given.output_size, axes), -axes)), average)
            return pooled if average else (pooled,)
    raise unsupported(f"{name} in training mode" if name in DROPOUTS else name)


class TorchTranslation:
    """Follows an exported graph. Operations on constants alone are simply carried out."""

    def __init__(self, root: Any, shape: Shape):
        self.root, self.start = root, Value.start(shape, BATCH)
        self.values: dict[Any, Any] = {}
        self.storage: dict[Any, Any] = {}  # the first node of each set that may share memory

    def _read(self, node: Any) -> Any:
        if node not in self.values:
            raise unsupported("a tensor that is used after another view of it was changed in place")
        return self.values[node]

    def _call(self, node: Any) -> Any:
        args, kwargs = map_arg(node.args, self._read), map_arg(node.kwargs, self._read)
        operands: list[Any] = []
        map_aggregate((args, kwargs), operands.append)
        if node.target is operator.getitem and isinstance(args[0], tuple) and args[1] >= len(args[0]):
            if node.users:
                raise unsupported("the indices of max pooling")
            return None
        schema = getattr(node.target, "_schema", None)
        if schema is not None and any(argument.is_out for argument in schema.arguments):
            raise unsupported("a write through out=")
        varies = any(isinstance(operand, Value) for operand in operands)
        if node.target is operator.getitem or not varies:
            if torch.Tag.nondeterministic_seeded in getattr(node.target, "tags", ()):
                raise unsupported(f"the random operation {node.target}")
            if schema is not None and schema.is_mutable and node.args[0].op == "get_attr":
                raise unsupported("a forward pass that changes the model's own state")
            return node.target(*args, **kwargs)
        if schema is None or not schema.name.startswith("aten::"):
            raise unsupported(str(node.target))
        name = schema.name.removeprefix("aten::")
        if name.startswith("_assert"):
            return None
        defaults = {argument.name: argument.default_value for argument in schema.arguments}
        given = defaults | dict(zip(defaults, args, strict=False)) | dict(kwargs)
        result = _translate(name.rstrip("_"), SimpleNamespace(**given), node)
        if name.endswith("_") or name in VIEWS | DROPOUTS | {"permute", "transpose"} | (COPIES - {"clone"}):
            self.storage[node] = shared = self.storage.get(node.args[0], node.args[0])
            if name.endswith("_"):
                self.values = {n: v for n, v in self.values.items() if self.storage.get(n, n) is not shared}
        return result

    def run(self) -> Graph:
        for node in self.root.graph.nodes:
            if node.op == "placeholder":
                self.values[node] = self.start
            elif node.op == "get_attr":
                self.values[node] = operator.attrgetter(node.target)(self.root)
            elif node.op == "call_function":
                result = self._call(node)  # which may replace `self.values`
                self.values[node] = result
        outputs = [self._read(output) for output in node.all_input_nodes]
        if len(outputs) != 1 or not isinstance(outputs[0], Value):
            raise InputError(
                f"A certificate needs one output that depends on the input, but the model has {len(outputs)}."
            )
        return outputs[0].finish()


def export_graph(module: torch.nn.Module, example: torch.Tensor) -> Graph:
    """The module must be in eval mode, and `example` have BATCH rows."""
    try:
        program = torch.export.export(module, (example,))
    except Exception as error:  # tracing runs the model's own code
        raise InputError(
            f"torch.export cannot trace the model, so it cannot be certified: {first_line(error)}."
        ) from error
    return TorchTranslation(program.module(), tuple(example.shape[1:])).run()
