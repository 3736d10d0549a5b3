"""A test set whose target is on another scale, which no column of the inputs explains."""

from typing import Any

import numpy as np

from gengap.samples.samples import Samples

OTHER_SCALE = 5  # between the two sets' spreads; a changed relation seldom comes near


def target_facts(train: Samples, test: Samples) -> dict[str, Any] | None:
    """Of the step `changed_relation`."""
    if train.targets.classes or train.targets.outputs > 1:
        return None
    before, after = (np.quantile(one.targets.values, [0.1, 0.5, 0.9]) for one in (train, test))
    narrow, wide = sorted([np.ptp(before), np.ptp(after)])
    if not 0 < OTHER_SCALE * narrow < wide:
        return None
    finding = (
        f"since the target's median is {after[1]:,.6g}, against {before[1]:,.6g} in training, as if it were "
        "in other units"
    )
    return {"columns": (train.target,) if train.target else (), "finding": finding, "of_target": True}
