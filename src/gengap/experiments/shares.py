"""How much of a trained network's gap is its last layer's, as `analyze` would split it."""

from gengap.arrays import Array
from gengap.errors import InputError
from gengap.gap.network import diagnose
from gengap.intake import Request, take_in
from gengap.learners.base import Settings
from gengap.learners.choice import open_learner

SHARES = ("refitted_gap", "last_layer_gap", "feature_gap")


def split_gap(training: tuple[Array, Array], test: tuple[Array, Array], power: float) -> dict[str, float]:
    """From the last layer's inputs and the labels, over T. Empty where there are too few rows to tell."""
    request = Request(
        train=training, test=test, task="regression", options={"copies": "separate", "split": "random"}
    )
    try:
        rows = take_in(request)
        assert rows.test is not None
        rows.train.check_can_hold_out()
        fit = open_learner("ridge").fit(rows.train, Settings(metric=rows.metric))
        split = diagnose(fit, rows.test, None)
    except InputError:
        return {}
    return {name: getattr(split, name) / power for name in SHARES}
