"""torchvision's networks without the work that 32 × 32 grey images make idle."""

from collections.abc import Callable
from dataclasses import dataclass, field

import torch
from torch import Tensor, nn

SIDE = 32


def _same(tensor: Tensor) -> Tensor:
    return tensor


@dataclass(frozen=True)
class Stand:
    """How a smaller parameter stands for the plain network's."""

    reduce: Callable[[Tensor], Tensor] = field(default=_same)
    copies: int = 1  # it is the sum of so many weights, which all get its gradient


class GreyConvolution(nn.Conv2d):
    """Takes one channel in place of three equal ones."""

    def forward(self, x: Tensor) -> Tensor:
        return self._conv_forward(x, self.weight.sum(1, keepdim=True), self.bias)


class PointConvolution(nn.Conv2d):
    """Its kernel covers its whole input, so it is a dense layer."""

    def forward(self, x: Tensor) -> Tensor:
        rows, weight = (tensor.permute(0, 2, 3, 1).flatten(1) for tensor in (x, self.weight))
        return nn.functional.linear(rows, weight, self.bias)[..., None, None]


def _sides(model: nn.Module) -> dict[nn.Conv2d, tuple[int, int]]:
    """The side of each convolution's input and output, in the order of their use."""
    sides: dict[nn.Conv2d, tuple[int, int]] = {}

    def note(layer: nn.Conv2d, inputs: tuple[Tensor], output: Tensor) -> None:
        sides[layer] = inputs[0].shape[-1], output.shape[-1]

    hooks = [layer.register_forward_hook(note) for layer in model.modules() if isinstance(layer, nn.Conv2d)]
    with torch.no_grad():
        model.eval()(torch.zeros(1, 3, SIDE, SIDE))
    for hook in hooks:
        hook.remove()
    return sides


def _crop(layer: nn.Conv2d, side: int) -> Stand:
    """Of a convolution with one output pixel, keep the taps that see data. The others meet only padding."""
    taps = slice(int(layer.padding[0]), int(layer.padding[0]) + side)
    layer.__class__ = PointConvolution
    return Stand(lambda weight: weight[..., taps, taps])


def _merge_copies(model: nn.Module) -> Stand:
    """VGG pools its last, 1 × 1 map up to 7 × 7, so its first dense layer reads 49 copies of each feature."""
    model.avgpool = nn.Identity()
    return Stand(lambda weight: weight.unflatten(1, (-1, 49)).sum(2), 49)


def make_lean(model: nn.Module) -> dict[str, Stand]:
    """Change the model to take one channel and give the same outputs. Returns each parameter's stand."""
    sides = _sides(model)
    next(iter(sides)).__class__ = GreyConvolution
    changed: dict[nn.Module, Stand] = {
        layer: _crop(layer, before)
        for layer, (before, after) in sides.items()
        if after == 1 and before <= layer.kernel_size[0] - int(layer.padding[0])
    }
    if type(model).__name__ == "VGG":
        changed[model.get_submodule("classifier.0")] = _merge_copies(model)
    stands = dict.fromkeys(dict(model.named_parameters()), Stand())
    for name, layer in model.named_modules():
        if layer in changed:
            stands[f"{name}.weight"] = changed[layer]
            weight = layer.get_parameter("weight").detach()
            layer.weight = nn.Parameter(changed[layer].reduce(weight).clone())
    for parameter in model.parameters():
        if parameter.ndim == 4:
            parameter.data = parameter.data.contiguous(memory_format=torch.channels_last)
    return stands
