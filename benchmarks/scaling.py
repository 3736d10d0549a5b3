"""Each command's time and peak memory at a usual size and at ten times that, start-up included.

python benchmarks/scaling.py [NAME...]
"""

import contextlib
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from timing import in_fresh_process, seconds

import gengap

rng = np.random.default_rng(0)


def arrays(name, rows, features):
    x = (
        rng.standard_normal((rows, features), np.float32)
        * np.arange(1, features + 1, dtype=np.float32) ** -0.5
    )
    np.save(f"{name}_X.npy", x)
    np.save(f"{name}_y.npy", np.tanh(x[:, 0]) + np.random.default_rng(rows).normal(0, 0.3, rows))
    return f"{name}_X.npy"


def table(rows):
    frame = pd.DataFrame(rng.normal(size=(rows, 20)).round(4)).add_prefix("x")
    frame.assign(kind=rng.choice(list("abcde"), rows), y=rng.normal(size=rows)).to_csv("t.csv", index=False)
    return "t.csv"


def shifted(rows):
    """With a test set in which one column has other units, so that every cause is sought."""
    frame = pd.read_csv(table(rows + rows // 4))
    frame["y"] += frame.x0 + frame.x1**2
    frame[rows:].assign(x0=frame.x0 * 10).to_csv("new.csv", index=False)
    frame[:rows].to_csv("t.csv", index=False)
    return "analyze t.csv --test new.csv"


def dated(rows):
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(1000, size=rows), "D")
    pd.read_csv(table(rows)).assign(day=days).to_csv("t.csv", index=False)
    return "analyze t.csv --target y"


def predictions(rows):
    label = rng.integers(2, size=rows)
    new, old = (1 / (1 + np.exp(1 - 2 * label + rng.normal(size=rows))) for _ in range(2))
    pd.DataFrame({"label": label, "new": new, "old": old}).to_csv("p.csv", index=False)
    return "audit p.csv --predicted new --against old --metric roc_auc"


def network():
    weights = [rng.normal(0, 0.1, shape) for shape in [(64, 64), (1, 64)]]
    gengap.Network(weights, [np.zeros(64), np.zeros(1)], "relu").save("net.safetensors")
    return "--model net.safetensors"


def compared(rows):
    first, second = arrays("a", rows, 512), arrays("b", rows, 256)
    return f"compare {first} {second} --labels a_y.npy"


def sweep(runs):
    Path("s.toml").write_text(
        f'teacher = "linear"\nstudent = "lazy"\nsize = 1000\nwidth = 50\nseeds = {runs}'
    )
    return "sweep s.toml"


CASES = {  # the usual size, and the command at a size
    "analyze": (20_000, lambda n: f"analyze {arrays('a', n, 256)}"),
    "table": (20_000, lambda n: f"analyze {table(n)}"),
    "causes": (10_000, shifted),
    "time": (10_000, dated),
    "audit": (100_000, predictions),
    "wide": (10_000, lambda n: f"analyze {arrays('a', 500, n)}"),
    "forecast": (1000, lambda n: f"forecast {arrays('a', n, 512)}"),
    "compare": (1000, compared),
    "embed": (50_000, lambda n: f"embed {arrays('a', n, 64)} {network()} --out f.npz"),
    "certify": (3000, lambda n: f"certify {arrays('a', n, 64)} --test {arrays('b', n // 5, 64)} {network()}"),
    "construct": (100, lambda n: f"construct {arrays('a', n, 2000)} --widths 64,32 --out n.safetensors"),
    "sweep": (100, sweep),
}

if __name__ == "__main__":
    took = seconds(lambda: subprocess.check_output([Path(sys.executable).with_name("gengap"), "--help"]), 5)
    print(f"--help: {took:.2f} s")
    for name in sys.argv[1:] or CASES:
        usual, command = CASES[name]
        for size in (usual, 10 * usual):
            with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
                code = f"from gengap.cli import main\nmain({command(size).split()}, standalone_mode=False)"
                print(
                    "{} at {:,}: {:.1f} s, {:.0f} MB".format(name, size, *in_fresh_process(code)), flush=True
                )
