"""Splits whose folds were settled beforehand: by a test set, a scikit-learn splitter, or crossed groups."""

import copy
import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice, product
from typing import TYPE_CHECKING, Any

import numpy as np

from gengap import limits
from gengap.arrays import Array
from gengap.capture import capturing
from gengap.errors import InputError, first_line, listing, option
from gengap.metrics.intervals import critical_value, standard_error, wider
from gengap.metrics.metric import Metric
from gengap.metrics.scores import Scores
from gengap.samples.splits import FOLD_INFLATION, Estimate, Fold, Split, plain_estimate
from gengap.samples.time_split import by_fold
from gengap.seeds import generator, random_state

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


def _stand_in(samples: "Samples") -> Any:
    """The matrix of inputs if it is in memory; and otherwise something of its length."""
    return np.zeros((len(samples), 1)) if samples.inputs.values is None else samples.inputs.values


def _own_groups(samples: "Samples") -> Array | None:
    """The groups as the user gave them, for a splitter. Text that holds numbers is converted back."""
    keys = [key for key in samples.keys if key.role == "groups"]
    if len(keys) != 1 or keys[0].values.dtype != object:
        return keys[0].values if len(keys) == 1 else samples.groups
    import pandas as pd

    numbers = pd.to_numeric(keys[0].values, errors="coerce")
    are_numbers = len(np.unique(numbers)) == len(set(keys[0].values)) and not np.isnan(numbers).any()
    return numbers if are_numbers else keys[0].values


@dataclass(frozen=True, kw_only=True)
class GivenFolds(Split):
    """Each pair holds the training and the test rows, by their places in the source.

    The training rows keep the splitter's order and its repeats, on which a model may depend.
    """

    pairs: Sequence[tuple[Array, Array]] = field(repr=False, compare=False)
    name: str

    kind = "splitter"

    @classmethod
    def of(cls, splitter: Any, samples: "Samples") -> "GivenFolds":
        from sklearn.model_selection import check_cv

        targets = samples.targets
        y = targets.values if targets.labels is None else targets.labels[targets.values]
        y = y[:, 0] if y.shape[1:] == (1,) else y
        x = samples.given.values if samples.given else _stand_in(samples)
        if getattr(splitter, "random_state", 0) is None:
            splitter = copy.copy(splitter)
            splitter.random_state = random_state()
        places = samples.source_rows(np.arange(len(samples)))
        try:
            with capturing(io.StringIO()):  # most splitters warn that they ignore the groups
                found = check_cv(splitter, y, classifier=bool(targets.classes))
                folds = islice(found.split(x, y, _own_groups(samples)), MOST_FOLDS + 1)
                pairs = [(places[train], places[test]) for train, test in folds]
        except Exception as error:  # the user's own code
            raise InputError(f"{option('split')} failed on {samples.name}: {first_line(error)}.") from error
        limits.check(len(pairs), MOST_FOLDS, "The number of folds", "Give a splitter with fewer.")
        if not pairs or any(np.isin(test, train).any() for train, test in pairs):
            raise InputError(
                f"{option('split')} must give folds whose test rows are not among their training rows."
            )
        return cls(
            pairs=pairs, name=type(splitter if hasattr(splitter, "split") else found).__name__.strip("_")
        )

    @property
    def fewest_folds(self) -> int:  # type: ignore[override]
        """The user's own splitter is followed to its last fold."""
        return len(self.pairs) if self.kind == "splitter" else 1

    def unseen(self, samples: "Samples") -> str:
        return f"the rows that {self.name} holds out"

    def method(self, samples: "Samples") -> str:
        return f"{len(self.pairs)} folds of {self.name}"

    def groups(self, samples: "Samples") -> Array | None:
        return samples.groups

    def folds(self, samples: "Samples", rng: np.random.Generator, parts: int | None = None) -> Iterator[Fold]:
        places = samples.source_rows(np.arange(len(samples)))
        sorter = np.argsort(places, kind="stable")
        for number, pair in enumerate(self.pairs):
            present = (rows[np.isin(rows, places)] for rows in pair)
            train, test = (sorter[np.searchsorted(places, rows, sorter=sorter)] for rows in present)
            if len(train) and len(test):
                yield Fold(train, np.sort(test), number)

    def estimate(self, metric: Metric, held: Scores, level: float) -> Estimate:
        """The mean over the folds, as scikit-learn's. A row that is held out twice counts once."""
        units = held.rows if held.clusters is None else held.clusters
        pooled = plain_estimate(metric, replace(held, clusters=units), wider(level, FOLD_INFLATION))
        losses = np.array([metric.loss(scores) for scores in by_fold(held)])
        if len(losses) < 2 or not np.isfinite(losses).all():
            return pooled
        loss = float(losses.mean())
        reach = critical_value(level, len(losses) - 1) * standard_error(losses)
        reach = reach if len(losses) > 2 else 0  # two folds hardly show their spread
        low = metric.clipped(min(pooled.low, loss - reach))
        return Estimate(loss, low, metric.clipped(max(pooled.high, loss + reach)))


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
