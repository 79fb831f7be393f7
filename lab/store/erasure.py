"""Erases memories, which is the only way in which their text leaves the store's files."""

import json
import secrets
import sqlite3
from collections.abc import Sequence

from lab.records import Memory, Selection
from lab.store import blobs, rows, scopes, states
from lab.store.blobs import IN_LIST
from lab.store.database import Database

_SMALL_FILE = 8 << 20


def erase(
    db: sqlite3.Connection, within: Selection, ids: Sequence[str] | None
) -> tuple[list[Memory], set[int]]:
    """Removes memories with their descendants, history and side records.

    It gives the erased memories, and the ids of the scopes that were affected.
    """
    query, parameters = scopes.matching(db, within)
    whole = [] if ids is not None else [scope for (scope,) in db.execute(query, parameters)]
    seeds = f"scope IN ({query})" if ids is None else f"+scope IN ({query}) AND id {IN_LIST}"
    doomed = db.execute(
        f"WITH RECURSIVE doomed AS (SELECT row, id, scope FROM memories WHERE {seeds} UNION "
        "SELECT m.row, m.id, m.scope FROM doomed d JOIN lineage l ON l.parent = d.id "
        "JOIN memories m ON m.row = l.child) SELECT * FROM doomed",
        parameters if ids is None else [*parameters, json.dumps(ids)],
    ).fetchall()
    numbers = [json.dumps([row for row, _, _ in doomed])]
    touched = {scope for _, _, scope in doomed}.union(whole)
    found = db.execute(f"{rows.SELECT} WHERE m.row {IN_LIST} ORDER BY m.row", numbers)
    erased = [rows.to_memory(row) for row in found]

    parts = "vector, old_text, new_text, metadata, reason"
    history = db.execute(f"SELECT {parts} FROM history WHERE row {IN_LIST}", numbers).fetchall()
    blobs.blank(db, "vectors", (row[0] for row in history))
    blobs.blank(db, "texts", (text for row in history for text in row[1:]))
    for table, column in (("history", "row"), ("lineage", "child"), ("memories", "row")):
        db.execute(f"DELETE FROM {table} WHERE {column} {IN_LIST}", numbers)

    side_records = (
        f"FROM notes WHERE scope {IN_LIST} OR (about != '[]' AND "
        f"EXISTS (SELECT 1 FROM json_each(about) WHERE value {IN_LIST}))"
    )
    targets = [json.dumps(whole), json.dumps([memory.id for memory in erased])]
    blobs.blank(
        db, "texts", [text for (text,) in db.execute(f"SELECT value {side_records}", targets)]
    )
    db.execute(f"DELETE {side_records}", targets)

    bump = f"UPDATE scopes SET erasures = erasures + 1 WHERE id {IN_LIST}"
    db.execute(bump, [json.dumps(sorted(touched))])
    db.execute(f"DELETE FROM scopes WHERE id {IN_LIST}", targets[:1])
    db.execute(f"DELETE FROM readers WHERE scope {IN_LIST}", targets[:1])
    states.advance(db)
    note_unscrubbed(db)
    return erased, touched


def note_unscrubbed(db: sqlite3.Connection) -> None:
    """Notes that old pages hold erased text, so that a crash cannot make the store forget it."""
    db.execute("INSERT OR REPLACE INTO meta VALUES ('unscrubbed', ?)", [secrets.randbits(63)])


def finish_scrubbing(database: Database) -> None:
    """Does the scrubbing of an erasure that was interrupted, if there is one."""
    if database.get("unscrubbed") is not None:
        scrub(database)


def scrub(database: Database) -> None:
    """Empties the write-ahead log, and rewrites a file that is small or a quarter zeros."""
    size, due = database.size(), database.get("unscrubbed")
    rewrite = size < _SMALL_FILE or (database.get("blanked") or 0) > size / 4
    if rewrite:
        with database.write() as db:
            blobs.drop_blanks(db)
    database.scrub(rewrite)
    with database.write() as db:
        db.execute("DELETE FROM meta WHERE key = 'unscrubbed' AND value = ?", [due])
