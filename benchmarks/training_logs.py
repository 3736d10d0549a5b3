"""How often `extrapolate` finds where a run turns, on simulated logs of which half do.

    python benchmarks/training_logs.py [--runs 200] [--seed 1]

A run has 10 to 200 evaluations, and noise of 0.5% to 4% of its loss: independent, correlated, heavy-tailed or
with spikes. One that turns ends 15% to 100% above its best. The others still improve, or level off.
"""

import argparse
from collections import Counter

import numpy as np

import gengap

NOISES = ("independent", "correlated", "heavy-tailed", "spikes")


def true_curve(rng: np.random.Generator, turns: bool) -> np.ndarray:
    count = round(np.exp(rng.uniform(np.log(10), np.log(200))))
    time = np.arange(1, count + 1) / count
    shapes = [
        np.exp(-time / rng.uniform(0.03, 0.3)),
        (count * time) ** -rng.uniform(0.3, 1),
        np.exp(-time / 0.1) + 0.2 * (time < 0.5) + 0.05 * (time < 0.75),  # the learning rate drops twice
    ]
    curve = 1 + rng.uniform(0.5, 3) * shapes[rng.integers(len(shapes))]
    if not turns:
        return curve
    start = int(rng.uniform(0.1, 0.7) * count)
    later = np.linspace(0, 1, count - start) ** rng.uniform(0.6, 2)
    return np.r_[curve[:start], curve[start] * (1 + rng.uniform(0.15, 1) * later)]


def noise(rng: np.random.Generator, kind: str, count: int) -> np.ndarray:
    values = rng.standard_t(3, count) / np.sqrt(3) if kind == "heavy-tailed" else rng.normal(size=count)
    if kind == "correlated":
        for step in range(1, count):
            values[step] = 0.7 * values[step - 1] + np.sqrt(1 - 0.7**2) * values[step]
    if kind == "spikes":
        values += (rng.random(count) < 0.05) * rng.exponential(8, count)
    return rng.uniform(0.005, 0.04) * values


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    given = parser.parse_args()
    rng = np.random.default_rng(given.seed)
    runs: Counter[tuple[bool, str]] = Counter()
    found: Counter[tuple[bool, str]] = Counter()
    regrets = []
    for number in range(given.runs):
        turns, kind = number % 2 == 0, NOISES[number // 2 % len(NOISES)]
        curve = true_curve(rng, turns)
        logged = 0.3 * curve * np.exp(noise(rng, kind, len(curve)))
        best_at = gengap.extrapolate({"epoch": np.arange(len(curve)) + 1, "val_loss": logged}).best_at
        for key in ((turns, kind), (turns, "all")):
            runs[key] += 1
            found[key] += best_at is not None
        if turns and best_at is not None:
            regrets.append(curve[best_at - 1] / curve.min() - 1)
    for kind in (*NOISES, "all"):
        turning, others = (f"{found[turns, kind]} of {runs[turns, kind]}" for turns in (True, False))
        print(f"{kind}: found in {turning} that turn, and in {others} that do not")
    print(
        "True loss at best_at over the least: median {:.1%}, 90% under {:.1%}".format(
            *np.quantile(regrets, [0.5, 0.9])
        )
    )


if __name__ == "__main__":
    main()
