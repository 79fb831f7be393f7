"""Messenger's and Instagram's JSON downloads, including those of end-to-end encrypted chats."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from lab.data.chats.exports import Export, Head
from lab.data.chats.log import SERVICE, ChatLog, attachment
from lab.data.json_files import read_json
from lab.data.own.table_files import RawTable
from lab.data.schema import Row

_MEDIA = {"photos": "image", "gifs": "image", "videos": "video", "audio_files": "audio"}
_NOTICE = re.compile(
    r"(?:.{1,80} )?[Rr]eacted \S{1,12} to your message ?|Liked a message"
    r"|You are now connected on Messenger\.?"
)


def _recognises(head: Head) -> bool:
    return head.has("messages.item.sender_name", "messages.item.timestamp_ms") or head.has(
        "messages.item.senderName", "messages.item.isUnsent"
    )


EXPORT = Export("Messenger", r".*_\d+\.json", _recognises)


def read(path: Path) -> RawTable:
    """Reads each chat as a session. A long chat comes in several files, newest message first."""
    log = ChatLog(path)
    owners: dict[str, str] = {}
    for file in EXPORT.files(path):
        chat = read_json(file)
        name = _mended(chat.get("title") or chat.get("threadName")) or file.stem
        thread = chat.get("thread_path", "").rpartition("/")[2] or name
        if owners.setdefault(name, thread) != thread:
            name = f"{name} ({thread})"
        for message in chat["messages"][:: 1 if "threadName" in chat else -1]:
            text = _mended(message.get("content") or message.get("text"))
            if _is_notice(message) or _NOTICE.fullmatch(text):
                log.leave_out(SERVICE)
                continue
            time = int(message.get("timestamp_ms") or message["timestamp"])
            log.add(
                f"{file}, the message at {time}",
                name,
                f"{thread}:{time}",
                [text, *_marks(message, text)],
                speaker=_mended(message.get("sender_name") or message.get("senderName")),
                time=time,
            )
    return log.table(sort=True)


def _is_notice(message: Row) -> bool:
    return (
        message.get("type") in ("Subscribe", "Unsubscribe", "Call", "placeholder")
        or bool(message.get("is_unsent") or message.get("isUnsent"))
        or "call_duration" in message
        or "users" in message
    )


def _marks(message: Row, text: str) -> Iterator[str]:
    for key, kind in _MEDIA.items():
        yield from (f"[{kind}]" for _ in message.get(key) or ())
    for file in message.get("files") or message.get("media") or ():
        yield attachment(_mended(file.get("uri")))
    if message.get("sticker"):
        yield "[sticker]"
    if (link := (message.get("share") or {}).get("link")) and link not in text:
        yield link


def _mended(text: str | None) -> str:
    """Meta writes each byte of UTF-8 as a character of its own, so that "é" arrives as "Ã©"."""
    with suppress(UnicodeError):
        return (text or "").encode("latin-1").decode()
    return text or ""
