"""The function that is to be certified, evaluated on the rows."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from gengap.arrays import Array, spans, squared_norms
from gengap.certificates.lipschitz import Lipschitz, bound_graph, bound_traced
from gengap.data.dataset import Dataset
from gengap.data.raw import ObjectRows
from gengap.data.rows import Rows
from gengap.data.spool import Spool
from gengap.errors import InputError
from gengap.intake.outputs import Head, OutputKind
from gengap.intake.problem import Problem
from gengap.learners.base import LinearLayer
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
class BoundedFunction:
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
    function: BoundedFunction | None
    refusal: str | None  # why there is no `function`


def last_layer(
    layer: LinearLayer, train: Problem, test: Dataset, held: Problem | None, space: str
) -> Subject:
    """The ridge fit itself: a linear network on the features."""
    start = Value.start((len(layer.weights),)).scale(bias=-layer.centre)
    graph = start.dense(layer.weights.T, layer.offset).finish()
    bounds = bound_graph(graph, 0.02, 0)

    def side(data: Dataset, problem: Problem | None) -> Side:
        x = data.inputs.matrix()
        return Side(data, x, graph(x), None if problem is None else problem.targets.matrix())

    return Subject(
        name="the ridge last layer",
        space=space,
        train=side(train.data, train),
        test=side(test, held),
        classifies=bool(train.targets.classes),
        probabilities=False,
        function=BoundedFunction(graph, bounds, 1.0, bounds.at_zero_bound, graph.weights, 1, GRAPH_ROUNDING),
        refusal=None,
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


def _gain(head: Head, single: bool) -> float:
    """Softmax has a Jacobian of norm at most 1/2. One output z stands for the pair (1 − z, z)."""
    if head.kind is OutputKind.LOGITS:
        return math.sqrt(2) / 4 if single else 0.5
    return math.sqrt(2) if single else 1.0


def _function(model: Extractor, head: Head, inputs: Rows, seconds: float, seed: int) -> BoundedFunction:
    traced = model.adapter.verified_trace(inputs.shape[1:])
    graph = traced.graph
    bounds = bound_traced(traced, seconds, seed)
    if traced.stops_at_logits:
        head = Head(OutputKind.LOGITS, head.columns)
    single = head.columns is not None and math.prod(graph.shapes[graph.output]) == 1
    gain = _gain(head, single)
    at_zero = 1.0 if head.kind is OutputKind.LOGITS else gain * bounds.at_zero_bound + single
    exact = graph.multiplications * len(inputs) <= EXACT_MULTIPLICATIONS
    return BoundedFunction(
        evaluate=lambda x: head.predict(graph(x)),
        lipschitz=bounds,
        gain=gain,
        at_zero_bound=float(at_zero),
        weights=graph.weights,
        depth=graph.depth,
        rounding=GRAPH_ROUNDING if exact else MODEL_ROUNDING,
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
    train_inputs = model_inputs(model, train.data.raw)
    test_inputs = model_inputs(model, test.raw)
    function = None
    refusal = None
    space = "inputs"
    if train_inputs is None or test_inputs is None:
        refusal = "The model's inputs are not at hand as numbers, so distances are between its features."
        space = "features"
        train_inputs = train.data.inputs
        test_inputs = test.inputs
    else:
        try:
            function = _function(model, head, max(train_inputs, test_inputs, key=len), seconds, seed)
        except InputError as error:
            refusal = str(error)

    def side(data: Dataset, inputs: Rows, problem: Problem | None) -> Side:
        assert data.outputs is not None
        x = inputs.matrix()
        if function and function.rounding == GRAPH_ROUNDING:
            f = function.evaluate(x)
        else:
            f = head.predict(data.outputs.matrix())
        y = None if problem is None else head.targets(problem.targets, slice(None), data.outputs.width)
        return Side(data, x, f, y)

    return Subject(
        name=model.adapter.name,
        space=space,
        train=side(train.data, train_inputs, train),
        test=side(test, test_inputs, held),
        classifies=head.columns is not None,
        probabilities=head.kind.probabilistic,
        function=function,
        refusal=refusal,
    )
