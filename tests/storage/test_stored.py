"""What a release stored still opens, and what it exposed is still there. Never rewrite a folder v*/."""

import contextlib
import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from formats import stored
from hypothesis import given
from hypothesis import strategies as st
from support import Reader

import gengap
from gengap.experiments import engine, sweep_file
from gengap.experiments.folder import StudyFolder
from gengap.experiments.runs import Surroundings
from gengap.learners import kept

V1 = Path(stored.__file__).parent / "v1"
V2 = Path(stored.__file__).parent / "v2"
PROMISES = [json.loads((folder / "promised.json").read_text()) for folder in (V1, V2)]
PROMISED = {name: {field for one in PROMISES for field in one.get(name, ())} for name in PROMISES[-1]}
HIDDEN = np.maximum(stored.X @ stored.WEIGHTS[0].T + stored.BIASES[0], 0)
OPENERS = {
    "moments.safetensors": lambda path: gengap.Moments.load(path).phi,
    "network.safetensors": lambda path: gengap.Network.load(path).weights[0],
    "features.npz": lambda path: Reader({}).training(path).inputs.matrix(),
}


def test_moments():
    moments = gengap.Moments.load(V1 / "moments.safetensors")
    both = np.cov(np.c_[stored.X, stored.Y].T, bias=True)
    np.testing.assert_allclose(np.c_[moments.phi, moments.j], both[:3])
    np.testing.assert_allclose(moments.feature_mean, stored.X.mean(0))
    assert (moments.rows, moments.t) == (60, pytest.approx(both[3, 3]))


def test_a_spectrum():
    moments = gengap.Moments.load(V2 / "spectrum.safetensors")
    assert moments.phi.tolist() == moments.j[:, 0].tolist() == stored.SPECTRUM and moments.t == 4


def test_a_refit():
    outcome = kept.load(V2 / "refit.safetensors")
    (scores,) = outcome.scores
    assert scores.losses.tolist() == [0.25, 1.5] and scores.correct.tolist() == [True, False]
    assert (outcome.seconds, outcome.warnings) == (2.5, ["Slow"])


def test_a_network():
    network = gengap.Network.load(V1 / "network.safetensors")
    np.testing.assert_allclose(network(stored.X), HIDDEN @ stored.WEIGHTS[1].T + stored.BIASES[1])
    assert network.classes == ("0", "1")


def test_features():
    data = Reader({}).training(V1 / "features.npz")
    np.testing.assert_allclose(data.inputs.matrix(), HIDDEN[40:])
    assert data.labels.tolist() == stored.Y[40:].tolist()


def test_a_sweep_folder(run, no_workers):
    shutil.copytree(V1 / "sweep", "old")
    Path("grid.toml").write_text(stored.GRID)
    assert stored.answer("sweep grid.toml --out old")["resumed"] == 2
    gaps = {json.loads(path.read_text())["result"]["values"]["gap"] for path in V1.glob("sweep/runs/*")}
    assert {
        float(row["gap"]) for row in csv.DictReader(Path("old/results.csv").read_text().splitlines())
    } == gaps


def test_a_sweep_folder_with_a_setting_that_has_gone(run, no_workers):
    """One of its two runs has `first_bias`, and must stand for no other."""
    shutil.copytree(V2 / "first_bias", "old")
    Path("grid.toml").write_text(stored.GRID.replace('"lazy", ', "") + "biases = [false, true]")
    answer = stored.answer("sweep grid.toml --out old --workers 1")
    assert (answer["runs"], answer["resumed"], answer["failed"]) == (2, 1, 0)
    for path in V2.glob("first_bias/runs/*"):
        assert Path("old/runs", path.name).read_bytes() == path.read_bytes()


@pytest.mark.parametrize("folder", [V1, V2])
def test_a_checkpoint(folder):
    trained, laps = sweep_file.parse(stored.GRID)[0][1], {}
    resumed = engine.perform((trained, Surroundings(checkpoint=folder / "checkpoint.safetensors", laps=laps)))
    assert len(laps["epoch"]) < trained.epochs
    assert resumed.values == pytest.approx(
        engine.finished([trained], StudyFolder(V1 / "sweep"))[trained].values, rel=1e-5
    )


@pytest.mark.parametrize("name", stored.COMMANDS)
def test_json_keeps_every_field(run, no_workers, name):
    stored.write_inputs()
    command = stored.COMMANDS[name]
    leaky = command.replace("--test b.npz", "--test a.npz")  # which fills the warnings, and reasons to refuse
    found = {field for one in {command, leaky} for field in stored.fields(stored.answer(one))}
    assert PROMISED[name] - found == set()


def test_no_public_name_or_flag_has_gone():
    assert PROMISED["surface"] - stored.surface() == set()


@pytest.mark.parametrize("name", ["moments.safetensors", "network.safetensors"])
def test_a_newer_version_is_refused(tmp_path, name):
    (tmp_path / name).write_bytes((V1 / name).read_bytes().replace(b'"version":"1"', b'"version":"9"'))
    with pytest.raises(gengap.InputError, match="Upgrade gengap"):
        OPENERS[name](tmp_path / name)


_junk = st.one_of(st.binary(max_size=4), st.text('0123456789.-e"[]{},:nul', max_size=4).map(str.encode))


def _damaged(raw, place, junk, cut):
    place %= len(raw)
    return raw[:place] + junk + (b"" if cut else raw[place + len(junk) :])


@given(st.sampled_from(list(OPENERS)), st.integers(0, 2000), _junk, st.booleans())
def test_a_damaged_file_is_opened_or_refused(tmp_path_factory, name, place, junk, cut):
    path = tmp_path_factory.getbasetemp() / name
    path.write_bytes(_damaged((V1 / name).read_bytes(), place, junk, cut))
    with contextlib.suppress(gengap.InputError):
        assert np.isfinite(OPENERS[name](path)).all()


@given(st.integers(0, 2000), _junk, st.booleans())
def test_a_damaged_run_is_redone_and_spoils_no_other(tmp_path_factory, place, junk, cut):
    folder = tmp_path_factory.getbasetemp() / "damaged"
    shutil.copytree(V1 / "sweep", folder, dirs_exist_ok=True)
    path = min(folder.glob("runs/*"))
    path.write_bytes(_damaged(path.read_bytes(), place, junk, cut))
    with contextlib.suppress(gengap.InputError):  # it may now claim a newer version
        found = engine.finished(sweep_file.parse(stored.GRID)[0], StudyFolder(folder))
        assert found and all(
            {"train_error", "test_error", "bound"} <= got.values.keys() for got in found.values()
        )
