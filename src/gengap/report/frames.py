"""Each result's tables, as data frames. A new table is one more entry of `TABLES`."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import fields
from typing import Any, get_type_hints

import numpy as np
import pandas as pd

from gengap.certificates.audit import Audit
from gengap.certificates.certificate import Certificate
from gengap.certificates.claims import Bound
from gengap.certificates.lipschitz import Lipschitz
from gengap.certificates.measured import Score
from gengap.certificates.neighbours import Pair
from gengap.certificates.readings import Reading
from gengap.errors import InputError, listing
from gengap.forecasting.compare import Candidate, Comparison, Crossing
from gengap.forecasting.extrapolate import Extrapolation
from gengap.forecasting.forecast import Forecast
from gengap.forecasting.needed import LabelsNeeded
from gengap.gap.advice.action import Advice
from gengap.gap.advice.slices import Slice
from gengap.gap.analyze import Analysis
from gengap.gap.causes.cause import Cause
from gengap.gap.mean_field import MeanField
from gengap.learners.auto import Tried
from gengap.learners.periods import Period
from gengap.learners.unseen import Considered
from gengap.metrics.paired import Difference

_COLUMNS = {"sizes": "size", "distances": "distance", "rows": "row", "score_low": "low", "score_high": "high"}
_DTYPES = {float: float, float | None: float, int: int, int | None: float, bool: bool, bool | None: "boolean"}


def _records(kind: type, items: Iterable[Any], without: str = "") -> pd.DataFrame:
    """Make a row of each dataclass, and a column of each field, typed by its annotation."""
    items, types = list(items), get_type_hints(kind)
    names = [field.name for field in fields(kind) if field.name != without]
    table = pd.DataFrame([[getattr(item, name) for name in names] for item in items], columns=names)
    return table.astype({name: _DTYPES[types[name]] for name in names if types[name] in _DTYPES})


def _named(column: str, kind: type, items: Mapping[str, Any]) -> pd.DataFrame:
    """The same, after a column of their names."""
    table = _records(kind, items.values())
    table.insert(0, column, pd.Series(list(items), dtype=str))
    return table


def _arrays(source: Any, names: str) -> pd.DataFrame:
    """Make a column of each of these arrays of `source`, which may be None."""
    columns = {name: np.ravel(getattr(source, name, [])) for name in names.split()}
    return pd.DataFrame(columns).rename(columns=_COLUMNS)


def _curve(result: Forecast | Extrapolation | None) -> pd.DataFrame:
    """The measured points, and then the forecast. A run that has turned for the worse has none."""
    names, seen = "sizes score score_low score_high", result.measured if result else None
    trained = np.nan if seen is None or seen.train_score is None else seen.train_score
    parts = [_arrays(seen, names).assign(train_score=trained, kind="measured")]
    if result and not getattr(result, "turn", None):
        parts.append(_arrays(result, names).assign(kind="estimated"))
    return pd.concat(parts, ignore_index=True)


def _curves(results: Mapping[Any, Forecast | Extrapolation]) -> pd.DataFrame:
    return pd.concat([_curve(one).assign(name=name) for name, one in results.items()], ignore_index=True)


def _scores(result: Analysis) -> pd.DataFrame:
    """Those that the answer is about: of a trained network, its own."""
    own = result.network and result.network.own
    found = own.measured if own else result.measured
    rows = [
        ("train", found.train_score, found.train_score_interval.low, found.train_score_interval.high),
        ("unseen", found.test_score, found.test_score_interval.low, found.test_score_interval.high),
        ("gap", found.score_gap, found.score_gap_interval.low, found.score_gap_interval.high),
        ("baseline", found.baseline_score, np.nan, np.nan),
    ]
    return pd.DataFrame(rows, columns=["name", "value", "low", "high"]).assign(metric=str(found.metric))


def _advice(result: Analysis) -> pd.DataFrame:
    together = [one.together.value if one.together else np.nan for one in result.advice]
    return _records(Advice, result.advice).assign(together=np.array(together))


def _label_errors(result: Analysis) -> pd.DataFrame:
    return _arrays(result.label_errors, "rows predicted").astype({"row": int})


def _candidates(result: Comparison) -> pd.DataFrame:
    """Each with its score today, and its forecast at the budget."""
    forecasts = [one.forecast for one in result.ranking]
    scores = [(one.pilot_score, one.score[0], one.score_low[0], one.score_high[0]) for one in forecasts]
    table = _records(Candidate, result.ranking, without="forecast")
    scored = pd.DataFrame(scores, columns=["pilot_score", "score", "low", "high"])
    return pd.concat([table.pop("name"), scored, table], axis=1)


def _models(result: Audit) -> pd.DataFrame:
    """The models that were audited or compared with, each with its score."""
    others = [*result.ranking, *filter(None, [result.against])]
    scores = {result.model: result.scores[result.metric]} | {one.model: one.score for one in others}
    return _named("model", Score, scores)


def _differences(result: Audit) -> pd.DataFrame:
    """The gain over the other model on all rows, and where it clearly lost."""
    overall = {result.metric: result.difference} if result.difference else {}
    return _named("name", Difference, overall | (result.got_worse or {}))


def _calibration(result: Audit) -> pd.DataFrame:
    bins = result.calibration.bins if result.calibration else ()
    table = _records(Score, [one.observed for one in bins], without="title")
    table.insert(0, "predicted", np.array([one.predicted for one in bins]))
    return table.rename(columns={"value": "observed"})


def _bounds(result: Audit | Certificate | None) -> pd.DataFrame:
    return _named("bound", Bound, result.bounds if result else {})


_VALIDATION: dict[str, Callable[[Any], pd.DataFrame]] = {
    "periods": lambda result: _records(Period, result.split.periods),
    "splits": lambda result: _records(Considered, result.split.candidates),
    "learners": lambda result: _records(Tried, result.trial.tried if result.trial else ()),
}
MEAN_FIELD = "sizes ridge test_error train_error gap kappa effective_ridge asymptotic_gap asymptotic_bound"
# A result's default is its first table that has rows.
TABLES: dict[type, dict[str, Callable[[Any], pd.DataFrame]]] = {
    Analysis: {
        "causes": lambda result: _named("cause", Cause, result.causes),
        "advice": _advice,
        "slices": lambda result: _records(Slice, result.slices),
        "curve": lambda result: _curve(result.forecast),
        "scores": _scores,
        "label_errors": _label_errors,
        **_VALIDATION,
        "bounds": lambda result: _bounds(result.certificate),
    },
    Forecast: {
        "curve": _curve,
        "needed": lambda result: _records(LabelsNeeded, result.needed),
        "backtest": lambda result: _arrays(
            result.backtest, "sizes score score_low score_high measured_score"
        ),
        **_VALIDATION,
    },
    Comparison: {
        "ranking": _candidates,
        "crossings": lambda result: _records(Crossing, result.crossings),
        "curve": lambda result: _curves({one.name: one.forecast for one in result.ranking}),
    },
    Extrapolation: {
        "curve": lambda result: _curves({one.name: one for one in (result, *result.others)}),
        "needed": lambda result: _records(LabelsNeeded, result.needed),
    },
    Audit: {
        "scores": lambda result: _named("name", Score, result.scores),
        "bounds": _bounds,
        "ranking": _models,
        "differences": _differences,
        "calibration": _calibration,
        "readings": lambda result: _records(Reading, result.readings),
    },
    Certificate: {
        "bounds": _bounds,
        "drift": lambda result: _arrays(result.drift_curve, "distances error_rate"),
        "neighbours": lambda result: _records(Pair, result.neighbours.farthest if result.neighbours else ()),
    },
    MeanField: {"curve": lambda result: _arrays(result, MEAN_FIELD)},
    Lipschitz: {"bounds": lambda result: _arrays(result, "lower upper product at_zero at_zero_bound")},
}


def frame(result: object, name: str | None) -> pd.DataFrame:
    tables = TABLES[type(result)]
    if name is None:
        return next(table for make in tables.values() if len(table := make(result)))
    if not isinstance(name, str) or name not in tables:
        raise InputError(f"{type(result).__name__} has no table {name!r}. Its tables are {listing(tables)}.")
    return tables[name](result)
