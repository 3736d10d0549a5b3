"""Splits whose folds were settled beforehand: by a test set, a scikit-learn splitter, or crossed groups."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice, product
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import special

from gengap import limits
from gengap.arrays import Array
from gengap.errors import InputError, first_line, listing, option
from gengap.metrics.intervals import standard_error, wider
from gengap.metrics.metric import Metric
from gengap.metrics.scores import Scores
from gengap.samples.splits import FOLD_INFLATION, Estimate, Fold, Split, plain_estimate
from gengap.samples.time_split import by_fold
from gengap.seeds import generator

if TYPE_CHECKING:
    from gengap.samples.samples import Samples

MOST_FOLDS = 1000
CROSSED_PARTS = 3
CROSSED_FOLDS = 9


@dataclass(frozen=True, kw_only=True)
class TestSetSplit(Split):
    """`inner` is the training rows' own split. The test rows never choose a setting."""

    test: "Samples"
    inner: Split

    kind = "test"

    def unseen(self, samples: "Samples") -> str:
        return "the test set"

    def method(self, samples: "Samples") -> str:
        return "test set"

    def units(self, samples: "Samples") -> int:
        return self.test.units

    def groups(self, samples: "Samples") -> Array | None:
        return self.inner.groups(samples)

    def folds(self, samples: "Samples", rng: np.random.Generator, parts: int | None = None) -> Iterator[Fold]:
        yield Fold(np.arange(len(samples)), np.arange(len(self.test)))

    def scored(self, samples: "Samples") -> "Samples":
        return self.test

    def for_tuning(self) -> Split:
        return self.inner


@dataclass(frozen=True, kw_only=True)
class GivenFolds(Split):
    """Each pair holds the training and the test rows, by their places in the source."""

    pairs: Sequence[tuple[Array, Array]] = field(repr=False, compare=False)
    name: str

    kind = "splitter"

    @classmethod
    def of(cls, splitter: Any, samples: "Samples") -> "GivenFolds":
        from sklearn.model_selection import check_cv

        targets = samples.targets
        y = targets.values if targets.classes else targets.values[:, 0]
        x = samples.given.values if samples.given else np.zeros((len(samples), 1))
        try:
            found = check_cv(splitter, y, classifier=bool(targets.classes))
            takes_groups = (
                found.get_metadata_routing().consumes("split", ["groups"])
                if hasattr(found, "get_metadata_routing")
                else True
            )
            pairs = list(islice(found.split(x, y, samples.groups if takes_groups else None), MOST_FOLDS + 1))
            places = samples.source_rows(np.arange(len(samples)))
            pairs = [(places[train], places[test]) for train, test in pairs]
        except (ValueError, TypeError, IndexError) as error:
            raise InputError(f"{option('split')} failed on {samples.name}: {first_line(error)}.") from error
        limits.check(len(pairs), MOST_FOLDS, "The number of folds", "Give a splitter with fewer.")
        if not pairs or any(np.isin(test, train).any() for train, test in pairs):
            raise InputError(
                f"{option('split')} must give folds whose test rows are not among their training rows."
            )
        return cls(
            pairs=pairs, name=type(splitter if hasattr(splitter, "split") else found).__name__.strip("_")
        )

    def unseen(self, samples: "Samples") -> str:
        return f"the rows that {self.name} holds out"

    def method(self, samples: "Samples") -> str:
        return f"{len(self.pairs)} folds of {self.name}"

    def groups(self, samples: "Samples") -> Array | None:
        return samples.groups

    def folds(self, samples: "Samples", rng: np.random.Generator, parts: int | None = None) -> Iterator[Fold]:
        places = samples.source_rows(np.arange(len(samples)))
        for number, pair in enumerate(self.pairs):
            train, test = (np.flatnonzero(np.isin(places, rows)) for rows in pair)
            if len(train) and len(test):
                yield Fold(train, test, number)

    def estimate(self, metric: Metric, held: Scores, level: float) -> Estimate:
        """The mean over the folds, as scikit-learn's. A row that is held out twice counts once."""
        units = held.rows if held.clusters is None else held.clusters
        pooled = plain_estimate(metric, replace(held, clusters=units), wider(level, FOLD_INFLATION))
        losses = np.array([metric.loss(scores) for scores in by_fold(held)])
        if len(losses) < 3 or not np.isfinite(losses).all():
            return pooled
        loss = float(losses.mean())
        reach = special.stdtrit(len(losses) - 1, (1 + level) / 2) * standard_error(losses)
        low = max(min(pooled.low, loss - reach), metric.least_loss)
        return Estimate(loss, low, min(max(pooled.high, loss + reach), 1 if metric.bounded else np.inf))


@dataclass(frozen=True, kw_only=True)
class CrossedGroups(GivenFolds):
    """For groups that cross, as customers do shops. A test row shares none of its groups with training."""

    kind = "groups"

    @classmethod
    def crossing(cls, columns: Sequence[str], groups: Sequence[Array], samples: "Samples") -> "CrossedGroups":
        rng = generator()
        parts = np.array([rng.permutation(codes.max() + 1)[codes] % CROSSED_PARTS for codes in groups]).T
        cells = rng.permutation(list(product(range(CROSSED_PARTS), repeat=len(groups))))
        places = samples.source_rows(np.arange(len(samples)))
        pairs = [(places[(parts != cell).all(1)], places[(parts == cell).all(1)]) for cell in cells]
        pairs = [pair for pair in pairs if min(map(len, pair))][:CROSSED_FOLDS]
        if not pairs:
            raise InputError(
                f"No rows can be held out that are new in all of {option('groups')}. Give fewer of them."
            )
        return cls(columns=tuple(columns), pairs=pairs, name="crossed groups")

    def unseen(self, samples: "Samples") -> str:
        return f"rows that are new in each of {listing(self.columns) or 'their groups'}"
