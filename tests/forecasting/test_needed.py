import numpy as np
import pytest

from gengap import InputError, extrapolate

SIZES = np.array([250, 500, 1000, 2000])


def law(sizes):
    return 0.9 - 3.3 / np.sqrt(sizes)


def runs(sizes=SIZES, **options):
    return extrapolate(sizes, law(sizes), metric="accuracy", test_rows=5000, **options)


def prose(result):
    return " ".join(str(result).split())


@pytest.mark.parametrize("chance", [0.2, 0.5, 0.8])
def test_the_labels_needed_have_the_chance_that_was_asked_for(chance):
    need = runs().labels_needed(score=0.845, chance=chance)
    assert runs().chance_of(score=0.845, sizes=[need.estimate]) == pytest.approx(chance, abs=0.005)


def test_a_target_is_out_of_reach_only_under_five_per_cent():
    result = runs()
    targets = 1 - np.geomspace(0.17, 1e-4, 25)
    reachable = [result.labels_needed(score=target).reachable for target in targets]
    assert reachable == [result.chance_of(score=target, sizes=[10**15])[0] >= 0.05 for target in targets]
    assert set(reachable) == {True, False}


def test_a_target_with_less_than_an_even_chance_is_still_reachable():
    need = runs().labels_needed(score=runs().labels_needed(score=0.5).floor + 0.005)
    assert need.estimate == np.inf
    assert need.reachable


def test_the_plan_gives_two_sizes_with_their_odds():
    text = prose(result := runs(target_score=0.835))
    likely, even = (
        float(f"{result.labels_needed(score=0.835, chance=one).estimate:.2g}") for one in (0.8, 0.5)
    )
    assert f"With {likely:,.0f} labels the chance of an accuracy of 83.5% is 80%;" in text
    assert f"; with {even:,.0f} labels it is even." in text
    assert f"to {float(f'{result.needed[0].high:.2g}'):,.0f}." in text
    assert "cannot tell" not in text


def test_a_vague_range_gives_way_to_a_next_step_that_narrows_it():
    result = runs(target_score=0.87)
    (need,) = result.needed
    assert need.high > 30 * need.low
    assert f"cannot tell yet: label {need.next_rows:,} more, and ask again" in prose(result)
    assert "it is even" not in prose(result) and "may take any number of labels from" in prose(result)
    later = runs(np.r_[SIZES, 2000 + need.next_rows])
    now, then = (one.at([need.even]) for one in (result, later))
    assert then.score_high - then.score_low < 0.8 * (now.score_high - now.score_low)


def test_only_new_labels_have_a_price():
    result = runs(to=[1000, 5000], cost_per_label=0.5, target_score=0.84)
    assert result.cost.tolist() == [0, 1500]
    assert result.needed[0].cost == 0.5 * (result.needed[0].estimate - 2000)


def test_the_page_draws_the_chance(tmp_path):
    runs(target_score=0.84).to_html(tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert "<svg" in page.partition("The chance of an accuracy of 84.0%")[2]


@pytest.mark.parametrize("options", [{"chance": 80}, {"chance": 1}, {"cost_per_label": -1}])
def test_bad_odds_and_prices_are_refused(options):
    with pytest.raises(InputError, match=next(iter(options))):
        runs(**options)


def test_a_vague_plan_names_no_size_beyond_those_that_were_checked():
    result = runs()
    far = result.at([10**6]).score[0]
    need = result.labels_needed(score=far)
    assert (need.reachable, need.can_tell) == (True, False)
    assert need.low <= 64 * SIZES[-1] and need.estimate == need.high == np.inf
