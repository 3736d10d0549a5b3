"""Every result as a short answer, as data frames, as a chart, and in a notebook."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge
from support import blobs, linear

import gengap
from gengap.certificates import bounds
from gengap.errors import Caution
from gengap.report.frames import TABLES
from gengap.report.wording import first_sentence

AWKWARD = r"$a_$ <b>\x"  # neither mathematics nor markup can parse it


def visits(seed, rows=300):
    """Patients who differ, and a column that gives the label away."""
    rng = np.random.default_rng(seed)
    who = np.arange(rows) // 6
    x = rng.normal(size=rows)
    y = x + rng.normal(size=rows)[who] + rng.normal(size=rows) / 2
    names = [f"Secret{seed}x{one}" for one in who]
    return pd.DataFrame({"patient_id": names, "x": x, AWKWARD: y + rng.normal(size=rows) / 50, "y": y})


def predictions(rows=400):
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=rows)
    models = {name: y ^ (rng.random(rows) < wrong) for name, wrong in [("new", 0.1), ("old", 0.3)]}
    return pd.DataFrame({"label": y, **models, "region": rng.choice(["north", AWKWARD], rows)})


def certificate():
    x, y = blobs(300)
    return gengap.certify(LogisticRegression().fit(x[:150], y[:150]), None, (x[150:], y[150:]))


EPOCHS = np.arange(1, 41)
LOG = pd.DataFrame({"epoch": EPOCHS, "val_loss": 0.4 + np.exp(-EPOCHS / 4) + 0.008 * EPOCHS})
RUNS = pd.DataFrame({"rows": [100, 200, 400, 800], "accuracy": [0.6, 0.7, 0.76, 0.8]})
MOMENTS = gengap.Moments(np.eye(10), np.zeros(10), 1.0)
MAKERS = {
    "analysis": lambda: gengap.analyze(linear()),
    "leak": lambda: gengap.analyze(visits(0), visits(1).assign(**{AWKWARD: visits(2)["x"]}), target="y"),
    "groups": lambda: gengap.analyze(visits(0).drop(columns=AWKWARD), target="y"),
    "frozen": lambda: gengap.analyze(linear(), linear(seed=1), FrozenEstimator(Ridge().fit(*linear()))),
    "forecast": lambda: gengap.forecast(*blobs(), target_score=0.9),
    "comparison": lambda: gengap.compare({AWKWARD: linear()[0], "few": linear()[0][:, :2]}, linear()[1]),
    "runs": lambda: gengap.extrapolate(RUNS, target_score=0.85),
    "log": lambda: gengap.extrapolate(LOG),
    "audit": lambda: gengap.audit(predictions(), "new", against="old", by="region"),
    "vacuous audit": lambda: gengap.audit([0, 1, 1, 0], [1, 1, 0, 0]),
    "certificate": certificate,
    "mean field": lambda: gengap.mean_field(MOMENTS, np.array([20, 40, 110])[:, None], ridge=[0, 1]),
    "lipschitz": lambda: gengap.lipschitz(
        gengap.Network([np.diag([3.0, 1])], [np.zeros(2)], "relu"), time_budget=0
    ),
}
every_result = pytest.mark.parametrize("name", MAKERS)


@cache
def result_of(name):
    return MAKERS[name]()


def flat(text):
    return " ".join(str(text).split())


class TestShortAnswer:
    @every_result
    def test_it_fits_one_screen_with_one_table(self, name):
        printed = str(result_of(name))
        assert len(printed.split()) <= 200 and printed.count("\n──") <= 1

    @every_result
    def test_the_details_have_every_note_and_warning(self, name):
        result = result_of(name)
        told = [*getattr(result, "notes", ()), *(one.message for one in getattr(result, "warnings", ()))]
        assert [text for text in told if flat(text) not in flat(result.details())] == []

    def test_notes_give_way_first_and_are_counted(self):
        printed = str(
            replace(result_of("analysis"), notes=["Ten words or so about how a column was read."] * 20)
        )
        assert "Note:" not in printed and "with 20 notes" in printed and "\n──" in printed

    @pytest.mark.parametrize("count", [1, 4, 9])
    def test_no_warning_gives_way(self, count):
        message = "The score of 'Mr. X' is too good. " + "Here is why, at some length. " * 6
        warnings = tuple(Caution(f"code-{place}", message) for place in range(count))
        printed = str(replace(result_of("groups"), warnings=warnings))
        assert printed.count("The score of 'Mr. X' is too good.") == count and len(printed.split()) <= 200

    def test_the_reading_that_the_data_cannot_settle_never_gives_way(self):
        result = result_of("groups")
        other = replace(result.split.shuffled, unseen="later rows", option='time="day"')
        crowded = replace(
            result,
            split=replace(result.split, others=(other,)),
            warnings=(Caution("long", "Word " * 200),),
        )
        assert 'if those are what will come, give time="day"' in flat(crowded)

    def test_the_table_shows_the_causes_or_else_the_forecast(self):
        assert "Where the gap comes from" in str(result_of("leak"))
        assert "With more labels" in str(result_of("analysis"))

    def test_a_large_part_of_the_gap_with_no_clear_cause_is_told(self):
        result = result_of("leak")
        causes = {name: replace(found, clear=False) for name, found in result.causes.items()}
        rest = result.measured.test_score - result.stops[0].score
        assert f"No clear cause explains the other {rest:.3g}" in flat(
            replace(result, causes=causes, main_cause=None)
        )

    def test_a_repair_that_lowered_the_score_is_not_called_the_best_step(self):
        result = result_of("leak")
        harmful = replace(result.advice[0], gain=-0.4, low=-0.6, high=-0.2)
        said = flat(replace(result, advice=(harmful,)))
        assert "Best next step" in flat(result) and "Best next step" not in said
        assert "wins nothing back, since the cause made held-out rows look too good" in said

    def test_more_labels_are_not_ruled_out_where_the_forecast_cannot_tell(self):
        result = replace(result_of("analysis"), advice=())
        unclear = replace(result, forecast=replace(result.forecast, unclear="it is too small"))
        assert "nor more labels" in flat(result) and "nor more labels" not in flat(unclear)

    def test_a_command_prints_the_same_as_python(self, run):
        x, y = linear()
        np.savez("rows.npz", X=x, y=y)
        short, full = (flat(run("analyze", "rows.npz", *flags).stdout) for flags in ([], ["--details"]))
        assert "--details" in short and "The theory's gap" not in short and "The theory's gap" in full
        opening = flat(str(result_of("analysis")).partition("\n\n")[0])
        assert short.startswith(opening) and full.startswith(opening)

    def test_a_sentence_does_not_end_inside_a_name_or_a_number(self):
        assert first_sentence("Its 'St. Paul' has 1.5 rows. More.") == "Its 'St. Paul' has 1.5 rows."
        assert first_sentence("The model's fine. It's so.") == "The model's fine."


class TestFrames:
    @every_result
    def test_the_default_has_rows_and_figures(self, name):
        frame = result_of(name).to_frame()
        assert len(frame) and frame.select_dtypes("number").notna().any().any()

    @every_result
    def test_an_unknown_table_lists_the_known_ones(self, name):
        result = result_of(name)
        with pytest.raises(gengap.InputError, match="has no table 'nothing'") as refusal:
            result.to_frame("nothing")
        for table in TABLES[type(result)]:
            assert repr(table) in str(refusal.value) and f'"{table}"' in result.to_frame.__doc__
            assert len(result.to_frame(table).columns) >= 2

    @pytest.mark.parametrize("table", TABLES[gengap.Analysis])
    def test_a_table_with_no_rows_keeps_its_columns(self, table):
        bare = replace(result_of("analysis"), causes={}, advice=(), slices=(), forecast=None, trial=None)
        empty, full = bare.to_frame(table), result_of("leak").to_frame(table)
        assert list(empty) == list(full)
        assert set(full.select_dtypes("number")) <= set(empty.select_dtypes("number"))

    def test_the_causes_add_up_to_the_gap(self):
        result = result_of("leak")
        causes = result.to_frame("causes").set_index("cause")
        assert causes["value"].sum() == pytest.approx(result.measured.score_gap)
        assert causes.loc["leaking_column", "columns"] == (AWKWARD,)

    def test_a_curve_tells_measurements_from_estimates(self):
        result = result_of("runs")
        measured, estimated = (
            result.to_frame().query(f"kind == '{kind}'") for kind in ("measured", "estimated")
        )
        assert measured[["size", "score"]].to_numpy() == pytest.approx(RUNS.to_numpy())
        assert estimated["low"].tolist() == result.score_low.tolist()
        assert set(result_of("log").to_frame()["kind"]) == {"measured"}

    def test_an_audits_scores_are_those_of_the_table(self):
        table = predictions()
        scores = result_of("audit").to_frame("ranking").set_index("model")["value"]
        assert dict(scores) == pytest.approx(
            {one: (table[one] == table.label).mean() for one in scores.index}
        )

    def test_a_grid_has_a_row_for_each_point(self):
        frame = result_of("mean field").to_frame().query("ridge == 0")
        assert frame["test_error"].tolist() == pytest.approx(1 + 10 / (frame["size"] - 10))

    @pytest.mark.parametrize("name", ["groups", "leak"])
    def test_no_table_names_a_patient(self, name):
        result = result_of(name)
        assert "secret" not in "".join(result.to_frame(one).to_csv() for one in TABLES[type(result)]).lower()


@every_result
def test_it_draws_on_the_given_axes_alone(name):
    figure = Figure()
    own, neighbour = figure.subplots(1, 2)
    assert result_of(name).plot(ax=own) is own
    figure.draw_without_rendering()  # which would fail on a name that is taken for mathematics
    assert own.has_data() and own.get_xlabel() and not neighbour.has_data() and len(figure.axes) == 2
    alone = result_of(name).plot()
    assert isinstance(alone, Figure) and alone.axes[0].get_xlabel() == own.get_xlabel()


def test_long_labels_stay_inside_a_plain_figure_and_clear_of_each_other():
    figure = Figure(figsize=(11, 4))
    left, right = (result_of("leak").plot(ax=axes) for axes in figure.subplots(1, 2))
    left, right = left.get_tightbbox(), right.get_tightbbox()
    assert 0 <= left.x0 < left.x1 <= right.x0 < right.x1 <= figure.bbox.x1


@every_result
def test_its_repr_is_the_answers_first_sentence(name):
    result = result_of(name)
    kind, _, sentence = repr(result).strip("<>").partition(": ")
    assert kind == type(result).__name__ and sentence.endswith(".") and flat(result).startswith(sentence)


def test_a_notebook_shows_the_answer_and_folds_the_rest():
    shown, folded = result_of("leak")._repr_html_().split("<details>")
    assert "a leaking column" in shown and shown.count("<svg") == 1 and "What to do" in folded
    assert "<html" not in shown and "<b>" not in shown + folded


def test_every_bound_is_named_by_its_own_row(tmp_path):
    result_of("certificate").to_html(tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text("utf-8").replace("&#39;", "'").lower()
    assert [name for name, recipe in bounds.RECIPES.items() if recipe.title.lower() not in page] == []
