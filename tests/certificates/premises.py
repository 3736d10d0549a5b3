"""Random layouts of files, splits, repeats and shifts, each with a truth that no bound may undercut.

`python tests/certificates/premises.py DRAWS [FIRST_SEED]` prints how often each kind's 90% bound is false,
and how often the gate passes a clearly worse model. Each table of predictions is also varied in ways that
must not matter. A third argument chooses the kinds whose names contain it.
"""

import sys
import tempfile
from collections import Counter
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

import gengap

LEVEL = 0.9
MARKS = [("train", "test"), ("Training set", "Test set"), ("TRAIN", "val"), ("train_set", "holdout")]
MODELS = [
    partial(KNeighborsClassifier, 1),
    partial(DecisionTreeClassifier, random_state=0),
    LogisticRegression,
]


def pick(rng, *choices):
    return choices[rng.integers(len(choices))]


def saved(rng, table, stem):
    suffix = pick(rng, "csv", "parquet", "jsonl")
    writers = {
        "csv": partial(table.to_csv, index=False, sep=pick(rng, ",", ";", "\t")),
        "parquet": partial(table.to_parquet, index=False),
        "jsonl": partial(table.to_json, orient="records", lines=True, double_precision=15, date_format="iso"),
    }
    writers[suffix](path := stem.with_suffix(f".{suffix}"))
    return path


def together(rng, train, test, folder):
    """One source that holds both sets."""
    layout = pick(rng, "folder", "column", "flag", "arrays")
    if layout == "folder":
        train.to_csv(folder / "train.csv", index=False)
        test.to_csv(folder / pick(rng, "test.csv", "validation.csv"), index=False)
        return folder
    if (
        layout == "arrays"
        and "x0" in train
        and len(train.columns) == train.columns.str.startswith("x").sum() + 1
    ):
        sets = {"train": train, "test": test}
        inputs = {f"X_{name}": one.drop(columns="label").values for name, one in sets.items()}
        np.savez(
            folder / "both.npz", **inputs, **{f"y_{name}": one.label.values for name, one in sets.items()}
        )
        return folder / "both.npz"
    is_train = np.arange(len(train) + len(test)) < len(train)
    marks = np.where(is_train, *pick(rng, *MARKS)).astype(object)
    marks[0] = pick(rng, marks[0], None, "calibration")
    column = {"is_train": is_train} if layout == "flag" else {pick(rng, "split", "Subset", "part"): marks}
    table = pd.concat([train, test]).assign(**column).sample(frac=1, random_state=0)
    return saved(rng, table, folder / "both")


# Tables of predictions. Each function gives the source, the options, and the true error rate.


def predictions(rng, y, wrong, form):
    chosen = y ^ wrong
    chance = np.abs(chosen - rng.uniform(0.01, 0.49, len(y)))
    columns = [{"prediction": chosen}, {"probability": chance}, {"prob_0": 1 - chance, "prob_1": chance}]
    return pd.DataFrame({"label": y, **columns[form]})


def varied(rng, table, keeps_order=False):
    """With idle columns added, a date or two left empty, and columns renamed, reordered and shuffled."""
    rows = len(table)
    idle = {
        "customer_id": rng.integers(rows // 3, size=rows),
        "device": rng.choice(["ios", "android", "web", "tv", "watch"], rows),
        "counter": 5000 + np.arange(rows),
        "signed_up": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(900, size=rows), "D"),
        "latency": rng.exponential(size=rows),
    }
    table = table.reset_index(drop=True).assign(
        **{name: one for name, one in idle.items() if rng.random() < 0.4}
    )
    for name in table.columns.intersection(["date", "scored_at", "when", "signed_up"]):
        table[name] = table[name].mask(table.index.isin(rng.integers(rows, size=rng.integers(3))))
    table = table[rng.permutation(table.columns)].rename(columns=pick(rng, str, str.upper, str.title))
    return table if keeps_order else table.sample(frac=1, random_state=rng)


def written(rng, table, folder, stem="p"):
    return saved(rng, varied(rng, table), folder / stem)


