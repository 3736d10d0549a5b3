"""How often the 90% interval of a paired difference covers, and how often equal models are told apart.

    python benchmarks/paired_coverage.py [DRAWS]

Two models share most of their noise, as two versions of one model do. The truth is from a million rows.
"""

import sys
from dataclasses import dataclass, replace

import numpy as np
from scipy import special, stats

from gengap import metrics
from gengap.metrics.paired import difference
from gengap.metrics.scores import Prediction, Scores

LEVEL = 0.9
TRUTH_ROWS = 1_000_000


@dataclass(frozen=True)
class Setting:
    name: str
    rows: int
    positives: float
    group_size: int = 1  # the mean; groups share their class's odds and each model's noise


SETTINGS = (
    Setting("200 rows", 200, 0.4),
    Setting("2% positives of 2,000", 2000, 0.02),
    Setting("2% positives of 500", 500, 0.02),
    Setting("2% positives of 200", 200, 0.02),
    Setting("40 groups of about 15", 600, 0.3, 15),
    Setting("12 groups of about 25", 300, 0.3, 25),
)


def two_models(metric, setting, rows, skills, rng):
    count = rows // setting.group_size
    groups = None
    if setting.group_size > 1:
        groups = np.repeat(np.arange(count), 1 + rng.geometric(1 / (setting.group_size - 1), count))
        rows = len(groups)

    def noise():
        own = rng.normal(size=rows)
        return own if groups is None else np.sqrt(0.6) * own + np.sqrt(0.4) * rng.normal(size=count)[groups]

    y = (special.ndtr(noise()) < setting.positives).astype(int)
    shared = noise()
    for skill in skills:
        mixed = 0.9 * shared + np.sqrt(0.19) * noise()
        if metric.for_classes:
            odds = skill * (skill * (y - 0.5) + mixed) + special.logit(setting.positives)
            chances = special.expit(np.c_[-odds, odds])
            scores = Scores.of(Prediction.of_probabilities(chances), y, metric.need)
        else:
            scores = Scores.of_residuals((np.sinh(mixed) / skill)[:, None], np.zeros((rows, 1)), metric.need)
        yield replace(scores, clusters=groups)


def measure(metric, setting, skills, draws, rng):
    """The shares of draws that cover, and that have a verdict."""
    first, second = two_models(metric, setting, TRUTH_ROWS if skills[0] != skills[1] else 600, skills, rng)
    truth = metric.loss(second) - metric.loss(first) if skills[0] != skills[1] else 0.0
    pairs = (two_models(metric, setting, setting.rows, skills, rng) for _ in range(draws))
    found = [difference(metric, *pair, LEVEL) for pair in pairs]
    found = [one for one in found if not np.isnan(one.value)]
    covered = np.mean([one.low <= truth <= one.high for one in found])
    return covered, np.mean([one.verdict != "too close" for one in found])


def delong_p_value(y, first, second):
    """From every pair of a positive and a negative row."""
    wins = [np.sign(one[y == 1][:, None] - one[y == 0]) / 2 for one in (first, second)]
    gains = wins[0] - wins[1]
    variance = sum(gains.mean(axis).var(ddof=1) / gains.shape[1 - axis] for axis in (0, 1))
    return 2 * stats.norm.sf(abs(gains.mean()) / np.sqrt(variance))


def agreement(draws, rng):
    auc, accuracy = (replace(metrics.find(name), positive=1) for name in ("roc_auc", "accuracy"))
    for rows in (200, 2000):
        p_values = []
        for _ in range(draws):
            first, second = two_models(auc, SETTINGS[0], rows, (1.6, 1.5), rng)
            gained, lost = (first.correct & ~second.correct).sum(), (~first.correct & second.correct).sum()
            p_values.append(
                [
                    (
                        difference(accuracy, first, second, LEVEL).p_value,
                        stats.binomtest(gained, gained + lost).pvalue,
                    ),
                    (
                        difference(auc, first, second, LEVEL).p_value,
                        delong_p_value(first.truth, first.ranks[:, 1], second.ranks[:, 1]),
                    ),
                ]
            )
        for name, (ours, theirs) in zip(
            ("McNemar", "DeLong"), np.transpose(p_values, (1, 2, 0)), strict=True
        ):
            alike = np.mean((ours <= 1 - LEVEL) == (theirs <= 1 - LEVEL))
            most = np.abs(ours - theirs).max()
            print(f"{name}, {rows:,} rows: same verdict in {alike:.1%}; p-values within {most:.2g}")


def main(draws=2000):
    rng = np.random.default_rng(21)
    print("| Setting | Metric | Covers a small; a large one | Equal models told apart | Finds the large |")
    print("|---|---|---|---|---|")
    for setting in SETTINGS:
        for name in ("accuracy", "roc_auc", "f1", "absolute_error"):
            if name == "absolute_error" and setting.positives < 0.1:
                continue
            metric = metrics.find(name)
            metric = replace(metric, positive=1 if metric.one_sided else None)
            small, large, equal = (
                measure(metric, setting, skills, draws, rng)
                for skills in ((2.2, 2.0), (2.5, 1.5), (2.0, 2.0))
            )
            covers = f"{small[0]:.1%}; {large[0]:.1%}"
            print(f"| {setting.name} | {name} | {covers} | {equal[1]:.1%} | {large[1]:.0%} |")
    agreement(draws // 4, rng)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
