"""What the scripted recordings share: their script, their fonts, and how they are saved."""

from collections.abc import Iterable
from fractions import Fraction
from functools import cache
from pathlib import Path
from typing import Any, Literal, NamedTuple

import av
import matplotlib
import numpy as np
import yaml
from PIL import Image, ImageFont

from experiments.moments.build import footage
from lab.files import replacing

SCRIPT = yaml.safe_load(Path(__file__).with_name("script.yaml").read_text(encoding="utf-8"))
SCREEN = (1280, 720)
SOUND_RATE = 22_050


class Question(NamedTuple):
    """A question, the one way in which the recording answers it, and when it does."""

    text: str
    source: Literal["said", "written", "seen"]
    start: float
    end: float


@cache
def font(size: int, face: str = "DejaVuSans") -> ImageFont.FreeTypeFont:
    """Gives a font that ships with Matplotlib, so that every machine draws the same pixels."""
    return ImageFont.truetype(Path(matplotlib.get_data_path(), "fonts", "ttf", f"{face}.ttf"), size)


def filled(text: str, random: np.random.Generator) -> str:
    """Puts a seeded number from 12 to 98 in the place of each `{n}`."""
    first, *rest = text.split("{n}")
    return first + "".join(f"{random.integers(12, 99)}{part}" for part in rest)


def photo(entry: dict[str, Any], width: int) -> Image.Image:
    """Gives the frame of a real clip that an entry of the script's `photos` names."""
    part = {"clip": entry["clip"], "cut": (entry["at"], entry["at"] + 0.5)}
    return next(footage(part, 1, (width, width * 9 // 16)))


def write_screen(
    path: Path,
    pictures: Iterable[tuple[Image.Image, float]],
    fps: int,
    sound: np.ndarray | None = None,
) -> None:
    """Writes a 720p MP4 that shows each picture until the time beside it, over 16-bit `sound`."""
    with replacing(path) as draft, av.open(str(draft), "w", format="mp4") as container:
        video = container.add_stream("libx264", fps, {"preset": "veryfast"})
        video.width, video.height = SCREEN
        video.codec_context.thread_count = 1  # The same bytes on every machine.
        audio = None if sound is None else container.add_stream("aac", SOUND_RATE, layout="mono")
        shown = played = 0
        for picture, until in pictures:
            frame = av.VideoFrame.from_image(picture).reformat(format="yuv420p")
            while shown < until * fps:
                frame.pts, frame.time_base = shown, Fraction(1, fps)
                container.mux(video.encode(frame))
                shown += 1
            if audio and len(samples := sound[played : round(until * SOUND_RATE)]):
                piece = av.AudioFrame.from_ndarray(samples[None], "s16", "mono")
                piece.sample_rate, piece.pts = SOUND_RATE, played
                container.mux(audio.encode(piece))
                played += len(samples)
        for stream in filter(None, (video, audio)):
            container.mux(stream.encode(None))
