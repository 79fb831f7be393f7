"""The two kinds of model that write down a piece of speech: in this process, or at an endpoint."""

import re
import wave
from functools import partial
from io import BytesIO
from typing import Any, Protocol

import numpy as np
from pydantic import BaseModel, ConfigDict, ValidationError

from lab.errors import InputError
from lab.models import costs
from lab.models.llm import LLMConfig
from lab.models.remote.endpoint import Endpoint
from lab.models.remote.negotiation import negotiated
from lab.models.sources import model_source
from lab.models.speech import whisper
from lab.models.usage import Usage
from lab.video.speech.pieces import Piece
from lab.video.subtitles import Cue

_WORD = re.compile(r"\s*[^\s。！？]+[。！？]*")
_MOST_REQUESTS = 8
"""Each request holds up to a megabyte of sound, and a speech server runs few at once."""


class Transcriber(Protocol):
    """A model that writes down speech."""

    workers: int
    """How many pieces it may be given at once."""

    def request(self) -> tuple[object, ...]:
        """Gives all that a transcript depends on besides the sound, as part of its cache key."""

    def words(self, piece: Piece) -> list[Cue]:
        """Gives each word with the space before it, timed from the piece's start."""


class LocalTranscriber:
    """Runs Whisper in this process. It is loaded when the first piece needs it."""

    def __init__(
        self,
        name: str = whisper.WHISPER,
        language: str | None = None,
        usage: Usage | None = None,
        revisions: dict[str, str] | None = None,
    ) -> None:
        """Counts its calls in `usage`, and records the model's revision in `revisions`."""
        if not whisper.is_installed():
            raise InputError(
                'Transcribing needs a speech model. Either run `pip install ".[speech]"` in your '
                "clone of memory-lab, or name an OpenAI-compatible endpoint: `llm` of the "
                "Transcribe step, or `asr_client` and `asr_model` in TeleMem's `vlm` config."
            )
        self.workers = whisper.workers()
        self._name, self._language = name, language
        self._usage = usage or Usage()
        self._revisions = {} if revisions is None else revisions
        self._revisions.setdefault(name, "")
        self._timer = costs.RequestTimer()

    def request(self) -> tuple[object, ...]:
        return self._name + model_source(self._name), self._language

    def words(self, piece: Piece) -> list[Cue]:
        model = whisper.load_whisper(self._name)
        self._revisions[self._name] = model.revision
        with costs.paused():
            words, time = self._timer.timed(partial(model.words, piece.sound, self._language))
        self._usage.add(calls=1)
        costs.charge({self._name: time._replace(calls=1)})
        return [Cue(*word) for word in words]


class _Segment(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    start: float
    end: float
    text: str
    no_speech_prob: float | None = None
    avg_logprob: float | None = None

    @property
    def is_invented(self) -> bool:
        return whisper.is_invented(self.text, self.no_speech_prob or 0, self.avg_logprob or 0)


class _Reply(BaseModel):
    text: str
    segments: list[_Segment] | None = None


class EndpointTranscriber:
    """Sends each piece as a WAV file to a server's `/audio/transcriptions`.

    `setting` says where the user names the model, for the error about one that the server lacks.
    """

    def __init__(
        self,
        config: LLMConfig,
        language: str | None = None,
        usage: Usage | None = None,
        setting: str = "`model` in the `llm` of Transcribe",
    ) -> None:
        c = config
        self.workers = min(c.concurrency, _MOST_REQUESTS)
        self._endpoint = Endpoint(
            setting, c.base_url, c.api_key, c.headers or {}, c.timeout, c.retries, self.workers
        )
        given = {"model": c.model, "language": language, "temperature": c.temperature}
        self._fields = {name: value for name, value in given.items() if value is not None}
        self._usage = usage or Usage()
        self._timer = costs.RequestTimer()

    def request(self) -> tuple[object, ...]:
        return self._endpoint.base_url, self._fields

    def words(self, piece: Piece) -> list[Cue]:
        self._usage.check()
        files = {"file": ("speech.wav", _as_wav(piece.sound), "audio/wav")}
        send = partial(self._endpoint.post, "/audio/transcriptions", read=_read, files=files)
        fields = {**self._fields, "response_format": "verbose_json"}
        with costs.paused():
            reply, time = self._timer.timed(
                lambda: negotiated(self._endpoint.base_url, fields, send)
            )
        self._usage.add(calls=1)
        costs.charge({"transcript": time._replace(calls=1)})
        segments = reply.segments or [_Segment(start=0, end=piece.seconds, text=reply.text)]
        return [word for s in segments if not s.is_invented for word in _timed_words(s, piece)]


def _as_wav(sound: np.ndarray) -> bytes:
    buffer = BytesIO()
    with wave.open(buffer, "wb") as file:
        file.setparams((1, 2, whisper.RATE, len(sound), "NONE", ""))
        file.writeframes((sound * 32767).astype(np.int16).tobytes())
    return buffer.getvalue()


def _read(reply: Any) -> _Reply:
    try:
        return _Reply.model_validate(reply)
    except ValidationError:
        raise ValueError("is not a transcript. Check that the base URL ends in /v1") from None


def _timed_words(segment: _Segment, piece: Piece) -> list[Cue]:
    """Spreads a segment's words, by their length, over the time in it when somebody speaks."""
    words = _WORD.findall(f" {segment.text.strip()}")
    speech = np.array(piece.speech).clip(segment.start, segment.end)
    speech = speech[speech[:, 1] > speech[:, 0]]
    if not len(speech) or not words:
        return [Cue(segment.start, segment.end, word) for word in words]
    spoken = np.append(0, np.diff(speech).cumsum())
    letters = np.append(0, np.cumsum([len(word) for word in words]))
    edges = letters / letters[-1] * spoken[-1]
    # A word goes wholly into the stretch that holds its middle, so none spans a pause.
    places = spoken.searchsorted((edges[:-1] + edges[1:]) / 2) - 1
    times = np.column_stack([edges[:-1], edges[1:]]) + (speech[:, 0] - spoken[:-1])[places, None]
    times = times.clip(speech[places, :1], speech[places, 1:])
    return [Cue(start, end, word) for (start, end), word in zip(times.tolist(), words, strict=True)]
