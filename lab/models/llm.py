"""A language or vision model behind any OpenAI-compatible endpoint."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field, SecretStr, field_validator, model_validator

from lab.errors import ModelError
from lab.files import replacing
from lab.models import costs
from lab.models.remote import endpoint
from lab.models.remote.negotiation import negotiated
from lab.models.replies import Completion, Reply, Tokens, excerpt, find_json
from lab.models.usage import Usage
from lab.text.words import count_tokens
from lab.threads import map_in_threads

DEFAULT_MODEL = "gpt-6-luna"
"""The only default name of an LLM. It is asked when a config turns one on but names none."""
_CACHE_FORMAT = 1
_UNTIMED = costs.Price(float("nan"))  # The first release cached replies without their time.

T = TypeVar("T")
R = TypeVar("R")
Schema = TypeVar("Schema", bound=BaseModel)
Content = str | Sequence[Mapping[str, Any]]
"""Text, or content parts such as {"type": "image_url", "image_url": {"url": ...}}."""


class LLMConfig(BaseModel):
    """Says which model to ask, and how. A plain string may be given in its place, as `model`."""

    model_config = ConfigDict(frozen=True, extra="forbid", hide_input_in_errors=True)

    model: str = Field(min_length=1)
    """The model's name, as the server knows it."""
    base_url: str | None = None
    """The server's address, ending in /v1. By default it is `OPENAI_BASE_URL`, or OpenAI's."""
    api_key: SecretStr | None = Field(default=None, exclude=True, repr=False)
    """The key, by default `OPENAI_API_KEY`. It is never recorded with a run."""
    headers: dict[str, SecretStr] | None = Field(default=None, exclude=True, repr=False)
    """HTTP headers to send with each request. Like the key, they are never recorded."""
    temperature: float | None = Field(default=None, ge=0, le=2)
    """Like the next four settings, it is sent to the server only if it is set."""
    top_p: float | None = Field(default=None, ge=0, le=1)
    max_tokens: int | None = Field(default=None, gt=0)
    reasoning_effort: str | None = None
    seed: int | None = None
    timeout: float = Field(default=60, gt=0)
    """How many seconds to wait for one reply."""
    retries: int = Field(default=3, ge=0, le=100)
    """How often to repeat a request that timed out or met a passing fault."""
    concurrency: int = Field(default=16, ge=1, le=1024)
    """The most requests that are in flight at once."""

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: Any) -> Any:
        return {"model": value} if isinstance(value, str) else value

    @field_validator("base_url")
    @classmethod
    def _plain_url(cls, url: str | None) -> str | None:
        if url and not url.startswith(("http://", "https://")):
            raise ValueError("must start with http:// or https://, as in http://localhost:8000/v1")
        if url and ("?" in url or "@" in url.split("/")[2]):
            raise ValueError("is recorded with each run, so give the key as api_key, not in it")
        return url or None

    @classmethod
    def from_env(cls) -> LLMConfig | None:
        """Gives the model that `OPENAI_MODEL` names. A key or an address alone names none."""
        model = os.environ.get("OPENAI_MODEL", "").strip()
        return cls(model=model) if model else None

    def address(self) -> str | None:
        """Gives `base_url`, else the address in the environment, else None for OpenAI's."""
        return endpoint.address(self.base_url)

    def request_settings(self) -> dict[str, Any]:
        """Gives the settings that are sent with each request, and so can change a reply."""
        return self.model_dump(exclude={"base_url", "timeout", "retries", "concurrency"})


