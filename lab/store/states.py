"""Names each state of a store, so that what was derived from one can prove where it belongs.

A count of writes is not enough. A store that was restored from a backup, or a write that was rolled
back, reaches the same count again with other content. So each write also draws a random stamp.
"""

import secrets
import sqlite3
from typing import NamedTuple


class State(NamedTuple):
    """The store as one write left it."""

    version: int
    """Rises with each change to the memories."""
    stamp: int


def advance(db: sqlite3.Connection) -> int:
    """Begins a new state, and gives its version."""
    return (
        db.execute("INSERT INTO states (stamp) VALUES (?)", [secrets.randbits(63)]).lastrowid or 0
    )


def current(db: sqlite3.Connection) -> State:
    return State(*db.execute("SELECT * FROM states ORDER BY version DESC LIMIT 1").fetchone())


def has_been(db: sqlite3.Connection, state: State) -> bool:
    """Is true if the store is in this state, or has come from it."""
    query = "SELECT 1 FROM states WHERE version = ? AND stamp = ?"
    return db.execute(query, state).fetchone() is not None