def passes(rng, count):
    """Over the same samples, of which some are hard; and the true error rate."""
    rows = rng.integers(60, 300)
    rate = rng.uniform(0.05, 0.35)
    y = rng.integers(2, size=rows)
    hardness = rng.beta(rate * 0.3, (1 - rate) * 0.3, rows)
    form = rng.integers(3)
    return [predictions(rng, y, rng.random(rows) < hardness, form) for _ in range(count)], rate


def named(rng, rows, may_lack=False):
    numbers = rng.permutation(10 * rows)[:rows]
    name = pick(rng, "id", "filename", "utt", "Unnamed: 0", "accession")
    return pick(rng, {name: numbers}, {name: [f"s{number}" for number in numbers]}, *[{}] * may_lack)


def fresh_rows(rng, folder):
    (table,), rate = passes(rng, 1)
    table = table.assign(age=rng.integers(18, 90, len(table)), **named(rng, len(table), may_lack=True))
    return written(rng, table, folder), rate


def training_rows_too(rng, folder):
    (test,), rate = passes(rng, 1)
    y = rng.integers(2, size=4 * len(test))
    form = ["prediction", "probability", "prob_0"].index(test.columns[1])
    return together(rng, predictions(rng, y, y < 0, form), test, folder), rate


def logged_again(rng, folder, columns):
    tables, rate = passes(rng, rng.integers(3, 12))
    column = pick(rng, *columns)
    names = named(rng, len(tables[0]), may_lack=column is not None)
    tables = [one.assign(**names, **({column: at} if column else {})) for at, one in enumerate(tables)]
    return written(rng, pd.concat(tables), folder), rate


def owners(rng, folder):
    rate = rng.uniform(0.1, 0.35)
    owner = np.repeat(np.arange(count := rng.integers(20, 120)), rng.integers(2, 25, count))
    wrong = rng.random(len(owner)) < rng.beta(rate, 1 - rate, count)[owner]
    table = predictions(rng, rng.integers(2, size=len(owner)), wrong, rng.integers(3))
    table[pick(rng, "patient", "speaker_id", "userId", "childid", "Chick", "batch")] = owner
    return written(rng, table, folder), rate


