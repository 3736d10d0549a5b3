"""The main job on data that comes with scikit-learn."""

from dataclasses import replace

import numpy as np

from gengap.gap.analyze import Analysis, analyze


def demo() -> Analysis:
    """Odd against even, since so few rows of ten classes are separable, where the theory does not apply."""
    from sklearn.datasets import load_digits

    pixels, digits = load_digits(return_X_y=True)
    parity = np.where(digits % 2, "odd", "even")
    result = analyze((pixels, parity), learner="logistic", backtest=True)
    return replace(result, data="scikit-learn's handwritten digits, odd or even")
