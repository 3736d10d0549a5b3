"""What learning curves usually do: the prior, as a small network gives it from a curve's traits.

benchmarks/calibrate_curves.py rebuilds its weights, prior.json. Functions that take `xp` run on one curve
in NumPy, and on a batch of them in PyTorch.
"""

import json
from functools import cache
from importlib import resources
from typing import Any, NamedTuple

import numpy as np

from gengap.curves.observed import MANY_RUNS, NEAR, Expected, Observed
from gengap.metrics.table import Family

# Beyond the first number of rows the calibration has few curves, and by the second the size says nothing.
TELLING_SIZES = (1e5, 1e7)
MOST_CLASSES = 20  # the calibration has no task with more
# Those that are also read from a pilot's squared error, whatever the metric.
SQUARED_TRAITS = (
    "slope",
    "late slope",
    "noise",
    "loss over baseline",
    "training share",
    "training slope",
    "gap slope",
)


class Prior(NamedTuple):
    """In logs. An `sd` is a standard deviation, and `below` and `above` are the two sides of a forecast."""

    slope: Any
    persistence: Any  # the share of the slope so far that is added to that
    slope_sd: Any
    decay: Any
    decay_sd: Any
    scatter: Any  # of one point, over the test rows' noise
    roughness: Any  # how far the slope wanders while the size grows by a factor of e
    steadiness: Any  # the roughness at which a new decay is as likely as the old one
    shift: Any  # of the truth from the measured curve, over the level's sd
    level_below: Any  # over the test rows' noise
    level_above: Any
    future_scatter: Any  # over the scatter so far
    gain_below: Any  # over the forecast gain
    gain_above: Any
    wander_below: Any  # over the roughness so far
    wander_above: Any


# The network cannot leave these ranges, however strange the curve. Positive ones are on a log scale.
RANGES = Prior(
    slope=(-0.1, 1.4),
    persistence=(-0.1, 1.1),
    slope_sd=(0.004, 0.6),
    decay=(-0.3, 1.0),
    decay_sd=(0.08, 0.8),
    scatter=(0.03, 5.0),
    roughness=(0.002, 0.5),
    steadiness=(0.003, 1.0),
    shift=(-1.0, 1.0),
    level_below=(0.01, 3.0),
    level_above=(0.01, 3.0),
    future_scatter=(0.1, 3.0),
    gain_below=(0.08, 1.5),
    gain_above=(0.08, 1.0),
    wander_below=(0.05, 5.0),
    wander_above=(0.05, 5.0),
)


def traits(seen: Observed) -> dict[str, float]:
    """What the network reads. Each is about 1 in size, and 0 where it is not known."""
    near = seen.within(NEAR)
    end, rise = seen.line(seen.logs)
    misses = seen.logs[near] - end - rise * seen.places[near]
    late_slope = -seen.line(seen.logs, 2.5)[1]
    steepness = np.hypot(seen.slope, 0.005)
    loss = np.exp(seen.logs[-1])
    telling = seen.counts_rows * np.interp(np.log(seen.sizes[-1]), np.log(TELLING_SIZES), [1, 0])
    over_baseline = np.clip(loss / seen.baseline, 0.03, 3) if seen.baseline else 0.6
    found = {
        "slope": np.arcsinh(5 * seen.slope),
        "steepness": np.log(steepness / 0.1) / 1.5,
        "late slope": np.arcsinh(5 * late_slope),
        "bend": np.clip((late_slope - seen.slope) / steepness, -2, 2),
        "line above the last": np.arcsinh(10 * (end - seen.logs[-1])),
        "scatter": np.log(np.clip(misses.std(), 0.001, 0.5) / 0.03) / 1.5,
        "points": np.log(min(len(misses), 30) / 4),
        "span": min(-seen.places[near][0], 3) - 2,
        "runs": np.log(min(seen.runs, MANY_RUNS)) - 1,
        "size": telling * np.clip(np.log(seen.sizes[-1] / 500), -3, 3.5) / 1.5,
        "size unknown": 1 - telling,
        "noise": np.log(seen.noise / 0.07).clip(-2.5, 2.5),
        "noise unknown": seen.high is None,
        "loss, if bounded": np.log(max(loss, 1e-3) / 0.15) if seen.bounded else 0,
        "rests on classes": seen.family is Family.SHARE,
        "squares": seen.family is Family.SQUARES,
        "no upper limit": not seen.bounded,
        "baseline unknown": not seen.baseline,
        "loss over baseline": 1.5 * np.log(over_baseline / 0.6),
        "crowding": 2 * seen.crowding,
        "training unknown": seen.train is None,
        **_gap_traits(seen),
        **(_pilot_traits(seen, seen.squared) if seen.squared else {}),
        **(_theory_traits(seen, seen.expected) if seen.expected else {}),
    }
    return {name: float(value) for name, value in found.items()}


