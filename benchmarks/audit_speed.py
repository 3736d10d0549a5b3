"""CPU time and peak memory of a paired audit of a million rows, from a CSV file. Linux only.

python benchmarks/audit_speed.py [ROWS]
"""

import resource
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import special
from timing import in_fresh_process

CALLS = {
    "pandas and scikit-learn: two AUCs, no interval": (
        "import pandas; from sklearn.metrics import roc_auc_score; table = pandas.read_csv({path!r})\n"
        "[roc_auc_score(table.label, table[name]) for name in ('new', 'old')]"
    ),
    "accuracy": "import gengap; str(gengap.audit({path!r}, 'new', against='old'))",
    "against a second, shuffled file": "import gengap; str(gengap.audit({path!r}, 'new', against={other!r}))",
    "AUC by 20 slices": (
        "import gengap; str(gengap.audit({path!r}, 'new', against='old', metric='roc_auc', by='region'))"
    ),
    "the same in groups of 10": (
        "import gengap\n"
        "str(gengap.audit({path!r}, 'new', against='old', metric='roc_auc', by='region', groups='owner'))"
    ),
}


def write(path, other, rows):
    rng = np.random.default_rng(0)
    odds = 2 * rng.normal(size=rows) - 1
    columns = {
        "id": [f"row-{number}" for number in range(rows)],
        "owner": rng.integers(rows // 10, size=rows),
        "region": rng.choice([f"region {number}" for number in range(20)], rows),
        "label": (rng.random(rows) < special.expit(odds)).astype(int),
        "new": special.expit(odds + 0.5 * rng.normal(size=rows)),
        "old": special.expit(odds + 0.6 * rng.normal(size=rows)),
    }
    table = pd.DataFrame(columns)
    table.to_csv(path, index=False)
    table[["id", "old"]].rename(columns={"old": "new"}).sample(frac=1, random_state=0).to_csv(
        other, index=False
    )


def cpu_seconds():
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def main(rows=1_000_000):
    with tempfile.TemporaryDirectory() as folder:
        path = str(Path(folder, "predictions.csv"))
        other = str(Path(folder, "other.csv"))
        write(path, other, rows)
        for name, call in CALLS.items():
            before = cpu_seconds()
            _, peak = in_fresh_process(call.format(path=path, other=other))
            print(f"{name}: {cpu_seconds() - before:.1f} s of CPU, {peak:,.0f} MB")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
