"""torchvision's ResNet18, DenseNet121 and VGG11 with one output, trained on MNIST by Adam."""

import threading

import numpy as np
import torch
import torchvision

from gengap.arrays import Array, spans
from gengap.experiments import mnist
from gengap.experiments.runs import Outcome, Run, Surroundings
from gengap.experiments.training import train

EVALUATION_ROWS = 250
_GENERATOR = threading.Lock()  # PyTorch's is global, and a Dask worker may run tasks side by side


def _seed(run: Run, purpose: str, number: int) -> None:
    torch.manual_seed(int(run.rng(purpose, number).integers(2**62)))


def _tensors(images: Array, labels: Array, device: str) -> tuple[torch.Tensor, torch.Tensor]:
    """Pixels in [0, 1], padded to 32 × 32, as three equal channels."""
    x = torch.tensor(np.pad(images, [(0, 0), (2, 2), (2, 2)]), dtype=torch.float32, device=device) / 255
    return x[:, None].expand(-1, 3, -1, -1), torch.tensor(labels[:, None], dtype=torch.float32, device=device)


class ConvLearner:
    def __init__(self, run: Run, digits: mnist.Digits, device: str):
        assert run.learning_rate is not None and run.weight_decay is not None
        self.run, chosen = run, run.rng("train", run.size).permutation(len(digits.train_labels))[: run.size]
        self.training = _tensors(digits.train_images[chosen], digits.train_labels[chosen], device)
        self.test = _tensors(digits.test_images[: run.test_size], digits.test_labels[: run.test_size], device)
        _seed(run, "student", 0)
        self.model = torchvision.models.get_model(run.student, num_classes=1).to(device)
        self.adam = torch.optim.Adam(
            self.model.parameters(), run.learning_rate, weight_decay=run.weight_decay, fused=True
        )

    def epoch(self, number: int) -> float:
        assert self.run.batch_size
        (x, y), total = self.training, 0.0
        _seed(self.run, "epoch", number)  # so that a resumed run shuffles and drops out alike
        self.model.train()
        # Batches of nearly equal size: batch norm cannot take a last one of a single row.
        for rows in torch.randperm(len(x)).tensor_split(min(-(-len(x) // self.run.batch_size), len(x) // 2)):
            self.adam.zero_grad()
            loss = torch.nn.functional.mse_loss(self.model(x[rows]), y[rows])
            loss.backward()
            self.adam.step()
            total += loss.item() * len(rows)
        return total / len(x)

    @torch.no_grad()
    def errors(self) -> tuple[float, float]:
        """Both in eval mode, so that they are errors of one function."""
        self.model.eval()
        trained, tested = (
            sum(
                float(((self.model(x[part]) - y[part]) ** 2).sum()) for part in spans(len(x), EVALUATION_ROWS)
            )
            / len(x)
            for x, y in (self.training, self.test)
        )
        return trained, tested

    def state(self) -> dict[str, Array]:
        tensors = {f"model/{name}": tensor for name, tensor in self.model.state_dict().items()}
        for place, moments in self.adam.state_dict()["state"].items():
            tensors |= {f"{place}/{name}": tensor for name, tensor in moments.items()}
        return {name: tensor.cpu().numpy() for name, tensor in tensors.items()}

    def restore(self, state: dict[str, Array]) -> None:
        owners: dict[str, dict[str, torch.Tensor]] = {}
        for key, array in state.items():
            owner, name = key.split("/")
            scalar = name.endswith(("step", "num_batches_tracked"))
            owners.setdefault(owner, {})[name] = torch.from_numpy(array.reshape(()) if scalar else array)
        self.model.load_state_dict(owners.pop("model"))
        moments = {int(place): tensors for place, tensors in owners.items()}
        self.adam.load_state_dict({**self.adam.state_dict(), "state": moments})


def run_convnet(run: Run, surroundings: Surroundings) -> Outcome:
    """With no data, it trains on noise, which serves only to time it."""
    digits = mnist.load(surroundings.data) if surroundings.data else mnist.noise(run.size)
    with _GENERATOR:
        torch.set_num_threads(1)
        # Decay drives unused weights towards subnormal numbers, which are slow.
        torch.set_flush_denormal(True)
        try:
            return train(ConvLearner(run, digits, surroundings.device), run, surroundings, digits.power)
        finally:
            torch.set_flush_denormal(False)
