"""timm and Hugging Face models, with their own preprocessing and pooling."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from gengap.arrays import Array, spans
from gengap.errors import InputError, first_line, listing, option, require
from gengap.models import images
from gengap.models.base import Adapter, Pass
from gengap.models.noting import note
from gengap.models.pytorch import TorchModel
from gengap.models.sentences import SentenceModel, is_sentence_model, is_static_model
from gengap.models.weights import prefixes
from gengap.rows.raw import Takes

TEXTS_AT_ONCE = 32
INPUTS: dict[Any, Takes] = {"input_ids": "text", "pixel_values": "image"}
LONGEST = 512  # tokens, for a model that sets no limit


@contextmanager
def _loading(name: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # each library, and the network beneath it, has errors of its own
        if "trust_remote_code" in str(error):
            raise InputError(
                f"{name} needs code from its repository, which can do anything. If you have read it, give "
                f"{option('remote_code', True)}."
            ) from error
        raise InputError(
            f"Cannot load {name}: {first_line(error)}. Check the name and the connection."
        ) from error


class TimmModel(TorchModel):
    takes, batch_size = "image", 16
    resizes = True

    def __init__(self, name: str, layer: str | None, device: str | None, shape: Sequence[int] | None):
        timm = require("timm", "hub", f"timm:{name}")
        with _loading(f"timm:{name}"):
            source = f"local-dir:{name}" if Path(name).is_dir() else f"hf-hub:{name}" if "/" in name else name
            module = timm.create_model(source, pretrained=True)
        super().__init__(module, f"timm:{name}", layer, device, owned=True)
        config = timm.data.resolve_model_data_config(module)
        self.sides = None if shape is None else self._resize_to(tuple(shape))
        if self.sides:
            config |= {"input_size": (3, *self.sides), "crop_pct": 1.0, "crop_mode": "squash"}
        self.transform = timm.data.create_transform(**config)
        self.outputs: int = module.num_classes
        self.headless, self.source = not self.outputs, f"{timm.__version__} {self.transform}".encode()

    def _resize_to(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        """Tell a transformer the new size, and return its height and width."""
        shape = (shape[2], *shape[:2]) if len(shape) == 3 and shape[0] != 3 else shape
        if len(shape) != 3 or shape[0] != 3 or min(shape) < 1:
            raise InputError(f"For {self.name}, {option('input_shape')} must be 3, a height and a width.")
        if hasattr(self.module, "set_input_size"):
            with _loading(self.name):
                self.module.set_input_size(img_size=shape[1:])  # type: ignore[operator]
        return shape[1:]

    def forward(self, batch: Array) -> Any:
        ready = images.is_preprocessed(batch)
        pixels = batch if ready else torch.stack([self.transform(self.images.rgb(item)) for item in batch])
        tensor = self.tensor(pixels)
        if self.sides and tensor.shape[2:] != self.sides:
            tensor = torch.nn.functional.interpolate(tensor, self.sides, mode="bilinear", antialias=True)
        return self.module(tensor.contiguous(memory_format=torch.channels_last))


@contextmanager
def _quiet(library: Any) -> Iterator[None]:
    logging = library.utils.logging
    level = logging.get_verbosity()
    bars = logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(level)
        if bars:
            logging.enable_progress_bar()


def open_repository(name: str, layer: str | None, device: str | None, remote_code: bool) -> Adapter:
    """Open a Hugging Face model. It is loaded as a plain one first, to check weights and tokenizer."""
    library = require("transformers", "hub", f"hf:{name}")
    with _loading(f"hf:{name}"), _quiet(library):
        if is_static_model(name):
            sentences = require("sentence_transformers", "hub", f"hf:{name}")
            static = sentences.SentenceTransformer(name, device="cpu", trust_remote_code=remote_code)
            return SentenceModel(static, f"hf:{name}", layer)
    plain = HuggingFaceModel(name, layer, device, remote_code)
    if plain.takes != "text" or not plain.headless:
        return plain
    with _loading(plain.name), _quiet(plain.library):
        if not is_sentence_model(name):
            return plain
        assert plain.tokenizer is not None
        model = require("sentence_transformers", "hub", plain.name).SentenceTransformer(
            name,
            device=str(plain.device),
            trust_remote_code=remote_code,
            model_kwargs={"dtype": torch.float32},
        )
    if plain.prefix:
        raise InputError(
            f"The weights of {plain.name} are under {plain.prefix!r}, where its library cannot see them."
        )
    if layer is None:
        return SentenceModel(model, plain.name, None)
    plain.longest = model.max_seq_length
    return plain


class HuggingFaceModel(TorchModel):
    """A classifier keeps its head. Otherwise a text's tokens are averaged, and an image has its pooler."""

    def __init__(self, name: str, layer: str | None, device: str | None, remote_code: bool):
        self.library = require("transformers", "hub", f"hf:{name}")
        self.repository = name
        self.remote_code = remote_code
        with _loading(f"hf:{name}"), _quiet(self.library):
            self.config = config = self.library.AutoConfig.from_pretrained(
                name, trust_remote_code=remote_code
            )
            kind = "".join(config.architectures or [])
            head = next((h for h in ("ForSequenceClassification", "ForImageClassification") if h in kind), "")
            module = self._load(head)
        has_decoder = config.is_encoder_decoder or "EncoderModel" in kind
        module = module.get_encoder() if has_decoder and not head and hasattr(module, "decoder") else module
        super().__init__(module, f"hf:{name}", layer, device, owned=True)
        if self.prefix:
            wording = "The weights of {model} are those under the prefix {prefix!r}."
            note(wording, model=self.name, prefix=self.prefix)
        self.headless = not head
        self.two_towers = hasattr(module, "get_text_features")
        if module.main_input_name not in INPUTS:
            raise InputError(
                f"hf:{name} takes {module.main_input_name}, but gengap feeds only texts and images."
            )
        self.takes = "image or text" if self.two_towers else INPUTS[module.main_input_name]
        self.batch_size = 8 * TEXTS_AT_ONCE if self.takes == "text" else 16
        self.classes = [config.id2label[index] for index in range(config.num_labels)] if head else None
        self.longest: int | None = None
        self._mask: torch.Tensor | None = None

    def _load(self, head: str) -> Any:
        """Load the module, and refuse missing weights, which transformers would fill in at random."""
        unmasked = {"mask_ratio": 0.0} if hasattr(self.config, "mask_ratio") else {}
        load = partial(
            getattr(self.library, f"AutoModel{head}").from_pretrained,
            self.repository,
            trust_remote_code=self.remote_code,
            dtype=torch.float32,
            output_loading_info=True,
            **unmasked,
        )

        def needed(report: Any) -> set[str]:
            spare = r"mask_token" if head else r"mask_token|pooler|^decoder\."
            return {key for key in report["missing_keys"] if not re.search(spare, key)}

        module, report = load()
        found = prefixes(set(report["unexpected_keys"]), needed(report)) if needed(report) else []
        self.prefix = found[0] if len(found) == 1 else ""
        if self.prefix:
            module, report = load(key_mapping={f"^{re.escape(self.prefix)}": ""})
        if missing := needed(report):
            raise InputError(
                f"hf:{self.repository} lacks {len(missing):,} of its weights, such as "
                f"{listing(sorted(missing), 2)}, which would be random. Save the whole model again."
            )
        self.untrained_pooler = any("pooler" in key for key in report["missing_keys"])
        return module

    @cached_property
    def tokenizer(self) -> Any:
        with _loading(self.name), _quiet(self.library):
            tokenizer = self.library.AutoTokenizer.from_pretrained(
                self.repository, trust_remote_code=self.remote_code
            )
        if len(tokenizer) <= len(tokenizer.get_added_vocab()) + 2:  # transformers makes an empty one
            raise InputError(f"{self.name} has no tokenizer. Save it beside the model, with save_pretrained.")
        tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
        reads_last = getattr(self.config, "summary_type", None) == "last"  # as XLNet does
        tokenizer.padding_side = "left" if reads_last else "right"
        if getattr(self.config, "pad_token_id", 0) is None:
            self.config.pad_token_id = self.module.config.pad_token_id = tokenizer.pad_token_id  # type: ignore[union-attr]
        positions = getattr(self.config.get_text_config(), "max_position_embeddings", LONGEST)
        self.longest = self.longest or min(
            tokenizer.model_max_length, positions if positions > 0 else LONGEST
        )
        return tokenizer

    @cached_property
    def processor(self) -> Any:
        with _loading(self.name), _quiet(self.library):
            return self.library.AutoImageProcessor.from_pretrained(
                self.repository, trust_remote_code=self.remote_code
            )

    def identity(self) -> Iterable[bytes]:
        yield from super().identity()
        yield f"{self.library.__version__} {self.config}".encode()
        if self.takes != "image":
            yield f"{sorted(self.tokenizer.get_vocab().items())} {self.tokenizer} {self.longest}".encode()
        if self.takes != "text":
            yield repr(self.processor).encode()

    def _is_text(self, batch: Any) -> bool:
        return self.takes != "image" and isinstance(batch, np.ndarray) and isinstance(batch[0], str)

    def forward(self, batch: Any) -> Any:
        if isinstance(batch, dict):
            inputs = batch
        elif self._is_text(batch):
            tokenizer = self.tokenizer
            padding = "max_length" if self.config.model_type.startswith("siglip") else "longest"  # as trained
            inputs = tokenizer(
                list(batch), padding=padding, truncation=True, max_length=self.longest, return_tensors="pt"
            )
            if inputs["input_ids"].shape[1] == self.longest and padding == "longest":
                note("Texts longer than {tokens} tokens are cut there.", tokens=self.longest)
        elif self.takes == "text":
            raise InputError(
                f"{self.name} takes texts, but these inputs are not. Name the column with {option('text')}."
            )
        elif images.is_preprocessed(batch):
            inputs = {"pixel_values": batch}
        else:
            inputs = self.processor([self.images.rgb(item) for item in batch], return_tensors="pt")
        tensors = {key: self.tensor(values, whole=True) for key, values in inputs.items()}
        self._mask = None
        if "input_ids" in tensors:
            self._mask = tensors.get("attention_mask", torch.ones_like(tensors["input_ids"]))
        tower = "get_image_features" if self._mask is None else "get_text_features"
        return (getattr(self.module, tower) if self.two_towers else self.module)(**tensors)

    def _mean_token(self, tokens: torch.Tensor) -> torch.Tensor:
        """Average the tokens without the padding, so that a text has the same features in any batch."""
        assert self._mask is not None
        mask = self._mask[:, :, None]
        return (tokens * mask).sum(1) / mask.sum(1).clamp(min=1)

    def at_positions(self, tensor: torch.Tensor, head: torch.nn.Module) -> torch.Tensor:
        """Take each text's last real token, which is the one that a decoder's head classifies."""
        if self._mask is None or tensor.ndim != 3:
            return super().at_positions(tensor, head)
        last = (self._mask * torch.arange(tensor.shape[1], device=tensor.device)).argmax(1)
        return tensor[torch.arange(len(tensor)), last]

    def pool(self, output: Any) -> torch.Tensor:
        if isinstance(output, torch.Tensor):
            return output
        if self._mask is not None and not self.two_towers:
            return self._mean_token(output.last_hidden_state)
        if getattr(output, "pooler_output", None) is not None and not self.untrained_pooler:
            return output.pooler_output
        hidden = output.last_hidden_state
        return hidden[:, 0] if hidden.ndim == 3 else hidden.flatten(2).mean(2)

    def pool_layer(self, tensor: torch.Tensor) -> torch.Tensor:
        return self._mean_token(tensor) if self._mask is not None and tensor.ndim == 3 else tensor

    def run(self, batch: Any) -> Pass:
        if not self._is_text(batch):
            return super().run(batch)
        order = np.argsort([len(text) for text in batch], kind="stable")  # so that little padding is needed
        passes = [TorchModel.run(self, batch[order[part]]) for part in spans(len(batch), TEXTS_AT_ONCE)]
        features, outputs = zip(*passes, strict=True)
        back = np.argsort(order)
        return np.concatenate(features)[back], None if outputs[0] is None else np.concatenate(outputs)[back]
