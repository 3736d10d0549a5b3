"""A user's grid of runs, from a TOML file."""

import math
import tomllib
from pathlib import Path
from typing import Any

from gengap import limits
from gengap.errors import InputError, first_line, listing
from gengap.experiments.activations import ACTIVATIONS
from gengap.experiments.runs import DEFAULTS, LAST_WIDTHS, PLAIN, SYNTHETIC, Run, Surroundings, grid
from gengap.formats.contents import read_bytes, read_text

_WORDS = {"teacher": (*SYNTHETIC, "mnist"), "student": tuple(DEFAULTS), "activation": ("relu", *ACTIVATIONS)}
_WHOLE = {  # the least and the greatest
    "size": (2, 10**9),
    "width": (1, limits.SQUARE_SIDE),
    "seed": (0, 2**63 - 1),
    "dimension": (1, limits.SQUARE_SIDE),
    "teacher_width": (1, limits.SQUARE_SIDE),
    "depth": (1, 100),
    "inner_width": (1, limits.SQUARE_SIDE),
    "epochs": (1, 10**9),
    "plateau": (1, 10**6),
    "batch_size": (2, 10**9),
    "test_size": (1, 10**9),
}
_REAL = ("ridge", "weight_decay", "learning_rate")
_SWITCHES = ("biases", "annealing", "bfloat16")
KEYS = (*_WORDS, *_WHOLE, *_REAL, "label_noise", *_SWITCHES)


def _value(name: str, value: Any) -> Any:
    if name in _WORDS:
        if not isinstance(value, str) or value.lower() not in _WORDS[name]:
            raise InputError(f"{name} must be one of {listing(_WORDS[name], 9)}, not {value!r:.60}.")
        return value.lower()
    if name in _SWITCHES:
        if not isinstance(value, bool):
            raise InputError(f"{name} must be true or false, not {value!r:.60}.")
        return value
    if name == "label_noise":
        if type(value) not in (int, float) or not 0 <= value <= 1:
            raise InputError(f"{name} must be a share from 0 to 1, not {value!r:.60}.")
        return float(value)
    least, greatest = _WHOLE.get(name, (0, 1e300))
    if type(value) not in (int, float) or not least <= value <= greatest or (name in _WHOLE and value % 1):
        kind = (
            f"a whole number from {least} to {greatest:,}" if name in _WHOLE else "a finite number, 0 or more"
        )
        raise InputError(f"{name} must be {kind}, not {value!r:.60}.")
    return int(value) if name in _WHOLE else float(value)


def _axes(content: dict[str, Any]) -> dict[str, list[Any]]:
    axes: dict[str, list[Any]] = {}
    for key, given in content.items():
        name = key.lower().replace("-", "_")
        name = next((known for known in KEYS if name in (known, f"{known}s", f"{known}es")), "")
        if not name:
            raise InputError(f"{key!r:.60} is not a setting. The settings are {listing(KEYS, len(KEYS))}.")
        if name in axes:
            raise InputError(f"{name} is given twice, the second time as {key!r}.")
        if key.lower() == "seeds" and type(given) is int:  # a count
            _check_count(given)
            given = list(range(given))
        axes[name] = list(
            dict.fromkeys(_value(name, one) for one in (given if isinstance(given, list) else [given]))
        )
        if not axes[name]:
            raise InputError(f"{key} has no values.")
    if absent := [name for name in ("teacher", "student", "size") if name not in axes]:
        raise InputError(f"It does not give {listing(absent)}.")
    return {"seed": [0], **axes}


def _check_count(count: int) -> None:
    limits.check(
        min(count, 10**100), limits.SWEEP_RUNS, "The number of runs", "Split the grid over several files."
    )


def _check_run(run: Run) -> None:
    if (run.teacher == "mnist") != (run.student in LAST_WIDTHS):
        raise InputError(
            f"The student {run.student!r} cannot learn from {run.teacher!r}: 'mnist' goes with "
            f"{listing(LAST_WIDTHS)}, and the other teachers with the other students."
        )
    if run.student == "trained":
        assert run.dimension and run.test_size
        cells = (run.size + run.test_size) * (run.dimension + (run.teacher_width or 0))
        limits.check(
            8 * cells, limits.BYTES_IN_MEMORY, "The size in bytes of one run's rows", "Use a smaller size."
        )
    if run.inner_width and run.depth:
        cells = run.inner_width**2 * (run.depth - 2)
        limits.check(
            8 * cells, limits.BYTES_IN_MEMORY, "The size in bytes of a student", "Use a smaller depth."
        )


def parse(text: str) -> tuple[list[Run], float]:
    """Every combination of the settings, and the seconds between checkpoints."""
    try:
        content = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"It is not valid TOML: {first_line(error)}.") from error
    seconds = _value("checkpoint_seconds", content.pop("checkpoint_seconds", Surroundings.checkpoint_seconds))
    axes = _axes(content)
    _check_count(math.prod(map(len, axes.values())))
    runs = grid(**axes)
    for run in runs:
        _check_run(run)
    used = {name for run in runs for name in run.settings}
    if not {"lazy", "trained"} & set(axes["student"]):
        used.discard("width")
    used |= {name for student in axes["student"] for name in DEFAULTS[student] if name in PLAIN}
    if unused := [name for name in axes if name not in used]:
        raise InputError(f"Leave out {listing(unused)}, which would change none of these runs.")
    return runs, seconds


def read(path: Path) -> tuple[list[Run], float]:
    if len(read_bytes(path, 2**24 + 1)) > 2**24:
        raise InputError(f"{path} is above the limit of {2**24:,} bytes for a sweep file. Split the grid.")
    text, _ = read_text(path, None)
    try:
        return parse(text)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
