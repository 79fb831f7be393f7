"""Connections to SQLite that open when they are used, and are closed before the process forks.

A child must neither use nor close a connection that its parent opened. Even a new connection is
unsafe beside an inherited one, since SQLite would believe that the child holds the parent's locks.
"""

import concurrent.futures.thread  # noqa: F401
import logging  # noqa: F401
import os
import sqlite3
import weakref
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from lab.errors import StoreError
from lab.locks import at_fork, thread_lock

FORK_WAIT_SECONDS = 30
"""How long a fork waits for another thread's transaction to end."""
_SETTINGS = (
    *("synchronous=FULL", "fullfsync=ON", "secure_delete=ON"),
    *("journal_size_limit=67108864", "cache_size=-8192"),
)

_opening = thread_lock()
_opened: "weakref.WeakSet[Connection]" = weakref.WeakSet()
_held_for_fork = ExitStack()


class _Sqlite(sqlite3.Connection):
    """Knows its cursors. One that a traceback keeps half read would pin an old state for good."""

    cursors: "weakref.WeakSet[sqlite3.Cursor]"

    def execute(self, sql: str, parameters: Any = (), /) -> sqlite3.Cursor:
        cursor = self.cursor()
        self.cursors.add(cursor)
        return cursor.execute(sql, parameters)

    def close_cursors(self) -> None:
        for cursor in list(self.cursors):
            cursor.close()

    def close(self) -> None:
        self.close_cursors()
        super().close()


class Connection:
    """One connection to a store's file, or to a store in memory. Hold `lock` while using it."""

    def __init__(self, path: Path | None, busy_seconds: float) -> None:
        self.path = path
        self.lock = thread_lock()
        self.in_use = False
        self.is_durable: bool | None = True
        """Whether a commit waits for the disk. It is None while that is being changed."""
        self._busy_seconds = busy_seconds
        self._db: _Sqlite | None = None
        self._process = 0
        self._files: list[int | None] = []

    def open(self, create: bool = False) -> sqlite3.Connection:
        """Gives the SQLite connection, after opening it if it is closed."""
        if self._db is not None and not self._is_inherited():
            return self._db
        with _opening:
            if any(other.path == self.path and other._is_inherited() for other in _opened):
                raise StoreError(
                    f"This process was forked while {self.path} was in use, so it cannot use that "
                    "store safely. Fork outside any transaction or search, or open the store only "
                    "after forking. With uWSGI, set lazy-apps."
                )
            close_stale(self.path)
            _opened.difference_update([other for other in _opened if other._db is None])
            target = f"{self.path.as_uri()}?mode=rw{'c' * create}" if self.path else ":memory:"
            db = sqlite3.connect(
                target, 30, isolation_level=None, check_same_thread=False, factory=_Sqlite, uri=True
            )
            db.cursors = weakref.WeakSet()
            _opened.add(self)
            try:
                for setting in (*_SETTINGS, f"busy_timeout={self._busy_seconds * 1000:.0f}"):
                    db.execute(f"PRAGMA {setting}")
                self.note_files()
            except BaseException:
                db.close()
                raise
            self._db, self._process, self.is_durable = db, os.getpid(), True
        return db

    def _is_inherited(self) -> bool:
        return bool(self.path) and self._db is not None and self._process != os.getpid()

    def note_files(self) -> None:
        """Remembers which files on the disk the store's names stand for."""
        self._files = list(self._inodes())

    def has_lost_its_files(self) -> bool:
        """Is true if the file or its log was removed or replaced while this connection was open.

        The log is removed when another process takes itself for the last user. It does so after
        this process has opened the file by other means, as `shutil.copy` does, because closing
        that file cancels the locks of the whole process.
        """
        return self._db is not None and self._files != list(self._inodes())

    def _inodes(self) -> Iterator[int | None]:
        for name in (f"{self.path}", f"{self.path}-wal") if self.path else ():
            try:
                yield os.stat(name).st_ino  # noqa: PTH116
            except FileNotFoundError:
                yield None

    def close_cursors(self) -> None:
        if self._db is not None and not self._is_inherited():
            self._db.close_cursors()

    def close(self) -> None:
        with self.lock:
            if self._db is not None and not self._is_inherited():
                db, self._db = self._db, None
                db.close()


def close_stale(path: Path | None) -> None:
    """Closes this process's connections that have lost the files at `path`.

    All go before any opens again, because a new one would share their map of the old log.
    """
    with _opening:
        for connection in list(_opened):
            if connection.path == path and connection.has_lost_its_files():
                connection.close()


def _before_fork() -> None:
    _opening.acquire()
    _held_for_fork.callback(_opening.release)
    for connection in list(_opened):
        if connection._db is not None and connection.lock.acquire(timeout=FORK_WAIT_SECONDS):
            _held_for_fork.callback(connection.lock.release)
            if connection.path and not connection.in_use:
                with suppress(sqlite3.Error):
                    connection.close()


def _after_fork() -> None:
    _held_for_fork.pop_all().close()


def _after_fork_in_child() -> None:
    _after_fork()
    for connection in list(_opened):
        if connection._is_inherited():
            import ctypes

            # It is leaked on purpose, so that not even the end of the interpreter closes it.
            ctypes.pythonapi.Py_IncRef(ctypes.py_object(connection))


# Handlers run in the reverse order of their registration. Those of `logging` and of thread pools
# take locks that a transaction may need in order to end, so both are imported above.
at_fork(before=_before_fork, after_in_parent=_after_fork, after_in_child=_after_fork_in_child)
