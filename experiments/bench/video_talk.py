"""A 720p talk, until it is searchable by its speech and its slides

Each time is of a whole `lab search` in a new process, with nothing cached but the models. The talk
has 30 frames a second, a synthetic narration, and a new slide about every nine seconds. The
shorter talk shows whether memory grows with the length.
"""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from experiments.bench._video_inputs import CACHE, FPS
from experiments.bench.timing import Measured, run_measured
from experiments.peers import ROOT
from lab.video.decoding.reader import Video

EXTRAS = ROOT / ".venvs" / "extras" / "bin" / "python"
PIPELINE = "Adaptive >> Transcribe >> ReadText >> Rank"
SECONDS_PER_SLIDE = 9

_WRITE = """
import sys
from pathlib import Path
from experiments.moments.talk import write_talk
write_talk(Path(sys.argv[1]), *map(int, sys.argv[2:]))
"""


def _talk(seconds: int) -> Path:
    """Gives a talk of about this length. Each length has its own seed, so talks share no work."""
    path = CACHE / f"talk {seconds} s.mp4"
    if not path.exists():
        seed, slides = seconds, round(seconds / SECONDS_PER_SLIDE)
        run_measured([EXTRAS, "-c", _WRITE, path, str(seed), str(slides), str(FPS)])
    return path


def _search(talk: Path, home: str) -> Measured:
    command = [EXTRAS, "-m", "lab", "search", talk, "What does it cost?", "--pipeline", PIPELINE]
    return run_measured(command, {"LAB_HOME": home})


def _measure(talk: Path, home: str) -> dict[str, Any]:
    length, done = Video(talk).duration, _search(talk, home)
    return {
        "minutes of talk": length / 60,
        "seconds": done.seconds,
        "share of its length": done.seconds / length,
        "peak MB": round(done.peak_mb),
    }


def run(quick: bool) -> pd.DataFrame:
    with TemporaryDirectory() as home:
        _search(_talk(SECONDS_PER_SLIDE), home)  # The first use converts Whisper's weights.
        lengths = (60,) if quick else (300, 1800)
        return pd.DataFrame([_measure(_talk(seconds), home) for seconds in lengths]).round(2)
