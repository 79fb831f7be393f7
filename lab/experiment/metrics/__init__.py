"""The metrics. Every module in this folder is loaded, and registers its own with `@metric`."""

import pkgutil
from importlib import import_module

from lab.experiment.metrics.outcome import Outcome
from lab.experiment.metrics.registry import Metric, families, metric, parse_metric

__all__ = ["Metric", "Outcome", "families", "metric", "parse_metric"]

for _module in pkgutil.iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")

BUILT_IN = frozenset(families().values())
"""The metric families that ship with lab. Only their scores are cached."""
