"""A network with zero training loss, written down instead of trained."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Unpack, cast

import numpy as np

from gengap.arrays import Array, squared_norms
from gengap.errors import InputError
from gengap.formats.options import ReadOptions
from gengap.intake import Options, Request
from gengap.intake.arguments import check_seed
from gengap.intake.opening import open_training
from gengap.intake.paths import files_of
from gengap.intake.reader import Reader
from gengap.learners.design import Design
from gengap.models.own import Network, check_name
from gengap.networks.collapsing import collapsing_networks
from gengap.networks.dense import DenseNetwork
from gengap.networks.interpolating import interpolating_network
from gengap.notes import decisions, recording
from gengap.results import Result
from gengap.samples.targets import encode_targets
from gengap.samples.task import FEW_CLASSES, Task, guess_task
from gengap.storage.atomic import PathLike, check_writable

ZERO = 1e-20  # of the targets' mean square, or of 1 if that is larger
Method = Literal["auto", "interpolate", "collapse"]


@dataclass(frozen=True)
class Construction(Result):
    """What `gengap construct` reports."""

    data: str
    method: str
    rows: int
    inputs: int
    widths: list[int]
    outputs: int
    activation: str
    classes: tuple[str, ...] | None
    train_error: float  # measured
    path: str | None
    notes: tuple[str, ...]
    _network: Network = field(repr=False)


def zero_loss_network(
    X: Any,
    y: Any = None,
    *,
    widths: Sequence[int] | None = None,
    activation: Literal["relu", "softplus"] = "relu",
    method: Method = "auto",
    task: Task = "auto",
    seed: int = 0,
    **options: Unpack[ReadOptions],
) -> Network:
    """Construct a network whose training error is zero to rounding (Chen et al.). The loss is verified.

    Args:
        X, y: the rows; or, as X alone, a whole data set.
        widths: of the hidden layers, not increasing, from at most the inputs to at least the outputs.
        activation: "relu" or "softplus".
        method: "interpolate" is Theorem 1.3, for linearly independent rows. "collapse" is Section 2.2, for
            any number of rows whose classes hyperplanes split off one at a time; it has one layer as wide as
            the input for each class. "auto" takes the first where it can apply.
        task, seed, **options: as in `analyze`.

    Returns:
        The `Network`.

    Example:
        >>> net = zero_loss_network([[1, 0, 2], [0, 3, 1]], [0.5, -2.5], widths=[2, 1])
        >>> net([[1, 0, 2], [0, 3, 1]]).round(9).tolist()
        [[0.5], [-2.5]]
    """
    return construct(
        X if y is None else (X, y), None, widths, activation, method, task, seed, options
    )._network


@recording()
def construct(
    source: Any,
    out: PathLike | None,
    widths: Sequence[int] | None,
    activation: str,
    method: str,
    task: Task,
    seed: int,
    options: ReadOptions,
) -> Construction:
    check_seed(seed)
    if activation not in ("relu", "softplus") or method not in ("auto", "interpolate", "collapse"):
        raise InputError(
            "activation must be 'relu' or 'softplus', and method 'auto', 'interpolate' or 'collapse', not "
            f"{activation!r} and {method!r}."
        )
    if out is not None:
        check_name(out)
        check_writable(out, files_of(source))
    request = Request(train=source, task=task, options=cast(Options, options))
    samples = Reader(request).training(open_training(source, options).train)
    labels = np.asarray(samples.labels)
    is_few = labels.dtype.kind in "iu" and len(np.unique(labels)) <= FEW_CLASSES  # even if none repeats
    task = guess_task(labels, "classification" if is_few else "auto") if task == "auto" else task
    (targets,) = encode_targets([labels], task)
    x = Design.fit(samples, False, False, None)(samples).inputs.matrix()
    y = targets.matrix()
    widths = None if widths is None else np.atleast_1d(widths).tolist()
    fits_collapse = activation == "relu" and widths in (None, [x.shape[1]] * y.shape[1])
    if method == "auto":
        method = "collapse" if len(x) > x.shape[1] and targets.classes and fits_collapse else "interpolate"
    candidates: Iterable[DenseNetwork]
    if method == "interpolate":
        candidates = [interpolating_network(x, y, [y.shape[1]] if widths is None else widths, activation)]
        obstacle = "the rows are nearly dependent"
    elif targets.classes and fits_collapse:
        candidates = collapsing_networks(x, targets.values, targets.classes, seed)
        obstacle = "the classes are too thinly separated"
    else:
        raise InputError(
            "Section 2.2 needs classes and ReLU, and fixes the widths: one layer as wide as the input for "
            "each class."
        )
    found, error = _first_exact(candidates, x, y, obstacle)
    network = Network(found.weights, found.biases, activation, targets.classes)
    if out is not None:
        network.save(out)
    return Construction(
        data=samples.name,
        method=method,
        rows=len(x),
        inputs=x.shape[1],
        widths=network.widths,
        outputs=y.shape[1],
        activation=activation,
        classes=targets.classes,
        train_error=error,
        path=None if out is None else str(out),
        notes=decisions().notes(),
        _network=network,
    )


def _first_exact(
    candidates: Iterable[DenseNetwork], x: Array, y: Array, obstacle: str
) -> tuple[DenseNetwork, float]:
    """The first network whose measured training error is zero, and that error."""
    zero = ZERO * max(squared_norms(y).mean(), 1)
    errors = []
    for found in candidates:
        error = float(squared_norms(found(x) - y).mean())
        if error < zero:
            return found, error
        errors.append(error)
    if not errors:
        raise InputError(f"No network was found: {obstacle}. Use fewer rows.")
    raise InputError(
        f"The least training error reached is {min(errors):.2g}, not zero: {obstacle}. Use fewer rows."
    )
