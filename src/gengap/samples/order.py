"""Does the order of the rows matter? If so they are not independent draws, and held-out figures are too kind.

Each test asks whether rows that lie close together in the file are more alike than a shuffle would make
them: in their inputs, in their residuals, or in the two together, which is a drift in the weights.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy import special

from gengap.arrays import Array, squared_norms
from gengap.errors import Caution, listing, option
from gengap.rows.base import Rows
from gengap.rows.passes import Workers, on_sample
from gengap.samples.dataset import Dataset
from gengap.samples.targets import Targets

FEWEST_ROWS = 40
MOST_ROWS = 800
MOST_CELLS = 2e6
# Six tests are made, and together they should alarm on under 1% of shuffled data sets.
NEIGHBOUR_DEVIATIONS = 3.8
TREND_CHANCE = 3e-4
WAVES = 2  # a drift is looked for in the slowest cosines over the file


def _sample(rows: int, width: int) -> Array:
    """Evenly spread runs of four consecutive rows."""
    most = int(np.clip(MOST_CELLS / width, 200, MOST_ROWS))
    if rows <= most:
        return np.arange(rows)
    starts = np.linspace(0, rows - 4, most // 4).astype(int)
    return np.unique(starts[:, None] + np.arange(4))


def _likeness(values: Array) -> Array:
    """Products of centred rows, with long rows shortened so that no outlier decides."""
    values = values - values.mean(0)
    lengths = np.sqrt(squared_norms(values))
    typical = np.sqrt(np.mean(lengths**2))
    if not typical:
        return np.zeros((len(values), len(values)))
    values = values / np.maximum(lengths, typical)[:, None]
    return values @ values.T


def _standardised(x: Array) -> Array:
    x = np.where(np.isfinite(x), x, np.nan)
    x = x[:, ~np.isnan(x).all(0)]
    x = np.nan_to_num(x - np.nanmean(x, axis=0))
    reach = np.abs(x).max(0)
    x = x[:, reach > 0] / reach[reach > 0]
    return x / np.maximum(x.std(0), 0.2)  # a rare category is not blown up


def _residuals(inputs: Array, y: Array) -> Array:
    """Of a linear fit that is too stiff to memorise."""
    stiffness = max(np.trace(inputs) / len(y), 1e-12)
    return stiffness * np.linalg.solve(inputs + stiffness * np.eye(len(y)), y - y.mean(0))


def _centred(products: Array) -> Array:
    means = products.mean(0)
    return products - means - means[:, None] + means.mean()


def _neighbours_are_alike(products: Array, adjacent: Array) -> bool:
    rows = len(products)
    mean = (products.sum() - np.trace(products)) / (rows * (rows - 1))
    square = (np.vdot(products, products) - products.diagonal() @ products.diagonal()) / (rows * (rows - 1))
    pairs = products.diagonal(1)[adjacent] - mean
    # The pairs' own spread guards against a few large products, as rare categories give.
    spread = np.sqrt(len(pairs) * max(square - mean**2, pairs.var()))
    return bool(pairs.sum() > NEIGHBOUR_DEVIATIONS * spread > 0)


def _drifts(products: Array, waves: Array) -> bool:
    """Under a shuffle the power in the waves is a weighted χ², taken here by its first three cumulants."""
    rows = len(products)
    first = np.trace(products) / (rows - 1)
    if first < 1e-12:
        return False
    square = products @ products
    second = np.trace(square) / rows**2 - first**2 / (rows - 1)
    third = np.vdot(square, products) / rows**3
    if second <= 1e-9 * first**2:
        return False
    power = np.trace(waves.T @ products @ waves)
    freedom = WAVES * max(second**3 / third**2, 1)
    deviation = (power - WAVES * first) / np.sqrt(2 * WAVES * second)
    return bool(special.chdtrc(freedom, max(freedom + deviation * np.sqrt(2 * freedom), 0)) < TREND_CHANCE)


def _finding(chosen: Array, targets: Targets, sample: Rows) -> str | None:
    """`sample` and `targets` are of the `chosen` rows."""
    inputs = _likeness(_standardised(sample.sketch(np.arange(len(sample)))))
    residuals = _likeness(_residuals(inputs, targets.matrix()))
    kinds = [_centred(products) for products in (inputs, residuals, inputs * residuals)]
    places = (np.arange(len(chosen)) + 0.5) / len(chosen)
    waves = np.sqrt(2 / len(chosen)) * np.cos(np.pi * places[:, None] * np.arange(1, WAVES + 1))
    if any(_neighbours_are_alike(products, np.diff(chosen) == 1) for products in kinds):
        return "Consecutive rows are alike"
    if any(_drifts(products.astype(np.float32), waves) for products in kinds):
        return "The rows drift from the start of the data to its end"
    return None


def cautions(data: Dataset, targets: Targets, workers: Workers | None = None) -> Iterator[Caution]:
    """For rows with no declared groups."""
    if data.identifiers:
        yield Caution(
            "repeated-identifier",
            f"{listing(data.identifiers)} names the same thing in several rows. If new rows will be of other "
            f"ones, held-out figures are too good unless you give {option('groups', data.identifiers[0])}.",
        )
    if len(data) < FEWEST_ROWS:
        return
    chosen = _sample(len(data), data.inputs.width)
    if finding := on_sample(data.inputs, chosen, partial(_finding, chosen, targets.select(chosen)), workers):
        yield Caution(
            "ordered-rows",
            f"{finding}, so they may not be independent draws, and held-out figures may be too good. If rows "
            f"belong together, give {option('groups')}; if they are in order of time, test on later ones.",
        )
