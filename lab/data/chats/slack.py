"""A Slack workspace's export: its zip, its folder, one channel's folder or one day's file."""

import re
from collections.abc import Iterator
from pathlib import Path

from lab.data.chats.exports import Export, Head, check_unpacked, contents, folder_name
from lab.data.chats.log import SERVICE, ChatLog, attachment
from lab.data.json_files import File, expecting, read_records
from lab.data.own.table_files import RawTable
from lab.data.schema import Row

_DAY_FILE = r"\d{4}-\d\d-\d\d\.json"
_USER_FILES = ("users.json", "org_users.json")
_STAMP = re.compile(r'"ts"\s*:\s*"?\d{9,10}\.\d')
_LINK = re.compile(r"<((?:[@#!]|\w+:)[^<>|]+)(?:\|([^<>]*))?>")
_SPOKEN = (
    None,
    "bot_message",
    "me_message",
    "file_share",
    "file_comment",
    "thread_broadcast",
    "reply_broadcast",
)


def _recognises(head: Head) -> bool:
    is_message = head.has("ts", "type") or head.has("ts", "user", "text")
    return is_message and not head.has("role") and bool(_STAMP.search(head.text))


EXPORT = Export("Slack", _DAY_FILE, _recognises)


def read(path: Path) -> RawTable:
    """Reads each channel as a session, and each thread as another."""
    log = ChatLog(path)
    with contents(path) as files:
        names = _user_names(files, path)
        days = [(_channel(file), read_records(file)) for file in EXPORT.among(files, path)]
    for _, records in days:
        for where, message in records:
            with expecting("Slack's message", where):
                if name := _name(message.get("user_profile") or {}):
                    names.setdefault(message.get("user", ""), name)
    for channel, records in days:
        for where, message in records:
            with expecting("Slack's message", where):
                _add(log, message, channel, names, where)
    return log.table(sort=True)


def _channel(file: File) -> str:
    if not re.fullmatch(_DAY_FILE, file.name):
        return file.stem
    return folder_name(file)


def _user_names(files: list[File], path: Path) -> dict[str, str]:
    """Reads the list of members. For a channel or a day, it is in the export's folder above."""
    lists = [file for file in files if file.name in _USER_FILES]
    if not lists and all(isinstance(file, Path) for file in files):
        above = (path.resolve() if path.is_dir() else path.resolve().parent).parent
        lists = [above / name for name in _USER_FILES if (above / "channels.json").is_file()]
    check_unpacked(lists, path)
    users = (user for file in lists if file.is_file() for _, user in read_records(file))
    return {user["id"]: _name(user.get("profile") or {}) or _name(user) for user in users}


def _name(profile: Row) -> str:
    return profile.get("real_name") or profile.get("display_name") or profile.get("name") or ""


def _add(log: ChatLog, message: Row, channel: str, names: dict[str, str], where: str) -> None:
    if message.get("subtype") not in _SPOKEN:
        log.leave_out(SERVICE)
        return
    user, thread = message.get("user", ""), message.get("thread_ts")
    bot = message.get("username") or _name(message.get("bot_profile") or {})
    log.add(
        where,
        f"{channel}/{thread}" if thread else channel,
        f"{channel}:{message['ts']}",
        [_plain(message.get("text") or "", names), *_marks(message, names)],
        speaker=names.get(user) or bot or user,
        time=float(message["ts"]),
    )


def _marks(message: Row, names: dict[str, str]) -> Iterator[str]:
    for file in filter(None, message.get("files") or [message.get("file")]):
        yield attachment(file.get("name") or file.get("title"))
    if not message.get("text"):  # A bot may say everything in these, which else are link previews.
        for card in message.get("attachments") or ():
            yield _plain(card.get("text") or card.get("fallback") or "", names)


def _plain(text: str, names: dict[str, str]) -> str:
    """Writes out mentions and links, and undoes the three escapes that Slack makes."""

    def written_out(link: re.Match[str]) -> str:
        target, label = link[1], link[2]
        if target[0] in "@#":
            return target[0] + (names.get(target[1:]) or label or target[1:])
        if target[0] == "!":
            return label or f"@{target[1:]}"
        return f"{label} ({target})" if label and label not in target else label or target

    text = _LINK.sub(written_out, text)
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
