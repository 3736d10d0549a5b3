"""torchvision's ResNet18, DenseNet121 and VGG11 with one output, trained on MNIST by Adam."""

import math
import threading
from dataclasses import replace

import numpy as np
import torch
import torchvision

from gengap.arrays import Array, spans
from gengap.experiments import mnist
from gengap.experiments.lean import make_lean
from gengap.experiments.runs import Outcome, Run, Surroundings
from gengap.experiments.shares import split_gap
from gengap.experiments.training import train

EVALUATION_ROWS = 250
_GENERATOR = threading.Lock()  # PyTorch's is global, and a Dask worker may run tasks side by side
Rows = tuple[torch.Tensor, torch.Tensor]


def _seed(run: Run, purpose: str, number: int) -> None:
    torch.manual_seed(int(run.rng(purpose, number).integers(2**62)))


def _tensors(images: Array, labels: Array, device: str) -> Rows:
    """Pixels in [0, 1], padded to 32 × 32."""
    x = torch.tensor(np.pad(images, [(0, 0), (2, 2), (2, 2)]), dtype=torch.float32, device=device) / 255
    return x[:, None], torch.tensor(labels[:, None], dtype=torch.float32, device=device)


def plain_network(run: Run) -> torch.nn.Module:
    _seed(run, "student", 0)
    return torchvision.models.get_model(run.student, num_classes=1)


class ConvLearner:
    def __init__(self, run: Run, digits: mnist.Digits, device: str):
        assert run.learning_rate is not None and run.weight_decay is not None
        self.run, chosen = run, run.rng("train", run.size).permutation(len(digits.train_labels))[: run.size]
        self.training = _tensors(digits.train_images[chosen], digits.train_labels[chosen], device)
        self.test = _tensors(digits.test_images[: run.test_size], digits.test_labels[: run.test_size], device)
        self.model = plain_network(run)
        self.stands = make_lean(self.model)
        self.model.to(device)
        # A sum of copies moves as far as all of them do, and decays by their mean.
        groups = [
            {"params": [self.model.get_parameter(name)], "weight_decay": run.weight_decay / stand.copies}
            for name, stand in self.stands.items()
        ]
        self.adam = torch.optim.Adam(groups, fused=True)
        self.features: list[tuple[Array, Array]] = []  # with their labels, as `errors` last saw them

    def batches(self, number: int) -> tuple[torch.Tensor, ...]:
        """One epoch's shuffled batches, of nearly equal size, since batch norm cannot take a single row."""
        assert self.run.batch_size
        _seed(self.run, "epoch", number)  # so that a resumed run shuffles and drops out alike
        rows = len(self.training[0])
        return torch.randperm(rows).tensor_split(min(-(-rows // self.run.batch_size), rows // 2))

    def _set_rate(self, epochs_done: float) -> None:
        assert self.run.learning_rate is not None and self.run.epochs
        share = (1 + math.cos(math.pi * epochs_done / self.run.epochs)) / 2 if self.run.annealing else 1
        for group, stand in zip(self.adam.param_groups, self.stands.values(), strict=True):
            group["lr"] = self.run.learning_rate * share * stand.copies

    def epoch(self, number: int) -> float:
        (x, y), total = self.training, 0.0
        batches = self.batches(number)
        self.model.train()
        for place, rows in enumerate(batches):
            self._set_rate(number - 1 + place / len(batches))
            self.adam.zero_grad()
            with torch.autocast(x.device.type, torch.bfloat16, enabled=bool(self.run.bfloat16)):
                outputs = self.model(x[rows])
            loss = torch.nn.functional.mse_loss(outputs.float(), y[rows])
            loss.backward()
            self.adam.step()
            total += loss.item() * len(rows)
        return total / len(x)

    def _evaluate(self, x: torch.Tensor, y: torch.Tensor) -> tuple[float, tuple[Array, Array]]:
        """The error, and the last layer's inputs with their labels."""
        seen: list[torch.Tensor] = []
        *_, last = self.model.modules()
        with torch.no_grad(), last.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0].cpu())):
            outputs = torch.cat([self.model(x[part]) for part in spans(len(x), EVALUATION_ROWS)])
        error = float(((outputs - y).double() ** 2).mean())
        return error, (torch.cat(seen).numpy(), y[:, 0].cpu().numpy())

    def errors(self) -> tuple[float, float]:
        """Both in eval mode and float32, so that they are errors of one function."""
        self.model.eval()
        (trained, training), (tested, test) = (self._evaluate(*rows) for rows in (self.training, self.test))
        self.features = [training, test]
        return trained, tested

    def state(self) -> dict[str, Array]:
        tensors = {f"model/{name}": tensor for name, tensor in self.model.state_dict().items()}
        for place, moments in self.adam.state_dict()["state"].items():
            tensors |= {f"{place}/{name}": tensor for name, tensor in moments.items()}
        return {name: tensor.cpu().contiguous().numpy() for name, tensor in tensors.items()}

    def _like_parameter(self, name: str, tensor: torch.Tensor, moment: bool) -> torch.Tensor:
        """Convert a stored tensor to its parameter's shape. Version 1 stored the plain network's shapes."""
        parameter, stand = self.model.get_parameter(name), self.stands[name]
        if tensor.shape != parameter.shape:
            tensor = stand.reduce(tensor) / (stand.copies if moment else 1)
        return torch.empty_like(parameter).copy_(tensor)

    def restore(self, state: dict[str, Array]) -> None:
        names = list(self.stands)
        owners: dict[str, dict[str, torch.Tensor]] = {}
        for key, array in state.items():
            owner, name = key.split("/")
            tensor = torch.from_numpy(array)
            if name.endswith(("step", "num_batches_tracked")):
                tensor = tensor.reshape(())
            elif owner != "model":
                tensor = self._like_parameter(names[int(owner)], tensor, moment=True)
            elif name in self.stands:
                tensor = self._like_parameter(name, tensor, moment=False)
            owners.setdefault(owner, {})[name] = tensor
        self.model.load_state_dict(owners.pop("model"))
        moments = {int(place): tensors for place, tensors in owners.items()}
        self.adam.load_state_dict({**self.adam.state_dict(), "state": moments})


def run_convnet(run: Run, surroundings: Surroundings) -> Outcome:
    """With no data, it trains on noise, which serves only to time it."""
    digits = mnist.load(surroundings.data) if surroundings.data else mnist.noise(run.size)
    if run.label_noise:
        digits = mnist.with_noise(digits, run.label_noise, run.rng("noise"))
    with _GENERATOR:
        torch.set_num_threads(1)
        # Decay drives unused weights towards subnormal numbers, which are slow.
        torch.set_flush_denormal(True)
        try:
            learner = ConvLearner(run, digits, surroundings.device)
            outcome = train(learner, run, surroundings, digits.power)
        finally:
            torch.set_flush_denormal(False)
    training, test = learner.features
    return replace(outcome, values=outcome.values | split_gap(training, test, digits.power))
