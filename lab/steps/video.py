"""Steps that choose a video's frames, and that make memories of what it shows and says."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd
from pydantic import Field

from lab.engine.frames import to_frame
from lab.errors import InputError
from lab.models import ocr, vision
from lab.models.llm import LLMConfig
from lab.models.speech import whisper
from lab.records import Memory
from lab.steps.core.context import Context
from lab.steps.core.step import Step
from lab.steps.core.tables import Tables
from lab.video import screen
from lab.video.captioners import Captioner, EndpointCaptioner, LocalCaptioner
from lab.video.captioning import caption_clips, clip_memory
from lab.video.checkpoints import Checkpoints
from lab.video.clips import SPEECH_SECONDS, Clip, make_clips, speech_clips
from lab.video.decoding.reader import Video
from lab.video.decoding.sound import duration_of, tracks_of
from lab.video.memories import Source, TimedMemories
from lab.video.sampling import adaptive, samplers
from lab.video.speech.transcribers import EndpointTranscriber, LocalTranscriber, Transcriber
from lab.video.speech.transcription import transcribe
from lab.video.subtitles import Cue, read_subtitles, read_track
from lab.video.watching import LACKS, Recording, Watcher

_TOKENS_PER_PICTURE = 450  # What hosted models charge for a frame of the default size, roughly.
_TOKENS_PER_CLIP = 300
_CACHES: dict[Source, str] = {"caption": "captions", "speech": "transcripts", "screen": "screens"}

log = logging.getLogger(__name__)


class FrameSampler(Step, samplers.Sampler):
    """The role of a step that chooses a video's frames. Write its method `sample(video)`.

    Its table has a row for each frame. `decoded` counts those decoded since the row before.
    """

    needs = ("videos",)
    gives = "frames"

    def run(self, tables: Tables, context: Context) -> pd.DataFrame:
        rows: list[list[Any]] = []
        for row in tables["videos"].to_dict("records"):
            if not tracks_of(row["path"]).pictures:
                continue
            video, counted = Video(row["path"], self.size, self.reader), 0
            for sample in self.sample(video):
                rows.append([row["video_id"], *sample, video.decoded - counted])
                counted = video.decoded
            rows[-1][-1] += video.decoded - counted
        return pd.DataFrame(rows, columns=["video_id", *samplers.Sample._fields, "decoded"])


class Adaptive(FrameSampler, adaptive.AdaptiveSampler):
    """Spends a budget of frames where the picture changes, and decodes little elsewhere."""


class FixedRate(FrameSampler, samplers.FixedRateSampler):
    """Takes `fps` frames a second."""


class FixedCount(FrameSampler, samplers.FixedCountSampler):
    """Takes `count` evenly spaced frames of each video."""


class KeyFrames(FrameSampler, samplers.KeyFramesSampler):
    """Takes the frames that the encoder stored whole."""


class SceneChange(FrameSampler, samplers.SceneChangeSampler):
    """Takes a frame whenever the picture has changed by `threshold`."""


class Caption(Step):
    """Adds a memory for each clip: a vision model's description, and the clip's subtitles."""

    needs = ("videos", "frames")
    gives = "memories"

    llm: LLMConfig | None = None
    """A vision model behind an endpoint. Without it, `model` runs in this process."""
    model: str = vision.SMOLVLM
    """The vision model that runs in this process: its name on the model hub, or its folder."""
    clip_seconds: float | None = Field(default=None, ge=0.1, allow_inf_nan=False)
    """None: a clip for each lasting picture, and for each burst of action."""

    def run(self, tables: Tables, context: Context) -> pd.DataFrame:
        captioner: Captioner = (
            EndpointCaptioner(context.llm(self.llm))
            if self.llm
            else LocalCaptioner(self.model, context.usage, context.models)
        )
        cache = _checkpoints(context, "caption").folder
        memories = []
        for row in _with_pictures(tables):
            clips = self._clips(row, tables)
            memories += _whole(caption_clips(row["video_id"], clips, captioner, cache))
        return _added(tables, memories)

    def estimate_tokens(self, tables: Tables) -> int:
        if not self.llm:
            return 0
        clips = (clip for row in _with_pictures(tables) for clip in self._clips(row, tables))
        return sum(_TOKENS_PER_CLIP + _TOKENS_PER_PICTURE * len(clip.frames) for clip in clips)

    def _clips(self, video: dict[Any, Any], tables: Tables) -> Iterable[Clip]:
        duration = duration_of(video["path"])
        return make_clips(_samples(video, tables), duration, _cues(video), self.clip_seconds)


class Subtitles(Step):
    """Adds a memory for each stretch of subtitles. It needs no vision model."""

    needs = ("videos",)
    gives = "memories"

    clip_seconds: float = Field(default=SPEECH_SECONDS, ge=0.1, allow_inf_nan=False)
    """The length of each window, in seconds."""

    def run(self, tables: Tables, context: Context) -> pd.DataFrame:
        memories = [
            memory
            for row in tables["videos"].to_dict("records")
            for memory in _subtitles(row, _cues(row), self.clip_seconds)
        ]
        if not memories:
            raise InputError(
                "These videos have no subtitles as text. Put a .srt or .vtt file of the same name "
                "beside each, or use Transcribe() for their speech, or Adaptive() >> Caption() "
                "for their frames."
            )
        return _added(tables, memories)


class Transcribe(Step):
    """Adds a memory for each sentence that is spoken in a video or an audio file."""

    needs = ("videos",)
    gives = "memories"

    llm: LLMConfig | None = None
    """A speech model behind an endpoint. Without it, `model` runs in this process."""
    model: str = whisper.WHISPER
    """The Whisper model that runs in this process: its name on the model hub, or its folder."""
    language: str | None = None
    """The code of the language that is spoken, such as "de". By default it is detected."""
    use_subtitles: bool = True
    """Whether a recording's subtitles, if it has any, are taken in place of its sound."""

    def run(self, tables: Tables, context: Context) -> pd.DataFrame:
        memories, saved = [], _checkpoints(context, "speech")
        for row in tables["videos"].to_dict("records"):
            found = _subtitles(row, _cues(row), SPEECH_SECONDS) if self.use_subtitles else []
            if not found and Recording(row["path"]).tracks.sound:
                model = self._transcriber(context)
                found = _whole(transcribe(row["video_id"], row["path"], model, saved))
            if not found:
                log.warning("No speech was found in %s.", row["path"])
            memories += found
        return _added(tables, memories)

    def estimate_tokens(self, tables: Tables) -> int:
        return 0  # Speech is paid for by the minute.

    def _transcriber(self, context: Context) -> Transcriber:
        if not self.llm:
            return LocalTranscriber(self.model, self.language, context.usage, context.models)
        context.models[self.llm.model] = ""
        return EndpointTranscriber(self.llm, self.language, context.usage)


