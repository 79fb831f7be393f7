"""Who sees what: mem0's three ids as the engine's scopes."""

from collections.abc import Mapping, Sequence
from itertools import product
from numbers import Integral
from typing import Any, NamedTuple
from uuid import UUID

from lab.errors import InputError
from lab.filters import Filter, parse_filter
from lab.limits import check_limit
from lab.records import Scope, Within

EVENTS = "events"
ID_NAMES = ("user_id", "agent_id", "run_id")
MOST_IDS = 200
_NAMESPACE = Scope().namespace


def checked_id(value: Any, name: str) -> str:
    """Empty for None. An empty id is refused, since it would quietly mean "everyone"."""
    if value is None:
        return ""
    if isinstance(value, bool) or not isinstance(value, str | Integral | UUID):
        hint = " For several characters, use add_batch." if isinstance(value, list) else ""
        raise InputError(f"{name}={value!r:.100} must be text.{hint}")
    if not str(value).strip():
        raise InputError(f"{name} is blank. Give an id, or leave it out.")
    return str(value).strip()


def _ids(value: Any, name: str) -> list[str]:
    if value is None:
        return []
    several = list(value) if isinstance(value, list | tuple | set) else [value]
    if not several or None in several:
        raise InputError(f"{name}={value!r:.100} lacks an id. Give one, or leave {name} out.")
    return list(dict.fromkeys(checked_id(item, name) for item in several))


def characters(user_id: Any) -> list[str]:
    users = _ids(user_id, "user_id")
    if EVENTS in users:
        raise InputError(
            f"user_id={EVENTS!r} is the name of the shared scope. Leave user_id out to use that "
            "scope, or choose another id."
        )
    return users


def profile(user: str, agent_id: Any, run_id: Any, audience: Sequence[str] = ()) -> Scope:
    """A character's scope. For no character, the events that `audience` (or else all) may see."""
    agent, run = checked_id(agent_id, "agent_id"), checked_id(run_id, "run_id")
    return Scope(_NAMESPACE, user or EVENTS, agent, run, tuple(sorted(audience)))


class Request(NamedTuple):
    """The ids of a read, from its arguments or its filters, and the rest of the filters."""

    users: list[str]
    agents: list[str]
    runs: list[str]
    where: Filter | None
    filtered_ids: frozenset[str]
    """The ids on which `where` has a condition."""

    @classmethod
    def read(cls, ids: Sequence[Any], filters: Mapping[str, Any] | None) -> "Request":
        parse_filter(filters)
        rest, named = _lift_ids(filters or {})
        users, agents, runs = (
            _ids(named.get(name) if given is None else given, name)
            for name, given in zip(ID_NAMES, ids, strict=True)
        )
        count = max(len(users), 1) * max(len(agents), 1) * max(len(runs), 1)
        check_limit("The number of scopes in one call", count, MOST_IDS, "Make several calls.")
        where = parse_filter(rest)
        return cls(users, agents, runs, where, frozenset(ID_NAMES) & _fields(where))

    def owned(self) -> list[Scope | Within]:
        """The scopes that have all the ids given."""
        ids: list[Sequence[Any]] = [given or [None] for given in self[:3]]
        return [Within(_NAMESPACE, *each) for each in product(*ids)]

    def searched(self) -> list[Scope | Within]:
        """The characters' profiles, and the events that they may see."""
        if not self.users and "user_id" in self.filtered_ids:
            return self.owned()
        readers: Sequence[Any] = [None] if self.runs else self.users or [None]
        events = [
            Within(_NAMESPACE, EVENTS, scope.agent, scope.run, reader)
            for scope in self._replace(users=[]).owned()
            for reader in readers
        ]
        return [*(self.owned() if characters(self.users or None) else []), *events]


def _lift_ids(filters: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Takes out the ids that every result must have: those at the top, or under AND."""
    rest, named = {}, {}
    for key, value in filters.items():
        if isinstance(value, Mapping) and list(value) in (["eq"], ["in"]) and key in ID_NAMES:
            value = next(iter(value.values()))
        if key in ID_NAMES and not isinstance(value, Mapping) and value != "*":
            named[key] = value
        else:
            rest[key] = value
    if "AND" in rest:
        parts = []
        for part in rest["AND"]:
            others, inner = _lift_ids(part)
            parts.append(part if inner.keys() & named.keys() else others)
            named = inner | named
        rest["AND"] = parts
    return rest, named


def _fields(where: Filter | None) -> set[str]:
    parts = where.parts if where else ()
    return set().union(*(_fields(p) if isinstance(p, Filter) else {p.field} for p in parts))
