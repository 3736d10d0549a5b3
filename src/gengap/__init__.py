"""Measure, explain, forecast and bound the generalization gap.

The public surface is `__all__`. Names load on first use, so that importing gengap is instant.
"""

import importlib
from typing import TYPE_CHECKING, Any

from gengap.version import __version__ as __version__

if TYPE_CHECKING:
    from gengap.analysis.analyze import Analysis, analyze
    from gengap.analysis.certify import Certificate, certify
    from gengap.analysis.compare import Comparison, compare
    from gengap.analysis.construct import zero_loss_network
    from gengap.analysis.embed import embed
    from gengap.analysis.forecast import Forecast, forecast
    from gengap.analysis.lipschitz import Lipschitz, lipschitz
    from gengap.analysis.mean_field import MeanField, mean_field
    from gengap.analysis.moments import Moments
    from gengap.analysis.monitor import Monitor
    from gengap.errors import InputError
    from gengap.geometry.distances import chamfer, diameter, nearest
    from gengap.models.own import Network

__all__ = [
    "Analysis",
    "Certificate",
    "Comparison",
    "Forecast",
    "InputError",
    "Lipschitz",
    "MeanField",
    "Moments",
    "Monitor",
    "Network",
    "analyze",
    "certify",
    "chamfer",
    "compare",
    "diameter",
    "embed",
    "forecast",
    "lipschitz",
    "mean_field",
    "nearest",
    "zero_loss_network",
]

_HOMES = {
    "analysis.analyze": ("Analysis", "analyze"),
    "analysis.compare": ("Comparison", "compare"),
    "analysis.forecast": ("Forecast", "forecast"),
    "analysis.embed": ("embed",),
    "analysis.monitor": ("Monitor",),
    "analysis.mean_field": ("MeanField", "mean_field"),
    "analysis.moments": ("Moments",),
    "analysis.certify": ("Certificate", "certify"),
    "analysis.construct": ("zero_loss_network",),
    "analysis.lipschitz": ("Lipschitz", "lipschitz"),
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
