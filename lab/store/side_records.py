"""Keeps what belongs to a scope but is no memory, such as messages that await extraction."""

import json
from collections.abc import Sequence
from typing import Any

from lab.records import Scope, Selection
from lab.store import blobs, scopes
from lab.store.database import Database


class SideRecords:
    """JSON values by scope, kind and key. They are never searched, and are erased with their scope.

    They live in the SQL table `notes`.
    """

    def __init__(self, database: Database) -> None:
        self._database = database

    def put(self, scope: Scope, kind: str, key: str, value: Any, about: Sequence[str] = ()) -> None:
        """Saves a value. It is also erased with any of the memories whose ids are in `about`."""
        with self._database.write() as db:
            self.drop(scope, kind, key)
            text = blobs.append(db, "texts", json.dumps(value, ensure_ascii=False))
            row = [scopes.scope_id(db, scope), kind, key, text, json.dumps(list(about))]
            db.execute("INSERT INTO notes VALUES (?, ?, ?, ?, ?)", row)

    def get(self, scope: Scope, kind: str, key: str) -> Any:
        found = self._find(scope, "kind = ? AND key = ?", kind, key)
        return found[0][2] if found else None

    def items(self, within: Selection, kind: str) -> list[tuple[Scope, str, Any]]:
        """Gives the scope, key and value of each record of this kind, oldest first."""
        return self._find(within, "kind = ?", kind)

    def drop(self, scope: Scope, kind: str, key: str) -> None:
        with self._database.write() as db:
            query, parameters = scopes.matching(db, scope)
            these = f"FROM notes WHERE scope IN ({query}) AND kind = ? AND key = ?"
            if found := db.execute(f"SELECT value {these}", [*parameters, kind, key]).fetchone():
                blobs.blank(db, "texts", found)
                db.execute(f"DELETE {these}", [*parameters, kind, key])

    def _find(self, within: Selection, test: str, *values: str) -> list[tuple[Scope, str, Any]]:
        with self._database.read() as db:
            query, parameters = scopes.matching(db, within)
            found = db.execute(
                f"SELECT key, t.value, {scopes.COLUMNS} FROM notes n "
                "CROSS JOIN scopes s ON s.id = n.scope CROSS JOIN texts t ON t.id = n.value "
                f"WHERE n.scope IN ({query}) AND {test} ORDER BY t.id",
                [*parameters, *values],
            ).fetchall()
        return [(scopes.to_scope(*scope), key, json.loads(value)) for key, value, *scope in found]
