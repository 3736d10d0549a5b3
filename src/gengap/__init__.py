"""Measure, explain, forecast and bound the generalization gap.

The public surface is `__all__`. Names load on first use, so that importing gengap is instant.
"""

import importlib
from typing import TYPE_CHECKING, Any

from gengap.version import __version__ as __version__

if TYPE_CHECKING:
    from gengap.certificates.audit import Audit, audit
    from gengap.certificates.certificate import Certificate
    from gengap.certificates.certify import certify
    from gengap.certificates.construct import zero_loss_network
    from gengap.certificates.lipschitz import Lipschitz, lipschitz
    from gengap.errors import InputError
    from gengap.forecasting.compare import Comparison, compare
    from gengap.forecasting.extrapolate import Extrapolation, extrapolate
    from gengap.forecasting.forecast import Forecast, forecast
    from gengap.gap.analyze import Analysis, analyze
    from gengap.gap.mean_field import MeanField, mean_field
    from gengap.gap.moments import Moments
    from gengap.gap.monitor import Monitor
    from gengap.geometry.distances import chamfer, diameter, nearest
    from gengap.intake.embed import embed
    from gengap.models.own import Network

__all__ = [
    "Analysis",
    "Audit",
    "Certificate",
    "Comparison",
    "Extrapolation",
    "Forecast",
    "InputError",
    "Lipschitz",
    "MeanField",
    "Moments",
    "Monitor",
    "Network",
    "analyze",
    "audit",
    "certify",
    "chamfer",
    "compare",
    "diameter",
    "embed",
    "extrapolate",
    "forecast",
    "lipschitz",
    "mean_field",
    "nearest",
    "zero_loss_network",
]

_HOMES = {
    "gap.analyze": ("Analysis", "analyze"),
    "forecasting.compare": ("Comparison", "compare"),
    "forecasting.extrapolate": ("Extrapolation", "extrapolate"),
    "forecasting.forecast": ("Forecast", "forecast"),
    "intake.embed": ("embed",),
    "gap.monitor": ("Monitor",),
    "gap.mean_field": ("MeanField", "mean_field"),
    "gap.moments": ("Moments",),
    "certificates.audit": ("Audit", "audit"),
    "certificates.certificate": ("Certificate",),
    "certificates.certify": ("certify",),
    "certificates.construct": ("zero_loss_network",),
    "certificates.lipschitz": ("Lipschitz", "lipschitz"),
    "geometry.distances": ("chamfer", "diameter", "nearest"),
    "models.own": ("Network",),
    "errors": ("InputError",),
}


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(importlib.import_module(f"gengap.{module}"), name)
    raise AttributeError(f"module 'gengap' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
