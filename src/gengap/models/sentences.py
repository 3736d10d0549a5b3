"""Sentence models, run by sentence-transformers itself."""

import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import torch

from gengap.arrays import Array
from gengap.errors import InputError, option
from gengap.models.base import Pass
from gengap.models.noting import note_features
from gengap.models.pytorch import TorchModel, to_numpy

STEPS_FILE = "modules.json"


def is_sentence_model(name: str) -> bool:
    """Whether the model has a modules.json. Offline, it refuses if the cache cannot tell."""
    from huggingface_hub import errors, hf_hub_download, try_to_load_from_cache

    if Path(name).is_dir():
        return (Path(name) / STEPS_FILE).is_file()
    try:
        return bool(hf_hub_download(name, STEPS_FILE))
    except errors.LocalEntryNotFoundError as error:
        if try_to_load_from_cache(name, STEPS_FILE) is not None:  # the cache knows that there is none
            return False
        raise InputError(
            f"Offline, the cache does not say whether hf:{name} has a {STEPS_FILE}, which decides its "
            "features. Run this once with a connection, or give the model's folder."
        ) from error
    except errors.EntryNotFoundError:
        return False


def is_static_model(name: str) -> bool:
    """Whether it is a sentence model with no transformer, whose first step is a table of embeddings."""
    from transformers.utils import cached_file

    with suppress(OSError):  # it has no such file, or loading it will say what is wrong
        steps = json.loads(Path(cached_file(name, STEPS_FILE) or "").read_bytes())
        return steps[0]["type"].endswith(("StaticEmbedding", "WordEmbeddings", "BoW"))
    return False


class SentenceModel(TorchModel):
    takes = "text"
    batch_size = 256

    def __init__(self, model: Any, name: str, layer: str | None):
        if layer is not None:
            raise InputError(f"{name} gives only its embeddings. For an inner layer, give it as hf:FOLDER.")
        super().__init__(model, name, None, None, owned=False)
        self.model = model
        self.prompt: str | None = None

    def prompted(self, texts: Array, prompt: str) -> Array:
        """Keep the prompt for `encode`, which may leave its tokens out of the pooling."""
        self.prompt = prompt
        return texts

    def identity(self) -> Iterable[bytes]:
        yield from super().identity()
        model = self.model
        settings = model.prompts, model.default_prompt_name, model.truncate_dim, model.max_seq_length
        yield repr(settings).encode()
        yield repr(sorted(getattr(model.tokenizer, "get_vocab", dict)().items())).encode()

    def run(self, batch: Any) -> Pass:
        if isinstance(batch, Mapping):
            tokens = {key: self.tensor(values, whole=True) for key, values in batch.items()}
            tokens.setdefault("attention_mask", torch.ones_like(tokens["input_ids"]))
            return to_numpy(self.model(tokens)["sentence_embedding"])[:, : self.model.truncate_dim], None
        if batch.dtype != object:
            raise InputError(
                f"{self.name} takes texts, but these inputs are not. Name the column with {option('text')}."
            )
        features = np.asarray(self.model.encode(list(batch), prompt=self.prompt, show_progress_bar=False))
        note_features(f"its embeddings of the first {self.model.max_seq_length} tokens", features.shape[1])
        return features, None
