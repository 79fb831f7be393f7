"""Sets up .venv and starts lab, on any platform. It needs nothing but Python.

python start.py demo      scores four pipelines on the bundled sample, and writes a report
python start.py notebook  opens JupyterLab on the notebooks
python start.py setup     only sets up .venv
"""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
PYTHON = str(ROOT / ".venv" / ("Scripts/python.exe" if os.name == "nt" else "bin/python"))
MODULES = {
    "setup": [],
    "demo": ["lab", "run", "experiments/sample.yaml", "--out", "runs/demo"],
    "notebook": ["jupyterlab", "notebooks"],
}


def run(python: str, *module: str) -> None:
    """Runs a module, and ends with its status if it fails."""
    if status := subprocess.call([python, "-m", *module], cwd=ROOT):
        sys.exit(status)


def set_up() -> None:
    """Installs lab in .venv, unless that was done since the dependencies last changed."""
    ready = ROOT / ".venv" / ".ready"
    changed = max((ROOT / name).stat().st_mtime for name in ("pyproject.toml", "constraints.txt"))
    if ready.exists() and ready.stat().st_mtime >= changed:
        return
    print("Setting up .venv, which takes a few minutes.", flush=True)
    run(sys.executable, "venv", ".venv")
    run(PYTHON, "pip", "install", "--quiet", "-c", "constraints.txt", "-e", ".[dev]")
    ready.touch()


if __name__ == "__main__":
    if len(sys.argv) != 2 or sys.argv[1] not in MODULES:
        sys.exit(__doc__)
    set_up()
    if module := MODULES[sys.argv[1]]:
        run(PYTHON, *module)
