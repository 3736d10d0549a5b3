"""A ridge layer, a network or a fitted estimator as the subject of a certificate."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from gengap.arrays import Array, spans
from gengap.certificates.lipschitz import bound_graph, bound_traced
from gengap.certificates.subject import BoundedFunction, Side, Subject, largest_norm
from gengap.errors import InputError, option
from gengap.intake.outputs import Head, OutputKind
from gengap.learners.capabilities import LeastSquares
from gengap.learners.refitted import RefittedFit
from gengap.models.base import Traced
from gengap.models.extraction import Extractor
from gengap.networks.builder import Value
from gengap.rows.base import Rows
from gengap.rows.spool import Spool
from gengap.samples.samples import Samples
from gengap.samples.targets import Targets

EXACT_MULTIPLICATIONS = 1e11  # up to here all the rows go through the float64 graph; past it, a sample
MODEL_ROUNDING = 1e-4  # of the largest output
GRAPH_ROUNDING = 1e-12
CHECKED_ROWS = 8
LARGEST_BRIER = 2.0  # between probabilities and a one-hot target


@dataclass(frozen=True)
class Sets:
    """Either `test` or `unlabelled` is there."""

    train: Samples | None
    test: Samples | None
    unlabelled: Samples | None = None

    @property
    def targets(self) -> Targets:
        labelled = self.train or self.test
        assert labelled is not None
        return labelled.targets

    def sides(self, make: Callable[[Samples, Targets | None], Side]) -> tuple[Side | None, Side, Side | None]:
        train = make(self.train, self.train.targets) if self.train else None
        unlabelled = make(self.unlabelled, None) if self.unlabelled else None
        test = make(self.test, self.test.targets) if self.test else unlabelled
        assert test is not None
        return train, test, unlabelled


def _class_names(targets: Targets, columns: Array | None, width: int) -> Sequence[str] | None:
    if columns is None or not targets.classes:
        return None
    known = dict(zip(columns.tolist(), targets.classes, strict=True))
    return [known.get(column, f"output {column}") for column in range(width)]


def last_layer(fit: LeastSquares, sets: Sets, space: str) -> Subject:
    """The ridge fit itself: a linear network on the features."""
    layer = fit.layer()
    start = Value.start((len(layer.weights),)).scale(bias=-layer.centre)
    graph = start.dense(layer.weights.T, layer.offset).finish()
    bounds = bound_graph(graph, 0.02, 0)
    classes = sets.targets.classes

    def side(data: Samples, targets: Targets | None) -> Side:
        inputs = fit.design(data).inputs
        return Side(data, inputs, graph(inputs.matrix()), targets.matrix() if targets else None)

    sides = sets.sides(side)
    rounding = GRAPH_ROUNDING * max(largest_norm(one.f) for one in sides if one)
    function = BoundedFunction(
        graph, lambda one: (one.f, rounding), bounds, 1.0, bounds.at_zero_bound, graph.weights, 1, rounding
    )
    reading = f"The model is a ridge fit to the training rows' {space}."
    columns = np.arange(len(classes)) if classes else None
    return Subject("the ridge last layer", reading, space, *sides, classes, columns, None, function, None)


def estimator(fit: RefittedFit, sets: Sets) -> Subject:
    """A fitted estimator as a subject. It has no Lipschitz constant, so only held-out bounds apply."""
    classes = sets.targets.classes

    def side(data: Samples, targets: Targets | None) -> Side:
        found = fit.predict(data)
        y = targets.matrix() if targets else None
        if y is not None:
            y = np.pad(y, [(0, 0), (0, found.values.shape[1] - y.shape[1])])
        return Side(data, data.inputs, found.values, y, found.labels)

    train, test, unlabelled = sets.sides(side)
    name = fit.learner.name
    columns = np.arange(len(classes)) if classes else None
    return Subject(
        name=name,
        reading=f"It is about what {name}.predict returns.",
        space=None,
        train=train,
        test=test,
        unlabelled=unlabelled,
        classes=_class_names(sets.targets, columns, test.f.shape[1]),
        columns=columns,
        largest_loss=_largest_loss(test.f) if classes else None,
        function=None,
        refusal=f"{name} is not a network, so it has no Lipschitz constant here.",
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
            if raw.is_numeric:
                raise
            return None
    return spool.rows()


def _gain(head: Head, single: bool) -> float:
    """Softmax has a Jacobian of norm at most 1/2. One output z stands for the pair (1 − z, z)."""
    if head.kind is OutputKind.LOGITS:
        return math.sqrt(2) / 4 if single else 0.5
    return math.sqrt(2) if single else 1.0


def _largest_loss(probabilities: Array) -> float:
    """The largest possible squared error. Independent sigmoids need not sum to 1, so all can be wrong."""
    summed = np.allclose(probabilities.sum(1), 1, atol=1e-3)
    return LARGEST_BRIER if summed else max(probabilities.shape[1], LARGEST_BRIER)


def _own_outputs(side: Side) -> Array:
    assert side.data.outputs is not None
    return side.data.outputs.matrix()


def _checked(traced: Traced, head: Head, side: Side, exact: bool, name: str) -> tuple[Side, float]:
    """Check the traced graph against the model. Returns the side, and an allowance for rounding."""
    count = len(side.f) if exact else min(CHECKED_ROWS, len(side.f))
    rows = np.linspace(0, len(side.f) - 1, count).round().astype(int)
    ours = traced.outputs(side.x[rows])
    traced.check(ours, _own_outputs(side)[rows], name)
    f = head.predict(ours)
    seen = 4 * largest_norm(f - side.f[rows])
    rounding = seen + (GRAPH_ROUNDING if exact else MODEL_ROUNDING) * largest_norm(side.f)
    return replace(side, f=f) if exact else side, rounding


def _scores(traced: Traced, head: Head, side: Side) -> tuple[Array, float]:
    scores = traced.graph(side.x) if traced.link else _own_outputs(side)
    rounding = max(MODEL_ROUNDING, traced.tolerance / 10) * largest_norm(scores)
    at_half = scores.shape[1] == 1 and not traced.link and head.kind is not OutputKind.LOGITS
    return scores - 0.5 * at_half, rounding


def _function(traced: Traced, head: Head, rounding: float, seconds: float, seed: int) -> BoundedFunction:
    graph = traced.graph
    bounds = bound_traced(traced, seconds, seed)
    width = math.prod(graph.shapes[graph.output])
    single = head.columns is not None and width == 1
    gain = _gain(head, single)
    at_zero = gain * bounds.at_zero_bound + single
    if traced.link or head.kind is OutputKind.LOGITS:
        at_zero = math.sqrt(width) if traced.link and traced.link.each_alone else 1.0
    return BoundedFunction(
        evaluate=lambda x: head.predict(traced.outputs(x)),
        scores=lambda side: _scores(traced, head, side),
        lipschitz=bounds,
        gain=gain * traced.link.gain if traced.link else gain,
        at_zero_bound=float(at_zero),
        weights=graph.weights,
        depth=graph.depth,
        rounding=rounding,
    )


def _reading(head: Head, width: int) -> str:
    if head.columns is None:
        return "It is about the model's outputs as they are."
    logits = head.kind is OutputKind.LOGITS
    threshold = "0" if logits else "0.5"
    choice = "The class is that of the largest output"
    if width == 1:
        choice = f"The second class is chosen where the output is above {threshold}"
    squash = "sigmoid" if width == 1 else "softmax"
    errors = f"the outputs' {squash}" if logits else "the outputs as they are"
    reading = f"{choice}, and squared errors are of {errors}."
    if not head.guessed:
        return reading
    other = option("outputs", "scores" if logits else "logits")
    return f"{reading} The outputs were taken as {head.kind} from their values; {other} changes that."


def whole_model(model: Extractor, head: Head, sets: Sets, seconds: float, seed: int) -> Subject:
    """A network as a subject. If it cannot be traced, held-out bounds and neighbours still apply."""

    def side(data: Samples, targets: Targets | None) -> Side:
        assert data.outputs is not None
        f = head.predict(data.outputs.matrix())
        y = head.targets(targets, slice(None), data.outputs.width) if targets else None
        return Side(data, model_inputs(model, data.raw) or data.inputs, f, y, f.argmax(1))

    train, test, unlabelled = sets.sides(side)
    name = model.adapter.name
    compared = [test] if train is None else [train, test]
    function = None
    refusal = None
    space = "inputs"
    if any(one.inputs is one.data.inputs for one in compared):
        refusal = "The model's inputs are not at hand as numbers, so distances are between its features."
        space = "features"
        compared = [replace(one, inputs=one.data.inputs) for one in compared]
    else:
        try:
            traced = model.adapter.verified_trace(test.inputs.shape[1:])
            exact = (
                traced.graph.multiplications * max(len(one.f) for one in compared) <= EXACT_MULTIPLICATIONS
            )
            checked = [_checked(traced, head, one, exact, name) for one in compared]
            function = _function(traced, head, max(rounding for _, rounding in checked), seconds, seed)
            compared = [one for one, _ in checked]
        except InputError as error:
            refusal = str(error)
    return Subject(
        name=name,
        reading=_reading(head, _own_outputs(test).shape[1]),
        space=space,
        train=train and compared[0],
        test=compared[-1],
        unlabelled=unlabelled,
        classes=_class_names(sets.targets, head.columns, test.f.shape[1]),
        columns=head.columns,
        largest_loss=_largest_loss(test.f) if head.kind.probabilistic else None,
        function=function,
        refusal=refusal,
        scale=model.stretch,
    )
