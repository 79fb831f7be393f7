"""The real mem0, TeleMem and Extremis as pipelines, such as `experiments.peers.pipelines:mem0`."""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PYTHON = ROOT / ".venvs" / "peers" / "bin" / "python"
"""The peers' own environment, which `make peers` builds."""
