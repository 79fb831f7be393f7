"""Tells which format a SQLite file has, and brings a new or an old one to the present format."""

import sqlite3
from pathlib import Path

from lab.errors import StoreError
from lab.store import states
from lab.store.migrations import MIGRATIONS

FORMAT_VERSION = 3
APPLICATION_ID = int.from_bytes(b"mlab")


def format_of(db: sqlite3.Connection, path: Path | None) -> int:
    """Gives the store's format, or 0 for an empty file. Any other file is refused."""
    tables, application, version = db.execute(
        "SELECT (SELECT count(*) FROM sqlite_master), application_id, user_version "
        "FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if not tables:
        return 0
    if application != APPLICATION_ID:
        raise StoreError(
            f"{path} is another program's database. Choose another path, or, if TeleMem "
            "or Extremis wrote it, copy its memories with `lab import`."
        )
    if version not in (*MIGRATIONS, FORMAT_VERSION):
        raise StoreError(
            f"{path} has store format {version}, and this release reads formats up to "
            f"{FORMAT_VERSION}. Upgrade memory-lab."
        )
    return int(version)


def is_ready(db: sqlite3.Connection, path: Path | None) -> bool:
    """Is true for a store that has the present format and a write-ahead log."""
    is_current = format_of(db, path) == FORMAT_VERSION
    return is_current and db.execute("PRAGMA journal_mode").fetchone()[0] == "wal"


def make_ready(db: sqlite3.Connection, path: Path | None) -> None:
    """Creates or upgrades the store in one transaction. No other process may be doing the same."""
    version = format_of(db, path)
    db.execute("PRAGMA journal_mode=WAL")
    with db:
        if version:
            db.execute("BEGIN IMMEDIATE")
            for old in range(version, FORMAT_VERSION):
                MIGRATIONS[old](db)
        else:
            schema = Path(__file__).with_name("schema.sql").read_text(encoding="utf-8")
            db.executescript(f"BEGIN IMMEDIATE; {schema} PRAGMA application_id={APPLICATION_ID};")
            states.advance(db)
        db.execute(f"PRAGMA user_version={FORMAT_VERSION}")
