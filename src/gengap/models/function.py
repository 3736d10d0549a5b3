"""Any function as a model, for frameworks that have no adapter."""

from collections.abc import Callable
from typing import Any

from gengap.arrays import as_numbers
from gengap.models.base import Adapter, Pass


class FunctionModel(Adapter):
    """The function takes a batch, and returns its features or (features, outputs)."""

    batch_size, takes_objects = 256, True

    def __init__(self, function: Callable[[Any], Any], name: str, layer: str | None):
        super().__init__(name, layer)
        if layer is not None:
            raise self.unknown_layer(["(none: it is a function)"])
        self.function = function

    def identity(self) -> None:
        return None

    def run(self, batch: Any) -> Pass:
        result = self.function(list(batch) if getattr(batch, "dtype", None) == object else batch)  # noqa: E721
        parts = [
            as_numbers(part, f"The result of {self.name}")
            for part in (result if isinstance(result, tuple) else [result])
        ]
        features, *outputs = (part.reshape(len(part), -1) for part in parts)
        return features, outputs[0] if outputs else None
