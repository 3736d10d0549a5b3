from dataclasses import replace
from itertools import zip_longest

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import Ridge

from gengap.experiments import toy
from gengap.experiments.activations import ACTIVATIONS
from gengap.experiments.engine import perform
from gengap.experiments.findings.averages import Results
from gengap.experiments.findings.lazy import theory_misses
from gengap.experiments.lazy import LazyTask, error_of, last_layer
from gengap.experiments.runs import SYNTHETIC, Surroundings, grid, make_run
from gengap.experiments.teachers import Teacher, relu_kernel
from gengap.experiments.toy import ToyLearner, first_biases, first_weights
from gengap.experiments.training import train
from gengap.theory.moments import batch_moments

SHAPES = [(1, 1), (2, 1), (3, 1), (1, 3), (3, 2)]  # hidden layers, and outputs


def results(runs):
    return Results.of(runs, {run: perform((run, Surroundings())) for run in runs})


@pytest.mark.parametrize("kind", SYNTHETIC)
@pytest.mark.parametrize("noise", [0, 0.4])
def test_exact_moments_match_sampling(kind, noise, rng):
    run = make_run(kind, "lazy", 10, 0, width=6, dimension=5, teacher_width=7, label_noise=noise)
    teacher, weights = Teacher.of(run), first_weights(run)[0]
    x, y = teacher.sample(600_000, rng)
    exact, sampled = teacher.moments(weights), batch_moments(np.maximum(x @ weights.T, 0), y, intercept=False)
    np.testing.assert_allclose(sampled.phi, exact.phi, atol=3e-3)
    np.testing.assert_allclose(sampled.j, exact.j, atol=6e-3)
    assert sampled.t == pytest.approx(exact.t, rel=0.02)


@given(st.integers(0, 1000), st.integers(1, 8), st.floats(0.01, 100))
def test_the_relu_kernel_is_positive_and_homogeneous(seed, dimension, scale):
    w = np.random.default_rng(seed).normal(size=(5, dimension))
    kernel = relu_kernel(w, w)
    assert np.linalg.eigvalsh(kernel).min() > -1e-7
    np.testing.assert_allclose(np.diag(kernel), (w**2).sum(1) / 2, rtol=1e-7)
    np.testing.assert_allclose(relu_kernel(scale * w, w), scale * kernel, atol=1e-6 * scale)


@pytest.mark.parametrize("teacher", ["quadratic", "hidden"])
def test_drawing_inputs_in_the_span_changes_no_moment(teacher):
    run = make_run(teacher, "lazy", 10, 0, width=8, dimension=200, teacher_width=5)
    task, plain = LazyTask(run), Teacher.of(run).moments(first_weights(run)[0])
    assert task.weights[0].shape[1] < 20
    np.testing.assert_allclose(task.population.phi, plain.phi, atol=1e-8)
    np.testing.assert_allclose(task.population.j, plain.j, atol=1e-8)


@pytest.mark.parametrize("depth", [1, 2])
def test_a_lazy_run_equals_scikit_learn(depth, rng):
    run = make_run("quadratic", "lazy", 150, 1, width=20, dimension=6, depth=depth, inner_width=15, ridge=0.3)
    task, values = LazyTask(run), perform((run, Surroundings())).values
    x, y = task.sample(150, run.rng("train", 150))
    model, (new_x, new_y) = Ridge(0.3, fit_intercept=False).fit(x, y[:, 0]), task.sample(400_000, rng)
    assert 4 * values["train_error"] == pytest.approx(np.mean((model.predict(x) - y[:, 0]) ** 2), rel=1e-8)
    assert 4 * values["test_error"] == pytest.approx(
        np.mean((model.predict(new_x) - new_y[:, 0]) ** 2), rel=0.1
    )
    assert values["bound"] == 2 * 20 / 150


def test_adam_reaches_the_lazy_solution(rng):
    """With weight decay w, Adam's stationary point is the ridge solution at λ = P·w/2."""
    run = make_run("quadratic", "trained", 300, 0, width=10, dimension=5, weight_decay=0.05, epochs=12_000)
    x, y = LazyTask(run).sample(300, rng)
    learner = ToyLearner([first_weights(run)[-1]], (x, y), (x, y), run)
    outcome, sample = train(learner, run, Surroundings(), 1.0), batch_moments(x, y, intercept=False)
    exact = last_layer(sample, 0.05 / 2)
    np.testing.assert_allclose(learner.weights[0][0], exact[:, 0], atol=2e-3)
    assert outcome.values["train_error"] == pytest.approx(error_of(exact, sample), rel=1e-3)
    assert abs(last_layer(sample, 0.05) - exact).max() > 0.05


def test_lazy_gaps_match_the_leverage_corrected_theory():
    teachers = ["linear", "quadratic", "hidden"]
    shares, errors = theory_misses(
        results(grid(range(25), [1000, 4000], teacher=teachers, student="lazy", width=100))
    )
    assert len(shares) == 6 and ((shares <= 0.05) | (errors <= 3)).all()
    assert shares.max() < 0.15


@pytest.mark.parametrize(("dimension", "prefactor"), [(200, 0.463), (1600, 1.653), (6400, 1.907)])
def test_the_prefactor_nears_two_as_one_over_d(dimension, prefactor):
    found = results(grid(range(3), 2, teacher="linear", student="lazy", dimension=dimension))
    assert 2 * found.column("residual").mean() == pytest.approx(prefactor, abs=0.05)


def test_the_printed_training_error_is_wrong_and_the_corrected_one_right():
    found = results(grid(range(40), 50, teacher="quadratic", student="lazy", width=100, ridge=3.0))
    simulated, ours, printed = (
        found.column(f"{name}train_error").mean() for name in ("", "theory_", "printed_")
    )
    assert ours == pytest.approx(simulated, rel=0.25)
    assert abs(printed - simulated) > simulated


