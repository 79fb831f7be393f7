"""Discord, as DiscordChatExporter's JSON or as the messages of Discord's own data package."""

from collections.abc import Iterator
from pathlib import Path

from lab.data.chats.exports import Export, Head, folder_name
from lab.data.chats.log import SERVICE, ChatLog, attachment
from lab.data.json_files import File, read_json
from lab.data.own.table_files import RawTable
from lab.data.schema import Row

# The exporter writes a type's number where it has no name for it. 20 and 23 answer commands.
_SPOKEN = ("Default", "Reply", "ChatInputCommand", "ContextMenuCommand", "0", "19", "20", "23")


def _recognises(head: Head) -> bool:
    is_exporters = head.has("guild", "channel.id") or head.has("messages.item.author.isBot")
    return is_exporters or head.has("ID", "Timestamp", "Contents", "Attachments")


EXPORT = Export("Discord", r".*\.json", _recognises)


def read(path: Path) -> RawTable:
    """Reads each channel, and each thread, as a session."""
    log = ChatLog(path)
    owners: dict[str, str] = {}
    for file in EXPORT.files(path):
        export = read_json(file)
        if not export or isinstance(export, list):
            _add_own_messages(log, export, file)
            continue
        channel = export["channel"]
        name = channel["name"]
        if "Thread" in channel.get("type", "") and channel.get("category"):
            name = f"{channel['category']}/{name}"
        if owners.setdefault(name, channel["id"]) != channel["id"]:
            name = f"{name} ({channel['id']})"
        for message in export["messages"]:
            if message.get("type", "Default") not in _SPOKEN:
                log.leave_out(SERVICE)
                continue
            author = message["author"]
            log.add(
                f"{file}, message {message['id']}",
                name,
                message["id"],
                [message.get("content"), *_marks(message)],
                speaker=author.get("nickname") or author.get("name"),
                time=message["timestamp"],
            )
    return log.table(sort=True)


def _marks(message: Row) -> Iterator[str]:
    for file in message.get("attachments") or ():
        yield attachment(file.get("fileName"))
    for sticker in message.get("stickers") or ():
        yield attachment(sticker.get("name"), "sticker")
    if not message.get("content"):  # A bot may say everything in these, which else are previews.
        for embed in message.get("embeds") or ():
            yield from (embed.get("title"), embed.get("description"))


def _add_own_messages(log: ChatLog, messages: list[Row], file: File) -> None:
    """The data package holds only what its owner wrote, with no name, and with times in UTC."""
    for message in messages:
        marks = map(attachment, (message.get("Attachments") or "").split())
        time = message["Timestamp"]
        log.add(
            f"{file}, message {message['ID']}",
            folder_name(file),
            message["ID"],
            [message["Contents"], *marks],
            time=time if "+" in time or time.endswith("Z") else f"{time}Z",
        )
