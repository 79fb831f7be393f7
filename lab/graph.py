"""A knowledge graph in the store: entities, relationships and attributes, for one namespace."""

import json
import sqlite3
from collections.abc import Sequence
from typing import Any, NamedTuple

from lab.clock import Clock
from lab.errors import InputError
from lab.limits import check_limit
from lab.store import erasure
from lab.store.blobs import IN_LIST
from lab.store.database import Database

DEPTH = 100
"""The most hops that a traversal may ask for."""

Row = dict[str, Any]
_KEYS = {
    "entities": ("name",),
    "relationships": ("from_entity", "to_entity", "rel_type"),
    "attributes": ("entity", "key"),
}
_NAMING = {
    "entities": ("name",),
    "relationships": ("from_entity", "to_entity"),
    "attributes": ("entity",),
}


class Node(NamedTuple):
    """An entity, with its relationships in both directions and its attributes."""

    entity: Row
    relationships: list[Row]
    attributes: list[Row]


class Graph:
    """The graph of one namespace. Names are case-sensitive, and a relationship may name unknown
    ones.
    """

    def __init__(self, database: Database, namespace: str, clock: Clock) -> None:
        self._database = database
        self.namespace = namespace
        self._clock = clock

    def put(self, table: str, **values: Any) -> Row:
        """Adds a row, or replaces the values of the one with the same key, which keeps its id."""
        if "metadata" in values:
            values["metadata"] = json.dumps(values["metadata"], ensure_ascii=False)
        now = self._clock().isoformat()
        values |= {"namespace": self.namespace, "updated_at": now}
        statement = (
            f"INSERT INTO {table} (created_at, {', '.join(values)}) "
            f"VALUES (?{', ?' * len(values)}) ON CONFLICT (namespace, {', '.join(_KEYS[table])}) "
            f"DO UPDATE SET {', '.join(f'{name} = excluded.{name}' for name in values)} RETURNING *"
        )
        with self._database.write() as db:
            return _rows(db.execute(statement, [now, *values.values()]))[0]

    def find(self, table: str, **equal: str | None) -> list[Row]:
        """Gives a table's rows with these values, in the order of their keys. None matches
        anything.
        """
        given = {name: value for name, value in equal.items() if value is not None}
        tests = "".join(f" AND {name} = ?" for name in given)
        query = (
            f"SELECT * FROM {table} WHERE namespace = ?{tests} ORDER BY {', '.join(_KEYS[table])}"
        )
        with self._database.read() as db:
            return _rows(db.execute(query, [self.namespace, *given.values()]))

    def nodes(self, names: Sequence[str]) -> list[Node]:
        """Gives the named entities in the order asked, leaving out names that were never added."""
        with self._database.read() as db:
            found = {row["name"]: Node(row, [], []) for row in self._about(db, "entities", names)}
            for row in self._about(db, "relationships", list(found)):
                for end in {row["from_entity"], row["to_entity"]} & found.keys():
                    found[end].relationships.append(row)
            for row in self._about(db, "attributes", list(found)):
                found[row["entity"]].attributes.append(row)
        return [found[name] for name in names if name in found]

    def traverse(self, name: str, depth: int) -> list[Node]:
        """Walks breadth first from `name`, up to `depth` relationships in either direction."""
        if not isinstance(depth, int) or depth < 0:
            raise InputError(f"depth={depth!r} must be a whole number, 0 or more.")
        check_limit("The depth", depth, DEPTH, "Traverse again from the last entities found.")
        visited: list[Node] = []
        seen, frontier = {name}, [name]
        with self._database.read():
            for _ in range(depth + 1):
                level = self.nodes(frontier)
                visited += level
                edges = (edge for node in level for edge in node.relationships)
                ends = (edge[end] for edge in edges for end in _NAMING["relationships"])
                frontier = [end for end in dict.fromkeys(ends) if end not in seen]
                seen.update(frontier)
                if not frontier:
                    break
        return visited

    def erase(self, name: str | None = None) -> None:
        """Erases from every file the rows that name this entity, or for None the whole graph."""
        with self._database.write() as db:
            for table in _KEYS:
                rows = self.find(table) if name is None else self._about(db, table, [name])
                ids = json.dumps([row["id"] for row in rows])
                db.execute(f"DELETE FROM {table} WHERE id {IN_LIST}", [ids])
            erasure.note_unscrubbed(db)
        erasure.scrub(self._database)

    def _about(self, db: sqlite3.Connection, table: str, names: Sequence[str]) -> list[Row]:
        """The rows that name any of these entities, oldest first."""
        columns = _NAMING[table]
        each = (f"SELECT id FROM {table} WHERE namespace = ? AND {c} {IN_LIST}" for c in columns)
        query = f"SELECT * FROM {table} WHERE id IN ({' UNION ALL '.join(each)}) ORDER BY id"
        return _rows(db.execute(query, [self.namespace, json.dumps(names)] * len(columns)))


def _rows(cursor: sqlite3.Cursor) -> list[Row]:
    columns = [column[0] for column in cursor.description]
    rows = [dict(zip(columns, values, strict=True)) for values in cursor]
    if "metadata" in columns:
        for row in rows:
            row["metadata"] = json.loads(row["metadata"])
    return rows
