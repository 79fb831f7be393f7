"""A store of any API, as the conversations that were written to it.

The turns are the memories that cite no other, so that a pipeline starts from what was said and not
from what the store made of it. A conversation is all that a search for one user reaches.
"""

from pathlib import Path

from lab.data.own.table_files import RawTable
from lab.data.schema import Repair, Row
from lab.errors import InputError
from lab.records import Memory, Scope, Within
from lab.store.memories import Store
from lab.store.reading import is_store, reading


def store_file(path: Path) -> Path | None:
    """Gives the path if it is a store, or the store in a folder that holds nothing else."""
    if not path.is_dir():
        return path if is_store(path) else None
    for file in path.glob("*.sqlite"):
        if all(other.name.startswith((".", f"{file.stem}.")) for other in path.iterdir()):
            return store_file(file)
    return None


def read(
    path: Path,
    *,
    namespace: str | None = None,
    user_id: str | None = None,
    agent_id: str | None = None,
    run_id: str | None = None,
) -> RawTable:
    """Reads the whole store, or what has the ids that are given. Deleted memories are left out."""
    with reading(store_file(path) or path) as database:
        within = Within(namespace, user_id, agent_id, run_id)
        memories = Store(database).select(within, retired=True)
    said = [m for m in memories if not (m.derived_from or "video_sha256" in m.metadata)]
    if not said:
        whose = " with those ids" if any(within) else ""
        raise InputError(f"{path} holds no message{whose}. `lab store list` shows what it holds.")
    names = _conversation_ids(said)
    table = RawTable(str(path), in_order=True)
    table.rows = [_turn(memory, names[_owner(memory.scope)], path) for memory in said]
    if made := len(memories) - len(said):
        detail = f"{made:,} were made from messages or videos, and are no turns"
        table.repairs.append(Repair("", path.name, "derived memories", detail))
    return table


def _owner(scope: Scope) -> Scope:
    """Keeps the user of a scope, or if it has none the agent, or else the run."""
    if scope.user:
        return scope._replace(agent="", run="")
    return scope._replace(run="") if scope.agent else scope


def _conversation_ids(memories: list[Memory]) -> dict[Scope, str]:
    """Names each owner's conversation. No two get the same name, whatever their ids are."""
    names: dict[Scope, str] = {}
    taken: set[str] = set()
    for owner in dict.fromkeys(_owner(memory.scope) for memory in memories):
        namespace = "" if owner.namespace == Scope().namespace else owner.namespace
        parts = (namespace, owner.user, owner.agent, owner.run, ",".join(owner.audience))
        name = "/".join(filter(None, parts)).strip() or owner.namespace
        while name in taken:
            name += "+"
        taken.add(name)
        names[owner] = name
    return names


def _turn(memory: Memory, conversation_id: str, path: Path) -> Row:
    scope = memory.scope
    return {
        "conversation_id": conversation_id,
        "session_id": "/".join(filter(None, (scope.agent, scope.run, memory.session))),
        "turn_id": memory.id,
        "speaker": memory.speaker,
        "role": memory.role,
        "text": memory.text,
        "time": memory.time,
        "where": f"{path}, memory {memory.id}",
    }
