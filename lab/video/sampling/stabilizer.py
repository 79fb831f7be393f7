"""Takes a camera's shake out of the sketches, so that they differ only where the scene does.

Each picture is registered to a reference picture: phase correlation finds the shift, and
Lucas-Kanade steps refine it to an affine map, which also covers a roll and a change of distance.
"""

import numpy as np
from PIL import Image

from lab.video.pictures import GRID, NOTICEABLE, distance, sketch

SAME_SCENE = 0.4
"""Two sketches that are further apart than this after registration show different scenes."""
GAIN = 0.8
"""The camera counts as moved if registration leaves less than this share of the distance."""
REACH = 0.15
"""A camera that has moved by this share of the picture shows a new view."""
SETTLED = 0.05
"""A movement of less than this many pixels of the grey thumbnail counts as none."""
STEPS = 8
HOPELESS = 16
"""Registration is given up if its first step leaves a mean error of this much, out of 255."""

_SMALL = (4 * GRID[0], 4 * GRID[1])
_WIDTH, _HEIGHT = 2 * GRID[0], 2 * GRID[1]
_ROWS, _COLUMNS = np.indices((_HEIGHT, _WIDTH), np.float32) + 0.5
_POINTS = np.stack([_COLUMNS.ravel(), _ROWS.ravel(), np.ones(_ROWS.size, np.float32)])
_WINDOW = np.outer(np.hanning(_HEIGHT), np.hanning(_WIDTH)).astype(np.float32)


class Stabilizer:
    """Sketches a video's pictures, in order, as a camera on a tripod would have seen them."""

    def __init__(self) -> None:
        self.moved = False
        """Whether the camera moved between the last two pictures."""
        self._reference: Image.Image | None = None
        """The grey thumbnail to which pictures are registered."""
        self._pose: np.ndarray | None = None
        """The map from the reference to the picture. None stands for no movement."""
        # The sketches of the reference, of the picture last registered, and of the last one given.
        self._scene = self._registered = self._steady = np.zeros(0, np.uint8)

    def sketch(self, image: Image.Image) -> np.ndarray:
        small = image.resize(_SMALL, Image.Resampling.BILINEAR, reducing_gap=1.0)
        plain = sketch(small)
        self.moved = False
        if self._reference is None:
            self._start_from(_grey(small), plain)
        elif (step := distance(plain, self._registered)) >= NOTICEABLE:
            self._follow(self._reference, small, plain, step)
        elif self._pose is None:
            self._steady = plain
        else:
            self._steady = self._warped(small, self._pose)
        return self._steady

    def _start_from(self, grey: Image.Image, plain: np.ndarray) -> None:
        self._reference, self._pose = grey, None
        self._scene = self._registered = self._steady = plain

    def _follow(
        self, reference: Image.Image, small: Image.Image, plain: np.ndarray, step: float
    ) -> None:
        grey = _grey(small)
        pose = _register(reference, grey)
        if pose is not None and (self._pose is not None or _travel(pose - np.eye(2, 3)) > SETTLED):
            steady = self._warped(small, pose)
            unmoved = distance(plain, self._scene)
            if distance(steady, self._scene) < min(GAIN * max(step, unmoved), SAME_SCENE):
                self._pose, self._registered, self._steady = pose, plain, steady
                self.moved = True
                return
        self._start_from(grey, plain)

    def _warped(self, small: Image.Image, pose: np.ndarray) -> np.ndarray:
        """The cells that have slipped out of view keep what was last seen in them."""
        doubled = (pose * [1, 1, 2]).ravel().tolist()
        warped = small.transform(_SMALL, Image.Transform.AFFINE, doubled, Image.Resampling.BILINEAR)
        in_view = _in_view(pose).reshape(GRID[1], 2, GRID[0], 2).all(axis=(1, 3))
        return np.where(in_view.ravel(), sketch(warped), self._steady)


def _grey(small: Image.Image) -> Image.Image:
    return small.convert("L").resize((_WIDTH, _HEIGHT), Image.Resampling.BILINEAR).convert("F")


def _in_view(pose: np.ndarray) -> np.ndarray:
    x, y = pose @ _POINTS
    return np.asarray((x > 0.4) & (x < _WIDTH - 0.4) & (y > 0.4) & (y < _HEIGHT - 0.4))


def _travel(change: np.ndarray) -> float:
    """Gives the furthest that a change of the pose moves any point."""
    return float(np.abs(change @ _POINTS).max())


def _register(reference: Image.Image, moved: Image.Image) -> np.ndarray | None:
    """Finds the 2 x 3 matrix that takes a point of `reference` to its place in `moved`."""
    target = np.asarray(reference)
    pose = np.column_stack([np.eye(2), _shift(target, np.asarray(moved))]).astype(np.float32)
    down, across = (slope.ravel() for slope in np.gradient(target))
    # The last two rows absorb a change of exposure.
    slopes = np.vstack([across * _POINTS, down * _POINTS, target.ravel(), _POINTS[2]])
    for step in range(STEPS):
        in_view = _in_view(pose)
        if in_view.mean() < 1 - REACH:
            return None
        matrix = pose.ravel().tolist()
        seen = moved.transform(
            moved.size, Image.Transform.AFFINE, matrix, Image.Resampling.BILINEAR
        )
        error = (target - np.asarray(seen)).ravel()
        # What moves within the scene has large errors, and must not pull the camera along.
        usual = np.abs(error[in_view]).mean() + 0.5
        if step > 0 and usual > HOPELESS:
            return None
        weighted = slopes * (in_view / (1 + np.square(error / usual)))
        normal = (weighted @ slopes.T).astype(float) + np.eye(len(slopes))
        change = np.linalg.solve(normal, weighted @ error)[:6].reshape(2, 3).astype(np.float32)
        pose += change
        if _travel(change) < SETTLED:
            break
    return pose if _in_view(pose).mean() >= 1 - REACH else None


def _shift(target: np.ndarray, moved: np.ndarray) -> np.ndarray:
    """Gives the whole pixels across and down by which `moved` is displaced."""
    before, after = (np.fft.rfft2((grey - grey.mean()) * _WINDOW) for grey in (target, moved))
    cross = after * before.conj()
    match = np.fft.irfft2(cross / np.sqrt(np.abs(cross) + 1), target.shape)
    size = np.array(target.shape)
    peak = np.array(np.unravel_index(match.argmax(), target.shape))
    return np.asarray((peak + size // 2) % size - size // 2)[::-1]
