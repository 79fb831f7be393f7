"""Checks that lab can be installed from wheels alone on each platform that the README names.

Nothing is installed or run: uv only resolves the dependencies for each platform and Python.
"""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PYTHONS = ("3.11", "3.12", "3.13", "3.14")
PLATFORMS = {
    "x86_64-manylinux_2_28": PYTHONS,
    "aarch64-apple-darwin": PYTHONS,
    "x86_64-apple-darwin": PYTHONS[:3],  # ONNX Runtime stopped building for Intel Macs.
    "x86_64-pc-windows-msvc": PYTHONS,
}
OLDEST_MACOS = "14.0"


def fault(target: tuple[str, str]) -> str:
    """Resolves what `make setup` installs. A plain `pip install .` has all of those choices too."""
    platform, python = target
    command = [
        *(sys.executable, "-m", "uv", "pip", "compile", "--quiet", "--only-binary", ":all:"),
        *("pyproject.toml", "--extra", "dev", "--constraints", "constraints.txt"),
        *("--python-platform", platform, "--python-version", python),
        *("--python", sys.executable, "--no-python-downloads"),  # This one stands in for them all.
    ]
    environment = os.environ | {"MACOSX_DEPLOYMENT_TARGET": OLDEST_MACOS}
    done = subprocess.run(
        command, cwd=ROOT, env=environment, capture_output=True, text=True, timeout=300
    )
    return f"{platform}, Python {python}:\n{done.stderr}" if done.returncode else ""


if __name__ == "__main__":
    targets = [(platform, python) for platform, pythons in PLATFORMS.items() for python in pythons]
    with ThreadPoolExecutor(4) as pool:
        faults = list(filter(None, pool.map(fault, targets)))
    if faults:
        sys.exit("\n".join(faults))
    print(f"The install resolves from wheels on {len(targets)} pairs of platform and Python.")
