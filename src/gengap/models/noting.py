"""Decisions about a model."""

from typing import Any

from gengap.errors import option
from gengap.notes import Decision, decisions


def record(decision: Decision) -> None:
    """Record a decision once, although each batch and each worker makes it again."""
    if decision not in decisions():
        decisions().append(decision)


def note(wording: str, /, **facts: Any) -> None:
    record(Decision("model", wording, facts))


def note_features(where: str, width: int) -> None:
    wording = "Features: {where}, {width:,} wide. {layer} chooses another."
    record(Decision("model-features", wording, {"where": where, "width": width, "layer": option("layer")}))
