import os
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
