"""A ChatGPT data export. The account is one conversation, and each of its chats a session."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path

from lab.data.chats.exports import Export
from lab.data.json_files import stream_records
from lab.data.own.messages import content_text
from lab.data.own.table_files import RawTable
from lab.data.schema import Repair, Row
from lab.errors import InputError

EXPORT = Export("ChatGPT", r"conversations(-\d+)?\.json", lambda head: head.has("mapping"))
_MARK = re.compile(
    "\ue200([^\ue200-\ue202]*+)\ue202?([^\ue200\ue201]*)\ue201"
    "|[\ue200-\ue206]|【\\d+(?::\\d+)?†[^【】]*】"
)
_SHOWN_CONTENT = ("text", "multimodal_text")


def read(path: Path) -> RawTable:
    """Reads the export's zip file, its folder or its conversations.json."""
    sessions: dict[str, list[Row]] = {}
    unseen = 0
    for chat in chain.from_iterable(map(stream_records, EXPORT.files(path))):
        name = chat.get("conversation_id") or chat.get("id") or str(len(sessions) + 1)
        sessions[name] = list(_turns(chat, name, f"{path}, chat {chat.get('title')!r}"))
        messages = sum(bool(node.get("message")) for node in chat["mapping"].values())
        unseen += messages - len(sessions[name])
    oldest_first = sorted(filter(None, sessions.values()), key=lambda rows: rows[0]["time"] or 0)
    table = RawTable(str(path), rows=_once_each(chain.from_iterable(oldest_first)), in_order=True)
    if unseen:
        detail = f"{unseen} left out: prompts, reasoning, tool use and replaced branches"
        table.repairs.append(Repair("", path.name, "hidden messages", detail))
    return table


def _as_shown(mark: re.Match[str]) -> str:
    """Gives the words that the app shows for a mark. Citations and widgets have none."""
    kind, body = mark[1] or "", mark[2]
    if kind.endswith("entity") or kind == "product":
        with suppress(ValueError, LookupError, TypeError, RecursionError):
            return str(json.loads(body)[1])
    return body.partition("\ue202")[0] if kind in ("url", "link_title", "video") else ""


def _once_each(turns: Iterable[Row]) -> list[Row]:
    """Drops the messages that a branched chat repeats from its parent, which keep their ids."""
    by_id: dict[str, Row] = {}
    for turn in turns:
        if by_id.setdefault(turn["turn_id"], turn)["text"] != turn["text"]:
            turn["turn_id"] = f"{turn['session_id']}:{turn['turn_id']}"
            by_id[turn["turn_id"]] = turn
    return list(by_id.values())


def _turns(chat: Row, name: str, where: str) -> Iterator[Row]:
    time = chat.get("create_time")
    for node_id, message in _shown_branch(chat, where):
        time = message.get("create_time") or time
        if _is_shown(message):
            parts = [part for part in message["content"].get("parts") or () if not _is_sound(part)]
            if text := _MARK.sub(_as_shown, content_text(parts)).strip():
                yield {
                    "session_id": name,
                    "turn_id": node_id,
                    "role": message["author"]["role"],
                    "text": text,
                    "time": time,
                    "where": where,
                }


def _shown_branch(chat: Row, where: str) -> list[tuple[str, Row]]:
    """Gives the messages that the user last saw: the path to `current_node` in the chat's tree."""
    nodes = chat["mapping"]
    node_id = chat.get("current_node", "")
    if node_id not in nodes:
        parents = {node.get("parent") for node in nodes.values()}
        leaves = [key for key in reversed(nodes) if key not in parents]
        written = {key: (nodes[key].get("message") or {}).get("create_time") or 0 for key in leaves}
        node_id = max(leaves, key=written.__getitem__, default="")
    branch: dict[str, Row] = {}
    while node_id in nodes:
        if node_id in branch:
            raise InputError(f"{where}: message {node_id} is its own ancestor. Export it again.")
        branch[node_id] = nodes[node_id].get("message")
        node_id = nodes[node_id].get("parent")
    return [(key, message) for key, message in reversed(branch.items()) if message]


def _is_shown(message: Row) -> bool:
    return (
        message["author"]["role"] not in ("system", "tool")
        and message.get("recipient") in (None, "all")
        and (message.get("content") or {}).get("content_type", "text") in _SHOWN_CONTENT
        and bool(message.get("content"))
        and not (message.get("metadata") or {}).get("is_visually_hidden_from_conversation")
    )


def _is_sound(part: object) -> bool:
    """Tells whether a part is the recording of a voice message. Its transcript is another part."""
    return isinstance(part, dict) and bool(
        re.search("audio.*pointer", part.get("content_type", ""))
    )
