"""The runs behind each figure, at each scale.

`paper` has the captions' settings and Appendix B's protocol. The paper does not list its grids of
sizes, so those are ours. `standard` differs from it only where a student is trained by Adam.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from gengap.experiments.runs import Run, combinations, grid

PRESETS = ("quick", "standard", "paper")
TEACHERS = ("linear", "quadratic", "hidden")
Plan = dict[str, list[Run]]  # a name for each part of a figure
Pick = Callable[[Any, Any, Any], Any]  # of the values for quick, standard and paper


def _fig1(pick: Pick) -> Plan:
    sizes = [1000, 2000, 4000, 10_000, 20_000, 40_000, 100_000]
    seeds, fewer = range(pick(4, 50, 50)), range(pick(3, 20, 20))
    widths = pick([50, 100, 200, 400], *[[50, 100, 200, 400, 600, 800]] * 2)
    return {
        "sizes": grid(seeds, sizes, teacher=TEACHERS, student="lazy"),
        "dimensions": grid(
            seeds,
            pick([4000, 10_000], *[[4000, 10_000, 20_000]] * 2),
            teacher="linear",
            student="lazy",
            dimension=[50, 100, 200, 400, 800, 1600, 3200, 6400],
        ),
        "widths": [
            run
            for teacher, size in zip(TEACHERS, (20_000, 40_000, 80_000), strict=True)
            for run in grid(fewer, size, teacher=teacher, student="lazy", width=widths)
        ],
    }


def _decides_on_bound(run: Run) -> bool:
    """Eq. 11 is judged at the largest size, where a student that fits its teacher is far under it."""
    fits = run.teacher == "linear" or (run.teacher, run.depth, run.biases) == ("quadratic", 1, True)
    return run.size == 40_000 and not fits


def _fig2(pick: Pick) -> Plan:
    plan: Plan = {"sizes": [], "widths": []}
    small = [300, 1000, 3000, 10_000]
    sizes = pick([*small[:2], 10_000, 15_000], [*small, 40_000], [100, *small, 20_000, 40_000, 100_000])
    widths = pick([25, 100], [25, 100], [25, 50, 100, 200, 400, 800])
    for depth, epochs in [(1, pick(1000, 30_000, 30_000)), (2, pick(300, 2000, 30_000))]:
        shared = {"teacher": TEACHERS, "student": "trained", "depth": depth, "epochs": epochs}
        shared["biases"] = [True, False]
        plan["sizes"] += grid(range(pick(1, 1, 50)), sizes, **shared)
        plan["widths"] += grid(range(pick(1, 1, 20)), pick(10_000, 40_000, 40_000), **shared, width=widths)
    for runs in plan.values():
        decisive = list(filter(_decides_on_bound, runs))
        runs += [replace(run, seed=seed) for run in decisive for seed in pick([], [1, 2], [])]
    return plan


def _fig3(pick: Pick) -> Plan:
    """Annealing brings the training error down in a few epochs. The paper waits for it at a constant rate."""
    protocol = pick(
        {"epochs": 4, "plateau": 1, "batch_size": 32, "test_size": 250},
        {"epochs": 15, "plateau": 1, "batch_size": 64, "annealing": True, "bfloat16": True},
        {},
    )
    seeds = range(pick(1, 1, 3))
    whole = [1000, 3000, 10_000, 30_000, 60_000]
    sizes = pick([64, 192], [1250, 2500, 5000], whole)
    larger = pick([], [10_000, 20_000], [])
    resnet = {"teacher": "mnist", "student": "resnet18", **protocol}
    others = resnet | {"student": ["densenet121", "vgg11"]}
    noisy = resnet | {"label_noise": 0.2, "learning_rate": pick(1e-4, 3e-4, 1e-4)}
    return {
        "sizes": grid(seeds, [*sizes, *larger], **resnet) + grid(seeds, sizes, **others),
        "noisy": grid(seeds, pick(sizes, [5000, *larger], whole), **noisy),
    }


def _fig4(pick: Pick) -> Plan:
    shared = {"teacher": TEACHERS, "student": "trained", "depth": [1, 2], "history": 300}
    return {"curves": grid(0, pick(1000, 2000, 40_000), **shared, epochs=pick(3000, 30_000, 30_000))}


def _fig5(_pick: Pick) -> Plan:
    sizes = [digit * 10**power for power in range(1, 6) for digit in (1, 2, 5)]
    return {"sizes": grid(0, [*sizes, 10**6], teacher=TEACHERS, student="trivial")}


def _fig6(pick: Pick) -> Plan:
    sizes = [2000, 4000, 10_000, 20_000, *pick([], [40_000], [40_000])]
    dimensions = [50, 200, 800, 3200]
    return {
        "sizes": grid(range(pick(3, 50, 50)), sizes, teacher=TEACHERS, student="lazy", dimension=dimensions)
    }


def _chen(pick: Pick) -> Plan:
    """Forty digits are fewer than their 64 pixels, as Theorem 1.3 needs."""
    built = Run("digits", "interpolating", 40, 32, 0, dimension=64, depth=2, test_size=1000)
    adam = {"learning_rate": 1e-3, "weight_decay": 1e-5, "epochs": pick(2000, 10_000, 30_000), "plateau": 1}
    trained = replace(built, student="classifier", **adam)
    balls = Run("clusters", "collapsing", 3000, 5, 0, dimension=5, depth=3, test_size=3000)

    def vary(*bases: Run, **axes: Any) -> list[Run]:
        choices = list(combinations(seed=range(pick(3, 10, 20)), **axes))
        return [replace(base, **choice) for base in bases for choice in choices]

    return {
        "depths": vary(built, trained, depth=[1, 2, 4, 8, 16]),
        "widths": vary(built, trained, width=[10, 16, 32, 64]),
        "decays": vary(trained, weight_decay=[1e-6, 1e-5, 1e-4, 1e-3, 1e-2]),
        "shifts": vary(built, shift=[0.0, 1.0, 2.0, 4.0, 8.0, 16.0]),
        "clusters": vary(balls, shift=[0.0, 1.0, 2.0, 4.0, 8.0, 16.0]),
    }


def _limits(pick: Pick) -> Plan:
    few, many = range(pick(2, 3, 20)), range(pick(10, 50, 50))
    narrow = {"student": "trained", "depth": 2, "inner_width": 256, "width": [4, 8, 16, 32, 64]}
    narrow["epochs"] = pick(1000, 5000, 30_000)
    lazy = {"teacher": "quadratic", "student": "lazy", "width": 200}
    return {
        "random": grid(few, 1000, teacher="random", **narrow),
        "narrow": grid(few, 1000, teacher="hidden", **narrow),
        "finite": grid(
            many, [130, 160, 200, 300, 500, 1000, 3000], teacher="random", student="lazy", width=100
        ),
        "printed": grid(many, 100, **lazy, ridge=[0.01, 0.1, 1.0, 3.0, 10.0, 30.0, 100.0, 1000.0]),
        "ridges": grid(many, [200, 400, 2000], **lazy, ridge=[1e-4, 1e-3, 1e-2, 1e-1]),
        "decays": grid(
            few,
            2000,
            teacher="linear",
            student="trained",
            weight_decay=[1e-7, 1e-6, 1e-5, 1e-4],
            epochs=pick(3000, 30_000, 30_000),
        ),
    }


_PLANS = {
    "fig1": _fig1,
    "fig2": _fig2,
    "fig3": _fig3,
    "fig4": _fig4,
    "fig5": _fig5,
    "fig6": _fig6,
    "chen": _chen,
    "limits": _limits,
}


def runs_of(plan: Plan) -> list[Run]:
    return [run for part in plan.values() for run in part]


def plan(figure: str, preset: str) -> Plan:
    return _PLANS[figure](lambda *values: values[PRESETS.index(preset)])
