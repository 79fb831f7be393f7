"""The engine's records in the shapes that mem0 returns."""

import hashlib
from datetime import UTC, datetime, timedelta
from typing import Any

from lab.records import Event, Hit, Memory

Result = dict[str, Any]


def _iso(moment: datetime | None) -> str | None:
    return moment.astimezone(UTC).isoformat() if moment else None


def _fields(memory: Memory) -> Result:
    """What mem0 shows beside the metadata. The last six appear only when set."""
    optional = {
        "user_id": memory.scope.user,
        "agent_id": memory.scope.agent,
        "run_id": memory.scope.run,
        "actor_id": memory.speaker,
        "role": memory.role,
        "expiration_date": memory.expires_at and f"{memory.expires_at - timedelta(1):%Y-%m-%d}",
    }
    return {
        "hash": hashlib.md5(memory.text.encode(), usedforsecurity=False).hexdigest(),
        "created_at": _iso(memory.created_at),
        "updated_at": _iso(memory.updated_at),
        **{name: value for name, value in optional.items() if value},
    }


def record(memory: Memory) -> Result:
    metadata = {k: v for k, v in memory.metadata.items() if k != "expiration_date"}
    ended = {"valid_until": _iso(memory.valid_until)} if memory.valid_until else {}
    shown = {"id": memory.id, "memory": memory.text, "metadata": metadata or None}
    return shown | _fields(memory) | ended


def payload(memory: Memory) -> Result:
    """An entry of the JSON mirror: all in one flat object."""
    audience = {"lab_audience": memory.scope.audience} if memory.scope.audience else {}
    return {**memory.metadata, "data": memory.text, **_fields(memory), **audience}


def found(hit: Hit) -> Result:
    scores = {"score": hit.score, "similarity": hit.similarity}
    return record(hit.memory) | scores | {"source": hit.memory.scope.user}


def written(memory: Memory, event: str = "ADD") -> Result:
    return {"id": memory.id, "memory": memory.text, "event": event}


def history_rows(events: list[Event], memory: Memory | None) -> list[Result]:
    """`created_at` is the memory's, and `updated_at` the event's."""
    return [
        {
            "id": f"{event.memory_id}:{event.id}",
            "memory_id": event.memory_id,
            "old_memory": event.old_text,
            "new_memory": event.new_text,
            "event": event.event,
            "created_at": _iso(memory.created_at if memory else events[0].at),
            "updated_at": _iso(event.at),
            "is_deleted": event.event == "DELETE",
            "actor_id": event.speaker or None,
            "role": event.role or None,
        }
        for event in events
    ]
