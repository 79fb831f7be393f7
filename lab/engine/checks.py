"""What is checked before anything is written or searched."""

import json
import math
from collections.abc import Mapping
from dataclasses import replace
from datetime import date, datetime
from typing import Any
from uuid import UUID

import numpy as np

from lab import limits
from lab.clock import to_time
from lab.data.times import parse_time
from lab.errors import InputError
from lab.records import Memory

_TIMES = ("time", "valid_until", "expires_at", "created_at", "updated_at", "accessed_at")


def checked_text(text: Any, what: str = "A memory's text", limit: int = limits.TEXT_CHARS) -> str:
    """Gives the text if it is valid Unicode, not blank and short enough. Errors call it `what`."""
    if not isinstance(text, str) or not text.strip():
        raise InputError(f"{what} must be text that is not blank, not {text!r:.100}.")
    limits.check_limit(f"{what}, in characters,", len(text), limit, "Split it into parts.")
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise InputError(
            f"{what} holds {text[error.start]!a} at {error.start}, which is half of a surrogate "
            "pair and not a character. Decode the text as UTF-8."
        ) from None
    return text


def checked_limit(limit: Any, name: str = "limit") -> int:
    """Gives a `limit` argument as an int, and raises unless it is a whole number, 0 or more."""
    if isinstance(limit, bool) or not isinstance(limit, int | np.integer) or limit < 0:
        raise InputError(f"{name}={limit!r} must be a whole number, 0 or more.")
    return min(int(limit), 2**31)


def checked_metadata(metadata: Any) -> dict[str, Any]:
    """Gives a copy of metadata as it will be read back: plain JSON, with dates as ISO text."""
    if metadata is None:
        return {}
    if not isinstance(metadata, Mapping):
        raise InputError(f"metadata must be a dict, not {metadata!r:.100}.")
    size = 0

    def plain(value: Any, name: str, depth: int) -> Any:
        nonlocal size
        size += 4 + (len(value) if isinstance(value, str) else 0)
        limits.check_limit("The metadata's size", size, limits.METADATA_CHARS, "Store a link.")
        if isinstance(value, np.generic):
            value = value.item()
        if value is None or isinstance(value, str | int) or _is_finite(value):
            return value
        if isinstance(value, date | UUID):
            return value.isoformat() if isinstance(value, date) else str(value)
        limits.check_limit("The metadata's nesting", depth, limits.METADATA_DEPTH, "Flatten it.")
        if isinstance(value, list | tuple):
            return [plain(item, name, depth + 1) for item in value]
        if not isinstance(value, Mapping):
            raise InputError(
                f"The metadata's {name!r} holds {value!r:.100}, which JSON cannot hold. "
                "Store it as text."
            )
        if odd := [key for key in value if not isinstance(key, str)]:
            raise InputError(f"The metadata has the key {odd[0]!r:.100}. Keys must be text.")
        return {plain(key, key, 0): plain(item, key, depth + 1) for key, item in value.items()}

    if not metadata:
        return {}
    text = json.dumps(plain(metadata, "", 1), ensure_ascii=False)
    return dict(json.loads(checked_text(text, "The metadata", 6 * limits.METADATA_CHARS)))


def time_in(metadata: Mapping[str, Any]) -> datetime | None:
    """Gives the time under the key "timestamp", or None if that key holds no date and time."""
    if metadata.get("timestamp") is None:
        return None
    try:
        return parse_time(metadata["timestamp"], "metadata")
    except InputError:
        return None


def _is_finite(value: Any) -> bool:
    return isinstance(value, float) and math.isfinite(value)


def checked(memory: Memory, **defaults: Any) -> Memory:
    """Validates a memory, and gives it as it will be stored. `defaults` fill its empty fields."""
    checked_text(memory.text)
    labels = [memory.id, memory.layer, memory.speaker, memory.role, memory.session]
    for label in (*labels, *memory.scope[:4], *memory.scope.audience, *memory.sources):
        if not isinstance(label, str):
            raise InputError(f"Ids and names must be text, not {label!r:.100}.")
    if not (math.isfinite(memory.utility) and math.isfinite(memory.confidence)):
        raise InputError(
            f"utility={memory.utility} and confidence={memory.confidence} must both be finite."
        )
    fields = {name: value for name, value in defaults.items() if not getattr(memory, name)}
    for name in _TIMES:
        if (value := getattr(memory, name)) is not None:
            fields[name] = to_time(value, name)
    return replace(memory, metadata=checked_metadata(memory.metadata), **fields)
