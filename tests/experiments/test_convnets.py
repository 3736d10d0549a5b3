"""The lean networks against torchvision's own, trained by a plain loop."""

import numpy as np
import pytest

from gengap import analyze
from gengap.experiments import mnist
from gengap.experiments.runs import LAST_WIDTHS, make_run
from gengap.experiments.shares import split_gap

torch = pytest.importorskip("torch")
convnets = pytest.importorskip("gengap.experiments.convnets")


def both(student, dtype=torch.float64, **settings):
    """In float64, since Adam magnifies the rounding of a gradient near zero."""
    run = make_run("mnist", student, 6, 0, epochs=3, batch_size=6, test_size=2, **settings)
    learner, model = convnets.ConvLearner(run, mnist.noise(6), "cpu"), convnets.plain_network(run)
    learner.model.to(dtype)
    learner.training = tuple(tensor.to(dtype) for tensor in learner.training)
    adam = torch.optim.Adam(model.to(dtype).parameters(), 1e-4, weight_decay=run.weight_decay, fused=True)
    return learner, model, adam


def plain_epoch(learner, model, adam, number):
    x, y = learner.training
    (rows,) = learner.batches(number)
    adam.zero_grad()
    loss = torch.nn.functional.mse_loss(model(x[rows].expand(-1, 3, -1, -1)), y[rows])
    loss.backward()
    adam.step()
    return loss.item()


@pytest.mark.parametrize("student", LAST_WIDTHS)
def test_a_lean_network_trains_as_the_plain_one(student):
    """VGG's copies of a weight decay by their mean, so only without decay is it exact."""
    vgg = student == "vgg11"
    learner, model, adam = both(student, *[torch.float32] * vgg, weight_decay=0 if vgg else 1e-2)
    for number in (1, 2, 3):
        assert learner.epoch(number) == pytest.approx(plain_epoch(learner, model, adam, number), rel=2e-3)
    assert sum(map(torch.numel, learner.model.parameters())) < 0.95 * sum(
        map(torch.numel, model.parameters())
    )


def test_annealing_is_pytorchs_cosine():
    learner, model, adam = both("resnet18", annealing=True)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(adam, 3)
    for number in (1, 2, 3):
        assert learner.epoch(number) == pytest.approx(plain_epoch(learner, model, adam, number), rel=1e-4)
        schedule.step()


def test_mixed_precision_changes_only_the_rounding():
    learner, model, adam = both("resnet18", torch.float32, bfloat16=True)
    assert 1e-6 < abs(learner.epoch(1) / plain_epoch(learner, model, adam, 1) - 1) < 0.05


@pytest.mark.parametrize("student", ["resnet18", "vgg11"])
def test_a_checkpoint_with_the_plain_networks_shapes_resumes(student):
    learner, model, adam = both(student, *[torch.float32] * (student == "vgg11"), weight_decay=0)
    plain_epoch(learner, model, adam, 1)
    state = {f"model/{name}": tensor for name, tensor in model.state_dict().items()}
    for place, moments in adam.state_dict()["state"].items():
        state |= {f"{place}/{name}": tensor for name, tensor in moments.items()}
    learner.restore({name: np.array(tensor.numpy(), ndmin=1) for name, tensor in state.items()})
    for number in (2, 3):
        assert learner.epoch(number) == pytest.approx(plain_epoch(learner, model, adam, number), rel=2e-3)


def test_random_labels_spoil_both_sets(rng):
    clean = mnist.noise(5000)
    noisy = mnist.with_noise(clean, 0.2, rng)
    for name in ("train_labels", "test_labels"):
        assert np.mean(getattr(clean, name) != getattr(noisy, name)) == pytest.approx(0.18, abs=0.02)


def test_the_split_finds_features_that_saw_the_labels(rng):
    x, y = rng.normal(size=(4000, 20)), rng.normal(size=4000)
    honest = split_gap((x[:2000], y[:2000]), (x[2000:], y[2000:]), 2.0)
    assert honest["last_layer_gap"] < 20 / 2000 and abs(honest["feature_gap"]) < 0.05
    x[:2000, 0] = y[:2000] + 0.1 * x[:2000, 0]
    sets = (x[:2000], y[:2000]), (x[2000:], y[2000:])
    leaky = split_gap(*sets, 2.0)
    assert leaky["feature_gap"] > 0.95 * leaky["refitted_gap"]
    assert 2 * leaky["refitted_gap"] == pytest.approx(analyze(*sets).measured.gap)
