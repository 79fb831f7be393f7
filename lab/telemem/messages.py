"""Chat messages and mem0's metadata, as the engine's records."""

import json
from collections.abc import Mapping
from dataclasses import replace
from datetime import date, datetime, timedelta
from typing import Any

from lab.clock import When, to_time
from lab.engine.checks import checked_metadata, checked_text
from lab.errors import InputError
from lab.records import Memory
from lab.telemem.errors import Mem0ValidationError

_SHAPE = "Give text, a message such as {'role': 'user', 'content': '...'}, or a list of messages."


def as_list(messages: Any) -> list[Any]:
    if isinstance(messages, str | Mapping):
        return [messages]
    if not isinstance(messages, list | tuple):
        problem = f"messages is of type {type(messages).__name__}. {_SHAPE}"
        raise Mem0ValidationError(problem, "VALIDATION_003")
    return list(messages)


def template(metadata: Any, timestamp: When | None) -> Memory:
    """What the records of one call share. mem0 keeps some of a record's fields in metadata."""
    kept = checked_metadata(metadata)
    created_at = kept.pop("created_at", None)
    given = created_at if timestamp is None else timestamp
    time = None if given is None else to_time(given, "timestamp")
    speaker, role = kept.pop("actor_id", None) or kept.get("speaker"), kept.pop("role", None)
    return Memory(
        "",
        speaker=_label(speaker),
        role=_label(role),
        session=_label(kept.get("session_id")),
        time=time,
        created_at=time,
        expires_at=expiry(kept.get("expiration_date")),
        metadata=kept,
    )


def expiry(expiration_date: Any) -> datetime | None:
    """A memory lasts through its expiration date, in UTC."""
    if expiration_date is None:
        return None
    day = to_time(expiration_date, "expiration_date").date()
    return None if day == date.max else to_time(day + timedelta(1))


def read_dialogue(messages: Any, shared: Memory, tool_calls: bool = False) -> list[Memory]:
    """One record for each message that has text and is not the system's."""
    dialogue = []
    for given in as_list(messages):
        message = (
            {"role": shared.role or "user", "content": given} if isinstance(given, str) else given
        )
        text = _content(message)
        if tool_calls and message.get("tool_calls"):
            calls = json.dumps(message["tool_calls"], ensure_ascii=False, default=str)
            text = f"{text}\n{calls}".strip()
        if not text or message.get("role") in ("system", "developer"):
            continue
        said = message.get("timestamp")
        time = shared.time if said is None else to_time(said, "timestamp")
        dialogue.append(
            replace(
                shared,
                text=checked_text(text, "A message"),
                speaker=_label(message.get("name")) or shared.speaker,
                role=_label(message.get("role")) or shared.role,
                time=time,
                created_at=time,
            )
        )
    return dialogue


def _label(value: Any) -> str:
    return "" if value is None else str(value).strip()


def _content(message: Any) -> str:
    if not isinstance(message, Mapping) or not message.keys() & {"content", "tool_calls"}:
        hint = " For a list of dialogues, use add_batch." if isinstance(message, list) else ""
        problem = f"{message!r:.100} is not a message with 'content'. {_SHAPE}{hint}"
        raise Mem0ValidationError(problem, "VALIDATION_003")
    content = message.get("content")
    if content is None or isinstance(content, str):
        return (content or "").strip()
    parts = content if isinstance(content, list) else [content]
    if not all(isinstance(part, Mapping) and "type" in part for part in parts):
        raise InputError(f"A message's content is text or content parts, not {content!r:.100}.")
    return "\n".join(str(part["text"]) for part in parts if part.get("text")).strip()
