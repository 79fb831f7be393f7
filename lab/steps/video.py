"""Steps that choose a video's frames, and that turn frames and subtitles into memories."""

from collections.abc import Iterable
from typing import Any

import pandas as pd
from pydantic import Field

from lab.engine.frames import to_frame
from lab.errors import InputError
from lab.models.llm import LLMConfig
from lab.models.vision import SMOLVLM
from lab.records import Memory
from lab.steps.core.context import Context
from lab.steps.core.step import Step
from lab.steps.core.tables import Tables
from lab.video.captioners import Captioner, EndpointCaptioner, LocalCaptioner
from lab.video.captioning import caption_clips, clip_memory
from lab.video.clips import SPEECH_SECONDS, Clip, make_clips, speech_clips
from lab.video.decoding.reader import Video
from lab.video.sampling import adaptive, samplers
from lab.video.subtitles import Cue, read_subtitles, read_track

_TOKENS_PER_PICTURE = 450  # What hosted models charge for a frame of the default size, roughly.
_TOKENS_PER_CLIP = 300


class FrameSampler(Step, samplers.Sampler):
    """The role of a step that chooses a video's frames. Write its method `sample(video)`.

    Its table has a row for each frame. `decoded` counts those decoded since the row before.
    """

    needs = ("videos",)
    gives = "frames"

    def run(self, tables: Tables, context: Context) -> pd.DataFrame:
        rows: list[list[Any]] = []
        for row in tables["videos"].to_dict("records"):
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
    model: str = SMOLVLM
    """The vision model that runs in this process: its name on the model hub, or its folder."""
    clip_seconds: float | None = Field(default=None, ge=0.1, allow_inf_nan=False)
    """None: a clip for each lasting picture, and for each burst of action."""

    def run(self, tables: Tables, context: Context) -> pd.DataFrame:
        captioner: Captioner = (
            EndpointCaptioner(context.llm(self.llm))
            if self.llm
            else LocalCaptioner(self.model, context.usage, context.models)
        )
        cache = context.cache and context.cache / "captions"
        memories = []
        for row in tables["videos"].to_dict("records"):
            result = caption_clips(row["video_id"], self._clips(row, tables), captioner, cache)
            result.check()
            memories += result.memories
        return _added(tables, memories)

    def estimate_tokens(self, tables: Tables) -> int:
        if not self.llm:
            return 0
        clips = (c for row in tables["videos"].to_dict("records") for c in self._clips(row, tables))
        return sum(_TOKENS_PER_CLIP + _TOKENS_PER_PICTURE * len(clip.frames) for clip in clips)

    def _clips(self, video: dict[Any, Any], tables: Tables) -> Iterable[Clip]:
        frames = tables["frames"]
        own = frames[frames["video_id"] == video["video_id"]].sort_values("time")
        samples = map(samplers.Sample, own["time"], own["start"], own["jpeg"])
        return make_clips(samples, Video(video["path"]).duration, _cues(video), self.clip_seconds)


class Subtitles(Step):
    """Adds a memory for each stretch of subtitles. It needs no vision model."""

    needs = ("videos",)
    gives = "memories"

    clip_seconds: float = Field(default=SPEECH_SECONDS, ge=0.1, allow_inf_nan=False)
    """The length of each window, in seconds."""

    def run(self, tables: Tables, context: Context) -> pd.DataFrame:
        memories = [
            clip_memory(row["video_id"], clip)
            for row in tables["videos"].to_dict("records")
            for clip in speech_clips(_cues(row), Video(row["path"]).duration, self.clip_seconds)
        ]
        if not memories:
            raise InputError(
                "These videos have no subtitles as text. Put a .srt or .vtt file of the same name "
                "beside each, or describe their frames: Adaptive() >> Caption()."
            )
        return _added(tables, memories)


def _cues(video: dict[Any, Any]) -> list[Cue]:
    return (
        read_subtitles(video["subtitles"]) if video.get("subtitles") else read_track(video["path"])
    )


def _added(tables: Tables, memories: list[Memory]) -> pd.DataFrame:
    """The memories that earlier steps made stay, so that talk and video are ranked together."""
    new, earlier = to_frame(memories), tables.get("memories")
    return new if earlier is None or earlier.empty else pd.concat([earlier, new], ignore_index=True)
