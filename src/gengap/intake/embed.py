"""Features from a model, returned or saved."""

from pathlib import Path
from typing import Any, Unpack

from gengap.arrays import Array
from gengap.errors import InputError
from gengap.formats.options import ReadOptions
from gengap.intake.opening import open_training
from gengap.intake.paths import files_of
from gengap.intake.reader import Reader
from gengap.intake.request import Options, Request
from gengap.notes import decide, decisions, recording
from gengap.runner.pool import Pool, optional_pool
from gengap.samples.samples import Samples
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
    """Run a model, and return the inputs of its last layer, or with `layer` that module's output.

    Args:
        model: a PyTorch module, a scikit-learn MLP, "timm:NAME", "hf:NAME", an ONNX file, or
            "file.py:function".
        inputs: an array, a list of texts or images, a loader, a data set, or a path.
        out: also save the features, to a .npz file with any labels or a .npy file. An interrupted run then
            resumes from its finished batches, if model and inputs are unchanged.
        workers: run the model in this many local processes, each on one thread.
        scheduler: or on the workers of the Dask scheduler at this address.
        **options: such as `layer`, `device` and `text` (docs/models.md).

    Returns:
        The features, as an array (rows, features).

    Example:
        >>> from gengap import Network
        >>> absolute = Network([[[1], [-1]], [[1, 1]]], [[0, 0], [0]], "relu")
        >>> embed(absolute, [[-3.0], [2.0], [1.0]]).tolist()
        [[0.0, 3.0], [2.0, 0.0], [1.0, 0.0]]
    """
    with optional_pool(workers, scheduler) as pool:
        features = extract(model, inputs, out, options, pool)[0].inputs
    return features.read(slice(0, len(features)))


@recording()
def extract(
    model: Any, inputs: Any, out: PathLike | None, options: Options, pool: Pool | None = None
) -> tuple[Samples, tuple[str, ...]]:
    """The features, which stream, and notes on how they were made."""
    if model is None:
        raise InputError("embed needs a model.")
    request = Request(train=inputs, model=model, options=options, pool=pool)
    if out is None:
        return _features(Reader(request, pool)), decisions().notes()
    features_file.check_name(out)
    check_writable(out, [model, *files_of(inputs), options.get("weights")])
    with locked(Path(out), "running", seconds=0):
        checkpoints = features_file.Checkpoints(out)
        reader = Reader(request, pool, checkpoints)
        samples = _features(reader)
        assert reader.model is not None
        keys = {str(key.role): key.values for key in reversed(samples.keys)}
        details = {"model": reader.model.adapter.name, "layer": options.get("layer")}
        features_file.save_features(out, samples.inputs, {"y": samples.labels, **keys}, details)
        checkpoints.clear()
    if checkpoints.reused:
        decide("resumed", "{rows:,} rows were kept from an interrupted run.", rows=checkpoints.reused)
    return samples, decisions().notes()


def _features(reader: Reader) -> Samples:
    """The features of every row, even if a column marks a training and a test split."""
    options: ReadOptions = {**reader.request.reading, "split": "random"}
    opened = open_training(reader.request.train, options, labelled=False, name="The input")
    return reader.training(opened.train, labelled=False)
