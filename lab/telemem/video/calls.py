"""`add_mm` and `search_mm`. They load the video libraries when they are first called."""

from pathlib import Path
from typing import Any, Protocol

from lab import limits
from lab.engine import Engine
from lab.engine.checks import checked_text
from lab.engine.video.catalog import VideoRecord, note_video, store_clips
from lab.engine.video.library import ClipLibrary, DescribedVideo
from lab.errors import InputError
from lab.files import file_checksum
from lab.models.llm import LLM
from lab.records import Within
from lab.telemem.config import TeleMemoryConfig
from lab.telemem.video.folder import claimed, videos_in
from lab.telemem.video.owners import (
    NO_IDS,
    OwnerIds,
    describe_owners,
    is_among,
    owner_scope,
    owners_meant,
)
from lab.telemem.video.vdb import VdbFile
from lab.video.subjects import subject_registry


class VideoHost(Protocol):
    """What the video calls use of the `Memory` whose methods they are."""

    config: TeleMemoryConfig
    engine: Engine
    llm: LLM | None


def add_mm(
    memory: VideoHost,
    video_path: str | Path,
    output_dir: str | Path,
    clip_secs: float | None = None,
    emb_dim: int | None = None,
    subtitle_path: str | Path | None = None,
    ids: OwnerIds = NO_IDS,
) -> dict[str, str]:
    """Saves the video's clips in `output_dir` for `search_mm`, and in the store for `search`.

    `ids` names their owner. `Memory.add_mm` explains the other arguments.
    """
    from lab.engine.video.frames import sample_frames
    from lab.telemem.video.settings import VideoSettings
    from lab.video.checkpoints import Checkpoints
    from lab.video.decoding.reader import Video
    from lab.video.sampling.export import saved_frames
    from lab.video.subtitles import read_subtitles, read_track
    from lab.video.watching import LACKS, Recording

    engine, scope = memory.engine, owner_scope(ids)
    settings = VideoSettings.read(memory.config.vlm, CLIP_SECS=clip_secs, emb_dim=emb_dim)
    cues = read_subtitles(subtitle_path) if subtitle_path else read_track(video_path)
    recording = Recording(video_path, cues)
    watcher = settings.watcher(recording.sources())
    lacks = watcher.lacks(recording)
    encoder = settings.encoder(engine.encoder)
    if emb_dim and (size := encoder.encode(["a clip"]).shape[1]) != emb_dim:
        raise InputError(f"emb_dim is {emb_dim}, but {encoder.name} gives {size}. Leave it out.")
    root, path = Path(output_dir).expanduser().resolve(), recording.path
    record = VideoRecord(
        scope, file_checksum(path), {path.name, path.stem}, {str(path.resolve())}, {str(root)}
    )
    with claimed(root, path, record) as files:
        record.names.add(files.name)
        note_video(engine, record)  # From here on, even a call that fails can be erased.
        if recording.tracks.pictures:
            sample_frames(Video(path), settings.sampler(), files.frames)
        copies = [f.checkpoints for f, r in videos_in(root) if r.checksum == record.checksum]
        result = watcher.watch(
            files.name,
            recording,
            samples=lambda: saved_frames(files.frames),
            checkpoints=lambda _: Checkpoints(files.checkpoints, copies),
            clip_seconds=settings.CLIP_SECS,
        )
        if not (clips := result.memories):
            result.check()
            raise watcher.nothing_found(recording)
        described = DescribedVideo(
            name=files.name,
            duration=recording.duration,
            clips=clips,
            vectors=encoder.encode([clip.text for clip in clips]),
            encoder=encoder.name,
            subjects=subject_registry(clips),
            failed=list(result.failed),
            frames=files.frames,
            lacks=[LACKS[source] for source in lacks],
        )
        files.save(VdbFile.from_video(described))
        store_clips(engine, record, clips, described.vectors if encoder is engine.encoder else None)
    result.check()
    return {"output_dir": str(root)}


def search_mm(
    memory: VideoHost,
    question: str,
    output_dir: str | Path,
    max_iterations: int = 15,
    ids: OwnerIds = NO_IDS,
) -> list[dict[str, Any]]:
    """Answers from the videos that the owner `ids` has in `output_dir`, and gives the chat.

    If the config names no model, the chat is the question and a list of the best moments.
    """
    from lab.engine.video.agent import ask_agent, best_moments
    from lab.telemem.video.settings import VideoSettings

    question = checked_text(question, "The question", limits.QUERY_CHARS)
    if not isinstance(max_iterations, int) or max_iterations < 1:
        raise InputError(f"max_iterations={max_iterations!r} must be a whole number, at least 1.")
    settings = VideoSettings.read(memory.config.vlm)
    videos = _described_videos(Path(output_dir).expanduser(), owners_meant(ids))
    # A model that only the environment turned on is not shown captions or subtitles.
    named_llm = memory.llm if memory.config.llm else None
    with ClipLibrary(videos, settings.encoder(memory.engine.encoder)) as library:
        messages: list[dict[str, Any]] = [{"role": "user", "content": question}]
        if llm := named_llm or settings.endpoint():
            messages = ask_agent(question, library, llm, settings.tool_options(), max_iterations)
        # A model that was set up only to caption may be unable to call tools.
        if named_llm or any(message["role"] == "tool" for message in messages):
            return messages
        return [*messages, best_moments(question, library)]


def _described_videos(root: Path, owners: Within) -> list[DescribedVideo]:
    """Reads these owners' videos. Equal copies, such as those of two runs, count as one."""
    videos: dict[tuple[str, ...], DescribedVideo] = {}
    for files, record in videos_in(root):
        if is_among(record.scope, owners) and files.vdb.is_file():
            video = VdbFile.read(files.vdb).to_video(files.name, files.frames)
            content = record.checksum or files.name, *(clip.text for clip in video.clips)
            videos.setdefault(content, video)
    if not videos:
        raise InputError(
            f"{root} holds no video that was added with {describe_owners(owners)}. Give the ids "
            "that add_mm was given, or call add_mm with this output_dir first."
        )
    return list(videos.values())
