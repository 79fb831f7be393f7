"""Draws a small video with subtitles and questions, so that video can be tried with no download."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import av
import numpy as np
from PIL import Image, ImageDraw

from lab.files import replacing
from lab.outputs import OutputFolder

SECONDS, FPS, SIZE = 180, 10, (320, 180)
PASSING = 3
_CARS = {"red": 21, "blue": 66, "yellow": 102, "white": 151}


def write_example(folder: str | Path) -> Path:
    """Writes a video dataset into `folder`, and gives the folder for `lab.load`.

    In `street.mp4`, four cars cross an empty street. The subtitles mention each car, and a question
    asks when each one passed.
    """
    with OutputFolder(Path(folder), "example").replacing() as draft:
        _write_files(draft)
    return Path(folder)


def _write_files(folder: Path) -> None:
    write_video(folder / "street.mp4", _pictures(), FPS)
    cues, questions = [], ["question,start,end"]
    for number, (colour, start) in enumerate(_CARS.items(), 1):
        first, last = (f"00:{t // 60:02}:{t % 60:02},000" for t in (start, start + PASSING))
        cues.append(f"{number}\n{first} --> {last}\nThere goes a {colour} car.\n")
        questions.append(f"When did the {colour} car pass?,{start},{start + PASSING}")
    files = {"street.srt": cues, "questions.csv": questions, "videos.csv": ["path", "street.mp4"]}
    for name, lines in files.items():
        (folder / name).write_text("\n".join(lines) + "\n", encoding="utf-8")


def _pictures() -> Iterator[Image.Image]:
    street = Image.new("RGB", SIZE, "skyblue")
    draw = ImageDraw.Draw(street)
    draw.rectangle((0, 80, 320, 180), "seagreen")
    draw.rectangle((0, 110, 320, 165), "dimgrey")
    for left in (30, 140, 240):
        draw.rectangle((left, 50, left + 50, 95), "wheat")
        draw.polygon([(left - 5, 50), (left + 25, 28), (left + 55, 50)], "sienna")
    for time in np.arange(SECONDS * FPS) / FPS:
        picture = street.copy()
        for colour, start in _CARS.items():
            if start <= time < start + PASSING:
                _car(ImageDraw.Draw(picture), (time - start) / PASSING * 320 - 40, colour)
        yield picture


def _car(draw: ImageDraw.ImageDraw, left: float, colour: str) -> None:
    draw.rounded_rectangle((left + 18, 106, left + 62, 130), 8, colour)
    draw.rounded_rectangle((left, 122, left + 80, 144), 6, colour)
    for wheel in (left + 10, left + 54):
        draw.ellipse((wheel, 135, wheel + 16, 151), "black")


def write_video(path: Path, images: Iterable[Image.Image], fps: int, **options: str) -> Path:
    """Writes the images, which share one even size, as an H.264 MP4. `options` go to x264."""
    with replacing(path) as draft, av.open(str(draft), "w", format="mp4") as container:
        stream = container.add_stream("libx264", fps, {"preset": "veryfast", **options})
        stream.codec_context.thread_count = 1  # The same bytes on every machine.
        for number, image in enumerate(images):
            if not number:
                stream.width, stream.height = image.size
            container.mux(stream.encode(av.VideoFrame.from_image(image)))
        container.mux(stream.encode(None))
    return path
