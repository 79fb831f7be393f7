"""Reading a chat completion, and the JSON inside a model's text."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from lab.errors import ModelError
from lab.models.costs import Price

_JSON_START = re.compile(r'\{\s*["}]|\[\s*["{\[\]]')


class ToolCall(NamedTuple):
    id: str
    name: str
    arguments: str
    """JSON text as the model wrote it, which may be invalid."""
    extras: Mapping[str, Any] = {}
    """The server's own fields, such as Gemini's `extra_content`, which it wants back."""


@dataclass(frozen=True)
class Reply:
    """A model's answer: its text, the tools that it calls, and the tokens that it cost."""

    text: str
    tool_calls: tuple[ToolCall, ...] = ()
    prompt_tokens: int = 0
    completion_tokens: int = 0
    extras: Mapping[str, Any] = field(default_factory=dict)
    """The server's own fields, such as `reasoning_content`, which it wants back."""

    @property
    def message(self) -> dict[str, Any]:
        """The assistant's message, to append to the conversation."""
        message = {**self.extras, "role": "assistant", "content": self.text}
        if not self.tool_calls:
            return message
        calls = [
            {**extras, "id": id_, "type": "function", "function": {"name": name, "arguments": text}}
            for id_, name, text, extras in self.tool_calls
        ]
        return {**message, "content": self.text or None, "tool_calls": calls}


class _Extensible(BaseModel):
    model_config = ConfigDict(extra="allow")

    def extras(self) -> dict[str, Any]:
        """Gives the fields that lab does not know, apart from those that hold nothing."""
        return {k: v for k, v in (self.model_extra or {}).items() if v not in (None, [], {})}


class _Function(BaseModel):
    name: str
    arguments: str | dict[str, Any] | None = None


class _Call(_Extensible):
    type: str | None = None
    id: str | None = None
    function: _Function


class _Part(BaseModel):
    text: str = ""


class _Message(_Extensible):
    role: str | None = None
    content: str | list[_Part] | None = None
    refusal: str | None = None
    tool_calls: list[_Call] | None = None


class _Choice(BaseModel):
    message: _Message
    finish_reason: str | None = None


class Tokens(BaseModel):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


class Completion(BaseModel):
    """The parts of a chat completion that lab reads, lenient about how servers differ."""

    choices: list[_Choice] = Field(min_length=1)
    usage: Tokens | None = None
    lab_price: Price | None = None
    """In a reply from lab's cache: what it cost to get, with any attempt that was of no use."""

    @classmethod
    def read(cls, reply: Any) -> "Completion":
        try:
            return cls.model_validate(reply)
        except ValidationError:
            raise ValueError(
                "is not a chat completion. Check that the base URL ends in /v1"
            ) from None

    @property
    def text(self) -> str:
        """The answer, without the reasoning that some servers leave in front of it."""
        content = self.choices[0].message.content or ""
        text = content if isinstance(content, str) else "".join(part.text for part in content)
        answer = text.rpartition("</think>")[2].strip()
        return "" if answer.startswith("<think>") else answer

    def reply(self, keep_cut_off: bool = False) -> Reply:
        """Raises ModelError for a refused, filtered or empty answer, or by default a cut one."""
        choice, tokens = self.choices[0], self.usage or Tokens()
        if choice.message.refusal:
            raise ModelError(f"The model refused: {excerpt(choice.message.refusal)}")
        if choice.finish_reason == "content_filter":
            raise ModelError("The server's content filter withheld the reply.")
        if choice.finish_reason == "error":
            raise ModelError("The server broke off the reply, and gave no reason. Try again.")
        if choice.finish_reason == "length" and not (keep_cut_off and self.text):
            raise ModelError(
                "The reply was cut off at the token limit, which also counts a model's "
                f"reasoning. Raise max_tokens. It began: {excerpt(self.text)}"
            )
        calls = tuple(_tool_call(n, call) for n, call in enumerate(choice.message.tool_calls or []))
        if not self.text and not calls:
            raise ModelError("The model's reply was empty. Try again, or use another model.")
        counts = tokens.prompt_tokens or 0, tokens.completion_tokens or 0
        return Reply(self.text, calls, *counts, choice.message.extras())


def _tool_call(number: int, call: _Call) -> ToolCall:
    arguments = call.function.arguments or {}
    text = arguments if isinstance(arguments, str) else json.dumps(arguments)
    return ToolCall(call.id or f"call_{number}", call.function.name, text, call.extras())


def excerpt(text: str) -> str:
    return repr(text[:200])


def find_json(text: str) -> Any:
    """Gives the first JSON object or list in a reply, or None if there is none.

    Broken JSON raises a ValueError, so that an intact part of it is never taken for the answer.
    """
    start = _JSON_START.search(text)
    if not start:
        return None
    try:
        value = json.JSONDecoder(strict=False).raw_decode(text, start.start())[0]
        json.dumps(value, ensure_ascii=False).encode()  # Half of a surrogate pair is no text.
    except (ValueError, RecursionError) as error:
        raise ValueError(f"its JSON is broken ({error})") from None
    return value
