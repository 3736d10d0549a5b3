import copy
import json
from pathlib import Path

import numpy as np
import pytest
from scipy import stats
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from support import blobs

from gengap import InputError, Network, certify

X, Y = blobs(6000, 4, 2)
LABELLED = X[:400], Y[:400]
MEMORISER = KNeighborsClassifier(1).fit(*LABELLED)


def bound(model, labelled=LABELLED, unlabelled=X[400:1400], learner="logistic", **options):
    result = certify(model, labelled, None, unlabelled=unlabelled, learner=learner, time_budget=0, **options)
    return result.bounds["disagreement"]


def test_it_is_two_clopper_pearson_bounds_on_rows_that_the_stand_in_never_saw():
    taught = []

    def train(x, y):
        taught.append(x)
        return lambda rows: (rows[:, 1] > rows[:, 0]) * 1

    found = bound(MEMORISER, learner=train)
    (seen,) = taught
    rest = ~np.isin(X[:400, 0], seen[:, 0])
    own = (X[:, 1] > X[:, 0]) * 1
    counts = [own[:400][rest] != Y[:400][rest], own[400:1400] != MEMORISER.predict(X[400:1400])]
    assert rest.sum() == 100
    assert found.value == pytest.approx(sum(stats.beta.ppf(0.975, c.sum() + 1, (~c).sum()) for c in counts))


def test_it_fails_no_more_often_than_its_level_allows(rng, monkeypatch):
    """A stand-in that equals the model leaves no slack from the triangle inequality."""
    monkeypatch.setattr("gengap.certificates.disagreement.what_moved", lambda *_: None)  # which is slow
    model = Network([np.array([[-1.0], [1.0]])], [np.zeros(2)], "relu")
    failures = 0
    for seed in range(100):
        x = rng.normal(size=(1200, 1))
        y = (x[:200, 0] > 0) ^ (rng.random(200) < 0.2)
        options = {"level": 0.6, "seed": seed, "split": "random", "copies": "separate"}
        found = bound(model, (x[:200], y * 1), x[200:], lambda x, y: lambda new: (new > 0) * 1, **options)
        failures += (found.value or 1) < 0.2
    assert 0 < failures <= 28


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_stand_in_that_holds_the_model_is_refused():
    model = MLPClassifier(8, max_iter=20).fit(*LABELLED)
    twin = copy.deepcopy(model)
    hidden = FunctionTransformer(lambda x: x @ twin.coefs_[0])
    for options in (
        {"learner": lambda x, y: model},
        {"learner": make_pipeline(hidden, LogisticRegression())},
        {"backbone": model},
        {"backbone": twin},
    ):
        with pytest.raises(InputError, match="holds the certified model"):
            bound(model, **options)
    assert bound(model, learner=model).value > 1 - model.score(X, Y)  # a clone starts afresh
    assert bound(model, backbone=np.tanh).value > 1 - model.score(X, Y)


def test_training_rows_among_the_unlabelled_ones_do_not_help():
    assert bound(MEMORISER, unlabelled=X[:1400]).value >= bound(MEMORISER).value
    assert "also in the training set" in bound(MEMORISER, unlabelled=X[:500]).reason


def test_texts_with_named_classes(rng):
    y = np.array(["dog", "cat"])[Y[:900]]
    texts = [f"{label if rng.random() < 0.9 else 'pet'} w{rng.integers(10**6)}" for label in y]
    model = make_pipeline(CountVectorizer(), MultinomialNB()).fit(texts[:400], y[:400])
    found = bound(
        model, (texts[:400], y[:400]), texts[400:], make_pipeline(CountVectorizer(), LogisticRegression())
    )
    assert 1 - model.score(texts[400:], y[400:]) < found.value < 0.3


def test_loaders_that_shuffle():
    torch = pytest.importorskip("torch")
    model = torch.nn.Linear(4, 2, bias=False)
    model.weight.data = torch.eye(2, 4)

    def loader(*arrays):
        rows = torch.utils.data.TensorDataset(*map(torch.tensor, arrays))
        return torch.utils.data.DataLoader(rows, 50, shuffle=True)

    assert bound(model, loader(*LABELLED), loader(X[400:1400])).constants["disagreement"] < 0.05


def test_the_command(run):
    np.savez("train", X=X[:400], y=Y[:400])
    np.save("more", X[400:1400])
    Network([np.eye(2, 4)], [np.zeros(2)], "relu").save("net.safetensors")
    command = "certify train.npz --model net.safetensors --unlabelled more.npy --report page.html --json"
    words = command.split()
    printed = json.loads(run(*words, "--learner", "ridge").stdout)
    assert 0.08 < printed["bounds"]["disagreement"]["value"] < 0.25
    assert "A stand-in is wrong on" in Path("page.html").read_text(encoding="utf-8")
    assert "--learner" in json.loads(run(*words).stdout)["bounds"]["disagreement"]["reason"]
