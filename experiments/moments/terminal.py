"""A silent recording of a terminal at 720p, in 14 px type, with typing and a blinking cursor."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from experiments.moments.recording import SCREEN, SCRIPT, Question, filled, font, write_screen

THEMES = (("#101014", "#d8d8d8"), ("#fdf6e3", "#34454c"))
"""The colours of the paper and the ink."""
COMMANDS = 14
ROWS = 38
PROMPT = "~/shop $ "
FPS = 5
KEYS_PER_FRAME = 3
BLINK_SECONDS = 0.6

State = tuple[list[str], bool, float]
"""The lines so far, whether the cursor shows, and until when."""


def write_terminal(path: Path, seed: int) -> list[Question]:
    """Writes the recording, and gives its questions.

    A command's moment lasts from its first key to the first key of the next, although its output
    stays on screen until it scrolls away.
    """
    random = np.random.default_rng([seed, 1])
    states: list[State] = []
    history: list[str] = []
    questions, time = [], 0.0
    for command in random.permutation(SCRIPT["commands"])[:COMMANDS]:
        start, typed = time, PROMPT + command["types"]
        for length in range(len(PROMPT), len(typed) + KEYS_PER_FRAME, KEYS_PER_FRAME):
            time += 1 / FPS
            states.append(([*history, typed[:length]], True, time))
        history += [typed, *(filled(line, random) for line in command["prints"])]
        for blink in range(random.integers(7, 16)):
            time += BLINK_SECONDS
            states.append(([*history, PROMPT], blink % 2 == 0, time))
        questions.append(Question(command["ask"], "written", start, time))
    write_screen(path, _pictures(states, *THEMES[seed % len(THEMES)]), FPS)
    return questions


def _pictures(states: list[State], paper: str, ink: str) -> Iterator[tuple[Image.Image, float]]:
    face = font(14, "DejaVuSansMono")
    above, page = None, Image.new("RGB", SCREEN, paper)
    for lines, cursor, until in states:
        *done, last = lines[-ROWS:]
        if done != above:  # Drawing text is slow, and most states change only the last line.
            above, page = done, Image.new("RGB", SCREEN, paper)
            for row, line in enumerate(done):
                ImageDraw.Draw(page).text((12, 12 + 18 * row), line, ink, face)
        image = page.copy()
        ImageDraw.Draw(image).text((12, 12 + 18 * len(done)), last + "█" * cursor, ink, face)
        yield image, until
