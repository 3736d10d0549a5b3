"""timm and Hugging Face models, with their own preprocessing and pooling."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch

from gengap.arrays import Array, spans
from gengap.errors import InputError, first_line, require
from gengap.models import images
from gengap.models.base import Pass
from gengap.models.pytorch import TorchModel

TEXTS_AT_ONCE = 32
POOLINGS = {"cls_token": "cls", "mean_tokens": "mean", "max_tokens": "max", "lasttoken": "lasttoken"}


@contextmanager
def _loading(name: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # each library, and the network beneath it, has errors of its own
        raise InputError(
            f"Cannot load {name}: {first_line(error)}. Check the name and the connection."
        ) from error


class TimmModel(TorchModel):
    takes, batch_size = "image", 16

    def __init__(self, name: str, layer: str | None, device: str | None):
        timm = require("timm", "hub", f"timm:{name}")
        with _loading(f"timm:{name}"):
            source = f"local-dir:{name}" if Path(name).is_dir() else f"hf-hub:{name}" if "/" in name else name
            module = timm.create_model(source, pretrained=True)
        super().__init__(module, f"timm:{name}", layer, device, owned=True)
        self.transform = timm.data.create_transform(**timm.data.resolve_model_data_config(module))
        self.headless, self.source = not module.num_classes, f"{timm.__version__} {self.transform}".encode()

    def forward(self, batch: Array) -> Any:
        ready = images.is_preprocessed(batch)
        pixels = (
            batch
            if ready
            else torch.stack([self.transform(images.decode(item).convert("RGB")) for item in batch])
        )
        return self.module(self.tensor(pixels).contiguous(memory_format=torch.channels_last))


class HuggingFaceModel(TorchModel):
    """A classifier keeps its head. Others are pooled as sentence-transformers or their own pooler would."""

    def __init__(self, name: str, layer: str | None, device: str | None, trust: bool):
        self.library, self.repository, self.trust = require("transformers", "hub", f"hf:{name}"), name, trust
        with _loading(f"hf:{name}"), self._quiet():
            config = self.library.AutoConfig.from_pretrained(name, trust_remote_code=trust)
            kind = "".join(config.architectures or [])
            head = next((h for h in ("ForSequenceClassification", "ForImageClassification") if h in kind), "")
            module, report = getattr(self.library, f"AutoModel{head}").from_pretrained(
                name, trust_remote_code=trust, dtype=torch.float32, output_loading_info=True
            )
            self.pooling, self.normalized, self.longest = self._sentence_settings()
        self.untrained_pooler = any("pooler" in key for key in report["missing_keys"])
        module = module.get_encoder() if config.is_encoder_decoder and not head else module
        super().__init__(module, f"hf:{name}", layer, device, owned=True)
        self.headless, self.two_towers = not head, hasattr(module, "get_text_features")
        if module.main_input_name not in ("input_ids", "pixel_values"):
            raise InputError(
                f"hf:{name} takes {module.main_input_name}, but gengap feeds only texts and images."
            )
        self.takes = (
            "image or text"
            if self.two_towers
            else "text"
            if module.main_input_name == "input_ids"
            else "image"
        )
        self.batch_size = 8 * TEXTS_AT_ONCE if self.takes == "text" else 16
        self.classes = [config.id2label[index] for index in range(config.num_labels)] if head else None
        self.config = config
        self._mask: torch.Tensor | None = None

    @contextmanager
    def _quiet(self) -> Iterator[None]:
        logging = self.library.utils.logging
        level, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
        logging.set_verbosity_error()
        logging.disable_progress_bar()
        try:
            yield
        finally:
            logging.set_verbosity(level)
            if bars:
                logging.enable_progress_bar()

    def _settings(self, file: str) -> Any:
        path = self.library.utils.cached_file(
            self.repository, file, _raise_exceptions_for_missing_entries=False
        )
        return json.loads(Path(path).read_text()) if path else {}

    def _sentence_settings(self) -> tuple[str, bool, int | None]:
        """Pooling, normalisation and text length from a sentence-transformers repository; else the mean."""
        steps = {step["type"].split(".")[-1]: step["path"] for step in self._settings("modules.json")}
        if not steps:
            return "mean", False, None
        chosen = self._settings(f"{steps.get('Pooling')}/config.json")
        modes = [
            POOLINGS.get(key.removeprefix("pooling_mode_"))
            for key, on in chosen.items()
            if "_mode_" in key and on
        ]
        modes = modes or [chosen.get("pooling_mode")]
        if (
            steps.keys() - {"Transformer", "Pooling", "Normalize"}
            or len(modes) > 1
            or modes[0] not in POOLINGS.values()
        ):
            raise InputError(
                f"hf:{self.repository} has sentence-transformers steps that gengap does not copy. "
                "In Python, pass the SentenceTransformer object as the model."
            )
        return (
            str(modes[0]),
            "Normalize" in steps,
            self._settings("sentence_bert_config.json").get("max_seq_length"),
        )

    @cached_property
    def tokenizer(self) -> Any:
        with _loading(self.name), self._quiet():
            tokenizer = self.library.AutoTokenizer.from_pretrained(
                self.repository, trust_remote_code=self.trust
            )
        tokenizer.pad_token, tokenizer.padding_side = tokenizer.pad_token or tokenizer.eos_token, "right"
        if getattr(self.config, "pad_token_id", 0) is None:
            self.config.pad_token_id = self.module.config.pad_token_id = tokenizer.pad_token_id  # type: ignore[union-attr]
        positions = getattr(self.config.get_text_config(), "max_position_embeddings", 512)
        self.longest = self.longest or min(tokenizer.model_max_length, positions)
        return tokenizer

    @cached_property
    def processor(self) -> Any:
        with _loading(self.name), self._quiet():
            return self.library.AutoImageProcessor.from_pretrained(
                self.repository, trust_remote_code=self.trust
            )

    def identity(self) -> Iterable[bytes]:
        yield from super().identity()
        yield f"{self.library.__version__} {self.config} {self.pooling} {self.normalized}".encode()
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
            inputs = tokenizer(
                list(batch), padding=True, truncation=True, max_length=self.longest, return_tensors="pt"
            )
            if inputs["input_ids"].shape[1] == self.longest:
                self.note(f"Texts longer than {self.longest} tokens are cut there.")
        elif self.takes == "text":
            raise InputError(
                f"{self.name} takes texts, but these inputs are not. Name the column with --text."
            )
        elif images.is_preprocessed(batch):
            inputs = {"pixel_values": batch}
        else:
            inputs = self.processor(
                [images.decode(item).convert("RGB") for item in batch], return_tensors="pt"
            )
        tensors = {key: self.tensor(values, whole=True) for key, values in inputs.items()}
        self._mask = (
            tensors.get("attention_mask", torch.ones_like(tensors["input_ids"]))
            if "input_ids" in tensors
            else None
        )
        tower = "get_image_features" if self._mask is None else "get_text_features"
        return (getattr(self.module, tower) if self.two_towers else self.module)(**tensors)

    def _pool_tokens(self, tokens: torch.Tensor, how: str) -> torch.Tensor:
        """Padding never counts, so a text has the same features in any batch."""
        assert self._mask is not None
        mask = self._mask[:, :, None]
        if how == "max":
            return tokens.masked_fill(mask == 0, -torch.inf).amax(1)
        if how == "lasttoken":
            return tokens[torch.arange(len(tokens)), self._mask.sum(1) - 1]
        return tokens[:, 0] if how == "cls" else (tokens * mask).sum(1) / mask.sum(1).clamp(min=1)

    def pool(self, output: Any) -> torch.Tensor:
        if isinstance(output, torch.Tensor):
            return output
        if self._mask is not None and not self.two_towers:
            pooled = self._pool_tokens(output.last_hidden_state, self.pooling)
            return torch.nn.functional.normalize(pooled) if self.normalized else pooled
        if getattr(output, "pooler_output", None) is not None and not self.untrained_pooler:
            return output.pooler_output
        hidden = output.last_hidden_state
        return hidden[:, 0] if hidden.ndim == 3 else hidden.flatten(2).mean(2)

    def pool_layer(self, tensor: torch.Tensor) -> torch.Tensor:
        return self._pool_tokens(tensor, "mean") if self._mask is not None and tensor.ndim == 3 else tensor

    def run(self, batch: Any) -> Pass:
        if not self._is_text(batch):
            return super().run(batch)
        order = np.argsort(
            [len(text) for text in batch], kind="stable"
        )  # texts of one length need little padding
        features, outputs = zip(
            *(TorchModel.run(self, batch[order[part]]) for part in spans(len(batch), TEXTS_AT_ONCE)),
            strict=True,
        )
        back = np.argsort(order)
        return np.concatenate(features)[back], None if outputs[0] is None else np.concatenate(outputs)[back]
