"""The table of scopes, and the SQL that picks some of them."""

import json
import sqlite3
from typing import Any

from lab.errors import InputError
from lab.records import Scope, Selection, Within

_FIELDS = ("namespace", "user", "agent", "run")
COLUMNS = "namespace, user, agent, run, audience"


class ScopeIds(frozenset[int]):
    """Selects scopes by their ids in the table."""

    def __repr__(self) -> str:
        return f"ScopeIds({sorted(self)})"


Members = tuple[Scope | Within | ScopeIds, ...]
"""The parts of a selection. It selects what any of them does."""


def members(within: Selection | Members) -> Members:
    is_several = isinstance(within, list) or type(within) is tuple
    parts: tuple[Any, ...] = tuple(within) if is_several else (within,)
    if not all(isinstance(part, Scope | Within | ScopeIds) for part in parts):
        raise InputError(f"within={within!r} must be a Scope, a Within or a list of them.")
    return parts


def matching(db: sqlite3.Connection, within: Selection | Members) -> tuple[str, list[Any]]:
    """Gives a query for the ids of the selected scopes, and its parameters.

    Several parts are looked up one by one, since SQLite limits the terms of a single query.
    """
    queries = [_query(part) for part in members(within)]
    if len(queries) == 1:
        return queries[0]
    return _query(ScopeIds(number for query in queries for (number,) in db.execute(*query)))


def _query(part: Scope | Within | ScopeIds) -> tuple[str, list[Any]]:
    if isinstance(part, ScopeIds):
        return "SELECT value FROM json_each(?)", [json.dumps(sorted(part))]
    given = {name: value for name in _FIELDS if (value := getattr(part, name)) is not None}
    if isinstance(part, Scope):
        given["audience"] = _audience(part)
    reader = part.reader if isinstance(part, Within) else None
    if reader == "":
        given["audience"] = "[]"
    # A reader picks few scopes, and "+" keeps SQLite from using an index that picks many.
    tests = [f"{'+' if reader else ''}{name} = ?" for name in given]
    parameters = list(given.values())
    if reader:
        of_user = "" if part.user is None else " AND user = ?"
        tests.append(f"id IN (SELECT scope FROM readers WHERE reader = ?{of_user})")
        parameters += [reader] if part.user is None else [reader, part.user]
    return f"SELECT id FROM scopes WHERE {' AND '.join(tests) or '1'}", parameters


def _audience(scope: Scope) -> str:
    return json.dumps(scope.audience, ensure_ascii=False)


def scope_id(db: sqlite3.Connection, scope: Scope) -> int:
    """Gives the scope's id, after adding the scope if it is new."""
    query, parameters = _query(scope)
    if row := db.execute(query, parameters).fetchone():
        return int(row[0])
    insert = f"INSERT INTO scopes ({COLUMNS}) VALUES (?, ?, ?, ?, ?)"
    number = db.execute(insert, [*scope[:4], _audience(scope)]).lastrowid or 0
    readers = [(reader, scope.user, number) for reader in set(scope.audience)]
    db.executemany("INSERT INTO readers VALUES (?, ?, ?)", readers)
    return number


def to_scope(namespace: str, user: str, agent: str, run: str, audience: str) -> Scope:
    return Scope(
        namespace, user, agent, run, () if audience == "[]" else tuple(json.loads(audience))
    )


def listed(db: sqlite3.Connection, within: Selection) -> list[Scope]:
    query, parameters = matching(db, within)
    rows = db.execute(f"SELECT {COLUMNS} FROM scopes WHERE id IN ({query}) ORDER BY id", parameters)
    return [to_scope(*row) for row in rows]


def erasures(db: sqlite3.Connection, within: Members) -> dict[int, int]:
    """Counts, by scope id, how often each selected scope has lost rows to an erasure."""
    query, parameters = matching(db, within)
    return dict(db.execute(f"SELECT id, erasures FROM scopes WHERE id IN ({query})", parameters))
