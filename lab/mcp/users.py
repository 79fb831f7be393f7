"""One user's part of a store, with the same few calls whichever API serves it."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

from lab.engine import Engine
from lab.engine.asynchronous import AsyncAPI
from lab.errors import InputError
from lab.extremis import Extremis, SQLiteMemoryStore
from lab.extremis.api import FAILURE_WEIGHT
from lab.mem0.base import BaseMemory
from lab.mem0.scopes import NAMESPACE
from lab.records import Memory, Within


class Match(NamedTuple):
    """What an API's search says of one memory."""

    id: str
    outdated: bool


class UserMemory(ABC):
    """Each call names a user, and neither reads nor changes what belongs to another."""

    shared_user_ids: Sequence[str] = ()

    def __init__(self, api: Any, engine: Engine, namespace: str) -> None:
        self.api, self.engine, self._namespace = api, engine, namespace

    @abstractmethod
    def remember(self, user: str, text: str, role: str) -> None: ...

    @abstractmethod
    def search(self, user: str, query: str, limit: int) -> list[Match]: ...

    @abstractmethod
    def _erase(self, user: str, ids: list[str]) -> None: ...

    def feedback(self, user: str, ids: Sequence[str], helpful: bool) -> int:
        """Moves the memories' utility as Extremis's `report_outcome` does, and counts them."""
        own = [memory.id for memory in self._own(user, ids)]
        delta = 1.0 if helpful else -FAILURE_WEIGHT
        self.engine.reinforce(own, delta, Within(self._namespace, user))
        return len(own)

    def forget(self, user: str, ids: Sequence[str]) -> int:
        """Erases the memories as the API does, unless that would take another user's with them."""
        own = self._own(user, ids)
        for memory in own:
            if not all(self._is_of(user, other) for other in self._erased_with(memory)):
                raise InputError(
                    f"The memory {memory.id!r} is shared with other users, so nothing was erased. "
                    "Whoever runs this server can erase it for everyone."
                )
        self._erase(user, [memory.id for memory in own])
        return len(own)

    def _is_of(self, user: str, memory: Memory) -> bool:
        return (memory.scope.namespace, memory.scope.user) == (self._namespace, user)

    def _own(self, user: str, ids: Sequence[str]) -> list[Memory]:
        """Another user's id gets the same error as an unknown one, so nothing is given away."""
        own = {m.id: m for m in self.engine.get_many(ids) if self._is_of(user, m)}
        if missing := [key for key in ids if key not in own]:
            raise InputError(
                f"None of this user's own memories has the id {missing[0]!r:.100}, so nothing was "
                "changed. Take ids from search or context."
            )
        return list(own.values())

    def _erased_with(self, memory: Memory) -> list[Memory]:
        """Gives a memory's versions and all that was derived from them."""
        found = self.engine.versions([memory])
        seen = {each.id for each in found}
        for parent in found:
            children = [m for m in self.engine.store.derived_from(parent.id) if m.id not in seen]
            seen.update(child.id for child in children)
            found += children
        return found


class _OfMem0(UserMemory):
    """For mem0's API, and TeleMem's."""

    def __init__(self, api: BaseMemory) -> None:
        super().__init__(api, api.engine, NAMESPACE)
        self.shared_user_ids = api.shared_user_ids

    def remember(self, user: str, text: str, role: str) -> None:
        self.api.add({"role": role, "content": text}, user_id=user)

    def search(self, user: str, query: str, limit: int) -> list[Match]:
        results = self.api.search(query, user_id=user, limit=limit)["results"]
        return [Match(result["id"], "outdated_by" in result) for result in results]

    def _erase(self, user: str, ids: list[str]) -> None:
        for memory_id in ids:
            if self.engine.get(memory_id):  # It may have gone with an earlier one.
                self.api.erase(memory_id)


class _OfExtremis(UserMemory):
    def __init__(self, api: Extremis) -> None:
        if not isinstance(store := api.get_local_store(), SQLiteMemoryStore):
            raise InputError("The MCP server needs lab's own store, and local= is another.")
        super().__init__(api, store.engine, store.config.namespace)

    def remember(self, user: str, text: str, role: str) -> None:
        self.api.remember(text, role, user_id=user)

    def search(self, user: str, query: str, limit: int) -> list[Match]:
        results = self.api.recall(query, limit, user_id=user)
        return [Match(str(r.memory.id), r.reason.endswith("outdated")) for r in results]

    def _erase(self, user: str, ids: list[str]) -> None:
        self.api.forget(ids, user_id=user)


def user_memory(memory: Any) -> UserMemory:
    """Takes an open store of any API, in its plain form or that for asyncio."""
    api = memory.sync if isinstance(memory, AsyncAPI) else memory
    if isinstance(api, BaseMemory):
        return _OfMem0(api)
    if isinstance(api, Extremis):
        return _OfExtremis(api)
    raise InputError(
        f"A {type(memory).__name__} cannot be served. Give a Memory of lab.mem0 or lab.telemem, "
        "or an Extremis."
    )
