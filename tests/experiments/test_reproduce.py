import csv
import json
import struct
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from gengap.cli.reproduce import FIGURES
from gengap.errors import InputError
from gengap.experiments import findings, mnist, presets
from gengap.experiments.engine import perform
from gengap.experiments.runs import LAST_WIDTHS, Outcome, Surroundings, make_run


def write_mnist(folder, rows=40):
    folder.mkdir(parents=True)
    digits = mnist.noise(rows)
    for prefix in ("train", "t10k"):
        images = struct.pack(">4i", 0x803, rows, 28, 28) + digits.train_images.tobytes()
        (folder / f"{prefix}-images-idx3-ubyte").write_bytes(images)
        labels = struct.pack(">2i", 0x801, rows) + digits.train_labels.tobytes()
        (folder / f"{prefix}-labels-idx1-ubyte").write_bytes(labels)
    return digits


def shrunk(figure, preset, plan=presets.plan):
    """The quick plan with the same shape, at a tiny cost."""

    def small(run):
        if run.student in LAST_WIDTHS:
            return replace(run, student="resnet18", width=512, size=run.size // 16, epochs=1, test_size=4)
        if run.student == "lazy":
            return replace(run, size=max(run.size // 10, 10), width=run.width // 10)
        if run.student == "trained":
            return replace(run, size=run.size // 10, epochs=20, plateau=2, test_size=50)
        if run.student == "trivial":
            return replace(run, size=run.size // 5)
        return replace(run, epochs=run.epochs and 20, test_size=run.test_size and 100)

    kept = {name: [run for run in part if run.seed < 2] for name, part in plan(figure, preset).items()}
    return {name: list(dict.fromkeys(map(small, part))) for name, part in kept.items()}


def test_every_figure_is_drawn_and_judged(run, monkeypatch, no_workers):
    pytest.importorskip("torchvision")
    monkeypatch.setattr(presets, "plan", shrunk)
    write_mnist(Path("mnist"))
    result = json.loads(run("reproduce", "all", "--out", "out", "--data", "mnist", "--json").stdout)
    assert result["failed"] == result["resumed"] == 0
    assert {claim["figure"] for claim in result["claims"]} == set(FIGURES)
    assert all(Path("out", name).stat().st_size for name in result["files"])
    assert (
        Path("out/fig3.png").read_bytes()[1:4] == b"PNG" and Path("out/chen.pdf").read_bytes()[:4] == b"%PDF"
    )
    assert Path("out/report.html").read_text().count("<svg") == len(FIGURES)
    assert json.loads(Path("out/settings.json").read_text())["versions"]["numpy"] == np.__version__
    rows = list(csv.DictReader(Path("out/results.csv").read_text().splitlines()))
    assert len(rows) == result["runs"]
    assert all(float(row["bound"]) == 2 * int(row["width"]) / int(row["size"]) for row in rows)
    verdicts = {claim["statement"][:14]: claim["verdict"] for claim in result["claims"]}
    assert verdicts["Theorem 1.3: a"] == "reproduced"
    assert verdicts["Theorem 1.2: t"] == "not tested"  # its bound is vacuous
    assert {"fig2.csv", "fig3.csv"} <= set(result["files"])

    again = run("reproduce", "fig5", "--out", "out")
    assert "48 were already done" in " ".join(again.stdout.split())
    assert again.stdout.startswith("Of the papers' 2 claim(s): 1 reproduced, 1 contradicted.")


def test_a_dry_run_writes_nothing(run):
    result = json.loads(run("reproduce", "fig5", "--dry-run", "--json").stdout)
    assert result["runs"] == 48 and result["estimated_seconds"] > 0
    assert not list(Path().iterdir())


@pytest.mark.parametrize("figure", FIGURES)
def test_a_figure_with_a_hole_is_drawn_but_not_judged(figure):
    plan = shrunk(figure, "quick")
    outcomes = {run: Outcome(failure="Lost.") for part in plan.values() for run in part}
    first = next(iter(outcomes))
    outcomes[first] = perform((first, Surroundings()))
    if outcomes[first].failure:
        pytest.skip("needs PyTorch")
    plot, claims = findings.find(figure, plan, outcomes)
    assert plot.panels and [claim.verdict for claim in claims] == ["not tested"]


@pytest.mark.parametrize("student", ["densenet121", "vgg11"])
def test_the_other_convolutional_networks_train(student):
    pytest.importorskip("torchvision")
    outcome = perform((make_run("mnist", student, 2, 0, epochs=1, test_size=2), Surroundings()))
    assert outcome.failure is None and outcome.values["bound"] == LAST_WIDTHS[student]


def test_mnist_is_found_where_torchvision_puts_it(tmp_path, monkeypatch):
    torchvision = pytest.importorskip("torchvision")
    monkeypatch.setattr(
        torchvision.datasets, "MNIST", lambda root, download: write_mnist(Path(root, "MNIST", "raw"))
    )
    assert mnist.load(mnist.download(tmp_path)).checksum == mnist.noise(40).checksum

    def offline(root, download):
        raise RuntimeError("Error downloading")

    monkeypatch.setattr(torchvision.datasets, "MNIST", offline)
    with pytest.raises(InputError, match="its IDX files as data="):
        mnist.download(tmp_path)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["fig3", "--data", "."], "IDX files"),
        (["fig3", "--data", "mnist"], "needs 192 training rows"),
        (["fig5", "--device", "abacus"], "abacus"),
        (["fig5", "--workers", "0"], "workers must be"),
        (["fig5", "--out", "mine"], "gengap did not write"),
        (["fig5", "--out", "mine/results.csv/below"], "Cannot write"),
    ],
)
def test_refusals_come_before_any_run(run, words, cause):
    pytest.importorskip("torchvision")
    write_mnist(Path("mnist"))
    Path("mine").mkdir()
    Path("mine/results.csv").write_text("mine")
    result = run("reproduce", *words)
    assert result.exit_code == 2 and cause in result.stderr
    assert Path("mine/results.csv").read_text() == "mine" and not list(Path().glob("*/runs/*"))
