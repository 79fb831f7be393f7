"""The JSONL transcripts of Claude Code and of Codex. Each file is a session."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from lab.data.chats.exports import Export, Head, head_of
from lab.data.chats.log import HIDDEN, SERVICE, ChatLog
from lab.data.json_files import expecting, stream_records
from lab.data.own.messages import content_text
from lab.data.own.table_files import RawTable
from lab.data.schema import Row
from lab.limits import TEXT_CHARS
from lab.text.messages import PROMPT_ROLES, as_chat_message

_NOT_SAID = ("isMeta", "isCompactSummary", "isApiErrorMessage")
_INJECTED = re.compile(
    r"\s*(?:<(?:environment_context|user_instructions|turn_aborted|system-reminder|ide_\w+"
    r"|task-notification|(?:local-)?command-\w+)>"
    r"|# AGENTS\.md instructions for |\[Request interrupted by user)"
)
"""The beginnings of what the program sends in the user's name."""
_REMINDER_END = "</system-reminder>"


def _recognises(head: Head) -> bool:
    signs = ("message.role", "parentUuid", "leafUuid", "snapshot.trackedFileBackups")
    signs_of_codex = ("payload.role", "payload.cli_version", "payload.originator")
    is_queued = head.has("type", "operation", "sessionId")
    return is_queued or any(head.has("type", key) for key in (*signs, *signs_of_codex))


EXPORT = Export("coding agent's", r".*\.jsonl", _recognises)


def read(path: Path, *, tools: bool = False) -> RawTable:
    """Reads what the user and the agent said. With `tools`, calls and results are turns too."""
    log = ChatLog(path)
    for file in EXPORT.files(path):
        if not head_of(file).text.strip():
            continue
        for number, record in enumerate(stream_records(file), 1):
            where = f"{file}, record {number}"
            with expecting("a coding agent's", where):
                if not (message := _message(record)):
                    log.leave_out(SERVICE)
                    continue
                parts = list(filter(None, _parts(message, tools)))
                if not parts:
                    log.leave_out(HIDDEN)
                    continue
                # In a subagent's transcript, the "user" is the agent that started it.
                is_brief = record.get("isSidechain") and message["role"] == "user"
                log.add(
                    where,
                    file.stem,
                    record.get("uuid") or f"{file.stem}:{number}",
                    parts,
                    role="assistant" if is_brief else message["role"],
                    time=record.get("timestamp"),
                )
    return log.table()


def _message(record: Row) -> Row | None:
    is_codex = record.get("type") == "response_item"
    message = as_chat_message(record.get("payload" if is_codex else "message"))
    if not isinstance(message, dict) or any(map(record.get, _NOT_SAID)):
        return None
    if "role" not in message and record.get("type") in ("user", "assistant"):
        message = as_chat_message(message | {"role": record["type"]})
    return None if message.get("role") in (None, *PROMPT_ROLES) else message


def _parts(message: Row, tools: bool) -> Iterator[str]:
    content = message.get("content") or message.get("output") or []
    if message["role"].startswith("tool"):
        yield content_text(content)[: TEXT_CHARS // 2] if tools else ""
        return
    if message.get("type") == "reasoning":
        return
    for call in message.get("tool_calls") or ():
        yield _call(call) if tools else ""
    for block in content if isinstance(content, list) else [content]:
        kind = block.get("type", "") if isinstance(block, dict) else ""
        if kind.endswith("tool_use"):
            yield _call(block) if tools else ""
        elif "thinking" not in kind and (tools or not kind.endswith("tool_result")):
            text = content_text(block)
            yield _typed(text) if message["role"] == "user" else text


def _typed(text: str) -> str:
    """Gives what the user typed, which may follow a reminder from the program."""
    if not _INJECTED.match(text):
        return text
    return text.rpartition(_REMINDER_END)[2].strip() if _REMINDER_END in text else ""


def _call(call: Row) -> str:
    arguments: Any = call.get("input", call.get("arguments"))
    if not isinstance(arguments, str):
        arguments = json.dumps(arguments, ensure_ascii=False, default=float)
    return f"[calls {call.get('name')}: {arguments[: TEXT_CHARS // 2]}]"
