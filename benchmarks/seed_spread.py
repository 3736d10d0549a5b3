"""How far does the seed move a small pilot's forecast, and its labelling plan?

    python benchmarks/seed_spread.py [PILOT,LEARNER ...]

For eight seeds, it prints the range of the forecasts at 16 times the pilot, over the mean width of their
intervals; the range of the labels for an even chance, and how many of the plans state that number. The target
is the first seed's forecast at 4 times the pilot.
"""

import sys

import numpy as np
from sklearn import datasets
from sklearn.neighbors import KNeighborsClassifier

import gengap

SEEDS = 8
PILOTS = {
    "digits": (datasets.load_digits, 100),
    "tumours": (datasets.load_breast_cancer, 150),
    "diabetes": (datasets.load_diabetes, 200),
}
LEARNERS = {"neighbours": KNeighborsClassifier()}
USUAL = ["digits,auto", "digits,logistic", "digits,neighbours", "tumours,auto", "diabetes,auto"]


def main():
    for job in sys.argv[1:] or USUAL:
        name, learner = job.split(",")
        load, rows = PILOTS[name]
        pilot = load(as_frame=True).frame.sample(rows, random_state=0)
        options = {
            "target": "target",
            "learner": LEARNERS.get(learner, learner),
            "sizes": [4 * rows, 16 * rows],
        }
        results = [gengap.forecast(pilot, seed=seed, **options) for seed in range(SEEDS)]
        width = np.mean([one.score_high[1] - one.score_low[1] for one in results])
        moved = np.ptp([one.score[1] for one in results]) / width
        plans = [one.labels_needed(score=results[0].score[0]) for one in results]
        even = [plan.even for plan in plans]
        told = sum(plan.can_tell for plan in plans)
        chosen = ", ".join(sorted({one.learner for one in results}))
        labels = f"{min(even):,} to {max(even):,} labels ({told} stated)"
        print(f"{job:20}{moved:5.2f} of the width; {labels}; {chosen}", flush=True)


if __name__ == "__main__":
    main()
