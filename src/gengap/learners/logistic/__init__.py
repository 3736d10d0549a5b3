"""A logistic or softmax layer, with its penalty chosen on held-out log loss."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from gengap import limits
from gengap.arrays import Array, Matrix, as_array
from gengap.intake.request import Demands
from gengap.learners.base import Fit, Learner, Settings, beside_rows
from gengap.learners.capabilities import Penalised
from gengap.learners.design import Design
from gengap.learners.findings import ROWS_PER_FEATURE, Theory, judge
from gengap.learners.logistic import softmax
from gengap.learners.logistic.basis import Basis
from gengap.learners.measured import Measured
from gengap.learners.refitted import RefittedFit
from gengap.learners.ties import tied
from gengap.learners.training import Trainer
from gengap.metrics.scores import Prediction
from gengap.progress import track
from gengap.samples.samples import Samples
from gengap.samples.splits import Fold
from gengap.samples.targets import Targets

TUNING_TOLERANCE = 3e-6
HELD_OUT_TOLERANCE = 3e-7
FINAL_TOLERANCE = 1e-13
TUNING_FOLDS = 5
TUNING_ROWS = 2000  # once so many rows are held out, further folds would not move the choice
TUNING_TIME = 0.3  # of the budget; past it, the search goes on with one fold
STEP = 10**0.5
# The search ends when the loss is so much above its least. A small problem can afford to look past a
# rise, which a useless column in large units causes before a useful one in small units is let in.
RISES = {True: 1.25, False: 1.02}
SMALL_CELLS = 2e6
MOST_CROWDING = 0.6
THEORY_PARAMETERS = 2000  # the Hessian has this side
THEORY_WORK = 2e10
LOSS_PER_PARAMETER = 5  # with less summed training loss the classes are all but separated


def _in_working_precision(design: Matrix, targets: Targets) -> Matrix:
    """float32 for a large problem, which it makes twice as fast; otherwise float64.

    L-BFGS magnifies rounding, which differs between processors. In float32 the tuned penalty then moves by
    about 1%, and rows near a boundary change their class. Among few rows, each of those shows in the answer.
    """
    is_small = design.size * targets.outputs <= SMALL_CELLS  # a sparse matrix's size counts its filled cells
    return design if is_small else design.astype(np.float32)


@dataclass(frozen=True)
class Softmax:
    """A fitted layer. A class that its rows lacked has no chance."""

    basis: Basis
    weights: Array | None  # None if its rows had one class
    seen: Array
    classes: int

    def of_rows(self, x: Matrix) -> Prediction:
        logits = None if self.weights is None else tied(self.basis.logits(x, self.weights))
        return self.of_logits(logits, x.shape[0])

    def of_logits(self, logits: Array | None, rows: int) -> Prediction:
        logs = np.full((rows, self.classes), -np.inf)
        logs[:, self.seen] = 0 if logits is None else softmax.log_probabilities(logits)
        return replace(Prediction.of_probabilities(np.exp(logs)), ranks=logs)


@dataclass(frozen=True)
class SoftmaxPredictor:
    design: Design
    layer: Softmax

    def __call__(self, samples: Samples) -> Prediction:
        return self.layer.of_rows(self.design(samples).inputs.operand())


@dataclass(frozen=True)
class SoftmaxTrainer(Trainer):
    design: Design
    basis: Basis
    ridge: float
    tolerance: float = HELD_OUT_TOLERANCE

    def train(self, samples: Samples) -> SoftmaxPredictor:
        targets = samples.targets
        design = self.basis.design(self.design(samples).inputs.operand())
        single = replace(self, tolerance=max(self.tolerance, HELD_OUT_TOLERANCE))  # as far as float32 goes
        layer = single.on_design(_in_working_precision(design, targets), targets, samples.weights)
        if single.tolerance != self.tolerance:
            layer = self.on_design(design, targets, samples.weights, layer.weights)
        return SoftmaxPredictor(self.design, layer)

    def on_design(
        self, design: Matrix, targets: Targets, counts: Array | None, start: Array | None = None
    ) -> Softmax:
        """`counts` are the sample weights."""
        seen, labels = np.unique(targets.values, return_inverse=True)
        weights = None
        if len(seen) > 1 and (counts is None or counts.any()):
            weights = softmax.fit_weights(
                design, labels, self.basis.penalties(self.ridge), self.tolerance, start, counts
            )
        return Softmax(self.basis, weights, seen, targets.outputs)


class _TuningFold:
    """Goes down the penalties, each fit starting from the last."""

    def __init__(self, trainer: SoftmaxTrainer, design: Matrix, samples: Samples, fold: Fold):
        targets, counts = samples.targets, samples.weights
        self.trainer = replace(trainer, tolerance=TUNING_TOLERANCE)
        self.train = (
            design[fold.train],
            targets.select(fold.train),
            None if counts is None else counts[fold.train],
        )
        self.test_counts = 1.0 if counts is None else counts[fold.test]
        self.test = design[fold.test], targets.values[fold.test]
        self.weights: Array | None = None
        self.losses: list[float] = []

    def try_ridge(self, ridge: float) -> None:
        layer = replace(self.trainer, ridge=ridge).on_design(*self.train, self.weights)
        self.weights = layer.weights
        design, labels = self.test
        logs = layer.of_logits(None if layer.weights is None else design @ layer.weights, len(labels)).logs
        assert logs is not None
        own = logs[np.arange(len(labels)), labels] * self.test_counts
        self.losses.append(-float(own[np.isin(labels, layer.seen)].sum()))


def _between(ridges: list[float], losses: Array) -> float:
    """The least of a parabola through the best penalty and its neighbours."""
    best = int(losses.argmin())
    if best in (0, len(losses) - 1):
        return ridges[best]
    before, at, after = losses[best - 1 : best + 2]
    return float(ridges[best] / STEP ** ((before - after) / (2 * (before - 2 * at + after))))


def tune(samples: Samples, x: Matrix, trainer: SoftmaxTrainer, settings: Settings) -> float:
    basis = trainer.basis
    if not len(basis.variances):
        return 1.0
    design = _in_working_precision(basis.design(x), samples.targets)
    samples = replace(samples, split=samples.split.for_tuning())
    plan = list(samples.split.folds(samples, np.random.default_rng([settings.seed, 0]), TUNING_FOLDS))
    plan = plan[: -(-TUNING_ROWS // len(plan[0].test))]
    active = [_TuningFold(trainer, design, samples, fold) for fold in plan]
    clock = settings.clock.share(TUNING_TIME)
    rise = RISES[len(samples) * design.shape[1] * samples.targets.outputs <= SMALL_CELLS]
    total = len(samples) if samples.weights is None else samples.weights.sum()
    strongest = total * basis.variances.max()  # above it, hardly any mode is in use
    weakest = total * basis.variances.min() * softmax.CURVATURE  # below it, every mode is in use
    ridges: list[float] = []
    for ridge in track(iter(strongest / STEP ** np.arange(80)), "Choosing the penalty"):
        ridges.append(float(ridge))
        active = active if clock.left else active[:1]
        for fold in active:
            fold.try_ridge(ridge)
        losses = np.sum([fold.losses for fold in active], axis=0)
        settled = len(losses) > 1 and losses[-2] - losses[-1] <= 1e-4 * losses[0]
        if losses[-1] > rise * losses.min() or (settled and ridge < weakest):
            break
    return _between(ridges, losses)


@dataclass(frozen=True)
class LogisticLearner(Learner):
    ridge: float | None = None  # 1/C; None for the least held-out log loss
    scales_numbers: bool = False
    reads_words: bool = False
    name = "logistic"
    title = "logistic regression"

    @property
    def demands(self) -> Demands:
        return Demands(self.name, task="classification")

    def with_ridge(self, ridge: float) -> Self:
        return replace(self, ridge=ridge)

    def fit(self, samples: Samples, settings: Settings) -> "LogisticFit":
        limits.check_class_cells(len(samples), samples.targets.outputs)
        return LogisticFit(self, samples, settings)


def _trainer(design: Design, ridge: float | None, samples: Samples, settings: Settings) -> SoftmaxTrainer:
    x = design(samples).inputs.operand()
    trainer = SoftmaxTrainer(design, Basis.of(x), 1.0)  # the basis reads no labels, and changes no answer
    return replace(trainer, ridge=tune(samples, x, trainer, settings) if ridge is None else ridge)


def _takeuchi(layer: Softmax, ridge: float, rows: int, sample: Samples, _: Settings) -> tuple[float, float]:
    assert layer.weights is not None
    design = as_array(layer.basis.design(sample.inputs.operand()), "X")
    labels = np.searchsorted(layer.seen, sample.targets.values)
    return softmax.takeuchi_gap(design, labels, layer.weights, layer.basis.penalties(ridge), rows)


class LogisticFit(RefittedFit, Penalised):
    trainer: SoftmaxTrainer

    def __init__(self, learner: LogisticLearner, samples: Samples, settings: Settings):
        self.design = Design.fit(
            samples, learner.scales_numbers, settings.standardize, settings.pool, learner.reads_words
        )
        trainer = beside_rows(partial(_trainer, self.design, learner.ridge), samples, settings)
        self.ridge = trainer.ridge
        self.ridge_method = "held-out log loss" if learner.ridge is None else "given"
        super().__init__(learner, trainer, samples, settings)
        self.features = self.design.width

    def like(self, samples: Samples) -> Fit:
        return self.learner.with_ridge(self.ridge).fit(samples, replace(self.settings, with_curve=False))

    @property
    def final_trainer(self) -> SoftmaxTrainer:
        return replace(self.trainer, tolerance=FINAL_TOLERANCE)

    def _crowding(self) -> float:
        """The effective number of features (the spectrum's participation ratio) over that of the rows."""
        variances = self.trainer.basis.variances
        if not len(variances):
            return 0.0
        shares = variances / variances.sum()
        return min(1 / float(shares @ shares) / self.samples.units, MOST_CROWDING)

    def _takeuchi(self) -> tuple[float, float] | tuple[None, None]:
        assert isinstance(self.predictor, SoftmaxPredictor)
        layer = self.predictor.layer
        if layer.weights is None or layer.weights.size > THEORY_PARAMETERS:
            return None, None
        rows = len(self.samples)
        count = min(rows, max(int(THEORY_WORK / layer.weights.size**2), 10 * layer.weights.size))
        sample = np.sort(np.random.default_rng(self.settings.seed).choice(rows, count, replace=False))
        work = partial(_takeuchi, layer, self.trainer.ridge, rows)
        return beside_rows(work, self.design(self.samples.select(sample)), self.settings)

    def explain(self, measured: Measured, fitted_features: bool) -> Theory:
        entropy = measured.cross_entropy
        assert entropy is not None
        rows = len(self.samples)
        targets = self.samples.targets
        width = len(self.trainer.basis.variances) + 1
        gap, in_use = self._takeuchi()
        logits = 1 if targets.outputs == 2 else targets.outputs
        many_rows = rows >= ROWS_PER_FEATURE * width * logits
        conditions = {
            "independent rows": self.samples.split.kind == "random" and not fitted_features,
            **({} if self.samples.weights is None else {"equal weights": False}),
            "N × classes ≪ P": many_rows,
            "a training loss far from zero": in_use is not None
            and rows * entropy.train >= LOSS_PER_PARAMETER * in_use,
        }
        absent = judge(None, {"squared loss": False}, entropy.gap_interval, entropy.test)
        return Theory(
            loss="log_loss",
            measured_gap=entropy.gap,
            rows=rows,
            width=width,
            effective_dimension=in_use,
            many_rows=many_rows,
            residual=None if gap is None else entropy.train + gap / 2,
            target_variance=targets.variance,
            target_power=1.0,
            leverage_ratio=gap * rows / in_use if gap and in_use else None,
            mean_field=absent,
            leverage_corrected=absent,
            asymptotic_gap=judge(gap, conditions, entropy.gap_interval, entropy.test),
            asymptotic_bound=absent,
        )
