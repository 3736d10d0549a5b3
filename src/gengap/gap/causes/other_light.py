"""The new images are darker, brighter or flatter. The repair gives them the training images' light."""

from dataclasses import replace

from gengap.gap.advice.action import Advice
from gengap.gap.causes.conversions import LARGE
from gengap.gap.causes.editing import EditFinding, repair_by
from gengap.gap.causes.finding import Finding
from gengap.gap.causes.inputs import Comparison
from gengap.gap.causes.state import State
from gengap.gap.causes.table import Table
from gengap.gap.causes.unseen_inputs import KIND as UNSEEN_INPUTS
from gengap.media.edits import Relight
from gengap.media.images import Images

LIGHT = ("brightness", "contrast")
LEAST_OFFSET = 0.05  # of white; with less, a factor alone is the simpler repair


def _mean_and_deviation(table: Table) -> tuple[float, float]:
    """The mean and the standard deviation of the pixels, averaged over the images."""
    names = [feature.name for feature in table.features]
    brightness, contrast = (table.values[:, names.index(name)] for name in LIGHT)
    return float(brightness.mean()), float((brightness * contrast).mean())


def relighting(inputs: Comparison) -> Relight | None:
    """The edit that gives the new images the light of the old ones, if that is what changed most."""
    old = inputs.old.table
    if not inputs.moved or old.features[inputs.moved[0].column].name not in LIGHT:
        return None
    (mean, deviation), (new_mean, new_deviation) = map(_mean_and_deviation, (old, inputs.table))
    if min(mean, deviation, new_mean, new_deviation) <= 0:
        return None
    gain = float(f"{deviation / new_deviation:.2g}")
    offset = round(mean - gain * new_mean, 2)
    return Relight(gain, offset) if abs(offset) >= LEAST_OFFSET else Relight(float(f"{mean / new_mean:.2g}"))


def _instruction(edit: Relight) -> str:
    offset = f", and {'add' if edit.offset > 0 else 'subtract'} {abs(edit.offset):.0%} of white"
    return f"In the new images, multiply every pixel by {edit.gain:g}{offset if edit.offset else ''}."


def find(state: State) -> Finding | None:
    """Find a change of lighting.

    Other subjects can be darker by nature. So the repair must clearly help, or be large and do no clear harm.
    """
    media = state.test.media
    if not isinstance(media, Images):
        return None
    inputs = Comparison.of(state)
    edit = relighting(inputs)
    repair = None if edit is None else repair_by(edit, media, edits_training=False)
    if edit is None or repair is None:
        return None
    before, after = (one.tested.mean_of(one.tested.scores.losses) for one in (state, state.repaired(repair)))
    is_evident = max(edit.gain, 1 / edit.gain) > LARGE and not (after - before).is_clear(after.value)
    if not (is_evident or (before - after).is_clear(after.value)):
        return None
    facts = inputs.facts()
    facts |= {"columns": facts["columns"][:1], "share": 1.0}
    old, new = (_mean_and_deviation(table)[0] for table in (inputs.old.table, inputs.table))
    how = "darker" if new < old else "brighter"
    if facts["columns"] == ("contrast",):
        how = "flatter" if edit.gain > 1 else "harsher"
    advice = Advice("repair_inputs", _instruction(edit), columns=facts["columns"])
    return EditFinding(
        f"the test images are {how} ({facts['finding']})", facts, repair, advice=advice, edit=edit
    )


KIND = replace(UNSEEN_INPUTS, find=find)
