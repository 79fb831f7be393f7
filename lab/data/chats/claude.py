"""The data export of Claude's apps. The account is one conversation, and each chat a session."""

from collections.abc import Iterator
from pathlib import Path

from lab.data.chats.exports import Export
from lab.data.chats.log import HIDDEN, ChatLog, attachment
from lab.data.json_files import stream_records
from lab.data.own.table_files import RawTable
from lab.data.schema import Row

EXPORT = Export("Claude", r"conversations.*\.json", lambda head: head.has("chat_messages"))


def read(path: Path) -> RawTable:
    """Reads what was said, without reasoning, tool use and the branches that were replaced."""
    log = ChatLog(path)
    for file in EXPORT.files(path):
        for number, chat in enumerate(stream_records(file), 1):
            session = chat.get("uuid") or str(number)
            shown = _last_branch(chat["chat_messages"])
            for _ in range(len(chat["chat_messages"]) - len(shown)):
                log.leave_out(HIDDEN)
            for position, message in enumerate(shown, 1):
                log.add(
                    f"{file}, chat {chat.get('name')!r}",
                    session,
                    message.get("uuid") or f"{session}:{position}",
                    _parts(message),
                    role="user" if message["sender"] == "human" else message["sender"],
                    time=message.get("created_at") or chat.get("created_at") or "",
                )
    return log.table(sort=True)


def _last_branch(messages: list[Row]) -> list[Row]:
    """Follows the last message's parents, in an export that names them."""
    if not messages or not all(message.get("parent_message_uuid") for message in messages[1:]):
        return messages
    by_id = {message["uuid"]: message for message in messages}
    branch, key = [], messages[-1]["uuid"]
    while message := by_id.pop(key, None):
        branch.append(message)
        key = message.get("parent_message_uuid")
    return branch[::-1]


def _parts(message: Row) -> Iterator[str | None]:
    # `text` repeats the blocks, with the reasoning and with a stand-in for each use of a tool.
    if blocks := message.get("content"):
        yield from (
            block.get("text") for block in blocks if block["type"] in ("text", "voice_note")
        )
    else:
        yield message.get("text")
    files = [*(message.get("attachments") or ()), *(message.get("files") or ())]
    yield from map(attachment, dict.fromkeys(file.get("file_name") for file in files))
