"""Every step, for one fit. Each is measured on predictions that were made anyway, or by few refits."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from gengap.arrays import Array
from gengap.errors import InputError
from gengap.gap.causes import cause, distances, held_out, leaks, new_rows
from gengap.gap.causes.cause import Cause
from gengap.gap.causes.distances import Marked
from gengap.gap.causes.inputs import Comparison
from gengap.gap.causes.losses import CLEAR_ERRORS, Loss, Scored
from gengap.gap.causes.new_rows import NewRows
from gengap.gap.causes.regions import MOST_COLUMNS
from gengap.gap.causes.shifts import Side, Step, flattery_of, shift_steps
from gengap.gap.causes.table import Table, affordable
from gengap.gap.causes.target_units import target_facts
from gengap.gap.refitting import can_drop, refit, without_columns
from gengap.learners.base import Fit
from gengap.learners.measured import Measured
from gengap.learners.validation import Validated
from gengap.metrics.scores import Scores
from gengap.notes import recording
from gengap.samples.points import spread_rows
from gengap.samples.samples import Samples

LEAK_ROWS = 3000
SEARCHED_CELLS, SEARCHED_ROWS = 1e7, 100_000  # of the training set, for the rows that a test set shares
LEAK_EXPLAINS = 0.5  # of the distance to the test set, at least


class Diagnosis:
    """`tested` are the fit's scores on `test`, if there is one.

    With `fitted_features`, a network saw the training rows, so holding them out shows too little of its gap.
    """

    def __init__(
        self,
        validated: Validated,
        measured: Measured,
        test: Samples | None = None,
        tested: Scores | None = None,
        fitted_features: bool = False,
    ):
        self.fit = fit = validated.fit
        self._validated = validated
        self.metric = fit.settings.metric
        self.measured = measured
        self.test = test
        self._fitted_features = fitted_features
        self._source = held_out.source_of(fit.samples, fit.validation.inflation)
        self.held = Scored(self.metric, fit.held_out, self._source)
        self.tested = Scored(self.metric, tested, held_out.source_of(test)) if test and tested else None
        self._scale = max(abs(self.metric.score(measured.test_score)), abs(self.held.loss().value))

    def table(self, samples: Samples, rows: Array) -> Table:
        return Table.of(samples, rows, self.fit.settings.pool, named=samples.raw is None)

    def side(self, scored: Scored, samples: Samples) -> Side:
        sample = scored.select(spread_rows(len(scored), affordable(samples)))
        return Side(sample, self.table(samples, sample.rows))

    @cached_property
    def held_side(self) -> Side:
        return self.side(self.held, self.fit.samples)

    @cached_property
    def test_side(self) -> Side:
        assert self.tested and self.test
        return self.side(self.tested, self.test)

    def _inputs_only(self, side: Side, dropped: tuple[str, ...] = ()) -> Side:
        """Later rows have later dates, and new groups new names, which is no finding."""
        return replace(side, table=side.table.without((*self.fit.samples.split.columns, *dropped)))

    def _cause(self, step: Step, rows_of: Samples) -> Cause:
        facts = dict(step.facts)
        for name, samples in ("rows", rows_of), ("training_rows", self.fit.samples):
            if name in facts:
                facts[name] = tuple(samples.source_rows(facts[name]).tolist())
        return step.loss.cause(self.fit.settings.level, self._scale, **facts)

    @cached_property
    def held_loss(self) -> Loss:
        return held_out.held_loss(self.fit, self.held)

    def _within_training(self) -> dict[str, Cause]:
        plain = held_out.with_rows_apart(self._validated.shuffled or self.fit)
        if plain is self.fit and not self.test:
            return {cause.OVERFITTING: held_out.whole_gap(self.measured)}
        at_random = plain.estimate(self.metric)
        causes = {
            cause.OVERFITTING: held_out.overfitting(at_random, self.metric.score(self.measured.train_score))
        }
        if plain is not self.fit:
            step = Step(
                *held_out.split_step(self.fit, self.held, plain, self.held_loss.value - at_random.loss)
            )
            causes[step.name] = self._cause(step, self.fit.samples)
        return causes

    def _leak_table(self, samples: Samples) -> tuple[Table, Array]:
        rows = spread_rows(len(samples), LEAK_ROWS)
        return self.table(samples, rows), rows

    @property
    def _has_few_columns(self) -> bool:
        samples = self.fit.samples
        return samples.inputs.width <= MOST_COLUMNS and samples.raw is None

    def _without(self, columns: tuple[str, ...]) -> tuple[Fit, Scored | None] | None:
        """The fit without these columns, and its test scores; None if the learner needs them."""
        train = self.fit.samples
        if not can_drop(train, columns):
            return None
        try:
            fit = refit(self.fit, without_columns(train, columns, train))
            fit.estimate(self.metric)
            scores = fit.score(without_columns(self.test, columns, train)) if self.test else None
        except InputError:
            return None
        return fit, replace(self.tested, scores=scores) if self.tested and scores else None

    def _disguised_label(self) -> Cause | None:
        targets = self.fit.samples.targets
        if not self._has_few_columns or not (targets.classes or targets.outputs == 1):
            return None
        table, rows = self._leak_table(self.fit.samples)
        leak = leaks.label_in_disguise(table, targets.values[rows].ravel(), bool(targets.classes))
        if leak is None:
            return None
        columns = table.names(leak.columns)
        score = None
        if found := self._without(columns):
            fit, tested = found
            score = self.metric.score(tested.loss().value if tested else fit.estimate(self.metric).loss)
        return Cause(0.0, 0.0, 0.0, True, columns, leak.finding, score_without=score)

    def _lost_columns(self, whole: Loss) -> tuple[Step, Scored, Scored] | None:
        """A leak's step, and the held-out and test scores of the fit without it."""
        if not self.test or not self._has_few_columns or whole.value <= CLEAR_ERRORS * whole.error:
            return None
        sets = [(*self._leak_table(samples), samples.targets) for samples in (self.fit.samples, self.test)]
        leak = leaks.lost_columns(*((table, targets.matrix(rows)) for table, rows, targets in sets))
        columns = sets[0][0].names(leak.columns) if leak else ()
        if leak is None or (found := self._without(columns)) is None:
            return None
        fit, tested = found
        assert tested is not None
        held = Scored(self.metric, fit.held_out, self._source)
        step = whole - (tested.loss() - held_out.held_loss(fit, held))
        if step.value < LEAK_EXPLAINS * whole.value:
            return None
        score = self.metric.score(tested.loss().value)
        facts = {"columns": columns, "finding": leak.finding, "score_without": score}
        return Step(cause.LEAKING_COLUMN, step, facts), held, tested

    def _shared_groups(self) -> Marked | None:
        train, test = self.fit.samples, self.test
        if not test or train.split.groups(train) is None or train.groups is None or test.groups is None:
            return None
        names, first = np.unique(train.groups, return_index=True)
        groups = test.groups[self.test_side.scored.rows]
        places = np.searchsorted(names, groups).clip(max=len(names) - 1)
        shared = names[places] == groups
        return Marked(shared, np.zeros(len(train), bool), first[places]) if shared.any() else None

    @cached_property
    def shared(self) -> Marked | None:
        """Of the rows of `test_side`, and of all the training rows."""
        if groups := self._shared_groups():
            return groups
        train = self.fit.samples
        rows = np.unique(held_out.copy_sets(train), return_index=True)[1]
        rows = rows[spread_rows(len(rows), affordable(train, SEARCHED_CELLS, SEARCHED_ROWS))]
        known = self.table(train, rows)
        found = distances.shared_rows(known.values, self.test_side.table.values, known.categorical)
        if found is None:
            return None
        own = np.zeros(len(train), bool)
        own[rows] = found.own
        return Marked(found.new, own, rows[found.nearest])

    def _inputs_are_new(self) -> bool:
        """Whether so many test rows are of new kinds that those could explain any target."""
        held, test = self._inputs_only(self.held_side), self._inputs_only(self.test_side)
        inputs = Comparison.of(held.table, test.table, held.units, test.units)
        return bool(inputs.familiar.mean() < 1 - cause.MANY_UNSEEN)

    def _to_test_set(self) -> list[Step]:
        assert self.tested and self.test
        whole = self.tested.loss() - self.held_loss
        facts = target_facts(self.fit.samples, self.test)
        if facts and not self._inputs_are_new():
            return [Step(cause.CHANGED_RELATION, whole, facts)]
        steps = []
        held, test, dropped = self.held_side, self.test_side, ()
        if leak := self._lost_columns(whole):
            step, held_without, tested_without = leak
            steps, whole, dropped = [step], whole - step.loss, step.facts["columns"]
            held, test = self.side(held_without, self.fit.samples), self.side(tested_without, self.test)
        shared = self.shared and replace(self.shared, own=self.shared.own[held.scored.rows])
        sides = self._inputs_only(held, dropped), self._inputs_only(test, dropped)
        has_twins = shared and not leak and not self._shared_groups()
        flattery = flattery_of(self.held, test.scored, shared) if shared and has_twins else None
        return [*steps, *shift_steps(*sides, whole, shared, flattery)]

    @cached_property
    def causes(self) -> dict[str, Cause]:
        """In the order of the way. What the refits decide for themselves is no news to the user."""
        if self._fitted_features:
            return {cause.OVERFITTING: held_out.whole_gap(self.measured)}
        with recording():
            causes = self._within_training()
            for step in self._to_test_set() if self.test else ():
                causes[step.name] = self._cause(step, self.test or self.fit.samples)
            if cause.LEAKING_COLUMN not in causes and (leak := self._disguised_label()):
                causes[cause.LEAKING_COLUMN] = leak
        if self._shared_groups():
            causes[cause.SHARED_ROWS] = replace(
                causes[cause.SHARED_ROWS], columns=self.fit.samples.split.columns
            )
        return causes

    def of_new_rows(self, new: Samples) -> NewRows:
        rows = spread_rows(len(new), affordable(new))
        table = self.table(new, rows).without(self.fit.samples.split.columns)
        units = held_out.source_of(new).units[rows]
        steps, moved = new_rows.new_row_steps(self._inputs_only(self.held_side), table, rows, units)
        causes = {step.name: new_rows.as_estimate(self._cause(step, new), step.name) for step in steps}
        causes = {name: one for name, one in causes.items() if one.value is None or np.isfinite(one.value)}
        unseen = causes.get(cause.UNSEEN_INPUTS)
        needed = new_rows.labels_needed(self.held, self.fit.settings.level)
        return NewRows(new.name, len(new), moved, (unseen and unseen.share) or 0.0, *needed, causes)
