"""Images, checkpoints and exports that could give wrong features in silence."""

import contextlib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from gengap import InputError, Network, analyze, embed
from gengap.models.images import Decoder

torch = pytest.importorskip("torch")
nn = torch.nn
PICTURE = np.random.default_rng(0).uniform(0.1, 0.9, (4, 4))
PIXELS = Network([np.ones((2, 16))], [np.zeros(2)], "relu")


@pytest.mark.parametrize(
    ("suffix", "white", "kind"),
    [("tif", 1, "f4"), ("tif", 255, "f4"), ("tif", 65535, "i4"), ("png", 65535, "u2"), ("pgm", 65535, "u2")],
)
def test_deep_images(tmp_path, suffix, white, kind):
    image = Image.fromarray((PICTURE * white).astype(kind))
    image.save(path := tmp_path / f"a.{suffix}")
    for source in (tmp_path, [image]):
        np.testing.assert_allclose(embed(PIXELS, source)[0], PICTURE.ravel(), atol=1e-4)
    np.testing.assert_allclose(np.asarray(Decoder().rgb(path))[:, :, 1], 255 * PICTURE, atol=0.51)


def test_images_of_unknown_scale_are_refused():
    for factors, cause in (([-1], "which is white"), ([1, 200], "another scale")):
        with pytest.raises(InputError, match=cause):
            embed(PIXELS, [Image.fromarray((PICTURE * factor).astype("f4")) for factor in factors])


@pytest.mark.parametrize("ink", [0, 255])
def test_a_drawing_on_a_transparent_ground(ink):
    image = Image.fromarray(np.dstack([np.full((4, 4), ink), 255 * PICTURE]).astype("u1"))
    np.testing.assert_allclose(
        embed(PIXELS, [image])[0], (PICTURE if ink else 1 - PICTURE).ravel(), atol=0.01
    )


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (lambda x: x + torch.randn(x.shape).numpy(), "each time"),
        (lambda x: x - x.mean(0), "alone than in a batch"),
    ],
)
def test_every_adapter_checks_itself(model, cause, rng):
    with pytest.raises(InputError, match=cause):
        embed(model, rng.normal(size=(9, 3)))


@pytest.mark.parametrize("key", [int, str])
def test_numbered_classes_in_either_order(key):
    order = sorted(map(str, range(12)), key=key)
    x = np.tile(np.eye(12), (6, 1))
    data = x, np.tile(order, 6)
    model = Network([np.eye(12)], [np.zeros(12)], "relu")
    assert analyze(data, data, model, bounds=False).network.own.measured.accuracy == 1
    assert analyze(data, data, model, bounds=False, classes=order[::-1]).network.own.measured.accuracy == 0


def test_classes_that_abbreviate_the_models_own():
    data = np.tile(np.eye(2), (30, 1)), np.tile(["pos", "neg"], 30)
    model = Network([np.eye(2)], [np.zeros(2)], "relu", ("POSITIVE", "NEGATIVE"))
    assert analyze(data, data, model, bounds=False).network.own.measured.accuracy == 1


def test_checkpoints_with_a_prefix(run, rng):
    Path("net.py").write_text("from torch import nn\ndef build():\n    return nn.Sequential(nn.Linear(3, 2))")
    state = nn.Sequential(nn.Linear(3, 2)).state_dict()
    x = rng.normal(size=(5, 3)).astype("f4")
    torch.save(
        {"state_dict": {"loss.weight": torch.ones(2), **{f"a.b.{k}": v for k, v in state.items()}}}, "w.ckpt"
    )
    expected = x @ state["0.weight"].numpy().T + state["0.bias"].numpy()
    np.testing.assert_allclose(embed("net.py:build", x, weights="w.ckpt", layer="0"), expected, atol=1e-6)
    torch.save({f"{prefix}.{k}": v for k, v in state.items() for prefix in ("net", "ema")}, "w.ckpt")
    with pytest.raises(InputError, match=r"'ema\.', 'net\.'"):
        embed("net.py:build", x, weights="w.ckpt")


def save_onnx(path, nodes, first, outputs, weight):
    onnx = pytest.importorskip("onnx")
    make = onnx.helper
    graph = make.make_graph(
        nodes, "g", [first], outputs, [onnx.numpy_helper.from_array(weight.astype("f4"), "w")]
    )
    sets = [make.make_opsetid("", 17), make.make_opsetid("ai.onnx.ml", 1)]
    onnx.save(make.make_model(graph, opset_imports=sets, ir_version=8), path)
    return path


def test_onnx_with_bytes_channels_last_and_any_batch(tmp_path, rng):
    make = pytest.importorskip("onnx").helper
    steps = [("Cast", ["x"], ["c"]), ("Flatten", ["c"], ["f"]), ("MatMul", ["f", "w"], ["o"])]
    nodes = [make.make_node(*step, **({"to": 1} if step[0] == "Cast" else {})) for step in steps]
    first = make.make_tensor_value_info("x", 2, [-1, 4, 5, 3])
    model = save_onnx(
        tmp_path / "m.onnx", nodes, first, [make.make_tensor_value_info("o", 1, [-1, 2])], np.ones((60, 2))
    )
    pixels = rng.integers(256, size=(3, 4, 5, 3), dtype="u1")
    np.testing.assert_array_equal(embed(model, list(map(Image.fromarray, pixels))), pixels.reshape(3, -1))
    with pytest.raises(InputError, match="whole numbers"):
        embed(model, pixels / 255)


def test_onnx_with_a_zipmap(tmp_path, rng):
    make = pytest.importorskip("onnx").helper
    names = ["pear", "fig", "apple"]
    nodes = [
        make.make_node("MatMul", ["x", "w"], ["z"]),
        make.make_node("Softmax", ["z"], ["p"]),
        make.make_node("ZipMap", ["p"], ["maps"], domain="ai.onnx.ml", classlabels_strings=names),
    ]
    kind = make.make_sequence_type_proto(make.make_map_type_proto(8, make.make_tensor_type_proto(1, [])))
    first = make.make_tensor_value_info("x", 1, ["rows", 3])
    model = save_onnx(tmp_path / "m.onnx", nodes, first, [make.make_value_info("maps", kind)], np.eye(3))
    x = rng.normal(size=(80, 3))
    y = np.array(names)[x.argmax(1)]
    assert analyze((x[:40], y[:40]), (x[40:], y[40:]), model).network.own.measured.accuracy == 1


@pytest.mark.parametrize(
    "set_by_user",
    [
        lambda: torch.set_float32_matmul_precision("medium"),
        lambda: setattr(torch.backends.cuda.matmul, "fp32_precision", "tf32"),
        lambda: setattr(torch.backends.cudnn.conv, "fp32_precision", "ieee"),
    ],
)
def test_tf32_is_off_and_the_users_settings_come_back(set_by_user):
    from gengap.models.pytorch import full_precision

    backends = torch.backends

    def settings():
        found = [
            one.fp32_precision for one in (backends.cuda.matmul, backends.cudnn.conv, backends.cudnn.rnn)
        ]
        for read in (torch.get_float32_matmul_precision, lambda: backends.cudnn.allow_tf32):
            with contextlib.suppress(RuntimeError):  # the user's own mix of settings can be unreadable
                found.append(read())
        return found

    at_first = settings()
    with full_precision():  # which undoes what this test sets
        set_by_user()
        before = settings()
        with full_precision():
            assert settings() == ["ieee", "ieee", "ieee", "highest", False]
        assert settings() == before
    assert settings() == at_first
