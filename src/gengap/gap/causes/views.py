"""Two views of the same rows: numbers by which sets may be compared, and columns that a person can name.

For a table both are the table itself.
"""

from dataclasses import replace

from gengap.rows.base import ArrayRows, Rows
from gengap.samples.samples import Samples


def _with_inputs(samples: Samples, inputs: Rows) -> Samples:
    return replace(samples, inputs=inputs, features=(), given=None, texts=None, words=None, has_missing=False)


def neutral(samples: Samples) -> Samples:
    """The samples with inputs that were not fitted to the training rows, for a fair comparison of sets.

    A published backbone's features are such. Any other model may have been trained on these rows, and a
    vocabulary of word weights was chosen by them.
    """
    media = samples.media
    if media is None:
        return described(samples)
    if media.reading.by_pretrained:
        return samples
    inputs = ArrayRows(media.plain_features())
    return replace(_with_inputs(samples, inputs), raw=inputs)


def described(samples: Samples) -> Samples:
    """The samples with inputs that a person can name: media properties, or the model's raw inputs.

    Its `raw` is None if the inputs have names for the user. A model's features have none.
    """
    raw = samples.raw
    if samples.media is not None:
        features, values = samples.media.properties()
        return replace(_with_inputs(samples, ArrayRows(values)), features=features, raw=None)
    if raw is None or not raw.is_numeric:
        return samples
    are_own_columns = len(raw.shape) == 2 and samples.target is None  # a table's were coded on their way in
    return replace(_with_inputs(samples, raw.flat()), raw=None if are_own_columns else raw)
