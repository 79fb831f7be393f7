"""Encodes pictures, and compares them.

A sketch is a thumbnail in which noise averages out. It tells how much of a picture has changed.
Only the pixels themselves tell whether something as small as one digit has.
"""

from base64 import b64encode
from collections.abc import Sequence
from io import BytesIO
from typing import NamedTuple, TypeVar

import numpy as np
from PIL import Image

T = TypeVar("T")

GRID = (48, 27)
NOISE = 12
"""A thumbnail's cell counts as unchanged if it moved by no more than this, out of 255."""
CONTRAST = 60
"""A cell that moved by this much more than `NOISE` has changed entirely."""
EXPOSURE = 24
"""How far a camera's own control may brighten or darken the whole picture."""
NOTICEABLE = 0.02
"""The least `distance` at which two sketches count as different pictures."""
BLOCK = 8
"""Pixels are compared in squares of this width."""
RINGING = 0.2
"""Compression may move the pixels near an edge by this share of the edge's contrast."""
GRAIN = 2
"""Grain may move a block by this many times as much as it moves the median block."""


def to_jpeg(image: Image.Image) -> bytes:
    buffer = BytesIO()
    image.save(buffer, "JPEG", quality=85)
    return buffer.getvalue()


def from_jpeg(jpeg: bytes) -> Image.Image:
    return Image.open(BytesIO(jpeg)).convert("RGB")


def data_uri(jpeg: bytes) -> str:
    return f"data:image/jpeg;base64,{b64encode(jpeg).decode()}"


def spread(items: Sequence[T], most: int) -> list[T]:
    """Picks at most `most` of the items, evenly spaced."""
    places = np.linspace(0, len(items) - 1, min(most, len(items)))
    return [items[round(place)] for place in places]


def sketch(image: Image.Image) -> np.ndarray:
    """Gives a thumbnail for comparing: the mean colour of each cell of `GRID`, as three planes."""
    coarse = image.resize(GRID, Image.Resampling.BOX, reducing_gap=1.0)
    return np.asarray(coarse).reshape(-1, 3).T.copy()


def distance(one: np.ndarray, other: np.ndarray) -> float:
    """Gives the square root of the share of two sketches that differs: 0 for the same scene, up to
    1.
    """
    shift = one.astype(np.int16) - other
    middle = shift.shape[1] // 2
    shift -= np.partition(shift[1], middle)[middle].clip(-EXPOSURE, EXPOSURE)
    changed = (np.abs(shift).max(axis=0) - NOISE).clip(0, CONTRAST)
    return float(np.sqrt(changed.mean() / CONTRAST))


def alike(one: Image.Image, other: Image.Image) -> bool:
    """Whether nothing in two pictures differs but noise, so that one caption serves both."""
    if one.size != other.size or np.abs(sketch(one).astype(np.int16) - sketch(other)).max() > NOISE:
        return False
    return not compare_pixels(np.asarray(one), np.asarray(other)).changed.any()


class PixelChange(NamedTuple):
    """How two pictures differ, pixel by pixel."""

    changed: np.ndarray
    """For each block, whether a pixel in it moved by more than noise would move it."""
    grain: float
    """How far the median block moved, out of 255. It is 0 in a recording of a screen."""


def compare_pixels(before: np.ndarray, after: np.ndarray) -> PixelChange:
    """Compares two RGB arrays of the same size."""
    moved = _pooled(np.maximum(before, after) - np.minimum(before, after), np.maximum).max(axis=0)
    grain = min(float(np.median(moved)), EXPOSURE)
    allowed = NOISE + GRAIN * grain
    changed = moved > allowed
    if changed.any():
        contrast = (_pooled(after, np.maximum) - _pooled(after, np.minimum)).max(axis=0)
        changed = moved > allowed + RINGING * widened(contrast)
    return PixelChange(changed, grain)


def widened(blocks: np.ndarray) -> np.ndarray:
    """Gives each block the greatest value among itself and its eight neighbours."""
    for _ in range(2):
        wider = blocks.copy()
        np.maximum(wider[1:], blocks[:-1], out=wider[1:])
        np.maximum(wider[:-1], blocks[1:], out=wider[:-1])
        blocks = wider.T
    return blocks


def _pooled(pixels: np.ndarray, pick: np.ufunc) -> np.ndarray:
    """Gives the greatest or least value of each block of an RGB array, as three planes."""
    for _ in range(2):  # NumPy is quick only when it pools whole rows.
        pooled = pixels[::BLOCK].copy()
        for offset in range(1, BLOCK):
            rows = pixels[offset::BLOCK]
            pick(pooled[: len(rows)], rows, out=pooled[: len(rows)])
        pixels = np.ascontiguousarray(pooled.transpose(1, 2, 0))
    return pixels
