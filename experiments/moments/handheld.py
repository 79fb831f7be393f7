"""Real footage of a room, as a handheld camera would record it. Shake and grain are simulated."""

from collections.abc import Iterable, Iterator
from itertools import cycle, islice
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps
from scipy.ndimage import gaussian_filter1d

from experiments.moments.build import PLAN, footage
from experiments.moments.recording import SCRIPT, Question, photo
from lab.video.example import write_video

SECONDS, FPS, SIZE = 90, 10, (640, 360)
PHOTOS = 4
PHOTO_SECONDS = 2.5
PHOTO_WIDTH = 192
SWAY = (8, 6, 0.012, 0.006)
"""The usual movement: across and down in pixels, the roll in radians, and the zoom as a share."""
GRAIN = 5


def write_handheld(path: Path, seed: int) -> list[Question]:
    """Writes the shot, and gives its questions. One person comes in, and photos pass through."""
    random = np.random.default_rng([seed, 2])
    room = PLAN["recordings"]["room-1"]
    empty = list(footage(room["still"], FPS, SIZE))
    waiting = cycle(empty + empty[::-1])
    visit = random.choice([event for event in room["events"] if event["clip"] == "room"])
    events = random.permutation([visit, *random.permutation(SCRIPT["photos"])[:PHOTOS]])
    slot = SECONDS * FPS // len(events)  # One event in each slot, clear of its edges.
    questions: list[Question] = []

    def pictures() -> Iterator[Image.Image]:
        for number, event in enumerate(events):
            if event is visit:
                played = list(footage(event, FPS, SIZE))
                seen = (np.array(event["seen"]) - event["cut"][0]) / event["speed"]
            else:
                played = list(_passing(photo(event, PHOTO_WIDTH), waiting, random))
                seen = np.array([0, PHOTO_SECONDS])
            wait = random.integers(2 * FPS, slot - len(played) - 2 * FPS)
            start, end = (number * slot + wait) / FPS + seen
            questions.extend(Question(text, "seen", start, end) for text in event["ask"])
            yield from islice(waiting, wait)
            yield from played
            yield from islice(waiting, slot - wait - len(played))

    write_video(path, _held(pictures(), random), FPS)
    return questions


def _passing(
    card: Image.Image, room: Iterator[Image.Image], random: np.random.Generator
) -> Iterator[Image.Image]:
    card = ImageOps.expand(card, 4, "white")
    ends = random.uniform(40, np.subtract(SIZE, card.size) - 40, (2, 2))
    for place in np.linspace(*ends, round(PHOTO_SECONDS * FPS)).astype(int):
        image = next(room).copy()
        image.paste(card, tuple(place))
        yield image


def _held(images: Iterable[Image.Image], random: np.random.Generator) -> Iterator[Image.Image]:
    """Adds a slow sway, a quick tremor and grain, and crops so that no border shows."""
    slow, quick = random.normal(size=(2, SECONDS * FPS, len(SWAY)))
    slow = gaussian_filter1d(slow, FPS / 2, axis=0)
    centre = np.array(SIZE) / 2
    for image, (x, y, roll, zoom) in zip(
        images, (slow / slow.std() + quick / 4) * SWAY, strict=True
    ):
        turn = (0.85 + zoom) * np.array(
            [[np.cos(roll), -np.sin(roll)], [np.sin(roll), np.cos(roll)]]
        )
        pose = np.column_stack([turn, centre + np.array([x, y]) - turn @ centre]).ravel().tolist()
        view = image.transform(SIZE, Image.Transform.AFFINE, pose, Image.Resampling.BILINEAR)
        grain = GRAIN * random.standard_normal((SIZE[1], SIZE[0], 1), np.float32)
        yield Image.fromarray((np.asarray(view) + grain).clip(0, 255).astype(np.uint8))
