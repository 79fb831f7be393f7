"""Opens a video file, and indexes its packets without decoding them."""

from array import array
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.stream import Disposition
from av.video.frame import PictureType
from av.video.stream import VideoStream

from lab.errors import InputError
from lab.limits import check_limit

MAX_PIXELS = 8192 * 4608
MAX_SECONDS = 72 * 3600
MISSING_SECONDS = 0.5
"""A file is truncated if its packets stop this long before the end that its header states."""

# FFmpeg also "plays" text, pictures, and playlists that name other files or hosts.
_FORMATS = (
    "mov,matroska,avi,mpegts,mpeg,flv,asf,ogg,gif,mxf,nut,dv,rm,ivf,yuv4mpegpipe,h264,hevc,"
    "mp3,wav,flac,aac,aiff,caf,amr,w64,ac3"
)
_OPTIONS = {"format_whitelist": _FORMATS, "max_pixels": str(MAX_PIXELS)}


@dataclass(frozen=True)
class PacketIndex:
    """What a video's packets tell about its frames.

    Frames are numbered in the order in which they are shown. A position counts packets in the order
    of the file.
    """

    container: str
    codec: str
    width: int
    height: int
    """With `width`, the size in square pixels, before any rotation."""
    duration: float
    times: np.ndarray
    """Each frame's presentation time in seconds, ascending."""
    positions: np.ndarray
    """The position of each frame's packet."""
    keys: np.ndarray
    """The numbers of the key frames, which decode on their own."""
    sizes: np.ndarray
    """The bytes of each frame's packet."""
    stamps: np.ndarray | None
    """Each frame's stored timestamp, or None if these are unreliable and frames must be counted."""
    refreshes_gradually: bool = False
    """Whether a key frame only begins to renew the picture, which is whole by the next one."""


@contextmanager
def opened_file(path: Path) -> Iterator[InputContainer]:
    """Gives a video or audio file. FFmpeg's errors inside the block become `InputError`."""
    if not path.exists():
        raise FileNotFoundError(f"The video {path} does not exist.")
    if not path.is_file() or not path.stat().st_size:
        raise InputError(f"{path} is empty or is not a file. Give a video file.")
    try:
        with av.open(f"file:{path}", options=_OPTIONS, metadata_errors="replace") as container:
            yield container
    except av.FFmpegError as error:
        raise InputError(
            f"{path} is not a video or audio file, or is damaged or truncated ({error.strerror}). "
            "Give a whole file, such as MP4, MOV, WebM, MKV, AVI, MP3 or WAV."
        ) from None


@contextmanager
def opened(path: Path) -> Iterator[tuple[InputContainer, VideoStream]]:
    """Is `opened_file` for a video, and also gives its video stream."""
    with opened_file(path) as container:
        yield container, _video_stream(container, path)


def picture_streams(container: InputContainer) -> list[VideoStream]:
    """Gives the streams of moving pictures, which an album's cover is not."""
    return [s for s in container.streams.video if not s.disposition & Disposition.attached_pic]


def _video_stream(container: InputContainer, path: Path) -> VideoStream:
    for stream in picture_streams(container):
        if stream.codec_context is None:
            raise InputError(f"{path} has a codec that FFmpeg cannot decode. Convert it to H.264.")
        pixels = stream.width * stream.height
        if not pixels:
            raise InputError(
                f"{path} is damaged, or its frames are over the limit of {MAX_PIXELS:,} pixels. "
                "Give a whole video file of at most 8K."
            )
        check_limit(f"The number of pixels in a frame of {path}", pixels, MAX_PIXELS, "Scale it.")
        return stream
    raise InputError(f"{path} has no video stream: it may be audio only. Give a video file.")


