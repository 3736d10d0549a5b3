"""Speed and memory of the analysis, beside scikit-learn and a bare matrix product.

python benchmarks/analyze_speed.py [analysis] [moments] [forecast] [large]
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from sklearn.linear_model import RidgeCV
from sklearn.model_selection import learning_curve
from timing import in_fresh_process, seconds, side_by_side

import gengap


def features(rows, seed=0):
    """512 ReLU features with a decaying spectrum, and 10 classes."""
    fixed, rng = np.random.default_rng(0), np.random.default_rng([1, seed])
    centres, mixing = fixed.normal(size=(10, 64)), fixed.normal(size=(64, 512)) / np.arange(1, 65)[:, None]
    y = rng.integers(10, size=rows)
    return np.maximum((0.5 * centres[y] + rng.normal(size=(rows, 64))) @ mixing, 0), y


def analysis():
    x, y = features(20_000)
    ours = seconds(lambda: gengap.analyze((x, y)), 3)
    peer, sizes = RidgeCV(np.logspace(-3, 5, 17)), np.linspace(0.1, 1, 8)
    theirs = seconds(lambda: learning_curve(peer, x, np.eye(10)[y], train_sizes=sizes, cv=5))
    print(
        f"20,000 × 512: analyze {ours:.2f} s, learning_curve(RidgeCV) {theirs:.1f} s: {theirs / ours:.1f}× "
        "faster"
    )


def moments():
    x, y = features(100_000)
    for label, offset in [("", 0), (", offset by 1e8", 1e8)]:
        moved, targets = x + offset, np.eye(10)[y]
        ours, bare = side_by_side(lambda: gengap.Moments.from_data(moved, targets), lambda: x.T @ x, 7)  # noqa: B023
        print(
            f"100,000 × 512{label}: moments {ours:.3f} s, X.T @ X {bare:.3f} s: {bare / ours:.0%} of its rate"
        )


def forecast():
    x, y = features(1000)
    print(f"1,000 × 512: forecast {seconds(lambda: gengap.forecast(x, y), 3):.2f} s")


def large():
    results = []
    for rows in 200_000, 2_000_000:
        with tempfile.TemporaryDirectory() as folder:
            path, labels = Path(folder) / "X.npy", []
            stored = np.lib.format.open_memmap(path, "w+", np.float32, (rows, 512))
            for start in range(0, rows, 50_000):
                stored[start : start + 50_000], y = features(50_000, start)
                labels.append(y)
            stored.flush()
            np.save(path.with_name("y.npy"), np.concatenate(labels))
            results.append(in_fresh_process(f"import gengap; gengap.analyze({str(path)!r})"))
        print(f"{rows:,} × 512 .npy: {results[-1][0]:.1f} s, {results[-1][1]:.0f} MB")
    print(f"ten times the rows take {results[1][0] / results[0][0]:.1f}× the time")


if __name__ == "__main__":
    for name in sys.argv[1:] or ["analysis", "moments", "forecast", "large"]:
        globals()[name]()
