"""The main job on data that comes with scikit-learn."""

from dataclasses import replace

from gengap.gap.analyze import Analysis, analyze


def demo() -> Analysis:
    from sklearn.datasets import load_digits

    result = analyze(load_digits(return_X_y=True), task="classification", backtest=True)
    return replace(result, data="scikit-learn's handwritten digits")