def read_index(path: Path) -> PacketIndex:
    with opened(path) as (container, stream):
        packets, end = _scan(container, stream, path)
        stamps, sizes, is_key, is_hidden = packets.T
        if not is_key.any():
            raise InputError(f"{path} holds no frame that can be decoded: it is truncated.")
        timed = _has_true_stamps(container, stream, stamps)
        step = 1 / float(stream.guessed_rate or stream.average_rate or 25)
        if timed:
            origin = (container.start_time or 0) / av.time_base
            times = stamps * float(stream.time_base or 0) - origin
            end -= origin
        else:
            times = np.arange(len(stamps)) * step
            end = times[-1] + step
        length = round(max(end, times.max()))
        check_limit(f"The length of {path} in seconds", length, MAX_SECONDS, "Split it.")
        positions = _shown(times, is_key > 0, is_hidden > 0)
        may_refresh = stream.codec_context.name == "h264" and is_key.sum() > 1
        return PacketIndex(
            container=container.format.name.split(",")[0],
            codec=stream.codec_context.name,
            width=round(stream.width * (stream.sample_aspect_ratio or 1)),
            height=stream.height,
            duration=round(end if end > times.max() + 1e-6 else float(times.max()) + step, 6),
            times=times[positions].clip(0).round(6),
            positions=positions,
            keys=np.flatnonzero(is_key[positions]),
            sizes=sizes[positions].astype(np.int32),
            stamps=stamps[positions] if timed else None,
            refreshes_gradually=may_refresh and _refreshes_gradually(path),
        )


def _refreshes_gradually(path: Path) -> bool:
    """Tells whether one of the first key frames fails to decode on its own, as in a live stream."""
    with opened(path) as (container, stream):
        codec = stream.codec_context
        for packet in islice((p for p in container.demux(stream) if p.is_keyframe), 3):
            with suppress(av.InvalidDataError):  # Damage is reported when that frame is read.
                frames = [*codec.decode(packet), *codec.decode(None)]
                if not any(frame.pict_type == PictureType.I for frame in frames):
                    return True
            codec.flush_buffers()
    return False


_NO_STAMP = -(2**62)


def _scan(container: InputContainer, stream: VideoStream, path: Path) -> tuple[np.ndarray, float]:
    """A row for each packet (stamp, bytes, key, hidden), and the time at which the last ends."""
    rows = array("q")
    ends: dict[int, int] = {}
    torn = False
    # Matroska states one length for all its streams, so the sound's packets count as well.
    for packet in container.demux(stream) if stream.duration else container.demux():
        if not packet.size:
            continue
        stamp, number = packet.pts, packet.stream_index
        reached = (stamp if stamp is not None else packet.dts or 0) + (packet.duration or 0)
        ends[number] = max(reached, ends.get(number, reached))
        if number == stream.index:
            stamp = _NO_STAMP if stamp is None else stamp
            rows.extend((stamp, packet.size, packet.is_keyframe, packet.is_discard))
            torn = packet.is_corrupt
    seconds = {n: end * float(container.streams[n].time_base or 0) for n, end in ends.items()}
    found, stated = max(seconds.values(), default=0.0), _stated_length(container, stream)
    short = found < stated - max(MISSING_SECONDS, 2 / float(stream.guessed_rate or 25))
    if torn or (short and not 0 < stream.frames <= len(rows) // 4):
        raise InputError(
            f"{path} is truncated: its header states {stated:.1f} s and its data stops at "
            f"{found:.1f} s. Copy it again, or keep what there is: ffmpeg -i FILE whole.mp4"
        )
    return np.frombuffer(rows, np.int64).reshape(-1, 4), seconds.get(stream.index, 0.0)


def _stated_length(container: InputContainer, stream: VideoStream) -> float:
    """Gives the seconds that the header states, or 0 for a format in which that is unreliable."""
    if not container.format.name.startswith(("mov", "matroska", "avi", "flv")):
        return 0
    # For a short AVI, FFmpeg scales the duration down to fit; the count keeps the header's word.
    ticks = stream.frames if container.format.name == "avi" else stream.duration
    if ticks:
        return ticks * float(stream.time_base or 0)
    return (container.duration or 0) / av.time_base


def _has_true_stamps(container: InputContainer, stream: VideoStream, stamps: np.ndarray) -> bool:
    """Tells whether the timestamps give the order in which frames are shown.

    Raw streams have none, those of AVI are in decoding order, and joined recordings start again.
    """
    if container.format.name == "avi" and stream.codec_context.has_b_frames:
        return False
    if stamps.min() == _NO_STAMP:
        return False
    overtaken = stamps[32:] < stamps[:-32]  # No codec reorders frames this far.
    return not overtaken.any()


def _shown(times: np.ndarray, is_key: np.ndarray, is_hidden: np.ndarray) -> np.ndarray:
    """Gives the positions of the packets whose frames a player shows, in that order."""
    order = np.argsort(times, kind="stable")
    last_of_its_time = np.append(np.diff(times[order]) > 0, True)
    decodable = times[order] >= times[is_key][0]
    return order[last_of_its_time & decodable & ~is_hidden[order]]
