"""The tools with which a model looks into a library of clips."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import BaseModel, Field

from lab.engine.video.library import ClipLibrary, format_clips, span_of
from lab.errors import InputError, unknown
from lab.models.llm import LLM
from lab.video.captioners import MAX_FRAMES, Captioner
from lab.video.pictures import spread
from lab.video.sampling.export import saved_frames
from lab.video.sampling.samplers import Sample
from lab.video.spans import clock_time

_BROWSE = (
    "You are given descriptions of a video's clips, in order of time, and a query. Tell which "
    "events bear on the query, with their times. Use only the descriptions."
)
_CLOCK = re.compile(r"(?:(?:(\d{1,4}):)?(\d{1,4}):)?(\d{1,9}(?:\.\d{1,9})?)")


@dataclass(frozen=True)
class ToolOptions:
    """How much each tool reads, and whether the model may look at frames."""

    browse_clips: int = 300
    """The number of clips that a browse reads."""
    search_clips: int | None = None
    """If set, the number of clips that a search returns, whatever the model asks for."""
    inspect_frames: int = MAX_FRAMES
    """The most frames in one inspection."""
    open_captioner: Callable[[], Captioner | None] | None = None
    """Gives the vision model that inspects frames. Without it, that tool is not offered."""


class GlobalBrowse(BaseModel):
    """An overview: the subjects in the videos, and the events that bear on a query."""

    query: str


class ClipSearch(BaseModel):
    """The clips that best match the description of an event, in order of time."""

    event_description: str
    top_k: int = Field(default=16, ge=1, le=1000)


class FrameInspect(BaseModel):
    """A vision model's answer from the frames in these ranges, for details that captions omit."""

    question: str
    time_ranges_hhmmss: list[list[str | float]] = Field(
        min_length=1, description='Such as [["00:01:00", "00:01:20"]].'
    )
    video: str | None = Field(default=None, description="Its name, if there are several.")


class Finish(BaseModel):
    """Gives the final answer. For a multiple-choice question, begin with the option's letter."""

    answer: str | float


class VideoTools:
    """The tools over `library`. `llm` writes the overview that a browse returns."""

    def __init__(self, library: ClipLibrary, llm: LLM, options: ToolOptions) -> None:
        self._library, self._llm, self._options = library, llm, options
        self._tools: dict[str, tuple[type[BaseModel], Callable[[Any], str]]] = {
            "global_browse_tool": (GlobalBrowse, self._browse),
            "clip_search_tool": (ClipSearch, self._search),
            "frame_inspect_tool": (FrameInspect, self._inspect),
            "finish": (Finish, lambda call: str(call.answer)),
        }
        if options.open_captioner is None:
            del self._tools["frame_inspect_tool"]

    def schemas(self) -> list[dict[str, Any]]:
        """Describes the tools in the form that a chat request takes."""
        functions = (
            {"name": name, "description": kind.__doc__, "parameters": kind.model_json_schema()}
            for name, (kind, _) in self._tools.items()
        )
        return [{"type": "function", "function": function} for function in functions]

    def call(self, name: str, arguments: str) -> str:
        """Runs a tool on its JSON arguments. A bad name or argument raises ValueError."""
        if name not in self._tools:
            raise unknown("tool", name, self._tools)
        kind, run = self._tools[name]
        return run(kind.model_validate_json(arguments))

    def _in_order(self, query: str, limit: int) -> str:
        return format_clips(sorted(self._library.search(query, limit), key=span_of))

    def _browse(self, call: GlobalBrowse) -> str:
        clips = self._in_order(call.query, self._options.browse_clips)
        events = self._llm.ask(_BROWSE, f"{clips}\n\nQuery: {call.query}")
        registries = {name: video.subjects for name, video in self._library.videos.items()}
        subjects = next(iter(registries.values())) if len(registries) == 1 else registries
        overview = {"subject_registry": subjects, "query_related_event": events}
        return json.dumps(overview, ensure_ascii=False)

    def _search(self, call: ClipSearch) -> str:
        limit = self._options.search_clips or call.top_k
        return self._in_order(call.event_description, limit) or "The videos have no clips."

    def _inspect(self, call: FrameInspect) -> str:
        names = list(self._library.videos)
        name = names[0] if len(names) == 1 else call.video
        if name not in names:
            raise unknown("video", name, names)
        video = self._library.videos[name]
        if not video.frames.is_dir():
            raise InputError(f"{name} has no frames: it may be audio. Answer from the clips' text.")
        ranges = [_range(times, video.duration) for times in call.time_ranges_hhmmss]
        frames = list(_shown_in(saved_frames(video.frames), ranges))
        captioner = self._options.open_captioner() if self._options.open_captioner else None
        if captioner is None:
            raise InputError("No vision model is set up. Answer from the clips' text.")
        return captioner.inspect(call.question, spread(frames, self._options.inspect_frames))


def _range(times: list[str | float], length: float) -> tuple[float, float]:
    matches = [match for time in times if (match := _CLOCK.fullmatch(str(time).strip()))]
    if not len(times) == len(matches) == 2:
        raise InputError(f"{times} is not a range. Write it like ['00:01:00', '00:01:20'].")
    start, end = (float(np.dot(np.array(m.groups("0"), float), (3600, 60, 1))) for m in matches)
    if start > min(end, length):
        raise InputError(f"{times} starts after its end or the video's, {clock_time(length)}.")
    return start, end


def _shown_in(samples: Iterable[Sample], ranges: list[tuple[float, float]]) -> Iterator[Sample]:
    """Gives the samples that stand for some part of the ranges."""
    held = None
    for sample in samples:
        if held and any(held.start <= end and start < sample.start for start, end in ranges):
            yield held
        held = sample
    if held and any(held.start <= end for _, end in ranges):
        yield held
