"""OpenAI-style message lists, of the Chat Completions or the Responses API, in JSON or JSONL."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from difflib import get_close_matches
from functools import lru_cache
from pathlib import Path
from typing import Any

from lab.data.json_files import expecting, read_records
from lab.data.own import turns
from lab.data.own.cells import as_text
from lab.data.own.table_files import JSON_SUFFIXES, RawTable
from lab.data.schema import Repair, Row
from lab.errors import InputError
from lab.text.messages import PROMPT_ROLES, as_chat_message

KEYS = (
    *({"messages"}, {"role", "content"}, {"role", "tool_calls"}),
    *({"type", "content", "additional_kwargs"}, {"lc", "kwargs"}, {"type", "data"}),  # LangChain's
)
_SHARED = ("conversation_id", "session_id", "time", "date", "utc_offset")


def log_files(path: Path) -> list[Path]:
    if path.is_file():
        return [path]
    files = (file for file in sorted(path.iterdir()) if file.suffix.lower() in JSON_SUFFIXES)
    return [
        file for file in files if file.stem.lower() != "questions" and not file.name.startswith(".")
    ]


def read(path: Path, *, merge: bool = False) -> RawTable:
    """Reads each list as a conversation or, with `merge`, as a session of a single conversation."""
    rows = (
        row
        for file in log_files(path)
        for row in _rows(read_records(file), file.stem if path.is_dir() else "")
    )
    return _table(path, rows, merge)


def from_list(given: Sequence[Any]) -> RawTable:
    """Reads a list of messages as one conversation, or a list of such lists as several."""
    records = [(f"The list's item {number}", item) for number, item in enumerate(given, 1)]
    return _table(Path("messages"), _rows(records, ""), merge=False)


def _table(path: Path, rows: Iterable[Row], merge: bool) -> RawTable:
    table = RawTable(str(path), in_order=True, numbered=True)
    positions: Counter[str] = Counter()
    prompts = 0
    for row in rows:
        name = as_text(row.get("conversation_id"))
        positions[name] += 1
        table.numbered &= "turn_id" not in row
        row.setdefault("turn_id", positions[name])
        if merge:
            session = name or "1"
            row |= {"conversation_id": "", "session_id": session}
            row["turn_id"] = f"{session}:{row['turn_id']}"
        if _is_prompt(row):
            prompts += 1
        else:
            table.rows.append(row)
    if prompts:
        table.repairs.append(Repair("", path.name, "system prompts", f"{prompts} left out"))
    return table


def _is_prompt(row: Row) -> bool:
    """Tells whether a message is a system prompt, and refuses a role that looks like a typo."""
    role = as_text(row.get("role")).lower()
    if near := _nearly_prompt(role[:40]):
        raise InputError(
            f"{row['where']}: the role {role!r} may mean {near[0]!r}, whose messages are left "
            "out. Correct it, or give the role another name."
        )
    return role in PROMPT_ROLES


@lru_cache
def _nearly_prompt(role: str) -> list[str]:
    return (
        [] if role.startswith(PROMPT_ROLES) else get_close_matches(role, PROMPT_ROLES, cutoff=0.8)
    )


def content_text(content: Any) -> str:
    """Gives the text of a message's content. A part without text becomes a mark such as [image]."""
    if isinstance(content, list):
        return "\n".join(filter(None, map(content_text, content)))
    if not isinstance(content, dict):
        return "" if content is None else str(content)
    for key in ("text", "refusal", "value", "content"):
        if key in content:
            return content_text(content[key])
    kind = content.get("type") or content["content_type"]
    if kind in ("reasoning", "thinking"):
        return ""
    return f"[{next((word for word in ('image', 'audio', 'file') if word in kind), kind)}]"


def _rows(records: Sequence[tuple[str, Any]], stem: str) -> Iterator[Row]:
    """Yields the records' messages. A list with no id is called by the `stem` and its number."""
    if not any(_is_chat(record) for _, record in records):
        yield from (_row(message, {"conversation_id": stem}, where) for where, message in records)
        return
    for number, (where, record) in enumerate(records, 1):
        with expecting("OpenAI's message list", where):
            chat = {"messages": record} if isinstance(record, list) else record
            name = "-".join(filter(None, [stem, str(number) if len(records) > 1 else ""]))
            shared = {"conversation_id": chat.get("id") or name}
            shared |= {key: value for key, value in _columns(chat).items() if key in _SHARED}
            for position, message in enumerate(chat["messages"], 1):
                yield _row(message, shared, f"{where}, message {position}")


def _is_chat(record: Any) -> bool:
    return isinstance(record, list) or (isinstance(record, dict) and "messages" in record)


def _row(message: Row, shared: Row, where: str) -> Row:
    with expecting("OpenAI's message", where):
        message = as_chat_message(message)
        row = shared | _columns(message) | {"text": _text(message), "where": where}
        if "role" not in row:
            raise InputError(
                f"{where}: the field 'role' is missing; it has {', '.join(list(message)[:12])}. "
                "Give each message a role. For an app's export, leave the option format out."
            )
    return row


def _columns(record: Row) -> Row:
    matched = turns.LAYOUT.match(key for key, value in record.items() if value not in (None, ""))
    return {column: record[headers[0]] for column, headers in matched.items()}


def _text(message: Row) -> str:
    calls = [
        call.get("function") or call.get("custom") or call
        for call in message.get("tool_calls") or ()
    ]
    calls += [message.get("function_call")]
    pieces = [
        content_text(_columns(message).get("text", message.get("output"))),
        message.get("refusal"),
        (message.get("audio") or {}).get("transcript"),
    ]
    for call in filter(None, calls):
        arguments = next((call[key] for key in ("arguments", "input", "args") if key in call), None)
        pieces.append(f"[calls {call['name']}: {arguments}]")
    return "\n".join(filter(None, pieces))
