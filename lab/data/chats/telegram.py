"""Telegram Desktop's JSON export, of one chat or of a whole account."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta, timezone
from pathlib import Path
from typing import Any

from lab.data.chats.exports import Export, Head
from lab.data.chats.log import SERVICE, ChatLog, attachment
from lab.data.json_files import read_json
from lab.data.own.table_files import RawTable
from lab.data.schema import Row

_MEDIA = {"voice_message": "audio", "audio_file": "audio", "sticker": "sticker"}
_MEDIA |= dict.fromkeys(("video_file", "video_message", "animation"), "video")


def _recognises(head: Head) -> bool:
    of_messages = ("from_id", "actor_id", "date_unixtime", "text_entities")
    of_accounts = ("personal_information", "contacts.list", "chats.list")
    return (
        any(head.has("messages.item.type", f"messages.item.{key}") for key in of_messages)
        or any(head.has("about", key) for key in of_accounts)
        or head.has("chats.list.item.messages")
    )


EXPORT = Export("Telegram", r".*\.json", _recognises)


def read(path: Path) -> RawTable:
    """Reads each chat, and each topic of a forum, as a session."""
    log = ChatLog(path)
    owners: dict[str, str] = {}
    for file in EXPORT.files(path):
        export = read_json(file)
        lists = (export.get(key, {}).get("list", ()) for key in ("chats", "left_chats"))
        for chat in [export] if "messages" in export else [c for found in lists for c in found]:
            name = chat.get("name") or chat.get("type") or "chat"
            if owners.setdefault(name, chat.get("id", "")) != chat.get("id", ""):
                name = f"{name} ({chat.get('id')})"
            _add_chat(log, chat, name, str(file))
    return log.table()


def _add_chat(log: ChatLog, chat: Row, name: str, origin: str) -> None:
    topics: dict[str, str] = {}
    for message in chat.get("messages", ()):
        number = message["id"]
        # A message of a topic replies to the topic's first notice, or to another of its messages.
        session = topics.get(message.get("reply_to_message_id"), name)
        if message.get("action") == "topic_created":
            session = f"{name}/{message.get('title') or number}"
        topics[number] = session
        if message.get("type") == "service":
            log.leave_out(SERVICE)
            continue
        log.add(
            f"{origin}, message {number}",
            session,
            f"{chat.get('id', name)}:{number}",
            [*_marks(message), _text(message.get("text"))],
            speaker=message.get("from") or message.get("from_id"),
            time=_time(message),
        )


def _text(text: Any) -> str:
    if isinstance(text, list):
        return "".join(map(_text, text))
    if isinstance(text, dict):
        return f"{text['text']} ({text['href']})" if text.get("href") else text["text"]
    return text or ""


def _marks(message: Row) -> Iterator[str]:
    if source := message.get("forwarded_from"):
        yield f"[forwarded from {source}]"
    if message.get("photo"):
        yield "[image]"
    if message.get("file") or message.get("media_type"):
        kind = _MEDIA.get(message.get("media_type", ""), "")
        yield attachment(message.get("sticker_emoji") or message.get("file_name"), kind)
    if place := message.get("location_information"):
        name = message.get("place_name") or f"{place['latitude']}, {place['longitude']}"
        yield f"[location: {name}]"
    if contact := message.get("contact_information"):
        yield f"[contact: {' '.join(filter(None, contact.values()))}]"
    if poll := message.get("poll"):
        answers = "; ".join(_text(answer["text"]) for answer in poll.get("answers", ()))
        yield f"[poll: {_text(poll['question'])} {answers}]"


def _time(message: Row) -> object:
    """`date` is on the exporting computer's clock, so the Unix time beside it gives the offset."""
    local, unix = message.get("date"), message.get("date_unixtime")
    if not (local and unix):
        return local or unix
    moment = datetime.fromtimestamp(int(unix), UTC)
    offset = datetime.fromisoformat(local).replace(tzinfo=UTC) - moment
    is_zone = abs(offset) <= timedelta(hours=14) and not offset % timedelta(minutes=15)
    return moment.astimezone(timezone(offset)) if is_zone else moment
