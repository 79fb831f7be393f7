"""ShareGPT's layout, in which many sets of dialogues for fine-tuning are published."""

from pathlib import Path

from lab.data.chats.exports import Export, Head
from lab.data.json_files import expecting, read_records
from lab.data.own.messages import content_text
from lab.data.own.table_files import RawTable
from lab.data.schema import Repair, Row
from lab.text.messages import PROMPT_ROLES

_ROLES = {
    **dict.fromkeys(("human", "user"), "user"),
    **dict.fromkeys(("gpt", "chatgpt", "assistant", "model", "function_call"), "assistant"),
    **dict.fromkeys(("bing", "bard"), "assistant"),
    **dict.fromkeys(("observation", "tool", "function_response"), "tool"),
}


def _recognises(head: Head) -> bool:
    return any(
        head.has(f"conversations.item.{sender}", f"conversations.item.{text}")
        for sender, text in (("from", "value"), ("role", "content"))
    )


EXPORT = Export("ShareGPT", r".*\.jsonl?", _recognises)


def read(path: Path, *, merge: bool = False) -> RawTable:
    """Reads each dialogue as a conversation or, with `merge`, as a session of a single one."""
    table = RawTable(str(path), in_order=True, numbered=not merge)
    names: set[str] = set()
    prompts = 0
    for where, record in (found for file in EXPORT.files(path) for found in read_records(file)):
        with expecting("ShareGPT's", where):
            name = str(record.get("id") or len(names) + 1)
            while name in names:
                name = f"{name}-{len(names) + 1}"
            names.add(name)
            for position, message in enumerate(record["conversations"], 1):
                if not (turn := _turn(message)):
                    prompts += 1
                    continue
                place = {"conversation_id": name, "turn_id": str(position)}
                if merge:
                    place = {"session_id": name, "turn_id": f"{name}:{position}"}
                table.rows.append(turn | place | {"where": f"{where}, message {position}"})
    if prompts:
        table.repairs.append(Repair("", path.name, "system prompts", f"{prompts} left out"))
    return table


def _turn(message: Row) -> Row | None:
    """A sender that is no known role is a speaker's name. A system prompt gives no turn."""
    sender = (message.get("role") or message["from"]).strip()
    if sender.lower() in PROMPT_ROLES:
        return None
    role = _ROLES.get(sender.lower(), "")
    text = content_text(message["value"] if "value" in message else message["content"])
    return {"role": role, "speaker": message.get("name") if role else sender, "text": text}