class LLM:
    """A model behind an endpoint. Threads may share it, and a failed request raises `ModelError`.

    config: an `LLMConfig`, or a model's name.
    cache: a folder in which usable replies are saved, so that no request is paid for twice.
    usage: where calls and tokens are counted, and capped.
    setting: where the user names the model, for the error about one that the server lacks.
    """

    def __init__(
        self,
        config: LLMConfig | str,
        cache: Path | None = None,
        usage: Usage | None = None,
        *,
        setting: str = "`model` in the LLM's settings (--model in `lab draft`)",
    ) -> None:
        c = self.config = LLMConfig.model_validate(config)
        self.cache = cache
        self.usage = usage or Usage()
        self._endpoint = endpoint.Endpoint(
            setting, c.base_url, c.api_key, c.headers or {}, c.timeout, c.retries, c.concurrency
        )
        self._timer = costs.RequestTimer()

    def chat(
        self,
        messages: Sequence[Mapping[str, Any]],
        tools: Sequence[Mapping[str, Any]] | None = None,
        keep_cut_off: bool = False,
    ) -> Reply:
        """Sends `messages`, and any `tools` that the model may call, both in OpenAI's format.

        With `keep_cut_off`, a reply that ends at the token limit is given as it stands.
        """
        request = self._request(messages, tools=list(tools) if tools else None)
        return self._answer(request, lambda reply: reply, keep_cut_off)

    def ask(self, system: str, user: Content) -> str:
        """Gives the text of the reply to one `user` message. The `system` prompt may be empty."""
        return self.chat(_opening(system, user)).text

    def parsed(
        self, system: str, user: Content, parse: Callable[[str], T], *, json_mode: bool = False
    ) -> T:
        """Like `ask`, but gives the reply as `parse` reads it.

        If `parse` raises a ValueError, the model is told why and asked once more. `json_mode` asks
        the server for a JSON object.
        """
        response_format = {"type": "json_object"} if json_mode else None
        request = self._request(_opening(system, user), response_format=response_format)
        return self._answer(request, lambda reply: parse(reply.text))

    def structured(self, system: str, user: Content, schema: type[Schema]) -> Schema:
        """Like `ask`, but gives an instance of the pydantic model `schema`.

        The schema is put in the prompt, so the server needs no JSON mode.
        """
        shape = schema.model_json_schema()

        def parse(text: str) -> Schema:
            if (value := find_json(text)) is None:
                raise ValueError("it holds no JSON")
            return schema.model_validate(value)

        rule = f"Reply with JSON only, an instance of this schema: {json.dumps(shape)}"
        is_object = shape.get("type") == "object"
        return self.parsed(f"{system}\n\n{rule}".strip(), user, parse, json_mode=is_object)

    def map(self, fn: Callable[[T], R], items: Iterable[T]) -> list[R]:
        """Calls `fn` on the items concurrently, keeping their order. An error cancels the rest."""
        todo = list(items)
        if len(todo) < 2:
            return [fn(item) for item in todo]
        return map_in_threads(costs.for_threads(fn), todo, self.config.concurrency)

    def close(self) -> None:
        """Closes the connection. A later request opens a new one."""
        self._endpoint.close()

    def _request(self, messages: Sequence[Mapping[str, Any]], **extra: Any) -> dict[str, Any]:
        request = {**self.config.request_settings(), "messages": list(messages), **extra}
        return {name: value for name, value in request.items() if value is not None}

    def _answer(
        self, request: dict[str, Any], use: Callable[[Reply], T], keep_cut_off: bool = False
    ) -> T:
        key = self._key(request)
        path = self.cache / f"{key}.json" if self.cache else None
        if path:
            with suppress(OSError, ValueError, ModelError):  # Missing or damaged: ask again.
                completion = Completion.model_validate_json(path.read_bytes())
                result = use(completion.reply(keep_cut_off))
                self.usage.add(cached_calls=1)
                costs.charge({key: completion.lab_price or _price(completion, _UNTIMED)})
                return result
        spent = costs.Price()
        for _ in range(2):
            with costs.paused():
                completion, time = self._post(request)
            spent = completion.lab_price = costs.Price.total([spent, _price(completion, time)])
            costs.charge({key: spent})
            try:
                reply = completion.reply(keep_cut_off)
                result = use(reply)
            except ValueError as error:
                fault = str(error)[:500]
                request = _with_complaint(request, reply, fault)
            else:
                if path:
                    with replacing(path) as draft:
                        draft.write_text(completion.model_dump_json(), encoding="utf-8")
                return result
            finally:
                self.usage.add(calls=1, **(completion.usage or Tokens()).model_dump())
        raise ModelError(
            f"The reply of {self.config.model} was unusable twice: {fault}. Try again, or use a "
            f"stronger model. It began: {excerpt(reply.text)}"
        )

    def _key(self, request: dict[str, Any]) -> str:
        key = json.dumps([_CACHE_FORMAT, self._endpoint.base_url, request], sort_keys=True)
        return hashlib.sha256(key.encode()).hexdigest()

    def _post(self, request: dict[str, Any]) -> tuple[Completion, costs.Price]:
        times: list[costs.Price] = []

        def run(exchange: Callable[[], T]) -> T:
            self.usage.check()
            answer, time = self._timer.timed(exchange)
            times.append(time)
            return answer

        send = partial(self._endpoint.post, "/chat/completions", read=Completion.read, run=run)
        completion = negotiated(self._endpoint.base_url, request, send)
        given = completion.usage or Tokens()
        completion.usage = Tokens(  # Estimated where the server counts nothing, for the cap.
            prompt_tokens=given.prompt_tokens or _size(request["messages"]),
            completion_tokens=given.completion_tokens or count_tokens(completion.text),
        )
        return completion, costs.Price.total(times)


def _price(completion: Completion, time: costs.Price) -> costs.Price:
    tokens = (completion.usage or Tokens()).model_dump(exclude_none=True)
    return time._replace(calls=1, **tokens)


def _opening(system: str, user: Content) -> list[dict[str, Any]]:
    question = {"role": "user", "content": user if isinstance(user, str) else list(user)}
    return [{"role": "system", "content": system}, question] if system else [question]


def _with_complaint(request: dict[str, Any], reply: Reply, fault: str) -> dict[str, Any]:
    complaint = f"That reply cannot be used: {fault}\nSend it again, only in the format asked for."
    said = {"role": "assistant", "content": reply.text}
    messages = [*request["messages"], said, {"role": "user", "content": complaint}]
    return {**request, "messages": messages}


def _size(messages: Sequence[Mapping[str, Any]]) -> int:
    contents = [message.get("content") or "" for message in messages]
    return sum(
        count_tokens(c if isinstance(c, str) else " ".join(part.get("text", "") for part in c))
        for c in contents
    )