def test_random_labels_break_the_bound():
    run = make_run("random", "trained", 500, 0, width=8, depth=2, inner_width=128, epochs=600, plateau=1)
    values = perform((run, Surroundings())).values
    assert values["gap"] > 1 > 30 * values["bound"]


@pytest.mark.parametrize("device", [None, "cpu"])
@pytest.mark.parametrize(
    ("depth", "outputs", "biases", "activation"),
    [
        *((*shape, biases, "relu") for shape in SHAPES for biases in (False, True)),
        *((*SHAPES[place % 5], True, name) for place, name in enumerate(ACTIVATIONS)),
    ],
)
def test_toy_training_equals_pytorch(depth, outputs, biases, activation, device, rng, monkeypatch):
    torch = pytest.importorskip("torch")
    monkeypatch.setattr(toy, "BLOCK_CELLS", 1)  # several blocks
    shape = {"width": 9, "dimension": 4, "depth": depth, "inner_width": 7}
    run = make_run(
        "linear", "trained", 700, 0, weight_decay=0.01, biases=biases, activation=activation, **shape
    )
    x, y = rng.normal(size=(700, 4 + biases)), rng.normal(size=(700, outputs))
    weights = first_weights(run, outputs)
    learner = ToyLearner(weights, (x, y), (x, y), run, device)
    layers = [torch.tensor(weight, requires_grad=True) for weight in weights]
    offsets = [torch.tensor(bias, requires_grad=True) for bias in first_biases(run, weights)]
    assert len(offsets) == depth * biases
    adam = torch.optim.Adam([*layers, *offsets], 1e-3, weight_decay=0.01)
    for epoch in range(1, 41):
        z = torch.tensor(x) @ layers[0].T
        for layer, offset in zip_longest(layers[1:], offsets):
            z = torch.nn.functional.linear(getattr(torch.nn.functional, activation)(z), layer, offset)
        loss = ((z - torch.tensor(y)) ** 2).sum(1).mean()
        adam.zero_grad()
        loss.backward()
        adam.step()
        assert learner.epoch(epoch) == pytest.approx(loss.item(), rel=1e-4)
    for ours, theirs in zip([*learner.weights, *learner.biases.values()], layers + offsets, strict=True):
        np.testing.assert_allclose(np.asarray(ours), theirs.detach(), atol=2e-4)


@pytest.mark.parametrize("student", ["lazy", "trained"])
def test_label_noise_is_the_floor_of_the_test_error(student):
    shared = {"width": 20, "dimension": 3, "epochs": 1000, "learning_rate": 0.01, "label_noise": 0.3}
    values = perform((make_run("linear", student, 5000, 0, **shared), Surroundings())).values
    assert [values["train_error"], values["test_error"]] == pytest.approx([0.3, 0.3], abs=0.02)


def test_odd_features_learn_only_the_odd_part_of_a_teacher():
    """Without biases tanh is odd, so of z + z² it misses E[z⁴] = 3, of T = 4."""
    run = make_run("quadratic", "lazy", 20_000, 0, width=10, dimension=3, activation="tanh")
    assert perform((run, Surroundings())).values["test_error"] == pytest.approx(0.75, abs=0.06)


def test_only_a_student_with_biases_can_learn_the_quadratic_teacher():
    """Without them f(x) = |x|·g(x/|x|). In one dimension the best of those misses x² by 3 − 8/π, of T = 4."""
    shared = {"width": 30, "dimension": 1, "epochs": 1500, "learning_rate": 0.01}
    plain, biased = results(
        grid(0, 2000, teacher="quadratic", student="trained", biases=[False, True], **shared)
    ).rows
    assert plain["test_error"] == pytest.approx((3 - 8 / np.pi) / 4, rel=0.25)
    assert biased["test_error"] < 0.01


def test_errors_are_averaged_over_the_plateau():
    run = make_run("linear", "trained", 50, 0, width=5, epochs=30, plateau=10, history=5, test_size=20)
    outcome = perform((run, Surroundings()))
    assert outcome.curves["epoch"][-10:] == list(range(21, 31))
    assert outcome.values["test_error"] == pytest.approx(np.mean(outcome.curves["test_error"][-10:]))


@pytest.mark.parametrize("student", ["trained", "resnet18"])
def test_a_checkpoint_resumes_to_the_same_result(student, tmp_path):
    if student == "resnet18":
        pytest.importorskip("torchvision")
    teacher = "linear" if student == "trained" else "mnist"
    run = make_run(teacher, student, 8, 0, epochs=3, plateau=3, test_size=4, batch_size=4)
    saving = Surroundings(checkpoint=tmp_path / "state.safetensors", checkpoint_seconds=0)
    whole, laps = perform((run, saving)), {}
    resumed = perform((run, replace(saving, laps=laps, checkpoint_seconds=1e9)))
    assert whole.failure is None and resumed.values == whole.values
    assert len(laps["epoch"]) < 3
    saving.checkpoint.write_bytes(b"damaged")
    assert perform((run, replace(saving, checkpoint_seconds=1e9))).values == whole.values


def test_the_fit_of_eq_b4_and_the_standard_error():
    rows = [{"size": size, "gap": factor / size**1.3} for size in (10, 100, 1000) for factor in (1, 2, 3)]
    curve = Results(rows).along("size", "gap")
    assert curve.slope == pytest.approx(-1.3)
    np.testing.assert_allclose(curve.error / curve.y, 1 / np.sqrt(3) / 2)
