"""Tells what a video or audio file holds, and decodes its sound as a stream."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import av
import numpy as np
from av.audio.stream import AudioStream
from av.container import InputContainer
from av.stream import Disposition

from lab.errors import InputError
from lab.limits import check_limit
from lab.video.decoding.container import (
    MAX_SECONDS,
    MISSING_SECONDS,
    opened_file,
    picture_streams,
    read_index,
)

_GAP_SECONDS = 0.1
"""Timestamps that jump ahead by more than this mark a gap, which a player fills with silence."""
_DAMAGED_PACKETS = 50
"""A few bad packets are usual, as where a tag sits inside an MP3. So many in a row are not."""
_EXACT_LENGTH = ("mov", "matroska", "flac")


@dataclass(frozen=True)
class Tracks:
    """Whether a file has moving pictures, and whether it has sound. It has at least one."""

    pictures: bool
    sound: bool


def tracks_of(path: str | Path) -> Tracks:
    """Reads only the file's header. An album's cover does not count as pictures."""
    with opened_file(Path(path).expanduser()) as container:
        tracks = Tracks(bool(picture_streams(container)), bool(container.streams.audio))
    if not (tracks.pictures or tracks.sound):
        raise InputError(f"{path} has neither pictures nor sound. Give a video or audio file.")
    return tracks


def duration_of(path: str | Path) -> float:
    """Gives the seconds of a video or an audio file, and refuses one that is truncated."""
    file = Path(path).expanduser()
    if tracks_of(file).pictures:
        return read_index(file).duration
    with opened_file(file) as container:
        stream = _sound_stream(container, file)
        packets = (packet for packet in container.demux(stream) if packet.size)
        ticks = max(((p.pts or 0) + (p.duration or 0) for p in packets), default=0)
        end = ticks * float(stream.time_base or 0)
        stated = (container.duration or 0) / av.time_base
        if container.format.name.startswith(_EXACT_LENGTH) and end < stated - MISSING_SECONDS:
            raise InputError(
                f"{file} is truncated: its header states {stated:.1f} s and its data stops at "
                f"{end:.1f} s. Copy it again, or keep what there is: ffmpeg -i FILE whole.flac"
            )
        seconds = end - _origin(container)
    check_limit(f"The length of {file} in seconds", round(seconds), MAX_SECONDS, "Split it.")
    return round(max(seconds, 0), 6)


def read_sound(path: str | Path, rate: int) -> Iterator[np.ndarray]:
    """Yields the sound in small blocks, as one channel of `rate` samples a second, from -1 to 1.

    Sample n is what a player plays at n / `rate` seconds: a late start and any gaps are silence.
    """
    file, given = Path(path).expanduser(), 0
    with opened_file(file) as container:
        frames = _decoded(container, _sound_stream(container, file), file)
        for time, block in _resampled(frames, rate):
            if (
                time is not None
                and (time := time - _origin(container)) > given / rate + _GAP_SECONDS
            ):
                check_limit(f"The length of {file} in seconds", int(time), MAX_SECONDS, "Split it.")
                while (missing := min(round(time * rate) - given, rate)) > 0:
                    given += missing
                    yield np.zeros(missing, np.float32)
            given += len(block)
            yield block


def _origin(container: InputContainer) -> float:
    return (container.start_time or 0) / av.time_base


def _sound_stream(container: InputContainer, path: Path) -> AudioStream:
    """Gives the track that a player would: the default one, or else the first."""
    streams = [stream for stream in container.streams.audio if stream.codec_context]
    if not streams:
        raise InputError(f"{path} has no sound that FFmpeg can decode. Convert its sound to AAC.")
    return min(streams, key=lambda stream: not stream.disposition & Disposition.default)


def _decoded(container: InputContainer, stream: AudioStream, path: Path) -> Iterator[av.AudioFrame]:
    damaged, decoded = 0, False
    for packet in container.demux(stream):
        try:
            frames = stream.codec_context.decode(packet)
        except av.FFmpegError:
            if (damaged := damaged + 1) == _DAMAGED_PACKETS:
                break
        else:
            if frames:
                damaged, decoded = 0, True
            yield from frames
    if damaged == _DAMAGED_PACKETS or (damaged and not decoded):
        raise InputError(
            f"{path} is damaged: some of its sound does not decode. Copy it again, or keep what "
            "can be read: ffmpeg -i FILE mended.mkv"
        )


def _resampled(
    frames: Iterator[av.AudioFrame], rate: int
) -> Iterator[tuple[float | None, np.ndarray]]:
    """Yields each frame's time and samples. A recording may change its format on the way."""
    kind, resampler = None, av.AudioResampler("flt", "mono", rate)
    for frame in frames:
        if kind != (kind := (frame.format.name, frame.layout.name, frame.sample_rate)):
            resampler = av.AudioResampler("flt", "mono", rate)
        time, frame.pts = frame.time, None
        for part in resampler.resample(frame):
            yield time, np.nan_to_num(part.to_ndarray()[0]).clip(-1, 1)
