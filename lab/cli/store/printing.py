"""Prints a store's memories, so that no text of theirs can steer a terminal or a spreadsheet."""

import json
import sys
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any

import pandas as pd
from tabulate import tabulate

from lab.engine import Engine
from lab.records import TRANSCRIPT, Memory, Scope
from lab.report.formatting import shorten, visible
from lab.report.table.frame import Table

_TEXT_CHARS = 80
_COLUMNS = (
    *("id", "state", "time", "namespace", "user_id", "agent_id", "run_id", "audience", "layer"),
    *("session", "speaker", "role", "text"),
)
_SHOWN = ("score", "id", "state", "time", "user_id", "speaker", "role", "text")


def fields(memory: Memory, now: datetime) -> dict[str, Any]:
    """Gives the values of `_COLUMNS`."""
    values = (
        *(memory.id, _state(memory, now), _time(memory.time), *memory.scope[:4]),
        *(", ".join(memory.scope.audience), memory.layer, memory.session),
        *(memory.speaker, memory.role, memory.text),
    )
    return dict(zip(_COLUMNS, values, strict=True))


def _state(memory: Memory, now: datetime) -> str:
    if memory.valid_until:
        return "retired"
    if memory.expires_at and memory.expires_at <= now:
        return "expired"
    return TRANSCRIPT if memory.layer == TRANSCRIPT else "live"


def _time(moment: datetime | None) -> str:
    return moment.isoformat(" ", "seconds") if moment else ""


def print_rows(rows: Sequence[dict[str, Any]], csv: bool) -> None:
    """Prints rows of `fields` in full as CSV, or else one short line for each."""
    if csv:
        text = Table.of(pd.DataFrame(rows, columns=list(rows[0] if rows else _COLUMNS))).to_csv()
        sys.stdout.buffer.write((visible(text) if sys.stdout.isatty() else text).encode())
    elif rows:
        names = [name for name in _SHOWN if any(row.get(name, "") != "" for row in rows)]
        if any(row["namespace"] != Scope().namespace for row in rows):
            names.insert(names.index("state") + 1, "namespace")
        print(_grid(([row[name] for name in names] for row in rows), names))
    else:
        print("Nothing matches.")


def _grid(rows: Iterable[Sequence[Any]], names: Sequence[str] = ()) -> str:
    cells = [[shorten(value, _TEXT_CHARS) for value in row] for row in rows]
    return tabulate(cells, names, "simple" if names else "plain", disable_numparse=True)


def describe(engine: Engine, memory: Memory) -> str:
    """Gives a memory's fields and whole text, the memories that it is tied to, and its history."""
    now = engine.clock()
    own = fields(memory, now) | {"state": _state_in(engine, memory)}
    own |= {
        "valid_until": _time(memory.valid_until),
        "expires_at": _time(memory.expires_at),
        "utility": f"{memory.utility:g}" if memory.utility else "",
        "sources": ", ".join(memory.sources),
        "notes": _json(memory.notes),
        "metadata": _json(memory.metadata),
    }
    text = own.pop("text")
    parts = [
        "\n".join(f"{name:<12}{_one_line(value)}" for name, value in own.items() if value),
        _section("Text", visible(text)),
    ]
    related = {
        "Made from": engine.store.by_id(memory.parents, deleted=True),
        "Replaces": engine.store.by_id(memory.replaces, deleted=True),
        "Made into": engine.store.derived_from(memory.id),
    }
    for title, memories in related.items():
        if memories:
            rows = ((m.id, _state_in(engine, m), _time(m.time), m.passage) for m in memories)
            parts.append(_section(title, _grid(rows)))
    events = [
        (_time(event.at), event.event, event.new_text or event.old_text or "", event.reason)
        for event in engine.history(memory.id)
    ]
    return "\n\n".join([*parts, _section("History", _grid(events))])


def _state_in(engine: Engine, memory: Memory) -> str:
    return _state(memory, engine.clock()) if engine.get(memory.id) else "deleted"


def _json(values: Any) -> str:
    return json.dumps(values, ensure_ascii=False) if values else ""


def _one_line(value: str) -> str:
    return shorten(value, len(value))


def _section(title: str, body: str) -> str:
    """Indents every line, so that none of a user's can pass for a heading."""
    return "\n".join([title, *(f"  {line}" for line in body.splitlines())])
