"""The function that is to be certified, evaluated on the rows."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from gengap.analysis.fitting import Fit
from gengap.analysis.lipschitz import Lipschitz, bound_graph, bound_traced
from gengap.analysis.predictions import Head
from gengap.analysis.problem import Problem
from gengap.arrays import Array, spans, squared_norms
from gengap.data.dataset import Dataset
from gengap.data.raw import ObjectRows
from gengap.data.rows import Rows
from gengap.data.spool import Spool
from gengap.errors import InputError
from gengap.models.extraction import Extractor
from gengap.networks.builder import Value

EXACT_MULTIPLICATIONS = 1e11  # up to here the rows go through the float64 graph, not the model
MODEL_ROUNDING, GRAPH_ROUNDING = 1e-4, 1e-12  # of the largest output


@dataclass(frozen=True)
class Side:
    """Inputs, predictions and, unless the rows are unlabelled, targets."""

    data: Dataset
    x: Array
    f: Array
    y: Array | None

    @property
    def losses(self) -> Array | None:
        return None if self.y is None else squared_norms(self.f - self.y)


@dataclass(frozen=True)
class Function:
    """What is known of f beyond its values on the rows."""

    evaluate: Callable[[Array], Array]
    lipschitz: Lipschitz  # of the network
    gain: float  # of the step from its outputs to predictions
    at_zero_bound: float
    weights: int
    depth: int
    rounding: float  # how far a computed prediction may be from the true one, relative to the largest

    @property
    def constant(self) -> float:
        """c₀."""
        return self.lipschitz.upper * self.gain


@dataclass(frozen=True)
class Subject:
    name: str
    space: str  # where distances are taken: "inputs" or "features"
    train: Side
    test: Side
    classifies: bool
    probabilities: bool
    function: Function | None
    refusal: str | None  # why there is no `function`


def last_layer(fit: Fit, ridge: float, test: Dataset, held: Problem | None, space: str) -> Subject:
    """The ridge fit itself: a linear network on the features."""
    system, weights, train = fit.system, fit.system.weights(ridge), fit.problem
    start = Value.start((len(weights),)).scale(bias=-system.feature_mean)
    graph = start.dense(weights.T, system.target_mean).finish()
    bounds = bound_graph(graph, 0.02, 0)
    function = Function(graph, bounds, 1.0, bounds.at_zero_bound, graph.weights, 1, GRAPH_ROUNDING)
    sides = [
        Side(data, x := data.inputs.matrix(), graph(x), None if problem is None else problem.targets.matrix())
        for data, problem in [(train.data, train), (test, held)]
    ]
    return Subject(
        "the ridge last layer", space, sides[0], sides[1], bool(train.targets.classes), False, function, None
    )


def model_inputs(model: Extractor, raw: Rows | None) -> Rows | None:
    """The numbers that the model is given; None if it takes texts, frames or its own kind of image."""
    if raw is None or model.takes not in ("array", "frame"):
        return None
    spool = Spool()
    for part in spans(len(raw), 1024):
        try:
            spool.add(np.asarray(model.prepare(raw.read(part)), np.float64))
        except (ValueError, TypeError):
            if not isinstance(raw, ObjectRows):
                raise
            return None
    return spool.rows()


def _function(model: Extractor, head: Head, inputs: Rows, seconds: float, seed: int) -> Function:
    traced = model.adapter.verified_trace(inputs.shape[1:])
    graph, bounds = traced.graph, bound_traced(traced, seconds, seed)
    head = Head("logits", head.columns) if traced.stops_at_logits else head
    # Softmax has a Jacobian of norm at most 1/2. One output z stands for the pair (1 − z, z).
    single = head.columns is not None and np.prod(graph.shapes[graph.output]) == 1
    gain = (np.sqrt(2) / 4 if single else 0.5) if head.kind == "logits" else np.sqrt(2) if single else 1.0
    at_zero = 1.0 if head.kind == "logits" else gain * bounds.at_zero_bound + single
    return Function(
        lambda x: head.predict(graph(x)),
        bounds,
        float(gain),
        float(at_zero),
        graph.weights,
        graph.depth,
        GRAPH_ROUNDING if graph.multiplications * len(inputs) <= EXACT_MULTIPLICATIONS else MODEL_ROUNDING,
    )


def whole_model(
    model: Extractor,
    head: Head,
    train: Problem,
    test: Dataset,
    held: Problem | None,
    seconds: float,
    seed: int,
) -> Subject:
    """If the model cannot be bounded, the held-out bounds and the neighbours still can be had."""
    inputs = [model_inputs(model, data.raw) for data in (train.data, test)]
    function, refusal, numeric = None, None, [rows for rows in inputs if rows is not None]
    if len(numeric) < 2:
        refusal = "The model's inputs are not at hand as numbers, so distances are between its features."
    else:
        try:
            function = _function(model, head, max(numeric, key=len), seconds, seed)
        except InputError as error:
            refusal = str(error)
    sides = []
    for place, (data, problem) in enumerate([(train.data, train), (test, held)]):
        assert data.outputs is not None
        x = (numeric[place] if len(numeric) == 2 else data.inputs).matrix()
        exact = function and function.rounding == GRAPH_ROUNDING
        f = function.evaluate(x) if function and exact else head.predict(data.outputs.matrix())
        sides.append(
            Side(
                data,
                x,
                f,
                None if problem is None else head.targets(problem.targets, slice(None), data.outputs.width),
            )
        )
    space, probabilities = (
        "inputs" if len(numeric) == 2 else "features",
        head.kind in ("logits", "probabilities"),
    )
    return Subject(
        model.adapter.name,
        space,
        sides[0],
        sides[1],
        head.columns is not None,
        probabilities,
        function,
        refusal,
    )
