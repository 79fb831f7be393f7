"""Keeps an index for each selection of scopes in step with the store."""

import weakref
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from typing import Any, NamedTuple

import numpy as np

from lab.engine.saved_views import SavedViews, View
from lab.errors import StoreError
from lab.index.collection import Collection
from lab.locks import thread_lock
from lab.records import Memory, Selection
from lab.store import scopes, states
from lab.store.memories import Store
from lab.store.scopes import Members, ScopeIds
from lab.store.states import State

SAVE_FROM = 2_000
"""An index is saved once this many of its memories are in no snapshot. Fewer rebuild quickly."""
SHARE_FROM = 256
"""Selections that have this many memories in common start from copies of one index of them."""
_MOST_VIEWS = 2_000
_SPARE_ROWS, _ROWS_PER_STORED_ROW, _MOST_ROWS = 5_000, 3, 1_500_000


class _Key(NamedTuple):
    members: Members
    writing: bool
    """A write has indexes of its own, so that no search sees it early or has to wait for it."""


class Views:
    """Holds an index for each selection of scopes, so that no other text affects its scores.

    Together they hold at most a few times the store's rows. The least recently used go first.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self._views: dict[_Key, View] = {}
        self._saved = SavedViews(store)
        self._locks: weakref.WeakValueDictionary[_Key, Any] = weakref.WeakValueDictionary()
        self._making_lock = thread_lock()

    def _key(self, within: Selection) -> _Key:
        return _Key(scopes.members(within), self._store.database.is_writing)

    def lock(self, within: Selection) -> AbstractContextManager[Any]:
        """Gives the lock that keeps other threads from changing the selection's index.

        Take it inside a transaction, before the first query. No other thread can then have taken
        the index past the state that this one sees.
        """
        return self._lock_of(self._key(within))

    def _lock_of(self, key: _Key) -> AbstractContextManager[Any]:
        with self._making_lock:
            return self._locks.get(key) or self._locks.setdefault(key, thread_lock())

    def get(self, within: Selection) -> tuple[Collection, Callable[[np.ndarray], list[Memory]]]:
        """Gives the selection's index, and a function that reads the memories at its positions.

        Both are valid only while the caller holds its transaction and the selection's `lock`.
        """
        collection = self._current(self._key(within)).collection
        row_at = collection["row"]
        read: dict[int, Memory] = {}

        def fetch(positions: np.ndarray) -> list[Memory]:
            rows = row_at[positions].tolist()
            if unread := list(set(rows) - read.keys()):
                read.update(zip(unread, self._store.by_row(unread), strict=True))
            return [read[row] for row in rows]

        return collection, fetch

    def _current(self, key: _Key) -> View:
        state = self._store.state
        view = self._views.pop(key, None)  # It is put back only once it is whole again.
        if view is None or view.state != state:
            erasures = self._erasures(key)
            view = view and self._caught_up(view, key, state, erasures)
            view = view or self._start(key, state, erasures)
        self._views[key] = view
        return view

    def _erasures(self, key: _Key) -> dict[int, int]:
        with self._store.database.read() as db:
            return scopes.erasures(db, key.members)

    def _caught_up(
        self, view: View, key: _Key, state: State, erasures: dict[int, int]
    ) -> View | None:
        """Gives the view with the later writes in it, or None if it must be built again."""
        with self._store.database.read() as db:
            if not (states.has_been(db, view.state) and view.erasures.items() <= erasures.items()):
                return None
        if not view.collection.size:
            return None  # It does not know the size of the vectors yet.
        view.unsaved += self._read_into(view.collection, key.members, view.state.version)
        view.state, view.erasures = state, erasures
        return None if view.collection.is_worn else view

    def _start(self, key: _Key, state: State, erasures: dict[int, int]) -> View:
        """Makes a view from its file, from a copy of the part that it shares, or from nothing."""
        self._make_room()
        if saved := self._saved.load(key.members):
            if view := self._caught_up(saved, key, state, erasures):
                return view
            self._saved.remove(key.members)
        collection, unread = Collection(self._store.database.get("dimensions") or 1), set(erasures)
        if base_key := self._base(key, unread):
            with self._lock_of(base_key):
                base = self._current(base_key)
                if base.erasures.keys() <= unread:
                    unread -= base.erasures.keys()
                    collection = base.collection.copy()
        unsaved = self._read_into(collection, (ScopeIds(unread),), 0)
        return View(collection, state, erasures, unsaved)

    def _read_into(self, collection: Collection, members: Members, since: int) -> int:
        count = 0
        for entries in self._store.changes(members, since):
            collection.put(entries)
            count += len(entries)
        return count

    def _base(self, key: _Key, scope_ids: set[int]) -> _Key | None:
        """Finds scopes that another selection has too, and that hold most of this one's rows."""
        bases: dict[ScopeIds, _Key] = {}
        for other, view in self._views.copy().items():
            if other.writing == key.writing and view.collection.size >= SHARE_FROM:
                common = ScopeIds(view.erasures.keys() & scope_ids)
                if len(common) == len(view.erasures):
                    bases[common] = other
                elif common and key.members != (common,):
                    bases.setdefault(common, key._replace(members=(common,)))
        if not bases:
            return None
        counts = {common: self._store.count((common,)) for common in bases}
        largest = max(counts, key=counts.__getitem__)
        is_enough = counts[largest] >= max(SHARE_FROM, self._store.count(key.members) / 2)
        return bases[largest] if is_enough else None

    def _make_room(self) -> None:
        views = self._views.copy()
        most = min(_SPARE_ROWS + _ROWS_PER_STORED_ROW * self._store.last_row, _MOST_ROWS)
        count, rows = len(views), sum(view.collection.size for view in views.values())
        for key, view in views.items():
            if count < _MOST_VIEWS and (rows <= most or count == 1):
                break
            self._views.pop(key, None)
            count, rows = count - 1, rows - view.collection.size

    def save_if_grown(self, within: Selection) -> None:
        """Saves the selection's index if it has grown by a tenth, and by `SAVE_FROM` memories."""
        view = self._views.get(key := self._key(within))
        if view and view.unsaved >= max(SAVE_FROM, view.collection.size / 10):
            self._save(key)

    def close(self) -> None:
        """Saves each index that has `SAVE_FROM` unsaved memories, and lets go of all."""
        for key, view in self._views.copy().items():
            if view.unsaved >= SAVE_FROM:
                self._save(key)
        self._views.clear()

    def _save(self, key: _Key) -> None:
        database = self._store.database
        if not database.path or database.in_transaction:
            return
        # The write lock keeps an erasure from passing between the check and the file. A snapshot
        # only saves time, so a busy store or a full disk is no reason to fail the caller.
        with suppress(OSError, StoreError), database.write_if_free(), self._lock_of(key):
            view = self._views.pop(key, None)
            if view := view and self._caught_up(view, key, self._store.state, self._erasures(key)):
                view.unsaved, self._views[key] = 0, view
                self._saved.save(key.members, view)

    def forget(self, scope_ids: set[int]) -> None:
        """Removes every index, in memory or on disk, that has read any of these scopes."""
        for key, view in self._views.copy().items():
            if scope_ids & view.erasures.keys():
                self._views.pop(key, None)
        self._saved.forget(scope_ids)
