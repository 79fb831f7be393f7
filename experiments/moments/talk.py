"""A slide talk at 720p. Its narration is synthetic: a Piper voice reads the script."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from huggingface_hub import hf_hub_download
from PIL import Image, ImageDraw

from experiments.moments.recording import (
    SCREEN,
    SCRIPT,
    SOUND_RATE,
    Question,
    filled,
    font,
    photo,
    write_screen,
)

VOICES = ("ljspeech", "john")
THEMES = (("white", "black"), ("#1b2233", "#e8e8e8"), ("#f6efe0", "#403830"))
"""The colours of the paper and the ink."""
SLIDES = 12
PHOTO_EVERY = 3
HISS = 60
"""The standard deviation of the noise under the narration, in steps of a 16-bit sample."""


class Slide(NamedTuple):
    title: str
    lines: list[str]
    photo: dict[str, Any] | None
    page: int


def write_talk(path: Path, seed: int, slides: int = SLIDES, fps: int = 5) -> list[Question]:
    """Writes the talk, and gives its questions. Past the script's last topic, topics repeat.

    A slide's last line appears halfway through it. Its narration says nothing that it shows,
    and its photo is neither named nor spoken of.
    """
    random = np.random.default_rng([seed, 0])
    photos = _drawn(SCRIPT["photos"], random)
    states: list[tuple[Slide, float]] = []
    sound, questions, start = [], [], 0.0
    for page, topic in zip(range(slides), _drawn(SCRIPT["topics"], random), strict=False):
        speech = _spoken(filled(topic["says"], random), VOICES[seed % len(VOICES)])
        before, after = (random.uniform(1, 3, 2) * SOUND_RATE).astype(int)
        sound.append(np.pad(speech, (before, after)))
        end = start + len(sound[-1]) / SOUND_RATE
        middle = (start + end) / 2
        lines = [filled(line, random) for line in topic["shows"]]
        slide = Slide(topic["title"], lines, None if page % PHOTO_EVERY else next(photos), page + 1)
        states += [(slide._replace(lines=lines[:-1]), middle), (slide, end)]
        said = (start + before / SOUND_RATE, end - after / SOUND_RATE)
        questions += [
            Question(topic["ask_said"], "said", *said),
            Question(topic["ask_first"], "written", start, end),
            Question(topic["ask_last"], "written", middle, end),
        ]
        if slide.photo:
            questions += [Question(text, "seen", start, end) for text in slide.photo["ask"]]
        start = end
    noisy = (part + random.normal(0, HISS, len(part)) for part in sound)
    pictures = ((_picture(slide, *THEMES[seed % len(THEMES)]), end) for slide, end in states)
    write_screen(path, pictures, fps, np.concatenate([part.astype(np.int16) for part in noisy]))
    return questions


def _drawn(entries: list[Any], random: np.random.Generator) -> Iterator[Any]:
    while True:
        yield from random.permutation(entries)


def _picture(slide: Slide, paper: str, ink: str) -> Image.Image:
    image = Image.new("RGB", SCREEN, paper)
    draw = ImageDraw.Draw(image)
    draw.text((70, 50), slide.title, ink, font(48, "DejaVuSans-Bold"))
    draw.rectangle((70, 120, 1210, 124), "steelblue")
    for number, line in enumerate(slide.lines):
        draw.text((90, 150 + 52 * number), f"• {line}", ink, font(32))
    draw.text((1190, 680), str(slide.page), ink, font(16))
    if slide.photo:
        image.paste(photo(slide.photo, 640), (320, 330))
    return image


def _spoken(text: str, voice: str) -> np.ndarray:
    from piper import SynthesisConfig

    steady = SynthesisConfig(noise_scale=0, noise_w_scale=0, volume=0.6)  # The same each time.
    sentences = _voice(voice).synthesize(text, steady)
    return np.concatenate([sentence.audio_int16_array for sentence in sentences])


@cache
def _voice(name: str) -> Any:
    from piper import PiperVoice

    model = f"en/en_US/{name}/medium/en_US-{name}-medium.onnx"
    files = (hf_hub_download("rhasspy/piper-voices", file) for file in (model, f"{model}.json"))
    return PiperVoice.load(*files)
