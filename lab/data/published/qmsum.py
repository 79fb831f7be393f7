"""QMSum: a file for each meeting. Its topic list points at the evidence, and is not read."""

import re
from pathlib import Path

from lab.data.builder import DatasetBuilder
from lab.data.json_files import expecting, first_keys, read_json
from lab.data.schema import Row
from lab.errors import InputError

KEYS = {"meeting_transcripts", "specific_query_list"}
_MARK = re.compile(r"\{[a-z]+\}")
# The repository holds each meeting twice: under ALL, and under its domain.
_PLACES = ("*.json", "data/ALL/*/*.json", "ALL/*/*.json", "*/*.json")


def meeting_files(path: Path) -> list[Path]:
    """The meetings at a path: the repository, a folder of splits, a split, or one meeting."""
    if path.is_file():
        return [path]
    for place in _PLACES:
        files = sorted(file for file in path.glob(place) if file.is_file())
        if files and first_keys(files[0]) >= KEYS:
            return files
    return []


def read(path: Path) -> DatasetBuilder:
    """Each meeting is a conversation of one session. Marks such as {vocalsound} are removed."""
    builder, names = DatasetBuilder(), set()
    for file in meeting_files(path):
        if file.stem in names:
            raise InputError(f"{file} repeats the meeting {file.stem}. Remove one of the copies.")
        names.add(file.stem)
        with expecting("the qmsum", file):
            _add_meeting(builder, file.stem, read_json(file))
    return builder


def _add_meeting(builder: DatasetBuilder, name: str, meeting: Row) -> None:
    spoken = []
    for number, turn in enumerate(meeting["meeting_transcripts"]):
        if text := " ".join(_MARK.sub(" ", turn["content"]).split()):
            spoken.append(number)
            builder.turns.append(
                {
                    "conversation_id": name,
                    "session_id": name,
                    "turn_id": str(number),
                    "speaker": turn["speaker"],
                    "text": text,
                }
            )
    items = [*meeting["specific_query_list"], *meeting.get("general_query_list", ())]
    for number, item in enumerate(items):
        spans = [(int(first), int(last)) for first, last in item.get("relevant_text_span", ())]
        evidence = [str(n) for n in spoken if any(first <= n <= last for first, last in spans)]
        builder.questions.append(
            {
                "conversation_id": name,
                "question_id": f"q{number}",
                "question": item["query"],
                "answer": item.get("answer"),
                "evidence": evidence,
                "reason": "" if evidence else "without evidence",
            }
        )
