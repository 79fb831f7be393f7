"""TeleMem's video memory: `add_mm` and `search_mm`."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Protocol

import numpy as np

from lab import limits
from lab.engine import Engine
from lab.engine.checks import checked_text
from lab.errors import InputError
from lab.files import file_checksum
from lab.filters import parse_filter
from lab.models.llm import LLM
from lab.records import Memory, Scope
from lab.telemem.config import TeleMemoryConfig
from lab.telemem.scopes import EVENTS
from lab.telemem.video_agent import Message, converse
from lab.telemem.video_folder import Database, Entry, StoredClip
from lab.telemem.video_settings import VideoSettings
from lab.telemem.video_tools import Library, Tools, listing
from lab.video.clips import make_clips, speech_clips
from lab.video.reader import Video
from lab.video.remember import Remembered, clip_memory, remember
from lab.video.subjects import subject_registry
from lab.video.subtitles import read_subtitles

MOMENTS = 5
_SHARED = Scope(user=EVENTS)


class Host(Protocol):
    """The `Memory` whose methods these are."""

    config: TeleMemoryConfig
    engine: Engine
    llm: LLM | None


def add_mm(
    memory: Host,
    video_path: str | Path,
    output_dir: str | Path,
    clip_secs: float | None = None,
    emb_dim: int | None = None,
    subtitle_path: str | Path | None = None,
) -> dict[str, str]:
    """Saves the video's clips in `output_dir` for `search_mm`, and in the store for `search`."""
    settings = VideoSettings.read(memory.config.vlm, CLIP_SECS=clip_secs, emb_dim=emb_dim)
    video = Video(video_path)
    cues = read_subtitles(subtitle_path) if subtitle_path else []
    captioner = settings.captioner(optional=bool(cues))
    encoder = settings.encoder(memory.engine.encoder)
    if emb_dim and (size := encoder.encode(["a clip"]).shape[1]) != emb_dim:
        raise InputError(f"emb_dim is {emb_dim}, but {encoder.name} gives {size}. Leave it out.")
    root, checksum = Path(output_dir).expanduser().resolve(), file_checksum(video.path)
    entry = Entry.claim(root, video.path, checksum)
    with entry.lock():
        entry.sample(video, settings.sampler())
        if captioner:
            clips = make_clips(entry.frames(), video.duration, cues, settings.CLIP_SECS)
            result = remember(entry.name, clips, captioner, entry.checkpoints)
        else:
            clips = speech_clips(cues, video.duration, settings.CLIP_SECS)
            result = Remembered([clip_memory(entry.name, clip) for clip in clips], {})
        if not result.memories:
            result.check()
            raise InputError(
                f"No cue of {subtitle_path} falls within {video.path}. Check the pair."
            )
        vectors = encoder.encode([clip.text for clip in result.memories])
        entry.save(_database(result, vectors, encoder.name, video.duration))
        own = encoder is memory.engine.encoder
        _store(memory.engine, checksum, result.memories, vectors if own else None)
    result.check()
    return {"output_dir": str(root)}


def search_mm(
    memory: Host, question: str, output_dir: str | Path, max_iterations: int = 15
) -> list[Message]:
    """The agent's messages. With no LLM: the question, and the best moments as its answer."""
    question = checked_text(question, "The question", limits.QUERY_CHARS)
    if not isinstance(max_iterations, int) or max_iterations < 1:
        raise InputError(f"max_iterations={max_iterations!r} must be a whole number, at least 1.")
    settings = VideoSettings.read(memory.config.vlm)
    library = Library(Path(output_dir).expanduser(), settings.encoder(memory.engine.encoder))
    with library.engine:
        messages: list[Message] = [{"role": "user", "content": question}]
        if llm := memory.llm or settings.endpoint():
            tools = Tools(library, llm, settings)
            messages = converse(question, library, tools, llm, max_iterations)
        # A model that was set up only to caption may be unable to call tools.
        if memory.llm or any(message["role"] == "tool" for message in messages):
            return messages
        lines = ["The best moments:", listing(library.best(question, MOMENTS)), *library.gaps()]
        return [*messages, {"role": "assistant", "content": "\n".join(lines)}]


def _database(result: Remembered, vectors: np.ndarray, encoder: str, length: float) -> Database:
    clips = [
        StoredClip(
            time_start_secs=clip.metadata["start"],
            time_end_secs=clip.metadata["end"],
            caption=clip.text,
            vector=vector,
        )
        for clip, vector in zip(
            result.memories, vectors.astype(float).round(6).tolist(), strict=True
        )
    ]
    return Database(
        format=1,
        video_length=length,
        encoder=encoder,
        subject_registry=subject_registry(result.memories),
        failed=[(span.start, span.end) for span in result.failed],
        data=clips,
    )


def _store(engine: Engine, checksum: str, clips: list[Memory], vectors: np.ndarray | None) -> None:
    """Makes these the video's clips among the shared events. Unchanged ones are left alone."""
    mark = {"video_sha256": checksum}
    records = [
        replace(clip, id="", scope=_SHARED, time=engine.clock(), metadata={**clip.metadata, **mark})
        for clip in clips
    ]
    vectors = engine.embed([clip.passage for clip in records]) if vectors is None else vectors
    new = {(record.sources, record.text): place for place, record in enumerate(records)}
    with engine.transaction():
        for old in engine.select(_SHARED, where=parse_filter(mark), retired=True):
            if new.pop((old.sources, old.text), None) is None and not old.parents:
                engine.delete(old.id)
        places = list(new.values())
        engine.add([records[place] for place in places], vectors[places])
