"""Decoding chosen frames with PyAV, and as few others as the codec allows.

The file is never sought: its packets are walked, which costs little, and only those that a
wanted frame depends on reach the decoder. So a container's faulty seek table cannot mislead it.
"""

import os
from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np
from av.video.reformatter import VideoReformatter
from PIL import Image

from lab.errors import InputError
from lab.video.decoding.container import MAX_PIXELS, PacketIndex, opened

THREADS = 8


def decode(
    path: Path, index: PacketIndex, frames: np.ndarray, size: tuple[int, int]
) -> Iterator[tuple[int, Image.Image, int]]:
    """Yields the number and picture of each of the ascending `frames`, and how many it decoded."""
    scaler = VideoReformatter()
    waiting = cost = 0
    for count, frame in enumerate(_decoded(path, index, frames)):
        cost += 1
        number = count if index.stamps is None else int(index.stamps.searchsorted(frame.pts or 0))
        if index.stamps is not None and (frame.pts or 0) < index.stamps[0]:
            continue
        if number < frames[waiting]:
            continue
        # VP8 has packets that show nothing; the next frame then stands in, with its own time.
        if number > frames[waiting] + 1:
            break
        yield min(number, len(index.times) - 1), _picture(frame, size, scaler), cost
        waiting, cost = int(frames.searchsorted(number, "right")), 0
        if waiting == len(frames):
            return
    raise InputError(
        f"{path} is damaged: the frame at {index.times[frames[waiting]]:.2f} s does not decode. "
        "Copy it again, or keep what can be read: ffmpeg -i FILE mended.mp4"
    )


def _needed(index: PacketIndex, frames: np.ndarray) -> np.ndarray:
    """For each packet up to the last that matters, whether the decoder must be given it."""
    if index.stamps is None:
        return np.ones(min(frames[-1] + 32, len(index.times)), bool)
    key_positions = np.append(0, index.positions[index.keys])
    latest_keys = index.keys.searchsorted(frames, "right")
    firsts = key_positions[(latest_keys - 2 * index.refreshes_gradually).clip(0)]
    lasts = index.positions[frames] + (index.codec == "vp8")
    needed = np.zeros(lasts.max() + 1, bool)
    for first, last in zip(firsts, lasts, strict=True):
        needed[first : last + 1] = True
    return needed


def _decoded(path: Path, index: PacketIndex, frames: np.ndarray) -> Iterator[av.VideoFrame]:
    needed = _needed(index, frames)
    wanted = np.zeros_like(needed)
    wanted[index.positions[frames] if index.stamps is not None else slice(None)] = True
    with opened(path) as (container, stream):
        codec = stream.codec_context
        codec.thread_type, codec.thread_count = "AUTO", min(os.cpu_count() or 1, THREADS)
        codec.options = {"max_pixels": str(MAX_PIXELS)}
        # These decoders read the setting anew for each packet, and drop a frame nothing refers to.
        may_skip = index.codec in ("h264", "hevc", "mpeg2video")
        packets = (packet for packet in container.demux(stream) if packet.size)
        for position, packet in zip(range(len(needed)), packets, strict=False):
            if not needed[position]:
                continue
            codec.skip_frame = "NONREF" if may_skip and not wanted[position] else "DEFAULT"
            yield from codec.decode(packet)
            if position + 1 == len(needed) or not needed[position + 1]:
                yield from codec.decode(None)
                codec.flush_buffers()
        yield from codec.decode(None)


def _picture(frame: av.VideoFrame, size: tuple[int, int], scaler: VideoReformatter) -> Image.Image:
    # FFmpeg scales to four bytes a pixel twice as fast as to three.
    plane = scaler.reformat(frame, *size, format="rgb0", interpolation="BILINEAR").planes[0]
    image = Image.frombytes("RGB", size, memoryview(plane), "raw", "RGBX", plane.line_size)
    return image.rotate(frame.rotation, expand=True) if frame.rotation else image
