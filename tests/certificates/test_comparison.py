import numpy as np
import pandas as pd
import pytest
from scipy import stats

from gengap import audit

RNG = np.random.default_rng(2)
Y = RNG.integers(2, size=2000)
REGIONS = RNG.choice(list("abcde"), 2000)


def erring(rate, rng=RNG):
    return Y ^ (rng.random(len(Y)) < rate)


OLD = erring(0.2)
NEW = erring(np.where(REGIONS == "c", 0.4, 0.05))


def test_error_rates_get_mcnemars_exact_test():
    other = erring(0.18, np.random.default_rng(0))
    gained, lost = ((one == Y) & (two != Y) for one, two in ((other, OLD), (OLD, other)))
    exact = stats.binomtest(gained.sum(), gained.sum() + lost.sum()).pvalue
    assert audit(Y, other, against=OLD).difference.p_value == pytest.approx(exact)


@pytest.mark.parametrize("metric", ["accuracy", "error_rate", "f1"])
def test_above_zero_is_better_whichever_way_the_metric_goes(metric):
    found = audit(Y, NEW, against=OLD, metric=metric).difference
    assert found.low > 0
    assert audit(Y, OLD, against=NEW, metric=metric).difference.value == pytest.approx(-found.value)


def test_a_better_model_is_named_where_it_got_worse():
    result = audit(Y, NEW, against=OLD, by={"region": REGIONS})
    assert result.difference.verdict == "better"
    assert list(result.got_worse) == ["accuracy[region=c]"]


def test_a_class_that_got_worse_is_named():
    assert list(audit(Y, erring(0.35 * Y), against=OLD).got_worse) == ["recall[1]"]


def test_many_slices_are_seldom_named_by_chance(rng):
    pairs = ((erring(0.2, rng), erring(0.2, rng)) for _ in range(40))
    named = [audit(Y, new, against=old, by=np.arange(2000) % 20, level=0.9).got_worse for new, old in pairs]
    assert sum(map(bool, named)) <= 7


def test_copies_within_groups_add_no_certainty():
    few = audit(Y[:100], NEW[:100], against=OLD[:100]).difference
    y, new, old, groups = (np.repeat(one[:100], 10) for one in (Y, NEW, OLD, np.arange(100)))
    assert audit(y, new, against=old, groups=groups).difference.p_value == pytest.approx(few.p_value)


def test_several_models_are_ranked():
    result = audit({"label": Y, "pred_old": OLD, "pred_new": NEW, "pred_coin": erring(0.5)})
    assert [one.model for one in result.ranking] == ["pred_new", "pred_old", "pred_coin"]
    assert result.bounds["error_rate"].measured == np.mean(NEW != Y)


def test_the_bound_of_the_best_of_many_keeps_its_level(rng):
    many = ({str(name): erring(0.2, rng) for name in "abcdefghijkl"} for _ in range(40))
    assert sum(audit(Y, models, level=0.8).bounds["error_rate"].value < 0.2 for models in many) <= 12


def test_users_names_stay_text_on_the_page(tmp_path):
    audit(Y, {"<i>$a$_{": NEW, "b": OLD}, against=OLD, by={"$<i>": REGIONS}).to_html(tmp_path / "p.html")
    assert "<i>" not in (tmp_path / "p.html").read_text(encoding="utf-8")


def test_a_target_that_the_weighted_score_misses_is_not_certified():
    y, is_wrong = np.arange(1000) % 2, np.arange(1000) % 50 == 7
    result = audit(y, y ^ is_wrong, sample_weight=1 + 49 * is_wrong, target_score=0.9)
    assert not result.passed
    assert "falls short" in " ".join(str(result).split())


def test_a_named_index_gives_an_audit_its_groups():
    frame = pd.DataFrame({"patient_id": np.arange(200) % 20, "label": np.arange(200) // 7 % 2})
    assert audit(frame.assign(pred=1).set_index("patient_id")).groups == 20
