"""Frame extraction from 720p H.264, against TeleMem's

Our times are of the whole `lab frames` command; TeleMem's leave out its start and imports.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from experiments.bench._video_inputs import ENCODINGS, looped
from experiments.bench.timing import run_measured
from experiments.peers import PYTHON

_TELEMEM = """
import sys, time
from telemem.mm_utils.video_utils import decode_video_to_frames
start = time.perf_counter()
decode_video_to_frames(sys.argv[1], sys.argv[2], {"VIDEO_FPS": 2})
print(time.perf_counter() - start)
"""
PEER = "TeleMem, 2 frames/s"
WAYS = {
    "2 frames/s": ["--fps", "2"],
    "2 frames/s, full size": ["--fps", "2", "--size", "1280"],
    "2 frames/s, decord": ["--fps", "2", "--reader", "decord"],
    "adaptive": [],
}


def _measure(way: str, encoding: str, length: int) -> dict[str, Any]:
    video = looped(encoding, length)
    with TemporaryDirectory() as out:
        if way == PEER:
            done = run_measured([PYTHON, "-c", _TELEMEM, video, out], {"MEM0_TELEMETRY": "False"})
        else:
            command = [sys.executable, "-m", "lab", "frames", video, "--out", out]
            done = run_measured([*command, *WAYS[way]])
        frames = len(list(Path(out).glob("*.jpg")))
    return {
        "video": f"{length // 60} min, {encoding}",
        "sampler": way,
        "frames": frames,
        "seconds": float(done.stdout.split()[-1]) if way == PEER else done.seconds,
        "peak MB": round(done.peak_mb),
    }


def run(quick: bool) -> pd.DataFrame:
    ways = [*([PEER] if PYTHON.exists() else []), *WAYS]
    usual = next(iter(ENCODINGS))
    if quick:
        plan = [(way, usual, 60) for way in ways]
    else:
        plan = [(way, encoding, 600) for encoding in ENCODINGS for way in ways]
        plan += [(way, usual, s) for way in ("2 frames/s", "adaptive") for s in (60, 3600)]
    table = pd.DataFrame([_measure(*job) for job in plan])
    peer = table[table["sampler"] == PEER].set_index("video")["seconds"]
    table.insert(4, "times faster", table["video"].map(peer) / table["seconds"])
    return table.round(2)
