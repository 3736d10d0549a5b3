import pytest

from gengap import analyze
from gengap.learners import rivals
from gengap.runner.clock import Clock


@pytest.mark.parametrize("slow", [0, 1, 2])
def test_a_trial_compares_the_same_folds_whenever_time_runs_out(slow, monkeypatch, rng):
    """A busy machine can hold up any one of the trials' clocks."""
    allowed = iter([0 if place == slow else None for place in range(3)])
    monkeypatch.setattr(rivals, "Clock", lambda seconds=None: Clock(next(allowed) if seconds else None))
    x = rng.normal(size=(600, 300))
    y = x[:, 0] + rng.normal(size=600) / 3
    x[:, 0] *= 1e-4
    assert "mixed-scales" in {warning.code for warning in analyze((x, y)).warnings}
