"""Erasing memories together with the log entries that they came from."""

from collections.abc import Callable, Sequence

from lab.engine.write.writer import Writer
from lab.errors import InputError
from lab.extremis.interfaces import LogStore
from lab.extremis.records import episode_ids, episodes, is_within, scope_of
from lab.extremis.types import LogEntry
from lab.filters import parse_filter
from lab.records import TRANSCRIPT, Memory, Within


def forget(
    writer: Writer,
    log: LogStore,
    within: Within,
    ids: Sequence[str] | None,
    conversation_id: str | None,
    chunk_size: int,
) -> int:
    """Erases the selected memories and their log entries, and gives the number of memories.

    The log is erased first, so that after a crash the same call still finds what is left.
    """
    if not (erase_entries := getattr(log, "erase", None)):
        raise InputError(
            "forget() cannot empty this log= store. Give it an erase(unwanted) method."
        )

    engine = writer.engine

    def picked(entry: LogEntry) -> bool:
        in_scope = is_within(scope_of(entry.namespace, entry.metadata), within)
        return in_scope and conversation_id in (None, entry.conversation_id)

    if ids is None and conversation_id is None:
        erase_entries(picked)
        return len(engine.erase(within))
    if ids is None:
        where = parse_filter({"conversation_id": {"eq": conversation_id}})
        erase_entries(picked)
        with engine.transaction():  # It waits for facts that are being written from those entries.
            found = engine.select(within, where=where, expired=True, retired=True)
    else:
        found = [
            memory
            for memory in engine.get_many(ids)
            if memory.scope.namespace == within.namespace
            and is_within(memory.scope, within)
            and conversation_id in (None, memory.session)
        ]
        found = engine.with_predecessors(engine.versions(found))
        erase_entries(_source_of(found, chunk_size))
    return len(writer.erase([memory.id for memory in found], within))


def _source_of(memories: Sequence[Memory], chunk_size: int) -> Callable[[LogEntry], bool]:
    """Makes a test for the log entries that these memories came from.

    It also compares texts, because a `remember` that failed and was repeated is logged twice.
    """
    ids = {memory.id for memory in memories}
    messages = [m for m in memories if m.layer in ("episodic", TRANSCRIPT) and not m.parents]
    entry_ids = {message.sources[0] for message in messages if message.sources}
    sessions = {memory.session for memory in memories}
    said = {(m.scope, m.session, m.text) for m in memories if m.layer == "episodic"}

    def is_source(entry: LogEntry) -> bool:
        if str(entry.id) in entry_ids:
            return True
        if str(entry.metadata.get("conversation_id", entry.conversation_id)) not in sessions:
            return False
        parts = episodes(entry, entry.namespace, chunk_size)
        same_text = any((part.scope, part.session, part.text) in said for part in parts)
        return same_text or not ids.isdisjoint(episode_ids(entry, chunk_size))

    return is_source
