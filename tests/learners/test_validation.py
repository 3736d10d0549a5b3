from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.dummy import DummyRegressor
from sklearn.neighbors import KNeighborsRegressor

import gengap
from gengap.intake import Request, take_in
from gengap.learners.base import Settings
from gengap.learners.choice import open_learner
from gengap.learners.pairs import is_clearly_harder
from gengap.samples.splits import RandomSplit


def test_no_refit_is_made_twice_when_a_measured_candidate_takes_the_lead(rng):
    chick = np.repeat(rng.permutation(100), 6)
    inputs = rng.normal(size=(100, 3))[chick] + 0.3 * rng.normal(size=(600, 3))
    table = pd.DataFrame(inputs, columns=list("abc")).assign(chick=[f"k{one}" for one in chick])
    table["y"] = 3 * rng.normal(size=100)[chick] + rng.normal(size=600)
    table = table.sample(frac=1, random_state=0).reset_index(drop=True)
    trained = Counter()

    class Counted(KNeighborsRegressor):
        def fit(self, x, y):
            trained[tuple(x.index)] += 1
            return super().fit(x[list("abc")], y)

        def predict(self, x):
            return super().predict(x[list("abc")])

    result = gengap.forecast(table, target="y", learner=Counted())
    assert result.split.columns == ("chick",)
    assert result.split.shuffled is not None
    assert max(trained.values()) == 1


def test_outliers_that_only_one_split_held_out_make_it_no_harder(rng):
    table = pd.DataFrame({"x": rng.normal(size=3000), "y": rng.normal(size=3000)})
    grouped = take_in(Request(train=table, options={"groups": np.arange(3000) // 3})).train
    shuffled = replace(grouped, split=RandomSplit())
    learner = open_learner(DummyRegressor(strategy="median"))
    settings = Settings(with_curve=False, held_rows=500)
    first, second = (learner.fit(one, settings).held_out.rows for one in (grouped, shuffled))
    grouped.targets.values[np.setdiff1d(first, second)[:5]] = 50
    fits = [learner.fit(one, settings) for one in (grouped, shuffled)]
    assert fits[0].held_out.losses.mean() > 10 * fits[1].held_out.losses.mean()
    assert not is_clearly_harder(*fits)


def test_refitted_folds_stand_in_for_large_groups_that_are_held_out_exactly(rng, monkeypatch):
    groups = np.arange(2000) % 5
    x = rng.normal(size=(2000, 4)) + rng.normal(size=(5, 4))[groups]
    y = x[:, 0] + rng.normal(size=5)[groups] + rng.normal(size=2000)
    grouped = take_in(Request(train=(x, y), options={"groups": groups})).train
    fit = open_learner("ridge").with_ridge(1.0).fit(replace(grouped, split=RandomSplit()), Settings())
    exact = fit.like(grouped)
    monkeypatch.setattr("gengap.learners.ridge.QUICK_GROUP_WORK", 0)
    refitted = fit.like(grouped)
    assert type(refitted) is not type(exact)
    np.testing.assert_allclose(refitted.held_out.losses, exact.held_out.losses, rtol=1e-6, atol=1e-9)
