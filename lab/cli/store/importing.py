"""Writes the turns of a chat export to a store, each of them once."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from uuid import UUID

import pandas as pd

from lab.cli.store.opening import locate
from lab.clock import at_utc_offset
from lab.data import Dataset, load
from lab.data.options import parse_options
from lab.data.readers import CHATS
from lab.engine import Engine
from lab.errors import InputError
from lab.records import Memory, Scope
from lab.writing.notes import annotated
from lab.writing.replay import digest_of

BATCH = 512


def import_chats(
    source: Path,
    user: str,
    to: Path | None,
    api: str | None,
    config: Path | None,
    options: list[str] | None,
) -> str:
    """Imports an export as the memories of one user, and gives a line that says what was done."""
    data = load(source, **parse_options(options))
    if data.card.format not in (*CHATS, "messages", "tables") or not len(data.turns):
        raise InputError(f"{source} is no chat export: its format is {data.card.format}.")
    to = to and to.expanduser().resolve()
    if not (api or (to and (to.is_file() or any(to.glob("*.sqlite")) or any(to.glob("local.db"))))):
        api = "telemem"
    place = locate(str(to or api), api, config, None)
    if place.api == "extremis":
        scope = Scope(place.extremis_config().namespace, user.strip())
        place.open_api().close()  # This makes its folders.
        with place.open_engine() as engine:
            added = _add_new(engine, _chats(data, scope), _with_extremis_metadata)
    else:
        with place.open_api() as store:
            added = _add_new(store.engine, _chats(data, Scope(user=user.strip())))
    return (
        f"Imported {added:,} messages from {source} ({data.card.format}) into {place.file}. "
        f"{len(data.turns) - added:,} were there already."
    )


def _chats(data: Dataset, scope: Scope) -> list[list[Memory]]:
    """Gives the messages of each session."""
    chats: dict[str, list[Memory]] = {}
    several = len(data.conversation_ids) > 1
    turn: Any
    for turn in data.turns.itertuples():
        names = (turn.conversation_id if several else "", turn.session_id)
        session = "/".join(filter(None, names)) or data.name
        time = None if pd.isna(turn.time) else turn.time.to_pydatetime()
        chats.setdefault(session, []).append(
            Memory(
                turn.text,
                scope=scope,
                speaker=turn.speaker,
                role=turn.role,
                session=session,
                time=time and at_utc_offset(time, turn.utc_offset),
                created_at=time,
            )
        )
    return list(chats.values())


def _with_extremis_metadata(message: Memory) -> Memory:
    """Extremis shows a memory's owner, speaker, role and session only as its metadata."""
    labels = {
        "user_id": message.scope.user,
        "speaker": message.speaker,
        "role": message.role,
        "conversation_id": message.session,
    }
    return replace(message, metadata={key: value for key, value in labels.items() if value})


def _add_new(
    engine: Engine, chats: list[list[Memory]], finish: Callable[[Memory], Memory] = replace
) -> int:
    """Each batch is stored whole, so an import that was interrupted can be run again."""
    stored = engine.select(chats[0][0].scope, layers=["episodic"], retired=True, expired=True)
    sessions = {_content(memory): memory.session for memory in stored if memory.time}
    sizes = Counter(memory.session for memory in stored)
    messages = [m for chat in chats for m in _identified(chat, _session_of(chat, sessions, sizes))]
    added = 0
    for start in range(0, len(messages), BATCH):
        new = [finish(annotated(m)) for m in _unknown(engine, messages[start : start + BATCH])]
        vectors = engine.embed([message.passage for message in new])
        with engine.transaction():
            still_new = {message.id for message in _unknown(engine, new)}
            kept = [n for n, message in enumerate(new) if message.id in still_new]
            added += len(engine.add([new[n] for n in kept], vectors[kept]))
    return added


def _unknown(engine: Engine, messages: list[Memory]) -> list[Memory]:
    known = {m.id for m in engine.store.by_id([m.id for m in messages], deleted=True)}
    return [message for message in messages if message.id not in known]


def _content(message: Memory) -> tuple[datetime | None, str, str]:
    return message.time and message.time.astimezone(UTC), message.role, message.text


def _session_of(chat: list[Memory], sessions: dict[Any, str], sizes: Counter[str]) -> str:
    """A chat whose file or title was renamed is known by sharing most messages with a session."""
    name = chat[0].session
    shared = Counter(filter(None, (sessions.get(_content(message)) for message in chat)))
    if name not in sizes:
        for session, count in shared.most_common(1):
            if 2 * count > min(len(chat), sizes[session]):
                return session
    return name


def _identified(chat: list[Memory], session: str) -> Iterator[Memory]:
    """Makes each id from the message itself. Its speaker is no part of it, as names get changed."""
    repeats: Counter[object] = Counter()
    for message in chat:
        time, role, text = content = _content(message)
        repeats[content] += 1
        owner = (message.scope.namespace, message.scope.user)
        key = (*owner, session, time and time.isoformat(), role, text, repeats[content])
        digest = hashlib.blake2b(ascii(key).encode(), digest_size=16).digest()
        message = replace(message, id=str(UUID(bytes=digest)), session=session)
        yield replace(message, digest=digest_of(message))
