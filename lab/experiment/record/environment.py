"""What a run was made with: versions, the commit and the command."""

import platform
import shlex
import subprocess
import sys
from pathlib import Path
from typing import Any

from lab.experiment.execution.cache import package_versions
from lab.files import PACKAGE_FOLDER


def environment(folder: Path | None) -> dict[str, Any]:
    """The commit is that of the repository which holds `folder`, or else of lab's own clone."""
    clone = PACKAGE_FOLDER.parent
    places = [folder or Path.cwd(), *([clone] if (clone / ".git").exists() else [])]
    commit, dirty = next(filter(None, map(_git_state, places)), (None, None))
    program = Path(sys.argv[0])
    is_lab = "lab" in (program.stem, program.parent.name)
    return {
        "command": shlex.join(["lab", *sys.argv[1:]]) if is_lab else "",
        "packages": package_versions(),
        "python": platform.python_version(),
        "platform": f"{platform.system()} {platform.machine()}",
        "commit": commit,
        "dirty": dirty,
    }


def _git_state(folder: Path) -> tuple[str, bool] | None:
    status = ["status", "--porcelain=v2", "--branch", "--untracked-files=no"]
    command = ["git", "--no-optional-locks", "-c", "core.fsmonitor=false", *status]
    try:
        done = subprocess.run(command, cwd=folder, capture_output=True, check=True, timeout=10)
    except (OSError, subprocess.SubprocessError):
        return None
    lines = done.stdout.decode(errors="replace").splitlines()
    return lines[0].split()[-1], any(not line.startswith("#") for line in lines)
