from collections import Counter

import numpy as np
import pandas as pd
from sklearn.neighbors import KNeighborsRegressor

import gengap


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
