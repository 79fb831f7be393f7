"""LifeBench: a year of each person's phone records, in Chinese and in English.

A record's `event_id` matches the questions that need it, and its `summarized_info` is a model's
summary. Neither is read. Records are numbered in the order of time.
"""

from collections import defaultdict
from pathlib import Path
from typing import Any

from lab.data.builder import DANGLING, DatasetBuilder
from lab.data.json_files import expecting, read_json
from lab.data.schema import Repair, Row
from lab.data.times import parse_time
from lab.errors import InputError

_QUESTIONS = "QA/QA_clean.json"
_TEXT_FIELDS = {
    "agent_chat": (),
    "calendar": ("title", "description", "start_time"),
    "call": ("contactName", "call_result"),
    "note": ("title", "content"),
    "photo": ("caption", "ocrText"),
    "push": ("title", "content"),
    "sms": ("message_type", "contactName", "message_content"),
}
"""The kinds of record, by the name of their file, and the fields that make up their text."""
_LANGUAGES = {"data": "zh", "data_en": "en"}
_Cited = dict[tuple[str, str], list[str]]
"""The ids of the turns that have a kind and a `phone_id`."""


def person_folders(path: Path) -> list[Path]:
    """The people at a path: the repository, its data, one language, or one person."""
    places = ("", "*/", "*/*/", "life_bench_data/*/*/")
    found = (
        file.parents[1] for place in places for file in path.resolve().glob(place + _QUESTIONS)
    )
    return sorted({folder for folder in found if (folder / "phone_data").is_dir()})


def read(path: Path) -> DatasetBuilder:
    """A person in one language is a conversation, a day is a session, and a record is a turn.

    The speaker is the kind of record, such as `sms`. Each question is asked of the whole year.
    """
    if not (folders := person_folders(path)):
        raise InputError(f"{path} has no person's {_QUESTIONS}. Give the repository's path.")
    builder = DatasetBuilder()
    for folder in folders:
        name = f"{_LANGUAGES.get(folder.parent.name, folder.parent.name)}-{folder.name}"
        cited = _add_records(builder, name, folder / "phone_data")
        with expecting("the lifebench", folder / _QUESTIONS):
            for number, item in enumerate(read_json(folder / _QUESTIONS)):
                builder.questions.append(_question(builder, name, number, item, cited))
    return builder


def _add_records(builder: DatasetBuilder, name: str, folder: Path) -> _Cited:
    records: list[tuple[Row, Any]] = []
    for kind in _TEXT_FIELDS:
        if not (file := folder / f"{kind}.json").is_file():
            continue
        with expecting("the lifebench", file):
            for number, record in enumerate(read_json(file), 1):
                where = f"{file}, record {number}"
                try:
                    time = parse_time(record.get("datetime") or record.get("date"), where)
                except InputError as error:  # A model wrote these times, and one may not exist.
                    time = None
                    builder.repairs.append(Repair(name, where, "unreadable time", str(error)))
                turn: Row = {"speaker": kind, "text": _text(kind, record), "time": time}
                records.append((turn, record.get("phone_id")))
    records.sort(key=lambda pair: pair[0]["time"].timestamp() if pair[0]["time"] else 0)
    cited: _Cited = defaultdict(list)
    for number, (turn, phone_id) in enumerate(records):
        day = turn["time"].date().isoformat() if turn["time"] else ""
        builder.turns.append(
            turn | {"conversation_id": name, "session_id": day, "turn_id": str(number)}
        )
        cited[turn["speaker"], phone_id].append(str(number))
    return cited


def _text(kind: str, record: Row) -> str:
    if kind != "agent_chat":
        return " ".join(str(record[key]) for key in _TEXT_FIELDS[kind] if record.get(key))
    return "\n".join(
        f"{role}: {message['content']}"
        for exchange in record["conversation"].values()
        for role, message in exchange.items()
        if isinstance(message, dict) and message.get("content")
    )


def _question(builder: DatasetBuilder, name: str, number: int, item: Row, cited: _Cited) -> Row:
    options = {option["option"]: option["content"] for option in item.get("options") or ()}
    answer = str(item.get("answer") or "")
    question: Row = {
        "conversation_id": name,
        "question_id": f"q{number}",
        "question": item["question"],
        "answer": options.get(answer, answer),
        "category": item.get("question_type"),
        "evidence": [],
    }
    for kind, phone_id in dict.fromkeys((e["type"], e["id"]) for e in item.get("evidence") or ()):
        if len(found := cited.get((kind, phone_id), [])) == 1:
            question["evidence"] += found
        else:
            builder.note(question, DANGLING, f"{len(found)} records are {kind} {phone_id}")
    if not question["evidence"]:
        question["reason"] = "without evidence"
    return question
