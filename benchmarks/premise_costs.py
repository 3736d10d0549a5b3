"""What the checks of the bounds' premises cost on real tables, whose rows are shuffled and split at random.

python benchmarks/premise_costs.py [TABLES] [SEED]
"""

import sys
from collections import Counter, defaultdict

import numpy as np
import pandas as pd
from detectors import as_arrays, classes_of, tables
from sklearn.tree import DecisionTreeClassifier

import gengap
from gengap.metrics.concentration import clopper_pearson

MOST_ROWS = 3000


def outcome(bound, plain):
    if bound.value is None:
        return "withheld"
    if "groups" in bound.constants:
        return "over groups"
    return "as for independent rows" if plain is None or bound.value < 1.05 * plain else "looser"


def bounds(table, rng):
    """Each bound, with Clopper and Pearson's for the same rows where that is comparable."""
    rows = rng.permutation(len(table))[:MOST_ROWS]
    values = as_arrays(table)[0][rows]
    table = table.iloc[rows]
    column, y = classes_of(values, rng)
    x = np.nan_to_num(np.delete(values, column, 1), posinf=0, neginf=0)
    half = len(y) // 2
    tree = DecisionTreeClassifier(min_samples_leaf=5, random_state=0)
    model = tree.fit(x[:half], y[:half])
    chosen = model.predict(x[half:])
    plain = clopper_pearson((chosen != y[half:]).sum(), len(chosen), 0.95)
    others = table.drop(columns=table.columns[column])[half:].reset_index(drop=True)
    predictions = pd.concat([others, pd.DataFrame({"Truth_": y[half:], "Answer_": chosen})], axis=1)
    yield "audit", gengap.audit(predictions, "Answer_", target="Truth_").bounds["error_rate"], plain
    result = gengap.certify(
        model, (x[:half], y[:half]), (x[half:], y[half:]), unlabelled=x[half:], learner=tree
    )
    yield "certify", result.bounds["held_out_error_rate"], plain
    yield "disagreement", result.bounds["disagreement"], None


def main(count=100, seed=0):
    rng = np.random.default_rng(seed)
    counts = defaultdict(Counter)
    for name, table in tables(count, rng):
        for kind, bound, plain in bounds(table, rng):
            counts[kind][found := outcome(bound, plain)] += 1
            if found != "as for independent rows":
                print(f"{name}, {kind}: {found}. {bound.reason or (bound.value, plain)}"[:200], flush=True)
    for kind, own in counts.items():
        print(
            f"{kind}, {own.total()} tables: "
            + ", ".join(f"{n / own.total():.0%} {what}" for what, n in own.items())
        )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
