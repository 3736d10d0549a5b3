"""From what the user called a model to its adapter."""

import os
import re
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any, cast

from gengap.errors import InputError, option, require
from gengap.formats import tensors
from gengap.models.base import Adapter, ModelOptions
from gengap.models.function import FunctionModel
from gengap.models.own import Network, OwnModel
from gengap.models.scripts import Script
from gengap.models.weights import load_weights
from gengap.networks.dense import DenseNetwork

BUILDER = "FILE.py:FUNCTION"
GENERAL_CLASSES = 1000  # ImageNet's; a model with fewer may have been tuned to the user's own rows
FORMS = f"timm:NAME, hf:NAME, FILE.onnx, or {BUILDER} with its weights"


def open_model(model: Any, options: ModelOptions, trust: bool) -> Adapter:
    if isinstance(model, Adapter):
        return model
    adapter = _open(model, options, trust)
    own = {name: value for name, value in options.items() if name in ModelOptions.__annotations__}
    own["weights"] = _anchored(options.get("weights"))
    adapter.origin = _anchored(model), cast(ModelOptions, own), trust
    return adapter


def _anchored(name: Any) -> Any:
    """Make the path in a model's name absolute, if it names an existing file or folder."""
    if not isinstance(name, str | os.PathLike):
        return name
    parts = re.fullmatch(r"(?s)(hf:|timm:|)(.*?)((?<=\.py):\w+|)", str(name))
    assert parts is not None
    hub, path, function = parts.groups()
    return f"{hub}{Path(path).absolute()}{function}" if os.path.exists(path) else name  # noqa: PTH110


def _open(model: Any, options: ModelOptions, trust: bool) -> Adapter:
    if script := Script.named(model):
        return _from_code(script, options, trust)
    if options.get("weights") is not None:
        raise InputError(
            f"{option('weights')} goes with {option('model', BUILDER)}, which builds their model."
        )
    if not isinstance(model, str | os.PathLike):
        name = repr(model) if isinstance(model, DenseNetwork) else type(model).__name__
        return _from_object(model, name, options, owned=False)
    is_saved = os.path.isfile(Path(model, "config.json"))  # noqa: PTH113  (a name may be too long for a path)
    hub, _, name = (f"hf:{model}" if is_saved else str(model)).partition(":")
    layer, device = options.get("layer"), options.get("device")
    if hub in ("timm", "hf"):
        require("torch", "hub", str(model))
        from gengap.models import hub as library

        adapter: Adapter
        if hub == "timm":
            adapter = timm = library.TimmModel(name, layer, device, options.get("input_shape"))
            classes = timm.outputs
        else:
            adapter = library.open_repository(name, layer, device, bool(options.get("remote_code")))
            classes = len(adapter.classes or ())
        is_local = os.path.exists(name)  # noqa: PTH110  (a name may be too long for a path)
        adapter.is_pretrained = not is_local and not 0 < classes < GENERAL_CLASSES
        return adapter
    return _from_file(Path(model), options, trust)


def _is_estimator(model: Any) -> bool:
    """Whether it has an estimator's methods. A Keras model is callable, and is used as a function."""
    predicts = hasattr(model, "predict") and not callable(model)
    return not isinstance(model, type) and (predicts or hasattr(model, "get_params"))


def _from_object(model: Any, name: str, options: ModelOptions, owned: bool) -> Adapter:
    """Wrap a model in memory. Only libraries that are already imported can have made it."""
    layer = options.get("layer")
    if isinstance(model, DenseNetwork):
        return OwnModel(model, name, layer)
    library = sys.modules.get("sentence_transformers")
    if library and isinstance(model, library.SentenceTransformer):
        from gengap.models.sentences import SentenceModel

        return SentenceModel(model, name, layer)
    if (library := sys.modules.get("torch")) and isinstance(model, library.nn.Module):
        from gengap.models.pytorch import TorchModel

        return TorchModel(model, name, layer, options.get("device"), owned)
    if _is_estimator(model):
        from gengap.models.scikit import open_estimator

        return open_estimator(model, layer)
    if callable(model) and not isinstance(model, type):
        return FunctionModel(model, getattr(model, "__name__", name), layer)
    if isinstance(model, Mapping):
        raise InputError(
            f"{name} holds weights, but no model. Give {option('model', BUILDER)} and {option('weights')}."
        )
    raise InputError(
        f"{name} is not a model. Pass a PyTorch module, a fitted estimator, a function, or {FORMS}."
    )


def _from_file(path: Path, options: ModelOptions, trust: bool) -> Adapter:
    suffix = path.suffix.lower()
    if not os.path.isfile(path) or suffix == ".py":  # noqa: PTH113  (a name may be too long for Path.is_file)
        raise InputError(f"Cannot find the model {str(path)!r}. Give {FORMS}.")
    if suffix == ".onnx":
        from gengap.models.onnx_file import OnnxModel

        return OnnxModel(path, options.get("layer"), options.get("device"))
    if suffix == ".safetensors":
        ours = tensors.read_safetensors(path)[1].get("format") == "gengap.network"
        return _from_object(Network.load(path) if ours else {}, path.name, options, owned=True)
    if suffix not in (".pt", ".pth", ".pt2", ".pkl", ".pickle", ".joblib"):
        raise InputError(f"{path} is not a model that gengap reads. Give {FORMS}.")
    if suffix in (".pt", ".pth"):
        return _from_object(tensors.load_torch(path, trust), path.name, options, owned=True)
    if not trust:
        raise InputError(
            f"Loading {path} unpickles it, which can run any code. Export the model to ONNX, or save its "
            f"state_dict() and give {option('model', BUILDER)} and {option('weights')}; or pass "
            f"{option('trust', True)} if you made the file."
        )
    if suffix == ".pt2":
        raise InputError(f"{path} is an exported graph, which takes no hooks. Give {FORMS}.")
    return _from_object(tensors.load_pickle(path, trust), path.name, options, owned=True)


def _from_code(script: Script, options: ModelOptions, trust: bool) -> Adapter:
    model, _ = script.load()
    if not hasattr(model, "predict"):
        with script.running():
            model = model()
    if (weights := options.get("weights")) is not None:
        load_weights(model, Path(weights), trust)
    adapter = _from_object(model, str(script), options, owned=True)
    adapter.source = script.source()
    return adapter
