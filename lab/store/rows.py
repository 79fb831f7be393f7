"""Converts a memory to a row of the store, and back."""

import json
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

from lab.clock import at_utc_offset, utc_offset_of
from lab.records import TRANSCRIPT, Memory
from lab.store.scopes import COLUMNS, to_scope

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)

PLAIN_COLUMNS = (
    *("layer", "speaker", "role", "session", "time", "valid_until", "expires_at", "utility"),
    *("confidence", "do_not_consolidate", "sources", "parents", "created_at", "updated_at"),
    *("accessed_at", "access_count", "utc_offset", "replaces", "notes", "digest"),
)
SELECT = f"""
    SELECT m.row, m.id, t.value, d.value, {", ".join(f"m.{name}" for name in PLAIN_COLUMNS)},
        {COLUMNS}
    FROM memories m CROSS JOIN scopes s ON s.id = m.scope CROSS JOIN texts t ON t.id = m.text
    LEFT JOIN texts d ON d.id = m.metadata
"""
SEARCHABLE = f"NOT deleted AND layer != '{TRANSCRIPT}'"
SELECT_ENTRIES = f"""
    SELECT m.row, m.scope, m.text, t.value, v.value, layer, speaker, role, session,
        time / 1e6, valid_until / 1e6, expires_at / 1e6, utility, utc_offset, s.user, in_place_of
    FROM memories m CROSS JOIN scopes s ON s.id = m.scope
    LEFT JOIN texts t ON t.id = m.text AND {SEARCHABLE}
    LEFT JOIN vectors v ON v.id = m.vector AND {SEARCHABLE}
"""


def micros(moment: datetime | None) -> int | None:
    return None if moment is None else (moment - _EPOCH) // _MICROSECOND


def moment(value: int | None, utc_offset: int = 0) -> datetime | None:
    if value is None:
        return None
    time = _EPOCH + value * _MICROSECOND
    return at_utc_offset(time, utc_offset) if utc_offset else time


def metadata_text(memory: Memory) -> str | None:
    return json.dumps(memory.metadata, ensure_ascii=False) if memory.metadata else None


def plain_values(m: Memory) -> list[Any]:
    """The values of `PLAIN_COLUMNS`."""
    return [
        *(m.layer, m.speaker, m.role, m.session),
        *(micros(m.time), micros(m.valid_until), micros(m.expires_at)),
        *(m.utility, m.confidence, m.do_not_consolidate),
        *(json.dumps(ids) if ids else None for ids in (m.sources, m.parents)),
        *(micros(m.created_at), micros(m.updated_at), micros(m.accessed_at), m.access_count),
        utc_offset_of(m.time),
        json.dumps(m.replaces) if m.replaces else None,
        json.dumps(m.notes, ensure_ascii=False) if m.notes else None,
        m.digest,
    ]


def to_memory(row: Sequence[Any]) -> Memory:
    """The memory in a row of `SELECT`."""
    return Memory(
        id=row[1],
        text=row[2],
        metadata=json.loads(row[3]) if row[3] else {},
        layer=row[4],
        speaker=row[5],
        role=row[6],
        session=row[7],
        time=moment(row[8], row[20]),
        valid_until=moment(row[9]),
        expires_at=moment(row[10]),
        utility=row[11],
        confidence=row[12],
        do_not_consolidate=bool(row[13]),
        sources=tuple(json.loads(row[14])) if row[14] else (),
        parents=tuple(json.loads(row[15])) if row[15] else (),
        created_at=moment(row[16]),
        updated_at=moment(row[17]),
        accessed_at=moment(row[18]),
        access_count=row[19],
        replaces=tuple(json.loads(row[21])) if row[21] else (),
        notes=json.loads(row[22]) if row[22] else {},
        digest=row[23],
        scope=to_scope(*row[24:]),
    )
