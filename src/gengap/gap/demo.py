"""The main job on data that comes with scikit-learn."""

from dataclasses import replace

from gengap.gap.analyze import Analysis, analyze


def demo() -> Analysis:
    """Analyse the handwritten digits with no options. The file holds them writer by writer."""
    from sklearn.datasets import load_digits

    result = analyze(load_digits(return_X_y=True))
    return replace(result, data="scikit-learn's handwritten digits")