class ReadText(Step):
    """Adds a memory for the text in each state of the screen. It needs the `ocr` extra."""

    needs = ("videos", "frames")
    gives = "memories"

    size: int = Field(default=screen.SIZE, ge=16, le=8192)
    """The most pixels along the longer side of a frame that is read, whatever the sampler's."""

    def run(self, tables: Tables, context: Context) -> pd.DataFrame:
        context.models[ocr.NAME] = ocr.revision()
        memories, saved = [], _checkpoints(context, "screen")
        for row in _with_pictures(tables):
            samples = _samples(row, tables)
            read = screen.read_screens(row["video_id"], row["path"], samples, saved, self.size)
            if not _whole(read):
                log.warning("No text was found on screen in %s.", row["path"])
            memories += read.memories
        return _added(tables, memories)


class Watch(Step):
    """Does what `Caption`, `Transcribe` and `ReadText` do, as far as their extras are installed.

    It warns of each that is missing. Subtitles need no extra.
    """

    needs = ("videos", "frames")
    gives = "memories"

    def run(self, tables: Tables, context: Context) -> pd.DataFrame:
        counts: dict[str, Any] = {"usage": context.usage, "revisions": context.models}
        watcher = Watcher(
            LocalCaptioner(**counts) if vision.is_installed() else None,
            LocalTranscriber(**counts) if whisper.is_installed() else None,
            reads_text=ocr.is_installed(),
        )
        if watcher.reads_text:
            context.models[ocr.NAME] = ocr.revision()
        rows = tables["videos"].to_dict("records")
        recordings = [Recording(row["path"], _cues(row)) for row in rows]
        for recording in recordings:
            watcher.lacks(recording)
        memories, empty = [], []
        for row, recording in zip(rows, recordings, strict=True):
            samples, saved = partial(_samples, row, tables), partial(_checkpoints, context)
            found = _whole(watcher.watch(row["video_id"], recording, samples, saved))
            memories += found
            empty += [] if found else [watcher.nothing_found(recording)]
        if (table := _added(tables, memories)).empty and empty:
            raise empty[0]
        for error in empty:
            log.warning("%s", error)
        return table

    def caveats(self) -> list[str]:
        extras: dict[Source, tuple[str, bool]] = {
            "caption": ("vision", vision.is_installed()),
            "speech": ("speech", whisper.is_installed()),
            "screen": ("ocr", ocr.is_installed()),
        }
        return [
            f"{LACKS[source]}, since the {extra} extra is not installed"
            for source, (extra, is_installed) in extras.items()
            if not is_installed
        ]


def _with_pictures(tables: Tables) -> list[dict[Any, Any]]:
    return [row for row in tables["videos"].to_dict("records") if tracks_of(row["path"]).pictures]


def _samples(video: dict[Any, Any], tables: Tables) -> Iterator[samplers.Sample]:
    frames = tables["frames"]
    own = frames[frames["video_id"] == video["video_id"]].sort_values("time")
    return map(samplers.Sample, own["time"], own["start"], own["jpeg"])


def _cues(video: dict[Any, Any]) -> list[Cue]:
    return (
        read_subtitles(video["subtitles"]) if video.get("subtitles") else read_track(video["path"])
    )


def _subtitles(video: dict[Any, Any], cues: list[Cue], seconds: float) -> list[Memory]:
    clips = speech_clips(cues, duration_of(video["path"]), seconds) if cues else ()
    return [clip_memory(video["video_id"], clip) for clip in clips]


def _checkpoints(context: Context, source: Source) -> Checkpoints:
    return Checkpoints(context.cache and context.cache / _CACHES[source])


def _whole(result: TimedMemories) -> list[Memory]:
    result.check()
    return result.memories


def _added(tables: Tables, memories: list[Memory]) -> pd.DataFrame:
    """The memories that earlier steps made stay, so that talk and video are ranked together."""
    earlier = tables.get("memories")
    if earlier is None or earlier.empty:
        return to_frame(memories)
    taken = set(earlier["memory_id"])  # A caption and subtitles may have the same span.
    new = [
        replace(m, id=f"{m.metadata['source']}:{m.id}") if m.id in taken else m for m in memories
    ]
    return pd.concat([earlier, to_frame(new)], ignore_index=True) if new else earlier
