"""Embeddings from any OpenAI-compatible endpoint."""

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
from pydantic import SecretStr

from lab.models.encoding import encode_in_pieces
from lab.models.remote.endpoint import Endpoint
from lab.models.remote.negotiation import learned, negotiated, topic
from lab.models.remote.refusals import RefusalError

# OpenAI takes 8,192 tokens an input, and 2,048 inputs or 300,000 tokens a request.
# A token is at least a byte, so sizes in bytes are safe in any language.
_REQUEST_BYTES = 290_000
_SHORTEST_CAP = 100
"""A text of so few bytes is not refused for its length."""
_ABOUT_SIZE = re.compile(r"token|length|\blong|\blarge|\bsize|长", re.IGNORECASE)


class _Caps(NamedTuple):
    """The most that a server is sent. It starts at what OpenAI takes, and refusals lower it."""

    inputs: int = 256
    text_bytes: int = 8_000


class _TooLongError(Exception):
    """The cap on a text's length has been lowered, so the texts must be cut again."""


class OpenAIEncoder:
    """Embeds texts with `model` at an endpoint. `dimensions` asks for shorter vectors.

    It learns from the server's refusals how many texts a request may hold, and how long each may
    be. `setting` says where the user names the model.
    """

    revision = ""

    def __init__(
        self,
        model: str,
        base_url: str | None = None,
        api_key: SecretStr | str | None = None,
        dimensions: int | None = None,
        *,
        headers: Mapping[str, SecretStr] | None = None,
        setting: str = "the name in encoder='openai:NAME'",
    ) -> None:
        self.name = f"openai:{model}" + (f"@{dimensions}" if dimensions else "")
        key = SecretStr(api_key) if isinstance(api_key, str) else api_key
        self._endpoint = Endpoint(setting, base_url, key, headers or {})
        self._options: dict[str, Any] = {"model": model, "encoding_format": "float"}
        if dimensions:
            self._options["dimensions"] = dimensions

    def encode(self, texts: Sequence[str], query: bool = False) -> np.ndarray:
        key = topic(self._endpoint.base_url, self._options, "input")
        job = _Job(self._request, learned.get(key, _Caps()))
        vectors = job.encode(texts, f"The endpoint of {self.name}")
        learned[key] = _Caps(*map(min, job.caps, learned.get(key, job.caps)))
        return vectors

    def _request(self, texts: list[str]) -> list[Any]:
        send = partial(self._endpoint.post, "/embeddings", read=partial(_vectors, len(texts)))
        return negotiated(self._endpoint.base_url, {**self._options, "input": texts}, send)


class _Job:
    """One call's work. The caps that it finds are worth remembering only if it succeeds."""

    def __init__(self, request: Callable[[list[str]], list[Any]], caps: _Caps) -> None:
        self.caps = caps
        self._request = request
        self._vectors: dict[str, Any] = {}

    def encode(self, texts: Sequence[str], source: str) -> np.ndarray:
        filled = [text or " " for text in texts]  # An empty input is refused.
        while True:
            with suppress(_TooLongError):
                return encode_in_pieces(filled, self._fits, self._embed, source)

    def _fits(self, text: str) -> bool:
        return _size(text) <= self.caps.text_bytes

    def _embed(self, pieces: list[str]) -> list[Any]:
        todo = [piece for piece in dict.fromkeys(pieces) if piece not in self._vectors]
        while todo:
            sizes = accumulate(map(_size, todo[: self.caps.inputs]))
            batch = todo[: sum(size <= _REQUEST_BYTES for size in sizes)]
            if self._accepted(batch):
                del todo[: len(batch)]
            else:
                # Servers word their caps in many ways. The longest text alone tells which it is.
                self._accepted([max(batch, key=_size)])
                self.caps = self.caps._replace(inputs=len(batch) // 2)
        return [self._vectors[piece] for piece in pieces]

    def _accepted(self, batch: list[str]) -> bool:
        """Embeds a batch, or tells that several texts were refused. One that is refused raises."""
        try:
            self._vectors.update(zip(batch, self._request(batch), strict=True))
        except RefusalError as error:
            too_large = error.status == 413 or (
                (error.blames_request or error.status == 500) and _ABOUT_SIZE.search(error.reason)
            )
            if len(batch) > 1 and (too_large or error.blames_request):
                return False
            if too_large and _size(batch[0]) > _SHORTEST_CAP:
                self.caps = self.caps._replace(text_bytes=_size(batch[0]) * 4 // 5)
                raise _TooLongError from None
            raise
        return True


def _size(text: str) -> int:
    return len(text.encode())


def _vectors(count: int, reply: Any) -> list[Any]:
    try:
        by_index = {
            place if row.get("index") is None else row["index"]: row["embedding"]
            for place, row in enumerate(reply["data"])
        }
        return [by_index[place] for place in range(count)]
    except (AttributeError, KeyError, TypeError):
        raise ValueError(
            f"does not have a vector for each of {count} texts. Check that it serves /embeddings "
            "for this model"
        ) from None
