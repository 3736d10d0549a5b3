"""Features from a model, returned or saved."""

from pathlib import Path
from typing import Any, Unpack

from gengap.arrays import Array
from gengap.errors import InputError
from gengap.intake.loading import FeatureLoader
from gengap.intake.request import Options, Request
from gengap.intake.sources import files_of
from gengap.notes import recording
from gengap.runner.pool import Pool, optional_pool
from gengap.samples.dataset import Dataset
from gengap.storage import features_file
from gengap.storage.atomic import PathLike, check_writable, locked


def embed(
    model: Any,
    inputs: Any,
    *,
    out: PathLike | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    **options: Unpack[Options],
) -> Array:
    """The inputs of a model's last layer, or with `layer` that module's output, as (rows, features).

    Args:
        model: a PyTorch module, a scikit-learn MLP, "timm:NAME", "hf:NAME", an ONNX file, or
            "file.py:function".
        inputs: an array, a list of texts or images, a loader, a data set, or a path.
        out: also save them, to a .npz file with any labels or a .npy file. An interrupted run
            then resumes from its finished batches, if model and inputs are unchanged.
        workers: run the model in this many local processes, each on one thread.
        scheduler: or on the workers of the Dask scheduler at this address.
        options: such as `layer`, `device` and `text` (docs/models.md).
    """
    with optional_pool(workers, scheduler) as pool:
        features = extract(model, inputs, out, options, pool)[0].inputs
    return features.read(slice(0, len(features)))


@recording()
def extract(
    model: Any, inputs: Any, out: PathLike | None, options: Options, pool: Pool | None = None
) -> tuple[Dataset, tuple[str, ...]]:
    """The features, which stream, and notes on how they were made."""
    if model is None:
        raise InputError("embed needs a model.")
    request = Request(train=inputs, model=model, options=options, pool=pool, embeds=True)
    if out is None:
        loader = FeatureLoader(request)
        return loader.training(labelled=False), loader.all_notes().texts()
    features_file.check_name(out)
    check_writable(out, [model, *files_of(inputs), options.get("weights")])
    with locked(Path(out), "running", seconds=0):
        checkpoints = features_file.Checkpoints(out)
        loader = FeatureLoader(request, checkpoints)
        data = loader.training(labelled=False)
        assert loader.model is not None
        features_file.save_features(
            out,
            data.inputs,
            {"y": data.labels, "groups": data.groups},
            {"model": loader.model.adapter.name, "layer": options.get("layer")},
        )
        checkpoints.clear()
    notes = loader.all_notes()
    if checkpoints.reused:
        notes.add(f"{checkpoints.reused:,} rows were kept from an interrupted run.")
    return data, notes.texts()
