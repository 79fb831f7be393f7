"""What the agent of `search_mm` can do with the videos of an output folder."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel, Field

from lab.engine import Engine
from lab.errors import InputError, unknown
from lab.models.encoder import Encoder
from lab.models.llm import LLM
from lab.records import Memory
from lab.telemem.video_folder import Entry
from lab.telemem.video_settings import VideoSettings
from lab.video.pictures import spread
from lab.video.samplers import Sample
from lab.video.spans import Span, clock_time, spans_in

_BROWSE = (
    "You are given descriptions of a video's clips, in order of time, and a query. Tell which "
    "events bear on the query, with their times. Use only the descriptions."
)
_CLOCK = re.compile(r"(?:(?:(\d{1,4}):)?(\d{1,4}):)?(\d{1,9}(?:\.\d{1,9})?)")


class Library:
    """The clips of all the videos in a folder, ranked as one collection."""

    def __init__(self, root: Path, encoder: Encoder) -> None:
        self.entries = {entry.name: entry for entry in Entry.all_in(root)}
        self.databases = {name: entry.load() for name, entry in self.entries.items()}
        self.engine = Engine(encoder=encoder)
        for name, database in self.databases.items():
            same = database.encoder == encoder.name
            vectors = np.array([clip.vector for clip in database.data]) if same else None
            self.engine.add(self.entries[name].memories(database), vectors)

    def best(self, query: str, limit: int) -> list[Memory]:
        return [hit.memory for hit in self.engine.search(query, limit=limit)]

    def gaps(self) -> list[str]:
        """A line for each clip that failed, so that its absence is not taken for an answer."""
        return [
            f"{_heading(Span(name, *times))} Not described; call add_mm again to retry."
            for name, database in self.databases.items()
            for times in database.failed
        ]


def listing(clips: Iterable[Memory]) -> str:
    return "\n".join(f"{_heading(_span(clip))} {' '.join(clip.text.split())}" for clip in clips)


def _span(clip: Memory) -> Span:
    return spans_in(clip.sources)[0]


def _heading(span: Span) -> str:
    return f"[{span.video} {clock_time(span.start)} to {clock_time(span.end)}]"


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


class Tools:
    def __init__(self, library: Library, llm: LLM, settings: VideoSettings) -> None:
        self._library, self._llm, self._settings = library, llm, settings
        self._tools: dict[str, tuple[type[BaseModel], Callable[[Any], str]]] = {
            "global_browse_tool": (GlobalBrowse, self._browse),
            "clip_search_tool": (ClipSearch, self._search),
            "frame_inspect_tool": (FrameInspect, self._inspect),
            "finish": (Finish, lambda call: str(call.answer)),
        }
        if settings.LITE_MODE:
            del self._tools["frame_inspect_tool"]

    def schemas(self) -> list[dict[str, Any]]:
        functions = (
            {"name": name, "description": kind.__doc__, "parameters": kind.model_json_schema()}
            for name, (kind, _) in self._tools.items()
        )
        return [{"type": "function", "function": function} for function in functions]

    def call(self, name: str, arguments: str) -> str:
        """Raises ValueError if the model named no such tool or gave it bad arguments."""
        if name not in self._tools:
            raise unknown("tool", name, self._tools)
        kind, run = self._tools[name]
        return run(kind.model_validate_json(arguments))

    def _in_order(self, query: str, limit: int) -> str:
        return listing(sorted(self._library.best(query, limit), key=_span))

    def _browse(self, call: GlobalBrowse) -> str:
        clips = self._in_order(call.query, self._settings.GLOBAL_BROWSE_TOPK)
        events = self._llm.ask(_BROWSE, f"{clips}\n\nQuery: {call.query}")
        registries = {name: db.subject_registry for name, db in self._library.databases.items()}
        subjects = next(iter(registries.values())) if len(registries) == 1 else registries
        overview = {"subject_registry": subjects, "query_related_event": events}
        return json.dumps(overview, ensure_ascii=False)

    def _search(self, call: ClipSearch) -> str:
        limit = self._settings.OVERWRITE_CLIP_SEARCH_TOPK or call.top_k
        return self._in_order(call.event_description, limit) or "The videos have no clips."

    def _inspect(self, call: FrameInspect) -> str:
        names = list(self._library.entries)
        name = names[0] if len(names) == 1 else call.video
        if name not in names:
            raise unknown("video", name, names)
        length = self._library.databases[name].video_length
        ranges = [_range(times, length) for times in call.time_ranges_hhmmss]
        frames = list(_shown_in(self._library.entries[name].frames(), ranges))
        captioner = self._settings.captioner(optional=True)
        if captioner is None:
            raise InputError("No vision model is set up. Answer from the clips' text.")
        most = self._settings.AOAI_TOOL_VLM_MAX_FRAME_NUM
        return captioner.inspect(call.question, spread(frames, most))


def _range(times: list[str | float], length: float) -> tuple[float, float]:
    matches = [match for time in times if (match := _CLOCK.fullmatch(str(time).strip()))]
    if not len(times) == len(matches) == 2:
        raise InputError(f"{times} is not a range. Write it like ['00:01:00', '00:01:20'].")
    start, end = (float(np.dot(np.array(m.groups("0"), float), (3600, 60, 1))) for m in matches)
    if start > min(end, length):
        raise InputError(f"{times} starts after its end or the video's, {clock_time(length)}.")
    return start, end


def _shown_in(samples: Iterable[Sample], ranges: list[tuple[float, float]]) -> Iterator[Sample]:
    """The samples that stand for some part of the ranges."""
    held = None
    for sample in samples:
        if held and any(held.start <= end and start < sample.start for start, end in ranges):
            yield held
        held = sample
    if held and any(held.start <= end for _, end in ranges):
        yield held
