"""Reading and writing memories. Each write also records its history."""

import json
import sqlite3
from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import cache, partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from lab.errors import InputError
from lab.filters import Filter, field_value, is_record_field
from lab.records import TRANSCRIPT, Entry, Event, Memory, Scope, Selection
from lab.store import blobs, rows, scopes, states
from lab.store.blobs import IN_LIST
from lab.store.database import Database
from lab.store.rows import micros
from lab.store.scopes import Members
from lab.store.states import State

_INSERT = (
    f"INSERT INTO memories (id, scope, version, text, metadata, vector, in_place_of, "
    f"{', '.join(rows.PLAIN_COLUMNS)}) VALUES ({', '.join('?' * (7 + len(rows.PLAIN_COLUMNS)))})"
)
_UPDATE = (
    "UPDATE memories SET version = ?, text = ?, metadata = ?, vector = ?, "
    f"{', '.join(f'{name} = ?' for name in rows.PLAIN_COLUMNS)} WHERE row = ?"
)
_RECORD = (
    "INSERT INTO history SELECT ?1, count(*) + 1, ?2, ?3, ?4, ?5, ?6, ?7, ?8 "
    "FROM history WHERE row = ?1"
)
_BATCH = 16_384


def _packed(vector: np.ndarray) -> bytes:
    return vector.astype("<f4", copy=False).tobytes()


def _place(db: sqlite3.Connection, memory: Memory) -> int | None:
    """Gives the last row that the memory both replaces and was derived from, if there is one."""
    if not (rewritten := [key for key in memory.replaces if key in memory.parents]):
        return None
    query = f"SELECT max(row) FROM memories WHERE id {IN_LIST}"
    return db.execute(query, [json.dumps(rewritten)]).fetchone()[0]


class Written(NamedTuple):
    """Identifies a message that the store was given, even after it was edited or deleted."""

    row: int
    id: str
    digest: int
    time: datetime | None


