"""Upgrades a store that an earlier release wrote to the present format, in one transaction."""

import json
import sqlite3
from collections.abc import Callable
from typing import Any

from lab.records import Scope, message_digest
from lab.store import blobs, scopes

_UNOWNED_CLIPS = Scope(user="events", audience=("events",))


def _from_format_1(db: sqlite3.Connection) -> None:
    for column in (
        "utc_offset INTEGER NOT NULL DEFAULT 0",
        "replaces TEXT",
        "notes TEXT",
        "digest INTEGER",
        "in_place_of INTEGER",
    ):
        db.execute(f"ALTER TABLE memories ADD COLUMN {column}")
    db.create_function("message_digest", 4, message_digest)
    db.execute(
        "UPDATE memories SET digest = message_digest(session, role, speaker, "
        "(SELECT value FROM texts WHERE texts.id = memories.text)) WHERE layer = 'episodic'"
    )
    db.execute("CREATE INDEX memories_by_digest ON memories (scope, digest) WHERE digest NOTNULL")
    _tell_replaced_from_derived(db)
    _unshare_clips(db)
    _convert_pending_turns(db)


def _tell_replaced_from_derived(db: sqlite3.Connection) -> None:
    """Format 1 listed both kinds of link as parents. A retired parent was replaced.

    It stays a parent too only if a model merged its text into the child's.
    """
    children = db.execute(
        "SELECT m.row, m.parents, m.layer, json_extract(d.value, '$.action') = 'merge' OR EXISTS "
        "(SELECT 1 FROM history h WHERE h.row = m.row AND event = 'UPDATE' AND old_text != new_text"
        ") FROM memories m LEFT JOIN texts d ON d.id = m.metadata WHERE m.parents NOTNULL"
    ).fetchall()
    retired = "SELECT 1 FROM memories WHERE id = ? AND layer = ? AND valid_until NOTNULL"
    for row, listed, layer, merged in children:
        parents = json.loads(listed)
        replaced = [key for key in parents if db.execute(retired, [key, layer]).fetchone()]
        kept = [key for key in parents if merged or key not in replaced]
        links = [json.dumps(ids) if ids else None for ids in (kept, replaced)]
        db.execute("UPDATE memories SET parents = ?, replaces = ? WHERE row = ?", [*links, row])
        unlink = f"DELETE FROM lineage WHERE child = ? AND parent NOT {blobs.IN_LIST}"
        db.execute(unlink, [row, json.dumps(kept)])


def _unshare_clips(db: sqlite3.Connection) -> None:
    """Moves video clips out of the shared events scope, where format 1 let every user see them."""
    clips = db.execute(
        "SELECT m.row FROM scopes s JOIN memories m ON m.scope = s.id JOIN texts d "
        "ON d.id = m.metadata WHERE s.user = 'events' AND s.audience = '[]' "
        "AND json_extract(d.value, '$.video_sha256') NOTNULL"
    ).fetchall()
    if clips:
        scope = scopes.scope_id(db, _UNOWNED_CLIPS)
        db.executemany("UPDATE memories SET scope = ? WHERE row = ?", [(scope, *c) for c in clips])


def _convert_pending_turns(db: sqlite3.Connection) -> None:
    """Rewrites TeleMem's pending turns as the engine's records of pending extraction."""
    turns = db.execute(
        "SELECT scope, key, t.id, t.value FROM notes n JOIN texts t ON t.id = n.value "
        "WHERE kind = 'telemem.pending.v1' ORDER BY t.id"
    ).fetchall()
    for scope, key, text_id, text in turns:
        old = json.loads(text)
        scope_user = old["dialogue"][0]["scope"][1]
        job: dict[str, Any] = {
            "key": key,
            "scope": old["dialogue"][0]["scope"],
            "user": old.get("user", ""),
            "character": "" if scope_user == "events" else scope_user,
            "prompt": old.get("prompt"),
            "procedural": old.get("procedural", False),
        }
        stand_in = [old["stand_in"]] if old.get("stand_in") else []
        job |= {"message_ids": stand_in} if stand_in else {"unwritten": old["dialogue"]}
        blobs.blank(db, "texts", [text_id])
        db.execute(
            "UPDATE notes SET kind = 'pending', value = ? "
            "WHERE scope = ? AND kind = 'telemem.pending.v1' AND key = ?",
            [blobs.append(db, "texts", json.dumps(job, ensure_ascii=False)), scope, key],
        )


def _from_format_2(db: sqlite3.Connection) -> None:
    db.execute("CREATE TABLE states (version INTEGER PRIMARY KEY, stamp INTEGER NOT NULL)")
    db.execute("INSERT INTO states SELECT value, random() FROM meta WHERE key = 'version'")
    db.execute("DELETE FROM meta WHERE key IN ('id', 'version')")


MIGRATIONS: dict[int, Callable[[sqlite3.Connection], None]] = {1: _from_format_1, 2: _from_format_2}
"""For each earlier format, the function that turns it into the next."""
