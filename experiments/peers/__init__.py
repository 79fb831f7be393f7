"""The real mem0, TeleMem and Extremis as pipelines, such as `experiments.peers.pipelines:mem0`."""

from importlib.metadata import distributions
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PYTHON = ROOT / ".venvs" / "peers" / "bin" / "python"
"""The peers' own environment, which `make peers` builds."""
_PACKAGES = ("mem0ai", "telemem", "extremis", "sentence-transformers")


def versions() -> dict[str, str]:
    """Of the peers that are installed there."""
    folders = [str(folder) for folder in PYTHON.parents[1].glob("lib/*/site-packages")]
    found = (each for name in _PACKAGES for each in distributions(name=name, path=folders))
    return {package.name: package.version for package in found}
