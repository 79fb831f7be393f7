"""Copying a store that the real TeleMem (or mem0) wrote with FAISS. The source is only read."""

import json
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from lab.clock import to_time
from lab.errors import InputError
from lab.records import Memory
from lab.telemem import scopes
from lab.telemem.backends import locate
from lab.telemem.config import Section, TeleMemoryConfig
from lab.telemem.memory import TeleMemory
from lab.telemem.messages import template
from lab.telemem.scopes import EVENTS

_DERIVED = ("data", "hash", "text_lemmatized", "updated_at", "lab_audience", *scopes.ID_NAMES)


class Imported(NamedTuple):
    store: Path
    memories: int
    shared: int
    """How many of them are events that every user's search reads."""


def docstores(source: Path) -> list[Path]:
    """Each collection's JSON file. mem0's index of entities is derived, and is left out."""
    if source.is_file():
        return [source.with_suffix(".json")] if source.suffix in (".json", ".faiss") else []
    files = [path.with_suffix(".json") for path in sorted(source.glob("*.faiss"))]
    return [path for path in files if path.exists() and not path.stem.endswith("_entities")]


def import_store(docstore: Path, to: Path | None, config: TeleMemoryConfig) -> Imported:
    """Texts are embedded afresh. What an earlier import copied is skipped."""
    memories = _with_audiences(_read(docstore))
    given = (config.vector_store or Section()).config or {}
    options = {**given, "collection_name": docstore.stem, **({"path": to} if to else {})}
    settings = {"vector_store": Section(provider="faiss", config=options), "reranker": None}
    target = config.model_copy(update=settings)
    if locate(target).folder.is_relative_to(docstore.parent.resolve()):
        raise InputError(f"The copy would land in {docstore.parent}. Give another folder: --to.")
    with TeleMemory(target) as store:
        new = [memory for memory in memories if not store.engine.history(memory.id)]
        return Imported(store.path, len(store.engine.add(new)), sum(map(_is_shared, new)))


def _read(path: Path) -> list[Memory]:
    try:
        payloads = json.loads(path.read_text(encoding="utf-8-sig"))["docstore"]
        return [_memory(key, value) for key, value in payloads.items() if value["data"].strip()]
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(
            f"{path} is not a whole FAISS docstore of TeleMem or mem0: {error!r:.300}. "
            "Nothing was imported."
        ) from None


def _memory(memory_id: str, payload: dict[str, Any]) -> Memory:
    user, agent, run = (payload.get(name) or None for name in scopes.ID_NAMES)
    scope = scopes.profile(
        scopes.checked_id(user, "user_id"), agent, run, payload.get("lab_audience", ())
    )
    updated_at = payload.get("updated_at")
    return replace(
        template({key: value for key, value in payload.items() if key not in _DERIVED}, None),
        id=memory_id,
        text=payload["data"],
        scope=scope,
        updated_at=to_time(updated_at) if updated_at else None,
    )


def _with_audiences(memories: list[Memory]) -> list[Memory]:
    """TeleMem does not record whose batch an event came from, but a word-for-word copy tells."""
    holders: dict[tuple[str, ...], set[str]] = defaultdict(set)
    for memory in memories:
        if memory.scope.user != EVENTS:
            holders[memory.scope.agent, memory.scope.run, memory.text].add(memory.scope.user)

    def placed(event: Memory) -> Memory:
        users = holders[event.scope.agent, event.scope.run, event.text]
        return replace(event, scope=event.scope._replace(audience=tuple(sorted(users))))

    return [placed(memory) if _is_shared(memory) else memory for memory in memories]


def _is_shared(memory: Memory) -> bool:
    return memory.scope.user == EVENTS and not memory.scope.audience
