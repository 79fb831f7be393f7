"""Where caches and default stores live."""

import os
from pathlib import Path

from platformdirs import user_data_path


def lab_home() -> Path:
    """`LAB_HOME`, else the platform's folder for user data. The caller creates what it needs."""
    return Path(os.environ.get("LAB_HOME") or user_data_path("memory-lab")).expanduser()
