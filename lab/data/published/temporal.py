"""Zyphra's temporal memory set: LoCoMo's chats, with questions by date and by session."""

from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path

from lab.data.builder import DatasetBuilder
from lab.data.json_files import expecting, read_json
from lab.data.published.locomo import session_numbers, with_caption
from lab.data.schema import Row
from lab.data.times import parse_time
from lab.errors import InputError

_LOGS = "ConversationData/*.json"
_QUESTION_FILES = ("TestData/time_qs/*.json", "TestData/content_time_qs/*.json")
_ASKED_AFTER = timedelta(minutes=50)
"""The set gives no time of asking, so each question is asked this long after the last turn."""


def log_files(path: Path) -> list[Path]:
    """The logs in the repository at `path`, by their numbers."""
    files = (file for file in path.glob(_LOGS) if file.stem.isdecimal())
    return sorted(files, key=lambda file: int(file.stem))


def read(path: Path) -> DatasetBuilder:
    """Log N is the conversation `conv-N`, as in LoCoMo. A question's category is its file's name.

    A question is published in several wordings. Item i of log N takes wording i + N, counted round.
    """
    if not (logs := log_files(path)):
        raise InputError(f"{path} has no {_LOGS}. Give the path of the whole repository.")
    files = [file for place in _QUESTION_FILES for file in sorted(path.glob(place))]
    published = {file: read_json(file) for file in files}
    builder = DatasetBuilder()
    for log in logs:
        name = f"conv-{log.stem}"
        with expecting("the temporal", log):
            turns = list(_turns(name, log))
            asked_at = turns[-1]["time"] + _ASKED_AFTER
        builder.turns += turns
        known, start = {turn["turn_id"] for turn in turns}, len(builder.questions)
        for file, by_log in published.items():
            with expecting("the temporal", file):
                for number, item in enumerate(by_log.get(f"file_{log.stem}", ()), int(log.stem)):
                    question = {
                        "conversation_id": name,
                        "question_id": f"q{len(builder.questions) - start}",
                        "question": item["questions"][number % len(item["questions"])].strip(),
                        "category": file.stem.removeprefix("test_").removesuffix("_qs"),
                        "time": asked_at,
                    }
                    question["evidence"] = builder.existing(question, item["relevant_docs"], known)
                    if not question["evidence"]:
                        question["reason"] = "without evidence"
                    builder.questions.append(question)
    return builder


def _turns(name: str, log: Path) -> Iterator[Row]:
    chat = read_json(log)
    for session in session_numbers(chat):
        for turn in chat[f"session_{session}"]:
            yield {
                "conversation_id": name,
                "session_id": f"D{session}",
                "turn_id": turn["response_number"],
                "speaker": turn["speaker"],
                "text": with_caption(turn),
                "time": parse_time(turn["date_time"], f"{log}, turn {turn['response_number']}"),
            }
