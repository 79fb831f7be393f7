"""The videos in a store: their clips, and a note for each video that says how to erase it."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from lab.engine import Engine
from lab.errors import InputError
from lab.files import file_checksum
from lab.filters import parse_filter
from lab.records import Memory, Scope, Selection

CHECKSUM_KEY = "video_sha256"
"""The metadata key that ties a clip to its video."""
SHORT_CHECKSUM = 12
"""The number of a checksum's digits that a user is shown, and may give."""
_NOTE = "video"
_NOTED = ("names", "paths", "folders")


@dataclass
class VideoRecord:
    """What is known of one video in one scope. It outlives the video's file."""

    scope: Scope
    checksum: str
    """The SHA-256 of the video's file. It is empty if that is unknown."""
    names: set[str] = field(default_factory=set)
    paths: set[str] = field(default_factory=set)
    """The absolute paths from which the video was added."""
    folders: set[str] = field(default_factory=set)
    """The folders that hold its frames and captions."""


def note_video(engine: Engine, video: VideoRecord) -> None:
    """Adds what `video` holds to the store's note on that video, and keeps what was noted."""
    with engine.transaction():
        old = engine.side_records.get(video.scope, _NOTE, video.checksum) or {}
        new = {key: sorted({*old.get(key, ()), *getattr(video, key)}) for key in _NOTED}
        if new != old:
            engine.side_records.put(video.scope, _NOTE, video.checksum, new)


def noted_videos(engine: Engine, within: Selection) -> list[VideoRecord]:
    """Gives the videos that these scopes have a note on. It reads no memory."""
    return [
        VideoRecord(scope, checksum, **{key: set(note[key]) for key in _NOTED})
        for scope, checksum, note in engine.side_records.items(within, _NOTE)
    ]


def stored_videos(engine: Engine, within: Selection) -> list[VideoRecord]:
    """Gives every video in these scopes, including those that have clips but no note."""
    videos = {(video.scope, video.checksum): video for video in noted_videos(engine, within)}
    for clip in _clips(engine, within, "*", deleted=True):
        key = clip.scope, str(clip.metadata[CHECKSUM_KEY])
        video = videos.setdefault(key, VideoRecord(*key))
        if name := clip.metadata.get("video"):
            video.names.add(str(name))
    return list(videos.values())


def store_clips(
    engine: Engine, video: VideoRecord, clips: Sequence[Memory], vectors: np.ndarray | None = None
) -> None:
    """Makes `clips` the video's clips in its scope. Those already stored are left alone.

    `vectors` has a row for each clip, from the engine's encoder. Without it they are embedded.
    """
    mark, now = {CHECKSUM_KEY: video.checksum}, engine.clock()
    clips = [
        replace(clip, id="", scope=video.scope, time=now, metadata={**clip.metadata, **mark})
        for clip in clips
    ]
    if vectors is None:
        vectors = engine.embed([clip.passage for clip in clips])
    new = {(clip.sources, clip.text): place for place, clip in enumerate(clips)}
    with engine.transaction():
        for old in _clips(engine, video.scope, video.checksum):
            if new.pop((old.sources, old.text), None) is None and not old.parents:
                engine.delete(old.id)
        places = list(new.values())
        engine.add([clips[place] for place in places], vectors[places])
        note_video(engine, video)


def erase_clips(engine: Engine, within: Selection, checksum: str) -> list[Memory]:
    """Erases a video's clips and its notes from these scopes, and gives the erased memories.

    Deleted clips go too, since their history holds their text, and so does all derived from them.
    """
    videos = [video for video in stored_videos(engine, within) if video.checksum == checksum]
    clips = _clips(engine, within, checksum, deleted=True)
    erased = engine.erase(within, [clip.id for clip in clips])
    # The notes go last, so that an interrupted erasure can be repeated.
    for video in videos:
        engine.side_records.drop(video.scope, _NOTE, checksum)
    engine.erase(within, [])  # This clears the dropped notes from the database's log.
    return erased


def find_video(videos: Sequence[VideoRecord], wanted: str | os.PathLike[str]) -> list[VideoRecord]:
    """Gives the records of the one video that `wanted` stands for, or none.

    `wanted` is the video's file, the path that the file had, its name, or its checksum.
    Raises InputError if it fits several different videos.
    """
    text, path = os.fspath(wanted), Path(wanted).expanduser()
    checksums = _checksums_meant(videos, text, path)
    if len(checksums) > 1:
        choices = describe_videos([video for video in videos if video.checksum in checksums])
        raise InputError(f"{text!r} fits several videos: {choices}. Give the checksum of one.")
    found = [video for video in videos if video.checksum in checksums]
    names = {name for video in found for name in video.names} or {text, path.stem}
    return found + [video for video in videos if not video.checksum and video.names & names]


def describe_videos(videos: Sequence[VideoRecord]) -> str:
    """Lists the first twenty videos by name and checksum, for an error message."""
    labels = {
        video.checksum or min(video.names): min(video.names, key=len, default="unnamed")
        + (f" (checksum {video.checksum[:SHORT_CHECKSUM]})" if video.checksum else "")
        for video in videos
    }
    return ", ".join(list(labels.values())[:20]) or "none"


def _checksums_meant(videos: Sequence[VideoRecord], text: str, path: Path) -> set[str]:
    """Goes by the surest evidence that fits: the content, then the path, then the name."""
    known = {video.checksum for video in videos if video.checksum}
    if path.is_file() and (checksum := file_checksum(path)) in known:
        return {checksum}
    place = str(path.resolve())
    if by_path := {video.checksum for video in videos if place in video.paths}:
        return by_path
    if path.is_file():
        return set()
    if by_checksum := {c for c in known if len(text) >= SHORT_CHECKSUM and c.startswith(text)}:
        return by_checksum
    by_name = {video.checksum for video in videos if path.name in video.names} & known
    pathless = known - {video.checksum for video in videos if video.paths}
    by_stem = {video.checksum for video in videos if path.stem in video.names} & pathless
    if text == path.name:
        return by_name | by_stem
    # A video that was added from another path is another video, though its name is the same.
    return (by_name & pathless) | by_stem


def _clips(engine: Engine, within: Selection, checksum: str, deleted: bool = False) -> list[Memory]:
    """Gives the clips of one video, or of every video if `checksum` is "*"."""
    where = parse_filter({CHECKSUM_KEY: checksum})
    return engine.store.select(within, where=where, retired=True, deleted=deleted)
