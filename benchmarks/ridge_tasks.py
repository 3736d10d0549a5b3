"""Write the tasks on which ridge's forecast is scored, from the data sets of learner_tasks.py.

    python benchmarks/ridge_tasks.py TASKS OUT

Tables are lifted to random ReLU features, since a pilot sees all of a narrow one. Each task becomes
OUT/development/NAME.npz or OUT/held-out/NAME.npz, and no data set is in both.
"""

import argparse
from pathlib import Path

import numpy as np
from learner_tasks import common, letters, load
from public_data import fortunes, glosses, shuffled
from sklearn.feature_extraction.text import TfidfVectorizer

DEVELOPMENT = (
    "letters numerals garments nouns verbs crashes insurance hotels ratings comedies vietnam deliveries"
)
HELD_OUT = (
    "sayings storms rodents stops wages humidity exams checks runs lifespans votes clinics doctors grades"
)
LIFTED = 384


def lift(x):
    rng = np.random.default_rng(1)
    weights = rng.normal(0, x.shape[1] ** -0.5, (x.shape[1], LIFTED))
    return np.maximum(x @ weights + rng.normal(0, 0.5, LIFTED), 0)


def word_counts(pairs, rows=8000):
    texts, labels = zip(*(pairs[i] for i in shuffled(len(pairs))[:rows]), strict=True)
    return common((TfidfVectorizer(max_features=3000).fit_transform(texts).toarray(), np.array(labels)))


def tasks(folder):
    for split, names in [("development", DEVELOPMENT), ("held-out", HELD_OUT)]:
        for name in names.split():
            x, y = load(folder, name)
            yield split, name, (x if x.shape[1] >= 100 else lift(x), y)
    yield "development", "nouns_words", word_counts(glosses("noun"))
    yield "development", "verbs_words", word_counts(glosses("verb"))
    yield "development", "alphabet", letters("ABCDEFGHJKLMNPQRSTUVWXYZabdefghmnqrt23456789", 8, 0.1)
    yield "held-out", "sayings_words", word_counts(fortunes())


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("tasks", type=Path)
    parser.add_argument("out", type=Path)
    args = parser.parse_args()
    for split, name, (x, y) in tasks(args.tasks):
        (args.out / split).mkdir(parents=True, exist_ok=True)
        np.savez(args.out / split / name, X=x.astype(np.float32), y=y)


if __name__ == "__main__":
    main()
