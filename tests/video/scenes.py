"""Drawn screens and shaken scenes, for tests of what a sampler notices."""

from functools import cache

import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageFont


@cache
def _font(size):
    return ImageFont.truetype(f"{matplotlib.get_data_path()}/fonts/ttf/DejaVuSansMono.ttf", size)


def screen(lines, size=14, ink="gainsboro", paper="black", shape=(1280, 720)):
    image = Image.new("RGB", shape, paper)
    for number, line in enumerate(lines):
        ImageDraw.Draw(image).text((40, 40 + number * size * 1.3), line, ink, _font(size))
    return np.array(image)


def slide(price, **style):
    lines = ["Our plans", "", "Unlimited projects", f"Price per seat: ${price}", "Cancel any time"]
    return screen(lines, **{"size": 32, "ink": "black", "paper": "white", **style})


def terminal(errors, **style):
    log = [f"compiled module_{number}.c in {number * 37} ms" for number in range(12)]
    return screen([*log, f"errors: {errors}"], **style)


def shaken(seconds, events, *, fps=4, shake=0.02, roll=1, noise=6, width=160, seed=0):
    """A textured scene from an unsteady camera. In each event, a tenth of its width is covered.

    `shake` is the usual displacement as a share of the width, and `roll` the usual angle.
    """
    random = np.random.default_rng(seed)
    shape = (width, width * 9 // 16)
    patches = Image.fromarray(random.integers(30, 200, (14, 24, 3), np.uint8))
    scene = patches.resize((width * 3 // 2, shape[1] * 3 // 2), Image.Resampling.NEAREST)
    shown = {None: scene}
    for start in events:
        left, top = random.uniform(0.3, 0.6, 2) * scene.size
        shown[start] = scene.copy()
        ImageDraw.Draw(shown[start]).rectangle(
            (left, top, left + width / 10, top + width / 10), "red"
        )
    grains = random.normal(0, noise, (7, shape[1], width, 1)).astype(np.int16)
    for number in range(seconds * fps):
        event = next((start for start in events if start <= number / fps < start + 2), None)
        x, y = random.normal(0, shake * width, 2) + np.array(shape) / 4
        angle = np.radians(random.normal(0, roll))
        pose = (np.cos(angle), -np.sin(angle), x, np.sin(angle), np.cos(angle), y)
        view = shown[event].transform(
            shape, Image.Transform.AFFINE, pose, Image.Resampling.BILINEAR
        )
        yield (np.asarray(view) + grains[number % 7]).clip(0, 255).astype(np.uint8)