class Store:
    """Reads and writes the memories in a database. It knows nothing of ranking or embedding."""

    def __init__(self, database: Database) -> None:
        self.database = database

    @property
    def state(self) -> State:
        """The store's present state, which each change to the memories replaces."""
        with self.database.read() as db:
            return states.current(db)

    @property
    def last_row(self) -> int:
        """The highest row number, which is at least the number of memories."""
        with self.database.read() as db:
            return int(db.execute("SELECT coalesce(max(row), 0) FROM memories").fetchone()[0])

    def count(self, within: Members) -> int:
        """Counts the rows of some scopes, including retired and deleted ones."""
        with self.database.read() as db:
            query, parameters = scopes.matching(db, within)
            counting = f"SELECT count(*) FROM memories WHERE scope IN ({query})"
            return int(db.execute(counting, parameters).fetchone()[0])

    def insert(self, memories: Sequence[Memory], vectors: np.ndarray, reason: str = "") -> None:
        with self.database.write() as db:
            version, scope_id = states.advance(db), cache(partial(scopes.scope_id, db))
            for memory, vector in zip(memories, vectors, strict=True):
                parts = [
                    blobs.append(db, "texts", memory.text),
                    blobs.append(db, "texts", rows.metadata_text(memory)),
                    blobs.append(db, "vectors", _packed(vector)),
                ]
                values = [memory.id, scope_id(memory.scope), version, *parts, _place(db, memory)]
                try:
                    row = db.execute(_INSERT, values + rows.plain_values(memory)).lastrowid
                except sqlite3.IntegrityError:
                    raise InputError(f"The id {memory.id!r} is taken. Give another.") from None
                self._record(db, row, memory, "ADD", None, parts, reason)

    def replace(
        self, old: Memory, new: Memory, vector: np.ndarray | None, event: str, reason: str = ""
    ) -> None:
        """Writes a new state of a stored memory. Without a vector, the old one stays."""
        with self.database.write() as db:
            query = "SELECT row, text, metadata, vector FROM memories WHERE id = ?"
            row, *parts = db.execute(query, [old.id]).fetchone()
            old_text = parts[0]
            if vector is not None:  # A new text id tells the indexes to read both again.
                parts[0] = blobs.append(db, "texts", new.text)
                parts[2] = blobs.append(db, "vectors", _packed(vector))
            if (metadata := rows.metadata_text(new)) != rows.metadata_text(old):
                parts[1] = blobs.append(db, "texts", metadata)
            db.execute(_UPDATE, [states.advance(db), *parts, *rows.plain_values(new), row])
            self._record(db, row, new, event, old_text, parts, reason)

    @staticmethod
    def _record(
        db: sqlite3.Connection,
        row: int | None,
        memory: Memory,
        event: str,
        old_text: int | None,
        parts: list[int | None],
        reason: str,
    ) -> None:
        why = blobs.append(db, "texts", reason or None)
        db.execute(_RECORD, [row, event, old_text, *parts, why, micros(memory.updated_at)])
        for parent in memory.parents:
            db.execute("INSERT OR IGNORE INTO lineage VALUES (?, ?)", [parent, row])

    def delete(self, memory_id: str, at: datetime) -> None:
        with self.database.write() as db:
            query = "SELECT row, text FROM memories WHERE id = ?"
            row, text = db.execute(query, [memory_id]).fetchone()
            update = "UPDATE memories SET deleted = 1, version = ? WHERE row = ?"
            db.execute(update, [states.advance(db), row])
            db.execute(_RECORD, [row, "DELETE", text, None, None, None, None, micros(at)])

    def reinforce(self, ids: Sequence[str], delta: float, within: Selection) -> None:
        with self.database.write() as db:
            query, parameters = scopes.matching(db, within)
            db.execute(
                "UPDATE memories SET utility = utility + ?, version = ? "
                f"WHERE id {IN_LIST} AND +scope IN ({query})",
                [delta, states.advance(db), json.dumps(ids), *parameters],
            )

    def touch(self, ids: Sequence[str], at: datetime) -> None:
        with self.database.write() as db:
            db.execute(
                "UPDATE memories SET access_count = access_count + 1, accessed_at = ? "
                f"WHERE id {IN_LIST}",
                [micros(at), json.dumps(ids)],
            )

    def by_id(self, ids: Sequence[str], deleted: bool = False) -> list[Memory]:
        """Gives the known memories in the order asked, and deleted ones only with `deleted`."""
        return self._fetch("id", 1, ids, deleted)

    def by_row(self, numbers: Sequence[int], deleted: bool = False) -> list[Memory]:
        return self._fetch("row", 0, numbers, deleted)

    def _fetch(
        self, column: str, place: int, keys: Sequence[Any], deleted: bool = False
    ) -> list[Memory]:
        with self.database.read() as db:
            query = f"{rows.SELECT} WHERE m.{column} {IN_LIST}" + " AND NOT deleted" * (not deleted)
            found = {row[place]: row for row in db.execute(query, [json.dumps(keys)])}
        return [rows.to_memory(found[key]) for key in keys if key in found]

    def written(self, scope: Scope, digests: Sequence[int]) -> list[Written]:
        """Gives the scope's messages that have one of these digests, in the order of writing."""
        return self._written(scope, f"digest {IN_LIST}", "+row", json.dumps(digests))

    def last_written(self, scope: Scope, layer: str) -> Written | None:
        """Gives the message that the scope was given last, of those in one layer."""
        test = "+digest NOTNULL AND layer = ?"
        return next(iter(self._written(scope, test, "row DESC LIMIT 1", layer)), None)

    def _written(self, scope: Scope, test: str, order: str, *values: str) -> list[Written]:
        with self.database.read() as db:
            query, parameters = scopes.matching(db, scope)
            found = db.execute(
                f"SELECT row, id, digest, time FROM memories WHERE scope = ({query}) AND {test} "
                f"ORDER BY {order}",
                [*parameters, *values],
            ).fetchall()
        return [Written(row, key, digest, rows.moment(time)) for row, key, digest, time in found]

    def derived_from(self, memory_id: str) -> list[Memory]:
        """Gives the memories that name this one among their parents."""
        with self.database.read() as db:
            found = db.execute("SELECT child FROM lineage WHERE parent = ?", [memory_id])
            return self.by_row([row for (row,) in found])

    def field_values(self, numbers: Sequence[int], field: str) -> list[Any]:
        """Gives the value that a filter on `field` sees in each of these rows."""
        values: dict[int, Any] = {}
        with self.database.read() as db:
            listed = [json.dumps(numbers)]
            if is_record_field(field):
                for row in db.execute(f"{rows.SELECT} WHERE m.row {IN_LIST}", listed):
                    values[row[0]] = field_value(rows.to_memory(row), field)
            else:
                query = "SELECT row, value FROM memories JOIN texts ON texts.id = metadata"
                for row, metadata in db.execute(f"{query} WHERE row {IN_LIST}", listed):
                    values[row] = json.loads(metadata).get(field)
        return [values.get(number) for number in numbers]

    def vectors(self, ids: Sequence[str]) -> np.ndarray:
        with self.database.read() as db:
            query = "SELECT m.id, v.value FROM memories m JOIN vectors v ON v.id = m.vector"
            found = dict(db.execute(f"{query} WHERE m.id {IN_LIST}", [json.dumps(ids)]))
        if missing := [key for key in ids if key not in found]:
            raise InputError(f"No memory has the id {missing[0]!r}.")
        flat = np.frombuffer(bytearray().join(found[key] for key in ids), "<f4")
        return flat.reshape(len(ids), self.database.get("dimensions") or 0)

    def select(
        self,
        within: Selection,
        *,
        where: Filter | None = None,
        layers: Sequence[str] | None = None,
        session: str | None = None,
        valid_at: datetime | None = None,
        unexpired_at: datetime | None = None,
        retired: bool = False,
        deleted: bool = False,
        limit: int | None = None,
        offset: int = 0,
        newest_first: bool = False,
    ) -> list[Memory]:
        tests = ["1" if deleted else "NOT deleted"]
        parameters: list[Any] = []
        if layers is not None:
            tests.append(f"layer {IN_LIST}")
            parameters.append(json.dumps(list(layers)))
        elif not retired:
            tests.append(f"layer != '{TRANSCRIPT}'")
        if session is not None:
            tests.append("session = ?")
            parameters.append(session)
        if valid_at is not None:
            tests.append("coalesce(time <= ?, 1) AND coalesce(valid_until > ?, 1)")
            parameters += [micros(valid_at)] * 2
        elif not retired:
            tests.append("valid_until IS NULL")
        if unexpired_at is not None:
            tests.append("coalesce(expires_at > ?, 1)")
            parameters.append(micros(unexpired_at))
        skipped = offset if where else 0  # SQLite cannot count what passes a filter.
        with self.database.read() as db:
            query, of_scopes = scopes.matching(db, within)
            cursor = db.execute(
                f"SELECT row FROM memories WHERE scope IN ({query}) AND {' AND '.join(tests)} "
                f"ORDER BY row {'DESC' * newest_first} LIMIT ? OFFSET ?",
                [
                    *of_scopes,
                    *parameters,
                    -1 if where or limit is None else limit,
                    offset - skipped,
                ],
            )
            batches = iter(lambda: [row for (row,) in cursor.fetchmany(512)], [])
            memories = (memory for batch in batches for memory in self.by_row(batch, deleted))
            passed = filter(where.matches, memories) if where else memories
            found = list(islice(passed, skipped, None if limit is None else skipped + limit))
            cursor.close()
            return found

    def changes(self, within: Members, since: int) -> Iterator[list[Entry]]:
        """Yields the rows written after version `since`, in batches. Call it in a transaction.

        A row that no search may find has no text. With a `since` of 0, it is left out.
        """
        with self.database.read() as db:
            query, parameters = scopes.matching(db, within)
            changed = f"SELECT row FROM memories WHERE scope IN ({query}) AND version > ?"
            wanted = "1" if since else rows.SEARCHABLE
            cursor = db.execute(
                f"{rows.SELECT_ENTRIES} WHERE m.row IN ({changed}) AND {wanted} ORDER BY m.row",
                [*parameters, since],
            )
        while batch := cursor.fetchmany(_BATCH):
            yield list(map(Entry._make, batch))

    def history(self, memory_id: str) -> list[Event]:
        with self.database.read() as db:
            found = db.execute(
                "SELECT h.id, m.id, event, o.value, n.value, at, speaker, role, "
                "coalesce(r.value, '') FROM memories m JOIN history h USING (row) "
                "LEFT JOIN texts o ON o.id = old_text LEFT JOIN texts n ON n.id = new_text "
                "LEFT JOIN texts r ON r.id = reason WHERE m.id = ? ORDER BY h.id",
                [memory_id],
            ).fetchall()
        return [Event(*row[:5], rows.moment(row[5]), *row[6:]) for row in found]  # type: ignore[call-arg]

    def replace_vectors(self, ids: Sequence[str], vectors: np.ndarray) -> None:
        """Stores the vectors of another encoder, and overwrites the old ones with zeros."""
        with self.database.write() as db:
            for memory_id, vector in zip(ids, vectors, strict=True):
                query = "SELECT row, vector FROM memories WHERE id = ?"
                row, old = db.execute(query, [memory_id]).fetchone()
                new = blobs.append(db, "vectors", _packed(vector))
                for table in ("memories", "history"):
                    update = f"UPDATE {table} SET vector = ? WHERE row = ? AND vector = ?"
                    db.execute(update, [new, row, old])
                blobs.blank(db, "vectors", [old])
            db.execute("UPDATE scopes SET erasures = erasures + 1")
            states.advance(db)
