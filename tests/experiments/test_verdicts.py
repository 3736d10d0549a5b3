"""The verdicts on planted results, whose right verdict is known."""

import csv
from dataclasses import replace
from pathlib import Path

import pytest

from gengap.experiments import findings, presets, tables
from gengap.experiments.runs import Outcome, scaled_errors

ROOT = Path(__file__).parents[2]


def plant(plan, gap, train=lambda run: 1e-6, **more):
    """`gap` and `train` give a run's figures. The gap is in units of its own 2N/P."""

    def outcome(run):
        test = train(run) + gap(run) * 2 * run.width / run.size
        return Outcome(scaled_errors(run, train(run), test, 1.0) | more)

    return {run: outcome(run) for run in presets.runs_of(plan)}


def claim(figure, preset, words, *figures, **more):
    plan = presets.plan(figure, preset)
    _, claims = findings.find(figure, plan, plant(plan, *figures, **more))
    (found,) = (one for one in claims if words in one.statement)
    return found


@pytest.mark.parametrize(
    ("figure", "words"),
    [
        ("fig2", "network with biases is below"),
        ("fig2", "width the gap without biases"),
        ("fig3", "keep the gap below"),
        ("fig3", "any teacher"),
    ],
)
@pytest.mark.parametrize(
    ("preset", "gap", "train", "verdict"),
    [
        ("paper", 0.5, 0.5, "reproduced"),
        ("paper", 2.0, 0.5, "contradicted"),
        ("standard", 0.5, 0.5, "consistent"),
        ("standard", 2.0, 0.5, "inconsistent"),
        ("paper", 0.5, 0.0, "not tested"),
        ("standard", 0.5, 0.0, "not tested"),
    ],
)
def test_eq_11_gets_each_verdict(figure, words, preset, gap, train, verdict):
    assert claim(figure, preset, words, lambda run: gap, lambda run: train).verdict == verdict


def test_one_pair_above_the_bound_counts_against_its_own_kind_of_student():
    def gap(run):
        return 3 if (run.teacher, run.depth, run.biases) == ("quadratic", 1, None) else 0.5

    verdicts = [
        claim("fig2", "standard", f"network {kind} biases is below", gap, lambda run: 0.1).verdict
        for kind in ("with", "without")
    ]
    assert verdicts == ["consistent", "inconsistent"]


def test_the_first_stage_may_lie_above_the_bound():
    found = claim(
        "fig2", "standard", "network with biases is", lambda run: 12_000 / run.size, lambda run: 0.1
    )
    assert found.verdict == "consistent"


@pytest.mark.parametrize(
    ("figure", "words", "axis", "power", "verdict"),
    [
        ("fig3", "faster than 1/P", "size", -0.3, "consistent"),
        ("fig3", "faster than 1/P", "size", 0.3, "inconsistent"),
        ("fig2", "with biases falls as 1/P", "size", 0, "consistent"),
        ("fig2", "with biases falls as 1/P", "size", -1, "inconsistent"),
        ("fig2", "with biases grows at most", "width", -0.5, "consistent"),
        ("fig2", "with biases grows at most", "width", 0.5, "inconsistent"),
    ],
)
def test_exponents(figure, words, axis, power, verdict):
    found = claim(figure, "standard", words, lambda run: getattr(run, axis) ** power, lambda run: 0.0)
    assert found.verdict == verdict


def test_a_pair_with_no_positive_gap_is_not_left_out():
    def gap(run):
        return -0.001 if (run.teacher, run.depth) == ("linear", 1) else 0.5

    found = claim("fig2", "standard", "with biases falls as 1/P", gap, lambda run: 0.001)
    assert found.verdict == "inconsistent" and "5 of 6 pairs" in found.evidence


@pytest.mark.parametrize(("train", "verdict"), [(2e-6, "consistent"), (1e-4, "inconsistent")])
def test_training_errors(train, verdict):
    found = claim("fig2", "standard", "errors with biases", lambda run: 1, lambda run: train)
    assert found.verdict == verdict


@pytest.mark.parametrize(
    ("split", "verdict"),
    [
        ({"refitted_gap": 1.0, "feature_gap": 0.8}, "consistent"),
        ({"refitted_gap": 1.0, "feature_gap": 0.2}, "inconsistent"),
        ({}, "not tested"),
    ],
)
def test_our_own_claim_is_marked_and_judged_alike(split, verdict):
    found = claim("fig3", "standard", "from its features", lambda run: 0.5, **split)
    assert (found.verdict, found.ours) == (verdict, True)
    assert not claim("fig3", "standard", "any teacher", lambda run: 0.5).ours


def test_a_point_with_lost_realisations_is_below_the_papers_scale():
    plan = presets.plan("fig3", "paper")
    outcomes = plant(plan, lambda run: 2) | {plan["noisy"][0]: Outcome(failure="Lost.")}
    assert [one.verdict for one in findings.find("fig3", plan, outcomes)[1][:2]] == [
        "contradicted",
        "inconsistent",
    ]


def test_the_table_of_points_has_their_means(tmp_path):
    plan = presets.plan("fig3", "paper")
    tables.write_means(tmp_path / "fig3.csv", plan, plant(plan, lambda run: run.seed))
    rows = list(csv.DictReader((tmp_path / "fig3.csv").read_text().splitlines()))
    assert len(rows) == 20 and {row["realisations"] for row in rows} == {"3"}
    for row in rows:
        bound = 2 * int(row["width"]) / int(row["size"])
        numbers = [float(row[name]) for name in ("bound", "gap", "gap_standard_error")]
        assert numbers == pytest.approx([bound, bound, bound / 3**0.5], rel=1e-5)


@pytest.mark.parametrize("figure", tables.AVERAGED)
def test_the_manuals_verdicts_follow_from_its_points(figure):
    rows = list(csv.DictReader((ROOT / f"docs/results/{figure}.csv").read_text().splitlines()))
    plan, outcomes = presets.plan(figure, "standard"), {}
    for part, runs in plan.items():
        points = list(dict.fromkeys(replace(run, seed=0) for run in runs))
        own = dict(zip(points, (row for row in rows if row["part"] == part), strict=True))
        for run in runs:
            row = own[replace(run, seed=0)]
            assert all(row[name] == str(value) for name, value in run.settings.items() if name != "seed")
            outcomes[run] = Outcome({name: float(row[name]) for name in tables.MEANS if name in row})
    claims = csv.DictReader((ROOT / "docs/results/claims.csv").read_text(encoding="utf-8").splitlines())
    shown = [(row["claim"], row["verdict"], row["evidence"]) for row in claims]
    for one in findings.find(figure, plan, outcomes)[1]:
        assert (one.statement, one.verdict, one.evidence) in shown


def test_a_point_that_decides_on_the_bound_has_three_realisations():
    rows = csv.DictReader((ROOT / "docs/results/fig2.csv").read_text().splitlines())
    judged = [row for row in rows if int(row["size"]) > 10_000]
    near = [row for row in judged if float(row["gap"]) > float(row["bound"]) / 4]
    assert {row["realisations"] for row in near} == {"3"}