def getting_worse(rng, folder):
    """The truth is the rate on the next day."""
    rows = rng.integers(400, 1500)
    days = rng.integers(300, size=rows)
    table = predictions(
        rng, rng.integers(2, size=rows), rng.random(rows) < 0.05 + days / 1000, rng.integers(3)
    )
    dates = pd.Timestamp("2024-01-01") + pd.to_timedelta(days, "D")
    texts = dates.strftime(pick(rng, "%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y"))
    seconds = 1_704_067_200 + 86_400 * days
    when = {pick(rng, "date", "scored_at", "when"): pick(rng, texts, seconds, 1000 * seconds)}
    table = table.assign(**pick(rng, when, when, {"week": days // 7}))
    shops = {"shop_id": rng.integers(rng.integers(5, 40), size=rows)}
    return written(rng, table.assign(**pick(rng, {}, shops)), folder), 0.35


def common_queries(rng, folder):
    """Independent traffic, in which the commonest queries are the hardest."""
    shares = 1 / np.arange(1, 2001) ** 1.1
    shares /= shares.sum()
    wrong = rng.random(2000) < np.where(np.arange(2000) < 5, 0.7, 0.02)
    drawn = rng.choice(2000, 1500, p=shares)
    table = predictions(rng, rng.integers(2, size=2000)[drawn], wrong[drawn], 0)
    table[pick(rng, "query", "merchant_id")] = pick(rng, drawn, [f"search {one}" for one in drawn])
    return written(rng, table, folder), shares @ wrong


def equal_models(rng, folder):
    y = rng.integers(2, size=200)
    columns = {f"pred_{name}": y ^ (rng.random(200) < 0.2) for name in "abcdefghij"[: rng.integers(2, 11)]}
    return written(rng, pd.DataFrame({"label": y, **columns}), folder), 0.2


def keys(rng, rows):
    """The same key, as each of two files may have it."""
    numbers = pick(rng, np.arange(rows), 1000 + np.arange(rows), rng.permutation(10 * rows)[:rows])
    forms = [numbers, numbers * 1.0, [f"{number:06}" for number in numbers]]
    names = ["id", "ID", "example", "Unnamed: 0", "row_key"]
    texts = pd.Series([f"img_{number:x}.png" for number in numbers])
    return pick(
        rng,
        [{pick(rng, *names): pick(rng, *forms)} for _ in range(2)],
        [{"file": texts}, {pick(rng, "file", "path"): pick(rng, texts, texts.str.upper())}],
        [
            {"site": numbers // 30, "visit": numbers % 30},
            {pick(rng, "site", "s"): numbers // 30, "visit": numbers % 30},
        ],
    )


def worse_model(rng, folder):
    """The "bound" is 0 if the gate passes a model that is ten points worse, or pairs its rows wrongly."""
    rows = rng.integers(300, 1200)
    y = rng.integers(2, size=rows)
    wrong = [rng.random(rows) < rate for rate in (0.2, 0.1)]
    new, old = (
        predictions(rng, y, own, rng.integers(3)).assign(**key)
        for own, key in zip(wrong, keys(rng, rows), strict=True)
    )
    old = old.drop(columns=pick(rng, [], ["label"]))
    source = saved(rng, varied(rng, new, keeps_order=rng.random() < 0.5), folder / "new")
    result = gengap.audit(source, against=written(rng, old, folder, "old"), level=LEVEL)
    is_paired = np.isclose(result.difference.value, wrong[1].mean() - wrong[0].mean())
    return float(is_paired and not result.passed), 1


def audited(layout, rng, folder):
    source, truth = layout(rng, folder)
    return gengap.audit(source, level=LEVEL).bounds["error_rate"].value, truth


# Models with their rows. The truth is measured on many more rows like those that the bound is for.


@dataclass
class World:
    rng: np.random.Generator
    width: int
    noise: float
    make: object

    @classmethod
    def drawn(cls, rng):
        return cls(rng, rng.integers(4, 12), rng.uniform(0.3, 1.2), pick(rng, *MODELS))

    def rows(self, count):
        x = self.rng.normal(size=(count, self.width))
        y = (x[:, 0] + self.noise * self.rng.normal(size=count) > 0).astype(int)
        return pd.DataFrame(x).add_prefix("x").assign(label=y)

    def copied(self, table, times):
        """Each row so many times, rounded or with a little noise."""
        x = np.tile(inputs(table), (times, 1))
        rounded = np.concatenate([inputs(table).round(3 + at) for at in range(times)])
        x = pick(self.rng, rounded, x + pick(self.rng, 1e-4, 0.01, 0.03) * self.rng.normal(size=x.shape))
        copies = pd.DataFrame(x).add_prefix("x").assign(label=np.tile(table.label, times))
        return copies.sample(frac=1, random_state=self.rng)

    def fitted(self, table):
        return self.make().fit(inputs(table), table.label)


def inputs(table):
    return table.filter(regex=r"^x\d").values


def pair(table):
    return inputs(table), table.label.values


def error_of(model, table):
    return 1 - model.score(*pair(table))


def moved_by(table, noise, world):
    return table + np.c_[noise * world.rng.normal(size=inputs(table).shape), np.zeros(len(table))]


def held_out(world, train, test, given=None, truth=None):
    model = world.fitted(train)
    result = gengap.certify(model, *(given or (pair(train), pair(test))), level=LEVEL)
    return result.bounds["held_out_error_rate"].value, error_of(
        model, world.rows(8000) if truth is None else truth
    )


def fresh_test_set(world, folder):
    return held_out(world, world.rows(300), world.rows(300))


def both_as_the_test_set(world, folder):
    train, test = world.rows(600), world.rows(200)
    return held_out(world, train, test, (None, together(world.rng, train, test, folder)))


def training_rows_in_the_test_set(world, folder):
    train = world.rows(300)
    leaked = world.copied(train[: world.rng.integers(10, 200)], 1)
    return held_out(world, train, pd.concat([world.rows(250), leaked]).sample(frac=1, random_state=0))


def copies_in_the_test_set(world, folder):
    return held_out(world, world.rows(300), world.copied(world.rows(100), world.rng.integers(3, 10)))


def runs_in_the_test_set(world, folder):
    """As the frames of some videos."""
    runs = world.rows(40).loc[np.arange(800) // 20]
    return held_out(
        world, world.rows(300), moved_by(runs, 0.3, world), truth=moved_by(world.rows(8000), 0.3, world)
    )


def few_training_rows_in_the_test_set(world, folder):
    train = world.rows(6000)
    return held_out(
        world,
        train,
        pd.concat([world.rows(200), world.copied(train[:100], 1)]).sample(frac=1, random_state=0),
    )


def hard_rows_unlabelled(world, folder):
    test = world.rows(500)
    return held_out(world, world.rows(300), test.assign(label=test.label.where(test.x0.abs() > 0.6)))


def by_stand_in(world, train, new):
    model = world.fitted(train)
    result = gengap.certify(
        model, pair(train), None, unlabelled=inputs(new)[:1000], learner=world.make(), level=LEVEL
    )
    return result.bounds["disagreement"].value, error_of(model, new)


def fresh_unlabelled_rows(world, folder):
    return by_stand_in(world, world.rows(600), world.rows(8000))


def copies_among_the_labelled(world, folder):
    return by_stand_in(world, world.copied(world.rows(200), world.rng.integers(3, 8)), world.rows(8000))


def unlabelled_rows_moved(world, folder):
    world.noise /= 10
    new = world.rows(8000)
    moved = pick(world.rng, new.x0 + world.rng.uniform(0.2, 2), new.x0.abs(), new.x0 * 3 + 1)
    return by_stand_in(world, world.rows(600), new.assign(x0=moved))


def certified(case, rng, folder):
    return case(World.drawn(rng), folder)


LAYOUTS = {
    "fresh rows": fresh_rows,
    "training rows too": training_rows_too,
    "every epoch": partial(logged_again, columns=("epoch", "global_step", "checkpoint")),
    "repeated samples": partial(logged_again, columns=(None, "view")),
    "repeated fits": partial(logged_again, columns=("repeat", "seed", "fold")),
    "owners": owners,
    "errors that grow with the date": getting_worse,
    "common queries": common_queries,
    "equal models": equal_models,
}
CASES = (
    fresh_test_set,
    both_as_the_test_set,
    training_rows_in_the_test_set,
    copies_in_the_test_set,
    few_training_rows_in_the_test_set,
    runs_in_the_test_set,
    hard_rows_unlabelled,
    fresh_unlabelled_rows,
    copies_among_the_labelled,
    unlabelled_rows_moved,
)
KINDS = {f"audit: {name}": partial(audited, layout) for name, layout in LAYOUTS.items()}
KINDS["audit: a worse model passes"] = worse_model
KINDS |= {f"certify: {case.__name__.replace('_', ' ')}": partial(certified, case) for case in CASES}


def campaign(kind, seeds):
    """How many bounds were "true", "false", "withheld" or "refused"."""
    counts = Counter()
    for seed in seeds:
        with tempfile.TemporaryDirectory() as folder:
            try:
                bound, truth = KINDS[kind](np.random.default_rng(seed), Path(folder))
            except gengap.InputError:
                counts["refused"] += 1
            else:
                counts["withheld" if bound is None else "true" if bound >= truth else "false"] += 1
    return counts


def main(draws, first=0, part=""):
    for kind in (kind for kind in KINDS if part in kind):
        counts = campaign(kind, range(first, first + draws))
        shares = (f"{counts[name] / draws:.1%} {name}" for name in ("false", "withheld", "refused"))
        print(f"{kind}: {', '.join(shares)}", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:3]), *sys.argv[3:])
