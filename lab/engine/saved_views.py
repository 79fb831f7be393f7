"""The folder of a store's saved indexes: which file belongs to which selection, and which may stay.

Only call `save` and `forget` inside a write, so that the two never overlap.
"""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lab.index import snapshot
from lab.index.collection import Collection
from lab.store import states
from lab.store.memories import Store
from lab.store.scopes import Members
from lab.store.states import State

_ROWS_PER_STORED_ROW = 2


@dataclass
class View:
    """The index of one selection, with the proof of what it has read."""

    collection: Collection
    state: State
    """The state of the store that it shows."""
    erasures: dict[int, int]
    """For each scope that it has read, how often that scope had been erased from."""
    unsaved: int = 0


class SavedViews:
    """Keeps the files to twice the store's rows, by removing those that were written first."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._folder = store.database.index_folder

    def _path(self, members: Members) -> Path | None:
        name = hashlib.sha256(repr(members).encode()).hexdigest()[:32]
        return self._folder / f"{name}.arrays" if self._folder else None

    def load(self, members: Members) -> View | None:
        """Gives the selection's saved view. The caller must check its state against the store's."""
        if not ((path := self._path(members)) and (loaded := snapshot.load(path))):
            return None
        collection, header = loaded
        return View(collection, State(*header["state"]), dict(header["erasures"]))

    def save(self, members: Members, view: View) -> None:
        if not (path := self._path(members)):
            return
        size = view.collection.size
        room = _ROWS_PER_STORED_ROW * self._store.last_row - size
        for other, header in self._usable():
            if other != path and (room := room - header["size"]) < 0:
                other.unlink(missing_ok=True)
        header = {"state": view.state, "erasures": list(view.erasures.items()), "size": size}
        snapshot.save(path, view.collection, header)

    def remove(self, members: Members) -> None:
        if path := self._path(members):
            path.unlink(missing_ok=True)

    def forget(self, scope_ids: set[int]) -> None:
        """Removes each file that has read any of these scopes."""
        for path, header in self._usable():
            if scope_ids & dict(header["erasures"]).keys():
                path.unlink(missing_ok=True)

    def _usable(self) -> list[tuple[Path, dict[str, Any]]]:
        """Gives the files of this store's own past with their headers, the newest first.

        It removes all others: drafts, damaged files, and those from before a backup was restored.
        """
        found = []
        with self._store.database.read() as db:
            for path in list(self._folder.glob("*")) if self._folder else ():
                header = snapshot.read_header(path) if path.suffix == ".arrays" else None
                if header and states.has_been(db, State(*header["state"])):
                    found.append((path, header))
                else:
                    path.unlink(missing_ok=True)
        return sorted(found, key=lambda file: -file[1]["state"][0])
