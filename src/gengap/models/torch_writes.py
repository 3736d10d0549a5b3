"""Writes to a tensor that a trace cannot follow."""

from collections.abc import Callable
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from gengap.networks.builder import unsupported


class WriteWatch(TorchFunctionMode):
    """Run the model inside it, and then `check`."""

    def __init__(self) -> None:
        super().__init__()
        self._found: str | None = None
        self._aliases: list[tuple[torch.Tensor, int]] = []

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        result = func(*args, **kwargs)
        if kwargs.get("out") is not None:
            self._found = "a write through out="
        if getattr(func, "__self__", None) is torch.Tensor.data:
            if result is None:
                self._found = "a write through .data"
            elif not result.is_inference():
                self._aliases.append((result, result._version))
        return result

    def check(self) -> None:
        if any(alias._version > version for alias, version in self._aliases):
            raise unsupported("a write through .data")
        if self._found:
            raise unsupported(self._found)
