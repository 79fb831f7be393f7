"""Decoding chosen frames with decord, for the files on which it is right."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
from PIL import Image

from lab.errors import InputError
from lab.video.decoding.container import PacketIndex, opened

BATCH = 16


def suits(path: Path, index: PacketIndex) -> bool:
    """Tells whether decord gives the right frames of this file.

    It finds a frame by seeking and counting, which is safe only in a plain MP4 or MOV. It gives
    wrong frames in VP8, and where frames refer across a key frame. Its builds differ on rotation.
    """
    known = index.container == "mov" and index.codec in ("h264", "hevc")
    nothing_hidden = len(index.positions) == index.positions.max() + 1
    closed = np.array_equal(index.positions[index.keys], index.keys)
    if (
        not (known and nothing_hidden and closed)
        or index.stamps is None
        or index.refreshes_gradually
    ):
        return False
    with opened(path) as (container, stream):
        return not any(frame.rotation for frame in islice(container.decode(stream), 1))


def decode(
    path: Path, index: PacketIndex, frames: np.ndarray, size: tuple[int, int]
) -> Iterator[tuple[int, Image.Image, int]]:
    """Yields the number and picture of each of the ascending `frames`, and how many it decoded."""
    import decord
    from decord._ffi.base import DECORDLimitReachedError

    try:
        # By default it hands out a copy of an earlier frame for one that does not decode.
        reader = decord.VideoReader(str(path.resolve()), width=size[0], height=size[1], fault_tol=0)
        for at in range(0, len(frames), BATCH):
            batch = frames[at : at + BATCH].tolist()
            pictures = reader.get_batch(batch).asnumpy()
            reader.seek(0)  # Or it goes on decoding into memory while nobody reads.
            reached = -1
            for number, picture in zip(batch, pictures, strict=True):
                key = int(index.keys[index.keys.searchsorted(number, "right") - 1])
                yield number, Image.fromarray(picture), number - max(reached, key - 1)
                reached = number
    except (decord.DECORDError, DECORDLimitReachedError, RuntimeError) as error:
        raise InputError(
            f"decord cannot decode {path}: it may be damaged ({str(error)[-120:].strip()}). "
            "Try reader='pyav'."
        ) from None
