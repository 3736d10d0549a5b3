"""The claims of Chen et al., who have no figures of their own."""

import numpy as np

from gengap.experiments.findings.averages import Parts, Results, spread
from gengap.experiments.findings.shapes import Panel, Plot, Style
from gengap.experiments.findings.verdicts import Claim, Judge

ZERO = 1e-20  # a squared error that is only rounding
LINES = (
    ("test_error", "test error", 0),
    ("pointwise", "pointwise", 2),
    ("chamfer", "chamfer", 1),
    ("vc", "VC", 3),
)
STUDENTS = {"interpolating": "Constructed", "classifier": "Trained by Adam"}
SHIFT = "Distance that test inputs are moved"


def _bounds(title: str, results: Results, axis: str, label: str) -> Panel:
    styles: dict[str, Style] = {"test_error": "joined", "vc": "dashed"}
    series = [
        results.along(axis, name).series(words, colour, styles.get(name, "line"))
        for name, words, colour in LINES
    ]
    return Panel(title, label, "Error or bound", series, log_x=axis != "shift", legend="above")


def plot(parts: Parts) -> Plot:
    panels = [
        _bounds(title, parts[f"{axis}s"].where(student=student), axis, label)
        for axis, label in (("depth", "Hidden layers"), ("width", "Width"))
        for student, title in STUDENTS.items()
    ]
    decays, clusters = parts["decays"], parts["clusters"]
    constants = [
        decays.along("weight_decay", name).series(label, colour, "joined")
        for name, label, colour in (("product", "product of norms", 1), ("lipschitz", "certified", 2))
    ]
    errors, losses = (
        [
            results.along(axis, f"{name}_error").series(name, colour, "joined")
            for name, colour in (("test", 0), ("train", 4))
        ]
        for results, axis in ((decays, "weight_decay"), (clusters, "shift"))
    )
    panels += [
        Panel("Remark 3.2", "Weight decay", "Lipschitz bound", constants),
        Panel("Remark 3.2", "Weight decay", "Error", errors, log_y=False),
        _bounds("Section 1.2", parts["shifts"], "shift", SHIFT),
        Panel("Section 2.2", SHIFT, "Error", losses, log_x=False),
    ]
    reading = (
        "Forty of scikit-learn's 8 × 8 digits train each network, except in the last panel, which has three "
        "unit balls. The pointwise and chamfer bounds are certified; the VC expression is only an order of "
        "magnitude. Points are means with one standard error."
    )
    return Plot("chen", "Chen et al.: bounds and zero-loss networks", panels, 4, reading)


def _ends(results: Results, axis: str, quantity: str) -> str:
    values = results.along(axis, quantity).y
    return f"from {values[0]:.3g} to {values[-1]:.3g}"


def _could_fail(results: Results, bound: str) -> bool:
    """A bound above both errors, and above the trivial predictor's of 1, would hold without the theorem."""
    errors = np.maximum(results.column("train_error"), results.column("test_error"))
    return bool((results.column(bound) < np.maximum(errors, 1)).any())


def judge(parts: Parts) -> list[Claim]:
    shapes = parts["depths"] + parts["widths"]
    decays = parts["decays"]
    shifts = parts["shifts"]
    clusters = parts["clusters"]
    built, everything = shapes.where(student="interpolating"), sum(parts.values(), Results([]))
    scale = (
        f"{built.seeds} realisations, 40 rows, depth {built.extent('depth')}, width {built.extent('width')}"
    )
    verdict = Judge("chen", scale, True)
    slack = everything.column(lambda row: row["diameter"] / max(abs(row["gap"]), ZERO))
    looseness = built.column("chamfer") / built.column("test_error")
    change = max(np.ptp(errors := one.column("test_error")) / errors.mean() for one in built.split("seed"))
    deep, trained = (parts["depths"].where(student=student) for student in STUDENTS)
    constant, error = (decays.along("weight_decay", name).y for name in ("lipschitz", "test_error"))
    moved = shifts.column("chamfer") / shifts.column("test_error")
    inside, outside = (clusters.where(shift=pick(clusters.levels("shift"))) for pick in (min, max))
    return [
        verdict(
            "Theorem 1.2: the gap is at most the diameter bound.",
            slack.min() >= 1,
            f"In {len(slack)} runs the bound is at least {slack.min():,.0f} times the gap.",
            could_fail=_could_fail(everything, "diameter"),
        ),
        verdict(
            "Theorem 1.3: a constructed network has zero loss, and one test error at any depth and width.",
            built.column("train_error").max() < ZERO and change < 1e-6,
            f"Training errors are at most {built.column('train_error').max():.0e}; test errors differ by a "
            f"share of {change:.1g}. Trained by Adam, the test error goes "
            f"{_ends(trained, 'depth', 'test_error')} with depth.",
        ),
        verdict(
            "Theorem 1.3: its test error is at most the Chamfer bound.",
            looseness.min() >= 1,
            f"The bound is {spread(looseness, ',.0f')} times the error.",
            could_fail=_could_fail(built, "chamfer"),
        ),
        verdict(
            "Section 2: the VC expression grows with the network, although the test error does not.",
            (np.diff(deep.along("depth", "vc").y) > 0).all() and change < 1e-6,
            f"With depth it goes {_ends(deep, 'depth', 'vc')}, at a test error of "
            f"{deep.column('test_error').mean():.3g}.",
        ),
        verdict(
            "Remark 3.2: weight decay lowers the Lipschitz constant, and the test error.",
            constant[-1] < constant[0] and error[-1] < error[0],
            f"The certified constant goes {_ends(decays, 'weight_decay', 'lipschitz')}, and the test error "
            f"{_ends(decays, 'weight_decay', 'test_error')}.",
        ),
        verdict(
            "Section 1.2: the bounds hold for a test set from another distribution.",
            moved.min() >= 1,
            f"The test error goes {_ends(shifts, 'shift', 'test_error')}, and the Chamfer bound stays at "
            f"least {moved.min():,.0f} times above it. The VC expression stays at "
            f"{shifts.column('vc').mean():.3g}.",
            could_fail=_could_fail(shifts, "chamfer"),
        ),
        Judge("chen", f"{clusters.seeds} realisations, {clusters.extent('size')} rows in 3 balls", True)(
            "Section 2.2: a small network has zero loss on the clusters, but not off them.",
            inside.column("test_error").max() < ZERO < outside.column("test_error").min(),
            f"The error is at most {inside.column('test_error').max():.0e} on new points in the clusters, "
            f"and {outside.column('test_error').mean():.3g} on the farthest moved.",
        ),
    ]
