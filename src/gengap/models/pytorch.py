"""PyTorch modules. Features come from hooks on the live module, so they never depend on export."""

import copy
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from typing import Any

import numpy as np
import torch
from torch import nn

from gengap.arrays import Array
from gengap.errors import InputError, first_line, option
from gengap.models.base import Adapter, Pass, Traced, leaves
from gengap.models.noting import note, note_features
from gengap.models.self_check import rows_of
from gengap.models.torch_graph import BATCH, export_graph
from gengap.models.torch_writes import WriteWatch
from gengap.networks.layers import Shape

Call = tuple[str, nn.Module]
PARALLEL = (nn.DataParallel, nn.parallel.DistributedDataParallel)
_PRECISION_LOCK = threading.RLock()  # or one thread would put back the settings that another has made


def choose_device(wanted: str | None) -> torch.device:
    if wanted in (None, "auto"):
        return torch.device(
            "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
        )
    try:
        return torch.zeros(1, device=wanted).device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise InputError(
            f"Device {wanted!r} cannot be used: {first_line(error)}. Try {option('device', 'cpu')}."
        ) from error


def to_numpy(tensor: torch.Tensor) -> Array:
    """A (rows, values) copy, in float32 unless the tensor is float64."""
    dtype = torch.float64 if tensor.dtype == torch.float64 else torch.float32
    return tensor.detach().to("cpu", dtype, copy=True).reshape(len(tensor), -1).numpy()


def _is_linear(module: nn.Module) -> bool:
    if isinstance(module, nn.Conv1d | nn.Conv2d | nn.Conv3d):
        return set(module.kernel_size) == {1} and module.groups == 1
    return isinstance(module, nn.Linear)


def _is_weighted(module: nn.Module) -> bool:
    return isinstance(getattr(module, "weight", None), torch.Tensor) and not isinstance(module, nn.PReLU)


def _older_settings() -> tuple[str, bool]:
    """Read the legacy TF32 settings. PyTorch raises if newer ones contradict them; then use defaults."""
    products, convolutions = "highest", True
    with suppress(RuntimeError):
        products = torch.get_float32_matmul_precision()
    with suppress(RuntimeError):
        convolutions = torch.backends.cudnn.allow_tf32
    return products, convolutions


def _set_precision(older: tuple[str, bool], newer: dict[Any, str]) -> None:
    """Set PyTorch's legacy and per-operation precision settings, which must agree."""
    torch.set_float32_matmul_precision(older[0])
    torch.backends.cudnn.allow_tf32 = older[1]
    for operation, precision in newer.items():
        operation.fp32_precision = "none"
        if operation.fp32_precision != precision:
            operation.fp32_precision = precision


@contextmanager
def full_precision() -> Iterator[None]:
    """Turn off TF32, which rounds CUDA's products to 10 bits, and restore the user's settings after."""
    backends: Any = torch.backends
    operations = backends.cuda.matmul, backends.mkldnn.matmul, backends.cudnn.conv, backends.cudnn.rnn
    with _PRECISION_LOCK:
        before = _older_settings(), {operation: operation.fp32_precision for operation in operations}
        try:
            _set_precision(("highest", False), dict.fromkeys(operations, "ieee"))
            yield
        finally:
            _set_precision(*before)


def _inside(module: nn.Module) -> nn.Module:
    """What torch.compile's or a parallel wrapper holds."""
    if isinstance(module, PARALLEL):
        return module.module
    return getattr(module, "_orig_mod", module)


def _only_wraps(wrapper: nn.Module) -> bool:
    """Whether a wrapper leaves the outputs as they are: it has no hook, and no code of the user's."""
    if isinstance(wrapper, PARALLEL) and (type(wrapper) not in PARALLEL or "forward" in vars(wrapper)):
        return False
    return not (wrapper._forward_hooks or wrapper._forward_pre_hooks)


