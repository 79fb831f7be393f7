"""The transactions on a store's SQLite file: who waits for whom, and what is durable when."""

import sqlite3
import threading
from collections.abc import Generator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lab.errors import InputError, StoreError, unwritable
from lab.locks import attempts, file_lock, interrupt_safe, thread_lock
from lab.store import connections, formats
from lab.store.connections import Connection

BUSY_SECONDS = 120
"""How long a writer waits for another."""
_SQLITE_WAIT_SECONDS = 0.05
"""SQLite cannot be interrupted while it waits, so a writer has it wait briefly and tries again."""


@dataclass
class _Transaction:
    connection: Connection
    writing: bool
    meta: dict[str, Any] | None = None
    """The `meta` table, once a read has seen it."""


class _ThisThread(threading.local):
    transaction: _Transaction | None = None


class Database:
    """A store's file, which threads, processes and forked children may share.

    Writers take turns. Each reader has a connection of its own, so it waits for nobody. A store in
    memory has only one connection, and its readers take turns with its writers.
    """

    def __init__(self, path: Path | None) -> None:
        self.path = path and path.resolve()
        self._writer = Connection(self.path, _SQLITE_WAIT_SECONDS)
        self._waiting_writers = thread_lock()  # Threads queue here, since a file lock is polled.
        self._readers: list[Connection] = []
        self._idle: list[Connection] = []
        self._thread = _ThisThread()
        self._translated = _Translated(self.path)
        self._is_closed = False
        try:
            self._prepare()
        except BaseException:
            self.close()
            raise

    def _prepare(self) -> None:
        """Creates the store if it is new, and upgrades it if it is old."""
        if self.path:
            try:
                self.path.parent.mkdir(parents=True, exist_ok=True)
                self._lock_file().open("ab").close()
            except OSError as error:
                raise unwritable(self.path.parent, error) from error
        connection = self._reader()
        with self._translated, connection.lock:
            db = connection.open(create=True)
            if not formats.is_ready(db, self.path):
                with self._turn(BUSY_SECONDS):
                    formats.make_ready(db, self.path)
                connection.note_files()
        self._idle.append(connection)

    @property
    def index_folder(self) -> Path | None:
        """The folder of the saved indexes."""
        return self.path and Path(f"{self.path}.index")

    @property
    def is_writing(self) -> bool:
        """Whether this thread is inside a write, and so sees what is not yet committed."""
        return bool((transaction := self._thread.transaction) and transaction.writing)

    @property
    def in_transaction(self) -> bool:
        """Whether this thread is inside a read or a write."""
        return self._thread.transaction is not None

    def read(self) -> AbstractContextManager[sqlite3.Connection]:
        """Opens a transaction that sees the store as it is at the transaction's first query."""
        if transaction := self._thread.transaction:
            return _Translated(self.path, transaction.connection.open())
        return self._transaction(writing=False)

    def write(self) -> AbstractContextManager[sqlite3.Connection]:
        """Opens an atomic transaction, which is on disk when the outermost block ends."""
        if transaction := self._thread.transaction:
            return self._savepoint(transaction)
        return self._transaction(writing=True)

    def write_if_free(self) -> AbstractContextManager[sqlite3.Connection]:
        """Opens a write that can be done without. It waits neither for writers nor for the disk."""
        return self.write() if self.in_transaction else self._transaction(True, urgent=False)

    @interrupt_safe
    def _transaction(
        self, writing: bool, urgent: bool = True
    ) -> Generator[sqlite3.Connection, None, None]:
        connection = self._writer if writing else self._reader()
        seconds = BUSY_SECONDS if urgent else 0
        with (
            self._waiting_writers if writing and urgent else nullcontext(),
            self._turn(seconds) if writing else nullcontext(),
            self._using(connection) as db,
        ):
            try:
                self._thread.transaction = _Transaction(connection, writing)
                with db:
                    if writing:
                        _set_durable(connection, urgent)
                    _execute_when_free(db, "BEGIN IMMEDIATE" if writing else "BEGIN", seconds)
                    yield db
                    connection.open()  # It refuses in a child that was forked inside the block.
            finally:
                self._thread.transaction = None
            if writing and connection.has_lost_its_files():
                raise sqlite3.OperationalError("its files were removed during this write")

    @interrupt_safe
    def _using(self, connection: Connection) -> Generator[sqlite3.Connection, None, None]:
        """Holds a connection for this thread, and leaves it clean however the block ends."""
        with self._translated:
            if connection.has_lost_its_files():
                connections.close_stale(self.path)
            with connection.lock:
                if self._is_closed:
                    raise sqlite3.ProgrammingError("it is closed")
                try:
                    connection.in_use = True
                    yield connection.open()
                except BaseException:
                    connection.close_cursors()
                    raise
                finally:
                    connection.in_use = False
                    if connection is not self._writer:
                        self._idle.append(connection)

    @interrupt_safe
    def _savepoint(self, outer: _Transaction) -> Generator[sqlite3.Connection, None, None]:
        db = outer.connection.open()
        if not (outer.writing and db.in_transaction):
            raise StoreError("Cannot write inside a search, or after a write that failed.")
        with self._translated:
            db.execute("SAVEPOINT nested")
            try:
                yield db
            except BaseException:
                if db.in_transaction:  # On a full disk, SQLite may have rolled back by itself.
                    db.execute("ROLLBACK TO nested")
                raise
            finally:
                if db.in_transaction:
                    db.execute("RELEASE nested")

    def _reader(self) -> Connection:
        if not self.path:
            return self._writer
        try:
            return self._idle.pop()
        except IndexError:
            self._readers.append(connection := Connection(self.path, BUSY_SECONDS))
            return connection

    def _lock_file(self) -> Path:
        return Path(f"{self.path}.lock")

    def _turn(self, seconds: float) -> AbstractContextManager[None]:
        """Waits for this writer's turn.

        SQLite's own lock does not cover checkpoints, and before version 3.51.3 one that races with
        another process's write can lose that write. This lock covers both.
        """
        return file_lock(self._lock_file(), seconds) if self.path else nullcontext()

    @interrupt_safe
    def alone(self) -> Generator[sqlite3.Connection, None, None]:
        """Keeps writers out, and gives a connection for what cannot run inside a transaction."""
        if self.in_transaction:
            raise StoreError("Erase or restore outside a transaction, which pins the old content.")
        with self._waiting_writers, self._turn(BUSY_SECONDS), self._using(self._writer) as db:
            _set_durable(self._writer, True)
            yield db

    def get(self, key: str) -> Any:
        """Gives a value of the `meta` table, or None."""
        transaction = self._thread.transaction
        if transaction and transaction.meta:
            return transaction.meta.get(key)
        with self.read() as db:
            meta = dict(db.execute("SELECT key, value FROM meta"))
        if transaction and not transaction.writing:
            transaction.meta = meta
        return meta.get(key)

    def set(self, key: str, value: str | int) -> None:
        """Saves a value in the `meta` table."""
        with self.write() as db:
            db.execute("INSERT OR REPLACE INTO meta VALUES (?, ?)", [key, value])

    def size(self) -> int:
        with self.read() as db:
            query = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
            return int(db.execute(query).fetchone()[0])

    def scrub(self, rewrite: bool = True) -> None:
        """Empties the write-ahead log of old pages, after rewriting the whole file if asked."""
        with self.alone() as db:
            if rewrite:
                _execute_when_free(db, "VACUUM", BUSY_SECONDS)
            for _ in attempts(BUSY_SECONDS):
                if not db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                    return
        raise StoreError(
            f"The memories are erased, but another process is holding {self.path}-wal, "
            "which may have copies of them. Erase again when it has finished."
        )

    def close(self) -> None:
        self._is_closed = True
        for connection in (*self._readers, self._writer):
            connection.close()


