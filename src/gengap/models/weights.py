"""Loading a checkpoint into a PyTorch module."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from gengap.errors import InputError, listing, option, reading, require
from gengap.formats import registry, tensors
from gengap.models.noting import note


def prefixes(stored: set[str], wanted: set[str]) -> list[str]:
    """Every prefix under which all the wanted keys are stored."""
    some = min(wanted, default="")
    found = {key.removesuffix(some) for key in stored if key.endswith(f".{some}")}
    return sorted(prefix for prefix in found if {prefix + key for key in wanted} <= stored)


def _prefix(stored: set[str], wanted: set[str], path: Path) -> str:
    """The prefix that a wrapper, such as DataParallel, added to a checkpoint's keys; "" if none."""
    found = [] if wanted <= stored else prefixes(stored, wanted)
    if len(found) > 1:
        raise InputError(
            f"{path} holds the model under each of {listing(found)}. Save the one that you mean."
        )
    return found[0] if found else ""


def load_weights(model: Any, path: Path, trust: bool) -> None:
    torch = require("torch", "torch", option("weights"))
    if not isinstance(model, torch.nn.Module):
        raise InputError(
            f"{option('weights')} needs a PyTorch module, but the function returned a {type(model).__name__}."
        )
    if registry.format_of(path).name == "safetensors":
        import safetensors.torch

        with reading(path, safetensors.SafetensorError):
            state: Any = safetensors.torch.load_file(path)
    else:
        state = tensors.load_torch(path, trust)
    if not isinstance(state, Mapping):
        raise InputError(f"{path} holds a {type(state).__name__}, not a state dict.")
    nested = (state.get(key) for key in ("state_dict", "model_state_dict", "model"))
    state = next((part for part in nested if isinstance(part, Mapping)), state)
    if prefix := _prefix(set(map(str, state)), set(model.state_dict()), path):
        note("The weights in {file} are those under the prefix {prefix!r}.", file=path.name, prefix=prefix)
        state = {key.removeprefix(prefix): value for key, value in state.items() if key.startswith(prefix)}
    try:
        model.load_state_dict(state)
    except RuntimeError as error:
        raise InputError(f"{path} does not fit the model: {' '.join(str(error).split())[:400]}") from error
