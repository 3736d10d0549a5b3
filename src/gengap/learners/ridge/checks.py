"""What the spectrum shows about the features."""

from collections.abc import Iterator

from gengap.errors import Caution
from gengap.theory.ridge import RidgeSystem


def _redundant(system: RidgeSystem, features: int) -> Iterator[Caution]:
    constant = features - system.live_features
    dependent = system.live_features - system.rank if system.spare_rows else 0
    counts = {"constant": constant, "determined by others": dependent}
    parts = [f"{count:,} {'is' if count == 1 else 'are'} {what}" for what, count in counts.items() if count]
    if parts:
        found = " and ".join(parts)
        yield Caution(
            "redundant-features", f"Of {features:,} features, {found}. That does no harm.", harmless=True
        )


def of_features(system: RidgeSystem, features: int, ridge: float) -> Iterator[Caution]:
    if not system.rank:
        yield Caution("constant-features", "No feature ever changes, so the fit is the target's mean.")
        return
    yield from _redundant(system, features)
    near_peak = abs(system.rows - system.live_features - 1) <= max(0.1 * system.rows, 2)
    if near_peak and system.effective_dimension(ridge) > 0.9 * system.rows:
        yield Caution(
            "interpolation-peak",
            "There are about as many rows as features and almost no ridge. The expected test error diverges "
            "at P = N, so this one is erratic. Use a larger ridge.",
        )
