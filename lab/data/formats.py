"""The readers by name, and which of them a path needs."""

from collections.abc import Callable
from pathlib import Path

from lab.data.own import tables
from lab.data.published import beam, factconsolidation, locomo, longmemeval
from lab.data.reading import Reading

FORMATS: dict[str, Callable[..., Reading]] = {
    "tables": tables.read,
    "locomo": locomo.read,
    "beam": beam.read,
    "longmemeval": longmemeval.read,
    "factconsolidation": factconsolidation.read,
}


def detect(path: Path) -> str:
    return "tables"
