"""Fills in and checks the ids of a user's turns, reads their times, and puts them in order."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone

from lab.clock import at_utc_offset
from lab.data.builder import DatasetBuilder
from lab.data.own.cells import as_text
from lab.data.own.table_files import Layout, RawTable
from lab.data.schema import TURNS, Repair, Row
from lab.data.times import day_comes_first, parse_offset, parse_time, time_zone
from lab.errors import InputError
from lab.limits import TEXT_CHARS, check_limit

_CLOCK = re.compile(r"\d\d?:\d\d(?!.*\d{4})")
DEFAULT_CONVERSATION = "default"
NO_SPEAKER = "speakers unknown"
SHARED_SYNONYMS = {
    **dict.fromkeys(("conversation", "conv_id", "chat_id", "thread_id"), "conversation_id"),
    **dict.fromkeys(("timestamp", "datetime", "created_at", "created"), "time"),
}
LAYOUT = Layout(
    "turns",
    "text",
    [*TURNS, "date"],
    SHARED_SYNONYMS
    | dict.fromkeys(("content", "message", "utterance"), "text")
    | dict.fromkeys(("message_id", "id", "turn"), "turn_id")
    | dict.fromkeys(("author", "sender", "name"), "speaker")
    | {"session": "session_id"},
)


@dataclass(frozen=True)
class TimeFormat:
    """How a dataset's times are written."""

    dayfirst: bool | None
    timezone: str

    def inferred_from(self, rows: Iterable[Row]) -> "TimeFormat":
        """Infers from the rows' dates whether the day comes first, unless the user has said so."""
        if self.dayfirst is not None:
            return self
        return TimeFormat(day_comes_first(map(_written_time, rows)), self.timezone)

    def time(self, row: Row) -> datetime | None:
        """Gives a row's time on its speaker's clock. A `utc_offset` cell overrides any other."""
        written, where, zone = _written_time(row), row["where"], time_zone(self.timezone)
        if not (cell := as_text(row.get("utc_offset"))):
            return parse_time(written, where, dayfirst=self.dayfirst, zone=zone)
        offset = parse_offset(cell, where)
        zone = timezone(timedelta(seconds=offset))
        time = parse_time(written, where, dayfirst=self.dayfirst, zone=zone)
        return at_utc_offset(time, offset) if time else None


def _written_time(row: Row) -> object:
    """Gives the `time` or the `date` cell, or both if `time` holds only a time of day."""
    if "date" in row and _CLOCK.match(as_text(row.get("time"))):
        return f"{as_text(row['date']).removesuffix(' 00:00:00')} {row['time']}"
    return row.get("time", row.get("date"))


def add_turns(builder: DatasetBuilder, table: RawTable, time_format: TimeFormat) -> None:
    for name, rows in by_conversation(table.rows).items():
        turns = [_turn(name, row, time_format) for row in rows]
        fill_ids(turns, "turn_id")
        for turn in turns:
            if not turn["text"]:
                detail = f"{turn['where']} was dropped"
                builder.repairs.append(Repair(name, turn["turn_id"], "turns without text", detail))
        spoken = [turn for turn in turns if turn["text"]]
        builder.turns += spoken if table.in_order else _in_order(builder, name, spoken)


def by_conversation(rows: list[Row]) -> dict[str, list[Row]]:
    """Groups rows by conversation. If no row names one, they all form a single conversation."""
    groups: dict[str, list[Row]] = {}
    for row in rows:
        groups.setdefault(as_text(row.get("conversation_id")), []).append(row)
    if "" in groups and len(groups) > 1:
        raise InputError(
            f"{groups[''][0]['where']}: conversation_id is empty, though other rows have one. "
            "Fill it in on every row."
        )
    return {name or DEFAULT_CONVERSATION: group for name, group in groups.items()}


def fill_ids(rows: list[Row], column: str, prefix: str = "") -> None:
    """Refuses an id that two rows share. A row without one gets its position, counted from 1."""
    seen: dict[str, Row] = {}
    for row in rows:
        if row[column] and (first := seen.setdefault(row[column], row)) is not row:
            raise InputError(
                f"{row['where']}: duplicate {column} {row[column]!r} in conversation "
                f"{row['conversation_id']!r}; {first['where']} has it too. Give each its own."
            )
    for position, row in enumerate(rows, 1):
        if not row[column]:
            # Among given ids, a bare number could be one that evidence cites for another row.
            row[column] = f"row-{position}" if seen else f"{prefix}{position}"
            while row[column] in seen:
                row[column] += "+"


def _turn(conversation_id: str, row: Row, time_format: TimeFormat) -> Row:
    turn: Row = {name: as_text(row.get(name)) for name, kind in TURNS.items() if kind == "text"}
    if isinstance(row.get("text"), dict | list):
        raise InputError(
            f"{row['where']}: the text is not plain text. For messages, set format=messages."
        )
    size = len(turn["text"])
    check_limit(f"{row['where']}: the text's length", size, TEXT_CHARS, "Split it into turns.")
    return turn | {
        "conversation_id": conversation_id,
        "role": turn["role"].lower(),
        "time": time_format.time(row),
        "where": row["where"],
    }


def _in_order(builder: DatasetBuilder, name: str, turns: list[Row]) -> list[Row]:
    """Sorts turns by time if every turn has one, and otherwise keeps their order."""
    times = [turn["time"] for turn in turns]
    if None in times or times == sorted(times):
        return turns
    builder.repairs.append(
        Repair(name, "", "conversations sorted by time", "rows were out of order")
    )
    newest_first = times == sorted(times, reverse=True)
    return sorted(turns[::-1] if newest_first else turns, key=lambda turn: turn["time"])
