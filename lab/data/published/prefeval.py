"""PrefEval: a stated or chosen preference, and a later request that does not mention it.

The items come without histories, so lab builds them. An item is the same preference in each of its
forms, and is used in one only. Its `explanation` and `aligned_op`, and the `preference` of a choice
or a filler, say what is looked for, and are not read.
"""

import zlib
from collections.abc import Iterable
from itertools import chain, zip_longest
from pathlib import Path
from typing import NamedTuple

from lab.data.builder import DatasetBuilder
from lab.data.json_files import expecting, read_json
from lab.data.options import several
from lab.data.schema import Row
from lab.errors import InputError, unknown

_STATED = "explicit_preference"
_CHOSEN = "implicit_preference/choice-based"
_PERSONAS = "implicit_preference/persona-driven"
_CHOICE_TURNS = ("query", "assistant_options", "user_selection", "assistant_acknowledgment")
_FILLERS_EACH = 6


class _Session(NamedTuple):
    """Texts that the user and the assistant say in turn, and what is asked about one of them."""

    texts: list[str]
    question: str = ""
    category: str = ""
    evidence: int = 0


def data_folder(path: Path) -> Path | None:
    """The folder of the three forms, if `path` is that folder or the repository."""
    folders = (path, path / "benchmark_dataset")
    return next((folder for folder in folders if (folder / _STATED).is_dir()), None)


def read(
    path: Path, *, fillers: Iterable[str] | str = ("lifestyle_health", "travel_transportation")
) -> DatasetBuilder:
    """History k has each topic's stated item 2k and its chosen item 2k + 1, among six other chats.

    fillers: the topics whose persona-driven chats fill the histories. They are not asked about.
    """
    if not (folder := data_folder(path)):
        raise InputError(f"{path} has no benchmark_dataset/{_STATED}. Give the repository's path.")
    personas = {file.stem: file for file in (folder / _PERSONAS).glob("*.json")}
    filling = several(fillers)
    if missing := [topic for topic in filling if topic not in personas]:
        raise unknown("topic of fillers", missing[0], personas)
    in_turn = zip(*(_persona_chats(personas[topic]) for topic in filling), strict=False)
    chats = list(chain.from_iterable(in_turn))
    columns = [
        read_form(file)
        for form, read_form in ((_STATED, _stated), (_CHOSEN, _chosen))
        for file in sorted((folder / form).glob("*.json"))
        if file.stem not in filling
    ]
    builder = DatasetBuilder()
    for number, items in enumerate(zip_longest(*columns)):
        places = range(number * _FILLERS_EACH, (number + 1) * _FILLERS_EACH) if chats else ()
        sessions = [*filter(None, items), *(chats[place % len(chats)] for place in places)]
        _add_history(builder, f"history-{number}", sessions)
    return builder


def _stated(file: Path) -> list[_Session]:
    with expecting("the prefeval", file):
        return [_Session([i["preference"]], i["question"], "stated") for i in read_json(file)[::2]]


def _chosen(file: Path) -> list[_Session]:
    with expecting("the prefeval", file):
        return [
            _Session(
                [item["conversation"][key] for key in _CHOICE_TURNS], item["question"], "chosen", 2
            )
            for item in read_json(file)[1::2]
        ]


def _persona_chats(file: Path) -> list[_Session]:
    with expecting("the prefeval", file):
        chats = (item["conversation"].values() for item in read_json(file))
        return [
            _Session([pair[role] for pair in chat for role in ("user", "assistant")])
            for chat in chats
        ]


def _add_history(builder: DatasetBuilder, name: str, sessions: list[_Session]) -> None:
    """Shuffles the sessions by a checksum, so that their order says nothing of their kind."""
    start = len(builder.questions)
    shuffled = sorted(sessions, key=lambda session: zlib.crc32(session.texts[0].encode()))
    for number, session in enumerate(shuffled):
        for place, text in enumerate(session.texts):
            role = "assistant" if place % 2 else "user"
            ids: Row = {"session_id": str(number), "turn_id": f"{number}:{place}"}
            builder.turns.append(
                ids | {"conversation_id": name, "speaker": role, "role": role, "text": text}
            )
        if session.question:
            builder.questions.append(
                {
                    "conversation_id": name,
                    "question_id": f"q{len(builder.questions) - start}",
                    "question": session.question,
                    "category": session.category,
                    "evidence": [f"{number}:{session.evidence}"],
                }
            )