def _gap_traits(seen: Observed) -> dict[str, Any]:
    """The loss that is left with unlimited rows lies between the training and the test loss."""
    names = "training share", "memorises", "training slope", "gap slope"
    if seen.train is None:
        return dict.fromkeys(names, 0)
    loss = np.exp(seen.logs[-1])
    share = np.minimum(seen.train, 10 * loss) / loss
    end, rise = seen.line(share)
    last = np.clip((end + share[-1]) / 2, 0, 1.3)
    closing = seen.line(np.exp(seen.logs - seen.logs[-1]) - share)[1]
    values = 2.5 * last - 1.25, np.exp(-20 * last), np.arcsinh(6 * rise), np.arcsinh(3 * closing)
    return dict(zip(names, values, strict=True))


def _pilot_traits(seen: Observed, squared: Observed) -> dict[str, Any]:
    """What refits show, and a bare table of runs does not."""
    of_squared = traits(squared)
    return {
        "has classes": seen.classes > 0,
        "classes": np.log(np.clip(seen.classes, 2, MOST_CLASSES) / 2),
        **{f"{name}, of the squared error": of_squared[name] for name in SQUARED_TRAITS},
    }


def _theory_traits(seen: Observed, expected: Expected) -> dict[str, Any]:
    places = np.log([1 / 4, 4, 16])
    commonest = (seen.baseline or 0) * seen.bounded  # the error rate of always naming that class
    before, soon, later = expected.change(seen.sizes[-1], places)
    return {
        "expected gain": np.arcsinh(-5 * later),
        "expected gain, soon": np.arcsinh(-8 * soon),
        "expected gain, so far": np.arcsinh(5 * before),
        "expected sd": np.arcsinh(15 * expected.sds(seen.sizes[-1], places)[:, -1].mean()),
        "features a row": np.clip(np.log(expected.width), -5, 3) / 2,
        "classes": -np.log(max(1 - commonest, 0.01)) / 2,
        "skewness": 4 * np.clip(expected.skewness, 0, 1),
    }


def respond(values: Any, hidden: Any, outputs: Any, xp: Any = np) -> Prior:
    """From the `traits`' values, through one layer of tanh units. Each layer's last row is its bias."""
    units = xp.tanh(values @ hidden[:-1] + hidden[-1])
    shares = (1 + xp.tanh(units @ outputs[:-1] + outputs[-1])) / 2
    found = []
    for place, (low, high) in enumerate(RANGES):
        share = shares[..., place, None]
        found.append(low * (high / low) ** share if low > 0 else low + (high - low) * share)
    return Prior(*found)


@cache
def shipped_weights() -> dict[str, Any]:
    return json.loads(resources.files(__package__).joinpath("prior.json").read_text(encoding="utf-8"))


def network_name(seen: Observed) -> str:
    """Which of the networks in prior.json reads this curve."""
    if seen.expected:
        return "with a theory"
    return "pilot" if seen.squared else "alone"


def prior_of(seen: Observed, weights: dict[str, Any]) -> Prior:
    network = weights[network_name(seen)]
    found = traits(seen)
    hidden = np.array([network["hidden"][name] for name in [*found, "bias"]])
    outputs = np.transpose([network["outputs"][name] for name in Prior._fields])
    return respond(np.array([*found.values()]), hidden, outputs)