def _set_durable(connection: Connection, durable: bool) -> None:
    if connection.is_durable is not durable:
        connection.is_durable = None
        connection.open().execute(f"PRAGMA synchronous={'FULL' if durable else 'NORMAL'}")
        connection.is_durable = durable


def _execute_when_free(db: sqlite3.Connection, statement: str, seconds: float) -> None:
    """Waits for a writer that takes no turn, such as SQLite's shell."""
    for _ in attempts(seconds):
        try:
            db.execute(statement)
            return
        except sqlite3.OperationalError as error:
            if not error.sqlite_errorname.startswith("SQLITE_BUSY"):
                raise
    raise sqlite3.OperationalError(f"another program has kept it locked for {seconds:g} seconds")


@dataclass(frozen=True, slots=True)
class _Translated:
    """Turns SQLite's errors into lab's own."""

    path: Path | None
    db: Any = None

    def __enter__(self) -> Any:
        return self.db

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        if isinstance(error, UnicodeEncodeError):
            raise InputError(
                f"{error.object[error.start : error.end]!a} is half of a surrogate pair, not a "
                "character. Decode the text as UTF-8."
            ) from None
        if isinstance(error, sqlite3.Error):
            raise StoreError(
                f"The store {self.path or 'in memory'} cannot be used: {error}. Earlier writes are "
                "kept. Check that it is open, that its disk has room, and that you may write there."
            ) from error
