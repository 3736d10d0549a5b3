import functools
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy import stats
from sklearn.model_selection import KFold, RandomizedSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.preprocessing import FunctionTransformer

from gengap.learners.own.description import Description

FILES = {
    "own_main.py": "import own_near\ndef train(X, y):\n    import own_package.late\n    open('own.json')\n",
    "own_near.py": "import own_far\n",
    "own_far.py": "A = 1\n",
    "own_package/__init__.py": "",
    "own_package/late.py": "B = 1\n",
    "own.json": "{}",
}


def digest(value):
    return Description(value).digest()


@pytest.mark.parametrize(
    ("make", "one", "other"),
    [
        (FunctionTransformer, np.log, np.sqrt),
        (re.compile, "a+", "b+"),
        (FunctionTransformer, lambda x: x + 1, lambda x: x + 2),
        (lambda width: FunctionTransformer(lambda x: x[:, :width]), 1, 2),
        (lambda folds: RandomizedSearchCV(GaussianNB(), {}, cv=KFold(folds)), 2, 3),
        (lambda end: RandomizedSearchCV(GaussianNB(), {"var_smoothing": stats.uniform(0, end)}), 1, 2),
    ],
)
def test_any_setting_changes_it_and_nothing_else_does(make, one, other):
    assert digest(make(one)) == digest(make(one)) != digest(make(other))


@pytest.mark.parametrize("edited", FILES)
def test_an_edit_to_any_local_file_changes_it(edited, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    Path("own_package").mkdir()
    for name, text in FILES.items():
        Path(name).write_text(text)
    names = {}
    exec(compile(FILES["own_main.py"].partition("\n")[2], tmp_path / "own_main.py", "exec"), names)
    before = digest(names["train"])
    Path(edited).write_text(FILES[edited] + "\n")
    assert digest(names["train"]) != before


def test_it_is_the_same_in_every_process():
    code = (
        "from gengap.learners.own.description import Description\n"
        "class Own:\n    def f(self, x):\n        return x in {'a', 'b', 'c'}\n"
        "print(Description([Own(), lambda x: {'d', 'e'}]).digest())"
    )
    printed = {
        subprocess.check_output([sys.executable, "-c", code], env=os.environ | {"PYTHONHASHSEED": seed})
        for seed in "12"
    }
    assert len(printed) == 1


def cell(text):
    names = {"__name__": "__main__", "functools": functools, "np": np}
    exec(compile(text, "<cell>", "exec"), names)
    return names["train"]


@pytest.mark.parametrize(
    ("text", "one", "other"),
    [
        ("def train(x): return np.{}(np.{}(x))", ("exp", "sin"), ("sin", "exp")),
        ("STEPS = dict({}, {})\ndef train(x): return list(STEPS)", ("a=1", "b=2"), ("b=2", "a=1")),
        ("SET = dict(depth={})\ndef train(x):\n SET.update(rows=x)\n return SET", "1", "2"),
        ("def h(x): return {}\ndef train(x): return globals()['h'](x)", "1", "2"),
        ("RATE = {}\ndef train(x):\n a = b = RATE\n return a * b", "1", "2"),
        ("@functools.cache\ndef rate(): return {}\ndef train(x): return rate()", "1", "2"),
    ],
)
def test_an_edit_to_a_notebooks_cell_changes_it(text, one, other):
    assert (
        digest(cell(text.format(*one)))
        == digest(cell(text.format(*one)))
        != digest(cell(text.format(*other)))
    )


@pytest.mark.parametrize("write", ["LOG.append(x)", "LOG[0] += 1", "LOG[0] = x", "global N; N += 1"])
def test_what_a_function_only_records_does_not_change_it(write):
    train = cell(f"LOG, N = [0], 0\ndef train(x): {write}")
    before = digest(train)
    train(5)
    assert digest(train) == before


def test_a_distributions_generator_is_no_setting():
    first, second = stats.loguniform(1, 9), stats.loguniform(1, 9)
    second.random_state = 5
    assert digest(first) == digest(second)


def test_a_file_of_settings_may_be_named_through_its_folder(tmp_path):
    train = cell(f"FOLDER = {str(tmp_path)!r}\ndef train(x): return open(join(FOLDER, 'own.json'))")
    before = digest(train)
    (tmp_path / "own.json").write_text("1")
    assert digest(train) != before
