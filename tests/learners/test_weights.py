import numpy as np
import pandas as pd
import pytest
import sklearn
from scipy import sparse
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import HistGradientBoostingClassifier, VotingClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import log_loss, mean_squared_error
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import blobs, linear

from gengap import InputError, analyze, forecast

X, Y = blobs(200, 4, 3)
W = np.random.default_rng(1).exponential(size=200) * (1 + 4 * (Y == 0))


def halves(x, y):
    return [{"X": x[part], "y": y[part], "sample_weight": W[part]} for part in (slice(100), slice(100, 200))]


def train(x, y, sample_weight):
    return LogisticRegression().fit(x, y, sample_weight)


@pytest.mark.parametrize("features", [5, 300])
@pytest.mark.parametrize("is_sparse", [False, True])
def test_ridge_equals_scikit_learns(features, is_sparse):
    x, y = linear(200, features)
    x = np.where(x > 1.7, x, 0) if is_sparse else x + 100
    fitted = Ridge(3).fit(x[:100], y[:100], W[:100])
    ours = analyze(*halves(sparse.csr_array(x) if is_sparse else x, y), ridge=3, time_budget=0, bounds=False)
    theirs = mean_squared_error(y[100:], fitted.predict(x[100:]), sample_weight=W[100:])
    assert ours.measured.test_score == pytest.approx(theirs)


def test_only_the_ratios_matter_to_a_tuned_ridge():
    x, y = linear(200, 30, noise=2)
    one, other = (forecast(x, y, learner="ridge", sample_weight=scale * W) for scale in (1, 1e4))
    assert one.pilot_score == pytest.approx(other.pilot_score)


SCALED = make_pipeline(StandardScaler(), LogisticRegression())
SEARCH = GridSearchCV(SCALED, {}, cv=2)


@pytest.mark.filterwarnings("ignore:.*sample_weight")
@pytest.mark.parametrize(
    ("options", "plain", "name"),
    [
        ({"learner": "logistic", "ridge": 2}, LogisticRegression(C=0.5, tol=1e-10, max_iter=999), ""),
        ({"learner": "boosting"}, HistGradientBoostingClassifier(), ""),
        ({"learner": train}, LogisticRegression(), ""),
        ({"learner": SCALED}, SCALED, "logisticregression__"),
        ({"learner": SEARCH}, SEARCH, "logisticregression__"),
        (
            {"learner": VotingClassifier([("one", LogisticRegression())], voting="soft")},
            LogisticRegression(),
            "",
        ),
    ],
)
def test_classifiers_equal_scikit_learns(options, plain, name):
    fitted = sklearn.clone(plain).fit(X[:100], Y[:100], **{f"{name}sample_weight": W[:100]})
    ours = analyze(*halves(X, Y), metric="log_loss", time_budget=0, **options)
    theirs = log_loss(Y[100:], fitted.predict_proba(X[100:]), sample_weight=W[100:])
    assert ours.measured.test_score == pytest.approx(theirs, rel=1e-5)


def test_the_users_own_requests_route_them():
    with sklearn.config_context(enable_metadata_routing=True):
        steps = [
            step.set_fit_request(sample_weight=True) for step in (StandardScaler(), LogisticRegression())
        ]
        learner = make_pipeline(*steps)
        ours = analyze(*halves(X, Y), learner=learner, metric="log_loss", time_budget=0)
        chances = learner.fit(X[:100], Y[:100], sample_weight=W[:100]).predict_proba(X[100:])
    assert ours.measured.test_score == pytest.approx(log_loss(Y[100:], chances, sample_weight=W[100:]))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"learner": KNeighborsClassifier()}, "takes no weights"),
        ({"learner": CalibratedClassifierCV(KNeighborsClassifier())}, "takes no weights"),
        ({"learner": lambda x, y: None}, "takes no weights"),
        ({"sample_weight": "absent"}, "absent"),
        ({"sample_weight": -W}, "at least 0"),
        ({"sample_weight": W[1:]}, "one for each row"),
    ],
)
def test_weights_that_cannot_be_followed_are_refused(options, cause):
    frame = pd.DataFrame(X).assign(w=W, y=Y)
    with pytest.raises(InputError, match=cause):
        forecast(frame, **{"sample_weight": "w"} | options)