class TorchModel(Adapter):
    """A PyTorch module. `owned` says that gengap loaded it, and so may move it to another device."""

    def __init__(self, module: nn.Module, name: str, layer: str | None, device: str | None, owned: bool):
        super().__init__(name, layer)
        while _inside(module) is not module and _only_wraps(module):
            module = _inside(module)
        if isinstance(module, torch.jit.ScriptModule):
            raise InputError(
                f"{name} is TorchScript, which takes no hooks. Pass the original module, or ONNX."
            )
        tensors = *module.parameters(), *module.buffers()
        floats = [tensor for tensor in tensors if tensor.is_floating_point()]
        self.dtype = floats[0].dtype if floats else torch.float32
        self.device = floats[0].device if floats else torch.device("cpu")
        wanted = choose_device(device) if owned or device not in (None, "auto") else self.device
        if wanted.type == "mps" and self.dtype == torch.float64:
            note("MPS has no float64, so the model runs on the CPU.")
            wanted = torch.device("cpu")
        if wanted != self.device:
            module, self.device = (module if owned else copy.deepcopy(module)).to(wanted), wanted
        self.module = module
        self.modules = dict(_inside(_inside(module)).named_modules())
        if layer is not None and layer not in self.modules:
            raise self.unknown_layer(filter(None, self.modules))
        self.headless = False
        self._head: Call | None = None
        self._probed = False

    @contextmanager
    def evaluating(self) -> Iterator[None]:
        modes = {module: module.training for module in self.module.modules()}
        try:
            self.module.eval()
            with torch.no_grad(), full_precision() if self.device.type == "cuda" else nullcontext():
                yield
        finally:
            for module, mode in modes.items():
                module.training = mode

    def identity(self) -> Iterable[bytes]:
        yield from (repr(self.module).encode(), f"{torch.__version__} {self.device}".encode())
        yield from self.weight_bytes()

    def weight_bytes(self) -> Iterable[bytes]:
        for name, tensor in (*self.module.named_parameters(), *self.module.named_buffers()):
            raw = tensor.detach().cpu().contiguous().reshape(-1).view(torch.uint8)
            yield name.encode() + raw.numpy().tobytes()

    def tensor(self, values: Any, whole: bool = False) -> torch.Tensor:
        """A copy on the model's device. Whole numbers stay whole only for a model that looks them up."""
        if not isinstance(values, torch.Tensor):
            native = values.dtype.newbyteorder("=") if values.dtype.kind in "biuf" else np.float32
            values = torch.from_numpy(np.array(values, dtype=native, order="C"))
        keep = whole and not values.is_floating_point()
        dtype = (torch.bool if values.dtype == torch.bool else torch.int64) if keep else self.dtype
        return values.to(dtype).to(self.device)  # in this order, since MPS has no float64

    def forward(self, batch: Any) -> Any:
        if isinstance(batch, Mapping):
            return self.module(**{key: self.tensor(values, whole=True) for key, values in batch.items()})
        looks_up = any(isinstance(module, nn.Embedding | nn.EmbeddingBag) for module in self.modules.values())
        return self.module(self.tensor(batch, whole=looks_up and batch.dtype != np.uint8))

    def pool(self, output: Any) -> torch.Tensor:
        """The features of a model with no head."""
        return leaves(output)[0]

    def at_positions(self, tensor: torch.Tensor, head: nn.Module) -> torch.Tensor:
        """Average over positions. For a linear head, that equals averaging its outputs."""
        if tensor.ndim <= 2:
            return tensor
        return tensor.flatten(1, -2).mean(1) if isinstance(head, nn.Linear) else tensor.flatten(2).mean(2)

    def pool_layer(self, tensor: torch.Tensor) -> torch.Tensor:
        return tensor

    @contextmanager
    def _hooks(self, hooks: Iterable[tuple[nn.Module, Callable[..., None]]]) -> Iterator[None]:
        with ExitStack() as stack:
            for module, hook in hooks:
                stack.callback(module.register_forward_hook(hook, with_kwargs=True).remove)
            yield

    def _find_head(self, batch: Any) -> Call | None:
        """The last module with weights to run, if linear. A backbone ends in a norm or a convolution."""
        order: list[nn.Module] = []
        weighted = {module: name for name, module in self.modules.items() if _is_weighted(module)}
        with self._hooks((module, lambda module, *_: order.append(module)) for module in weighted):
            self.forward(batch)
        return (weighted[order[-1]], order[-1]) if order and _is_linear(order[-1]) else None

    def run(self, batch: Any) -> Pass:
        if not self._probed and not self.headless:
            self._head = self._find_head(rows_of(batch, slice(2)))
        seen: dict[str, torch.Tensor] = {}

        # Each hook copies, since a later in-place operation would change what it saw.
        def at_head(module: nn.Module, args: Any, kwargs: Any, output: torch.Tensor) -> None:
            seen["input"] = self.at_positions(leaves([args, kwargs])[0], module).clone()
            seen["head"] = self.at_positions(output, module).clone()

        def at_layer(_module: nn.Module, _args: Any, _kwargs: Any, output: Any) -> None:
            seen["layer"] = self.pool_layer(leaves(output)[0]).clone()

        hooks: list[tuple[nn.Module, Callable[..., None]]] = [(self._head[1], at_head)] if self._head else []
        with self._hooks(hooks if self.layer is None else [*hooks, (self.modules[self.layer], at_layer)]):
            output = self.forward(batch)
        if self.layer is not None:
            if "layer" not in seen:
                raise InputError(f"Layer {self.layer!r} of {self.name} is never called. Choose one that is.")
            features, where = seen["layer"], f"the output of {self.layer!r}"
        elif self._head:
            features, where = seen["input"], f"the input of the last layer, {self._head[0]!r}"
        else:
            features, where = self.pool(output), "the model's pooled output, as it has no linear head"
        if not self._probed:
            self._probed = True
            note_features(where, features[0].numel())
        if not self._head:
            return to_numpy(features), None
        size = seen["head"].numel()
        alike = [leaf for leaf in leaves(output) if leaf.numel() == size and leaf.is_floating_point()]
        if not alike:
            note("What the model returns has another shape than its last layer's outputs, so those are used.")
        return to_numpy(features), to_numpy(alike[0] if alike else seen["head"])

    def size(self) -> int:
        return sum(parameter.numel() for parameter in self.module.parameters())

    def likely_shape(self) -> Shape | None:
        first = next(filter(_is_weighted, self.modules.values()), None)
        return (first.in_features,) if isinstance(first, nn.Linear) else None

    def trace(self, shape: Shape) -> Traced:
        def original(x: Array) -> Array:
            return to_numpy(leaves(self.module(self.tensor(x)))[0])

        try:
            with WriteWatch() as watch:
                original(np.zeros((BATCH, *shape)))
        except Exception as error:  # the model's own code
            raise InputError(
                f"{self.name} cannot take samples of shape {shape}: {first_line(error)}."
            ) from error
        watch.check()
        if type(self.module).__call__ is not nn.Module.__call__ and _inside(self.module) is self.module:
            raise InputError(f"{self.name} has its own __call__, which may change its outputs unseen.")
        on_cpu = self.module if self.device.type == "cpu" else copy.deepcopy(self.module).cpu()
        graph = export_graph(on_cpu, self.tensor(np.zeros((BATCH, *shape))).cpu())
        return Traced(graph, original, tolerance=max(1e-3, 16 * torch.finfo(self.dtype).eps))
