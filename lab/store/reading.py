"""Opens a store for reading only, which neither creates it nor upgrades its format."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from lab.errors import InputError, StoreError
from lab.store import formats
from lab.store.database import Database


def _connect(path: Path) -> closing[sqlite3.Connection]:
    """A connection in read-only mode would leave SQLite's log files behind. This one tidies up."""
    return closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=rw", uri=True))


def is_store(path: Path) -> bool:
    """Tells whether a file is one of lab's stores, of any format.

    It asks SQLite, since opening the file by other means would cancel this process's locks on it.
    """
    if not path.is_file():
        return False
    try:
        with _connect(path) as db:
            return db.execute("PRAGMA application_id").fetchone()[0] == formats.APPLICATION_ID
    except sqlite3.Error:
        return False


def is_ready(path: Path) -> bool:
    """Tells whether opening a store leaves its file as it is. Any other file is refused.

    That is not so for a store of an earlier format, or for a backup.
    """
    if not path.is_file():
        raise InputError(f"There is no store at {path}. Give the path of its SQLite file.")
    try:
        with _connect(path) as db:
            if formats.format_of(db, path):
                return formats.is_ready(db, path)
    except sqlite3.Error as error:
        raise StoreError(f"{path} cannot be read as a store: {error}.") from error
    raise InputError(f"{path} is empty. Give the path of a store's SQLite file.")


def copy_into(path: Path, database: Database) -> None:
    """Fills a database in memory with a store's content, in the present format."""
    with database.alone() as db, _connect(path) as saved:
        saved.backup(db)
        formats.make_ready(db, path)


@contextmanager
def reading(path: Path) -> Iterator[Database]:
    """Opens a store that exists. One that opening would change is read from a copy in memory."""
    with closing(Database(path if is_ready(path) else None)) as database:
        if not database.path:
            copy_into(path, database)
        yield database


def namespaces_in(path: Path) -> set[str]:
    """Gives the namespaces that a store holds."""
    with reading(path) as database, database.read() as db:
        return {name for (name,) in db.execute("SELECT DISTINCT namespace FROM scopes")}
