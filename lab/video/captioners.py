"""The two kinds of vision model that describe a clip, and answer questions about frames."""

from collections.abc import Sequence
from io import BytesIO
from typing import Any, Protocol

from PIL import Image
from pydantic import BaseModel, Field

from lab.errors import InputError
from lab.models import costs, vision
from lab.models.llm import LLM
from lab.models.replies import find_json
from lab.models.sources import model_source
from lab.models.usage import Usage
from lab.video.clips import Clip
from lab.video.pictures import data_uri, spread
from lab.video.sampling.samplers import Sample
from lab.video.spans import clock_time
from lab.video.subjects import Subject

MAX_FRAMES = 50
"""The most pictures in one request. More are thinned evenly."""

# No example of the JSON: small models hand it back in place of a description.
_DESCRIBE = """\
Reply with a JSON object. Its clip_description is the description as text. Its subject_registry \
lists each person, animal or notable object, with a short telling name, and with appearance and \
identity as lists of phrases.

These frames are from one clip of a video, in order. Describe what is seen and what happens, in \
up to three sentences. Name things, colours and actions."""
_CAPTION = "Provide a short caption for this photo."


class Description(BaseModel):
    """What a vision model says of a clip, and the subjects that it names."""

    text: str = Field(pattern=r"\w")
    subjects: list[Subject] = []


class Captioner(Protocol):
    """A vision model that describes clips and answers questions about frames."""

    workers: int
    """How many requests it may be given at once."""
    frame_by_frame: bool
    """Whether it describes each frame of a clip alone. The descriptions are then joined."""

    def request(self, clip: Clip) -> tuple[object, ...]:
        """Gives all that a description depends on besides the frames, as part of its cache key."""

    def describe(self, clip: Clip) -> Description: ...

    def inspect(self, question: str, frames: Sequence[Sample]) -> str: ...


class EndpointCaptioner:
    """Sends a clip's frames and subtitles in one request."""

    frame_by_frame = False

    def __init__(self, llm: LLM) -> None:
        self._llm = llm
        self.workers = llm.config.concurrency

    def request(self, clip: Clip) -> tuple[object, ...]:
        config = self._llm.config
        return config.address(), config.request_settings(), _DESCRIBE, clip.transcript

    def describe(self, clip: Clip) -> Description:
        heard = f"\n\nThe clip's subtitles:\n{clip.transcript}" if clip.transcript else ""
        pictures = [_picture(frame.jpeg) for frame in spread(clip.frames, MAX_FRAMES)]
        return self._llm.parsed("", [*pictures, _text(_DESCRIBE + heard)], parse_description)

    def inspect(self, question: str, frames: Sequence[Sample]) -> str:
        parts = []
        for frame in frames:
            parts += [_text(f"At {clock_time(frame.time)}:"), _picture(frame.jpeg)]
        return self._llm.ask("", [*parts, _text(f"Answer from these video frames: {question}")])


class LocalCaptioner:
    """Asks a small model about one frame at a time. It names no subjects."""

    workers = 1
    frame_by_frame = True

    def __init__(
        self,
        name: str = vision.SMOLVLM,
        usage: Usage | None = None,
        revisions: dict[str, str] | None = None,
    ) -> None:
        """Counts its calls in `usage`, and records the model's revision in `revisions`."""
        if not vision.is_installed():
            raise InputError(
                'Captions need a vision model. Either run `pip install ".[vision]"` in your '
                "clone of memory-lab, or name an OpenAI-compatible endpoint: `llm` of the Caption "
                "step, or `vlm_client` and `vlm_model` in TeleMem's `vlm` config. Subtitles alone "
                "need neither: use the Subtitles step, or add_mm's subtitle_path."
            )
        self._name = name
        self._usage = usage or Usage()
        self._revisions = {} if revisions is None else revisions
        self._revisions.setdefault(name, "")

    def request(self, clip: Clip) -> tuple[object, ...]:
        return self._name + model_source(self._name), _CAPTION

    def describe(self, clip: Clip) -> Description:
        (frame,) = clip.frames
        return Description(text=self._ask(_CAPTION, frame))

    def inspect(self, question: str, frames: Sequence[Sample]) -> str:
        replies = (f"{clock_time(f.time)}: {self._ask(question, f)}" for f in spread(frames, 8))
        return "\n".join(replies)

    def _ask(self, prompt: str, frame: Sample) -> str:
        model = vision.load_vision(self._name)
        self._revisions[self._name] = model.revision
        self._usage.add(calls=1)
        costs.charge({prompt: costs.Price(calls=1)})
        return model.ask(prompt, [Image.open(BytesIO(frame.jpeg))])


def parse_description(reply: str) -> Description:
    """Reads the JSON that was asked for, or the prose that small models give in its place."""
    if "{" not in reply and not reply.lstrip().startswith(("[", "```")):
        return Description(text=reply.strip())
    found = find_json(reply)
    if not isinstance(found, dict) or not isinstance(found.get("clip_description"), str):
        raise ValueError("it is not a whole JSON object with a clip_description")
    registry = found.get("subject_registry") or []
    if isinstance(registry, dict):
        entries = registry.items()
        registry = [{**e, "name": e.get("name") or id} for id, e in entries if isinstance(e, dict)]
    return Description(text=found["clip_description"].strip(), subjects=registry)


def _text(text: str) -> dict[str, Any]:
    return {"type": "text", "text": text}


def _picture(jpeg: bytes) -> dict[str, Any]:
    return {"type": "image_url", "image_url": {"url": data_uri(jpeg)}}
