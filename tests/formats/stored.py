"""What a release stores and exposes. `python tests/formats/stored.py FOLDER` writes a set of samples."""

import inspect
import json
import sys
from pathlib import Path

import numpy as np
from click.testing import CliRunner

import gengap
from gengap.cli import main
from gengap.experiments import sweep_file
from gengap.experiments.engine import perform
from gengap.experiments.runs import Surroundings
from gengap.learners import kept
from gengap.learners.training import Outcome
from gengap.metrics.scores import Scores

X = np.sin(np.arange(180.0) ** 2).reshape(60, 3)
Y = (X[:, 0] + X[:, 1] ** 2 > 0.4).astype(int)
WEIGHTS = [np.array([[1.0, -1, 0], [0, 2, 1]]), np.array([[1.0, 0], [-1, 1]])]
BIASES = [np.array([0.5, 0]), np.array([0, 0.25])]
SPECTRUM = [2.0, 1.0, 0.5]
REFIT = Outcome([Scores(np.array([0, 1]), np.array([0.25, 1.5]), np.array([0, 0]))], 2.5, None, ["Slow"])
GRID = 'teacher = "linear"\nstudent = ["lazy", "trained"]\nsize = 20\nwidth = 3\ndimension = 2\nepochs = 5\n'
COMMANDS = {
    "analyze": "analyze a.npz --test b.npz --model network.safetensors",
    "forecast": "forecast a.npz --target-accuracy 0.9",
    "compare": "compare a.npz c.npz",
    "certify": "certify a.npz --test b.npz --model network.safetensors --time-budget 0",
    "construct": "construct d.npz --out made.safetensors",
    "sweep": "sweep grid.toml --out sweep",
    "dry-run": "sweep grid.toml --out none --dry-run",
    "learner": "analyze a.npz --test b.npz --learner logistic --metric roc_auc",
    "extrapolate": "extrapolate runs.csv --to 5000 --target-score 0.25",
    "reproduce": "reproduce fig5 --out figures --workers 1",
    "audit": "audit predictions.csv --by region --target-score 0.5",
}


def write_inputs():
    for name, (x, y) in {"a": (X[:40], Y[:40]), "b": (X[40:], Y[40:]), "c": (X[:40] ** 2, Y[:40])}.items():
        np.savez(name, X=x, y=y)
    np.savez("d", X=X[:2], y=[0.5, 1.5])
    gengap.Network(WEIGHTS, BIASES, "relu", ("0", "1")).save("network.safetensors")
    Path("grid.toml").write_text(GRID)
    Path("runs.csv").write_text("size,error_rate\n100,0.4\n200,0.32\n400,0.27\n800,0.24\n")
    rows = (
        f"{y},{int(x > 0)},{'ab'[place % 2]}\n" for place, (x, y) in enumerate(zip(X[:, 0], Y, strict=True))
    )
    Path("predictions.csv").write_text("label,prediction,region\n" + "".join(rows))


def answer(command):
    return json.loads(CliRunner().invoke(main, [*command.split(), "--json"], catch_exceptions=False).stdout)


def fields(value, path=""):
    """Each field of a JSON value, with its type."""
    if isinstance(value, dict):
        return {found for key, item in value.items() for found in fields(item, f"{path}.{key}")}
    if isinstance(value, list):
        return {f"{path}: list", *(found for item in value for found in fields(item, f"{path}[]"))}
    kinds = {bool: "boolean", int: "number", float: "number", str: "text"}
    return {path} if value is None else {path, f"{path}: {kinds[type(value)]}"}


def surface():
    names = {
        f"{name} {flag}"
        for name, c in main.commands.items()
        for p in c.params
        for flag in p.opts
        if flag[0] == "-"
    }
    for name in gengap.__all__:
        public = getattr(gengap, name)
        parameters = inspect.signature(public).parameters.values() if inspect.isfunction(public) else ()
        names |= {name, *(f"{name}({p.name})" for p in parameters)}
    return names


if __name__ == "__main__":
    import contextlib
    import shutil
    import tempfile

    folder = Path(sys.argv[1]).absolute()
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        write_inputs()
        promised = {name: sorted(fields(answer(command))) for name, command in COMMANDS.items()}
        (folder / "promised.json").write_text(json.dumps(promised | {"surface": sorted(surface())}) + "\n")
        gengap.Moments.from_data(X, Y).save(folder / "moments.safetensors")
        gengap.Moments(SPECTRUM, SPECTRUM, 4).save(folder / "spectrum.safetensors")
        kept.save(folder / "refit.safetensors", REFIT)
        saving = Surroundings(checkpoint=folder / "checkpoint.safetensors", checkpoint_seconds=0)
        perform((sweep_file.parse(GRID)[0][1], saving))
        gengap.embed("network.safetensors", "b.npz", out=folder / "features.npz")
        shutil.copy("network.safetensors", folder)
        shutil.copytree("sweep/runs", folder / "sweep/runs")
        settings = json.loads(Path("sweep/settings.json").read_text())
        (folder / "sweep/settings.json").write_text(json.dumps(settings | {"versions": {}}) + "\n")
