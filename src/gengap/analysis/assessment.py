"""The steps that `analyze` and the monitor share: load, fit, measure, and split a network's gap."""

from typing import Any

from gengap.analysis import checks, network
from gengap.analysis.arguments import as_ridges, check_level, check_seed
from gengap.analysis.fitting import Fit
from gengap.analysis.loading import FeatureLoader, Options
from gengap.analysis.measured import measure
from gengap.analysis.problem import prepare
from gengap.data.targets import Task
from gengap.errors import InputError
from gengap.runner.pool import Pool


class Assessment:
    def __init__(
        self,
        train: Any,
        test: Any,
        model: Any,
        task: Task,
        ridge: float | str,
        standardize: bool,
        level: float,
        seed: int,
        options: Options,
        keep_inputs: bool = False,
        pool: Pool | None = None,
    ):
        check_level(level)
        check_seed(seed)
        ridges = as_ridges(ridge, "auto")
        if ridges is not None and ridges.size != 1:
            raise InputError(f"ridge must be one number or 'auto', but has shape {ridges.shape}.")
        self.loader = loader = FeatureLoader(options, model, standardize, keep_inputs=keep_inputs)
        problem, held, self.cautions = prepare(loader.training(train), loader.test(test), task, loader.notes)
        self.fit, self.held, self.head = Fit(problem, pool), held, loader.head(problem)
        self.ridge = self.fit.best_ridge if ridges is None else ridges.item()
        rotation = "leave-one-out" if problem.clusters is None else "leave-group-out"
        self.ridge_method = rotation if ridges is None else "given"

        rows, system = self.fit.at(self.ridge), self.fit.system
        scores, scored = (
            (rows.held_out, problem) if held is None else (self.fit.score(held, self.ridge), held)
        )
        method = rotation if held is None else "test set"
        self.measured = measure(method, rows.trained, scores, level, problem.clusters, scored.clusters)
        self.cautions += checks.of_features(system, problem.data.inputs.width, self.ridge)
        self.cautions += checks.of_losses(scores.losses, scored.data, system.target_variance)

        self.unseen, self.network = None, None
        if model is not None and held is not None and held.can_hold_out:
            self.unseen = Fit(held.distinct())
            self.network = network.diagnose(
                self.fit, held, self.unseen, self.head, self.ridge, self.measured, level, seed
            )
        self.cautions += network.cautions(self.network, self.head if held is None else None)
