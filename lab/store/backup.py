"""Copies a store while it is in use, to make a backup or to restore one."""

import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from lab.errors import InputError, StoreError
from lab.files import replacing
from lab.store import formats
from lab.store.database import Database


def backup(store: str | os.PathLike[str], copy: str | os.PathLike[str]) -> None:
    """Writes one whole state of a store to a new file. Other processes may go on writing.

    Args:
        store: The store's SQLite file.
        copy: The file to write. It must not exist yet.
    """
    source, target = _existing(store), Path(copy).expanduser()
    if target.exists():
        raise InputError(f"{target} exists already. Give another name, or remove that file.")
    with (
        closing(Database(source)) as database,
        database.read() as db,
        replacing(target) as draft,
        closing(sqlite3.connect(draft)) as written,
    ):
        db.backup(written)
        written.execute("PRAGMA journal_mode=DELETE")  # The copy stays one file, even when read.


def restore_backup(copy: str | os.PathLike[str], store: str | os.PathLike[str]) -> None:
    """Puts a store back as a backup holds it. All that was written since then is lost.

    Processes that have the store open see the restored content from their next call.

    Args:
        copy: The backup, which is left as it is.
        store: The store's SQLite file. It is created if it is missing.
    """
    source, target = _existing(copy), Path(store).expanduser().resolve()
    if source == target:
        raise InputError(f"{source} is both the backup and the store. Give two files.")
    with closing(sqlite3.connect(f"{source.as_uri()}?mode=ro", uri=True)) as saved:
        _check(saved, source)
        with closing(_opened(target)) as database:
            with database.alone() as db:
                saved.backup(db)
                formats.make_ready(db, target)
                if database.index_folder and database.index_folder.exists():
                    shutil.rmtree(database.index_folder)
            database.scrub(rewrite=False)


def _opened(store: Path) -> Database:
    try:
        return Database(store)
    except StoreError as error:
        raise StoreError(
            f"Nothing was restored. If {store} is damaged, stop the programs that use it, move it "
            f"away together with its -wal and -shm files, and restore again. {error}"
        ) from error


def _existing(path: str | os.PathLike[str]) -> Path:
    if not (file := Path(path).expanduser()).is_file():
        raise InputError(f"{file} is not a file. Give a store's SQLite file.")
    return file.resolve()


def _check(saved: sqlite3.Connection, source: Path) -> None:
    """Refuses a file that is no whole store, before anything is overwritten with it."""
    try:
        is_store = formats.format_of(saved, source)
        problem = saved.execute("PRAGMA quick_check").fetchone()[0] if is_store else "it is empty"
    except sqlite3.Error as error:
        problem = str(error)
    if problem != "ok":
        raise StoreError(f"{source} is no usable backup: {problem}. The store is unchanged.")
