"""How fast can a network's output change with its input?"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gengap.arrays import Array
from gengap.errors import InputError
from gengap.intake.arguments import check_budget, check_seed
from gengap.models.base import Traced
from gengap.models.opening import open_model
from gengap.networks.graph import Graph
from gengap.networks.lower import lower_bound
from gengap.networks.upper import upper_bound
from gengap.results import Result
from gengap.storage.atomic import PathLike

UPPER_SHARE = 0.55  # of the time budget


@dataclass(frozen=True)
class Lipschitz(Result):
    """Bounds on a network's Lipschitz constant c₀, the most that its output moves per unit of input.

    Attributes:
        lower, upper, product: lower ≤ c₀ ≤ upper ≤ product. The first is attained by `inputs`, the second is
            the tightest certificate found, and the third is Chen et al.'s Lemma 3.1.
        at_zero, at_zero_bound: the norm of f(0), and Eq. 3.17's bound on it.
        of: "outputs", or "logits" for a scikit-learn classifier.
    """

    upper: float
    lower: float
    product: float
    at_zero: float
    at_zero_bound: float
    of: str
    _inputs: Array = field(repr=False, compare=False)

    @property
    def inputs(self) -> Array:
        """The two inputs that attain `lower`, stacked."""
        return self._inputs


def bound_graph(graph: Graph, seconds: float, seed: int, of: str = "outputs") -> Lipschitz:
    upper = upper_bound(graph, UPPER_SHARE * seconds)
    lower, inputs = lower_bound(graph, (1 - UPPER_SHARE) * seconds, seed)
    if not lower <= upper * (1 + 1e-6):
        raise InputError(
            f"The certificate {upper:.6g} is below an attained ratio, {lower:.6g}, so it is withheld. Please "
            "report this."
        )
    at_zero = float(np.linalg.norm(graph(np.zeros((1, *graph.shapes[0])))))
    return Lipschitz(
        upper,
        min(lower, upper),
        graph.product_bound(),
        at_zero,
        max(graph.origin_bound(), at_zero),
        of,
        inputs,
    )


def bound_traced(traced: Traced, seconds: float, seed: int) -> Lipschitz:
    return bound_graph(traced.graph, seconds, seed, "logits" if traced.link else "outputs")


def lipschitz(
    model: Any,
    input_shape: Any = None,
    *,
    time_budget: float = 2.0,
    seed: int = 0,
    weights: PathLike | None = None,
    trust: bool = False,
) -> Lipschitz:
    """Certify a network's Lipschitz constant in the Euclidean norm (Chen et al., Lemma 3.1, and tighter).

    An operation with no known bound is refused by name.

    Args:
        model: a PyTorch module, an ONNX file, a scikit-learn MLP, a `Network`, or "file.py:function".
        input_shape: of one sample. It may be left out where the model fixes it.
        time_budget: seconds for tightening `upper` and raising `lower`. Any budget gives valid bounds.
        seed: for the search for `lower`.
        weights: a safetensors file or a state dict, for "file.py:function".
        trust: allow unpickling, which can run any code.

    Returns:
        The bounds, as `Lipschitz`.

    Example:
        >>> from gengap import Network
        >>> net = Network([np.array([[1.0], [-1.0]]), np.ones((1, 2))], [np.zeros(2), np.zeros(1)], "relu")
        >>> bounds = lipschitz(net, time_budget=0.2)  # of |x|
        >>> round(bounds.lower, 2), round(bounds.product, 2)
        (1.0, 2.0)
    """
    check_budget(time_budget)
    check_seed(seed)
    adapter = open_model(model, {"weights": weights, "device": None}, trust)
    shape = adapter.likely_shape() if input_shape is None else tuple(np.atleast_1d(input_shape).tolist())
    if not shape or not all(isinstance(side, int) and side > 0 for side in shape):
        raise InputError(
            f"Give input_shape, the shape of one sample as whole numbers, such as (3, 32, 32), not {shape}."
        )
    return bound_traced(adapter.verified_trace(shape), time_budget, seed)
