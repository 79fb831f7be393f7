"""WhatsApp's "Export chat", from Android or an iPhone, as text or as a zip."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from lab.data.chats.exports import Export, Head, folder_name
from lab.data.chats.log import SERVICE, ChatLog
from lab.data.chats.whatsapp_times import STAMP, read_times, shape
from lab.data.json_files import File, read_text
from lab.data.own.table_files import RawTable
from lab.errors import InputError

_LAYOUTS = (
    re.compile(rf"\[({STAMP})\]\s(.*)"),  # An iPhone's.
    re.compile(rf"({STAMP})\s[-–]\s(.*)"),  # Android's.
    re.compile(rf"({STAMP}):\s(.*)"),  # An early iPhone's.
)
_APP_MARK = "\u200e"
"""An iPhone puts this invisible character before what the app wrote, in every language."""
_INVISIBLE = re.compile("[\u200e\u200f\u202a-\u202e\u2066-\u2069\u061c\ufeff]")
_SAID = re.compile(r"(.{1,100}?):(?:\s(.*)|$)")
_QUOTE = re.compile('["“”„«»「」]')
_SHARED = re.compile(r"<|\w+(?: \w+)?:|.* omitted$")
_NOTICE = re.compile(
    r"This message was deleted\.?|You deleted this message\.?|Missed (?:voice|video) call"
    r"|Messages (?:and calls|to this \w+) are (?:now secured with )?end-to-end encrypt.*"
)
_EDITED = "<This message was edited>"


class _Entry(NamedTuple):
    line: int
    stamp: str
    speaker: str
    """It is empty for a notice of the app's own."""
    lines: list[str]


def _layout(text: str) -> re.Pattern[str] | None:
    """Gives the layout of the first line that has a time, which may stand below a title."""
    for line in _INVISIBLE.sub("", text[:4000]).strip().splitlines()[:5]:
        for layout in _LAYOUTS:
            if layout.match(line):
                return layout
    return None


def _recognises(head: Head) -> bool:
    return not head.keys and _layout(head.text) is not None


EXPORT = Export("WhatsApp", r".*\.txt", _recognises)


def read(path: Path, *, dayfirst: bool | None = None) -> RawTable:
    """Reads each chat as a session. A turn's id is the number of its first line."""
    log = ChatLog(path)
    names: list[str] = []
    for file in EXPORT.files(path):
        name, origin = _chat_name(file), str(file)
        names.append(f"{name} ({len(names) + 1})" if name in names else name)
        prefix = f"{names[-1]}:" if path.is_dir() or len(names) > 1 else ""
        entries = list(_entries(file))
        times = read_times([(entry.line, entry.stamp) for entry in entries], origin, dayfirst)
        for (line, _, speaker, lines), time in zip(entries, times, strict=True):
            text = "\n".join(lines).rstrip().removesuffix(_EDITED)
            if not speaker or _NOTICE.fullmatch(text):
                log.leave_out(SERVICE)
            else:
                where, turn_id = f"{origin}, line {line}", f"{prefix}{line}"
                log.add(where, names[-1], turn_id, [text], speaker=speaker, time=time)
    return log.table()


def _chat_name(file: File) -> str:
    """An iPhone calls every chat's file _chat.txt, and puts the name on the zip around it."""
    return folder_name(file).removesuffix(".zip") if file.stem == "_chat" else file.stem


def _entries(file: File) -> Iterator[_Entry]:
    text = read_text(file)
    if not (layout := _layout(text)):
        raise InputError(
            f"{file} is no WhatsApp export, whose lines begin like '25/03/2024, 09:30 - Ann: Hi'."
        )
    entry, usual = None, ""
    for number, written in enumerate(text.split("\n"), 1):
        line = written if written.isascii() else _INVISIBLE.sub("", written)
        if found := layout.match(line):
            stamp, rest = found[1], found[2]
            usual = usual or shape(stamp)
            said = _SAID.match(rest)
            if said and len(_QUOTE.findall(said[1])) % 2:  # The colon is inside a group's title.
                said = None
            # A line of a message may begin with a time too, but seldom in the phone's own spelling.
            if said or shape(stamp) == usual:
                words = (said[2] or "") if said else ""
                speaker = (
                    " ".join(said[1].split()) if said and not _is_apps_own(written, words) else ""
                )
                entry = _Entry(number, stamp, speaker, [words])
                yield entry
                continue
        if entry:
            entry.lines.append(line)


def _is_apps_own(written: str, words: str) -> bool:
    """Tells an iPhone's notice from its attachments, places and polls, which have the mark too."""
    return (
        written.startswith("[")
        and written.partition("] ")[2].partition(": ")[2].startswith(_APP_MARK)
        and not _SHARED.match(words)
    )
