"""FriendsQA: scenes of a television show. A question's id names its scene, so it is not kept."""

from collections import Counter
from pathlib import Path

from lab.data.builder import DatasetBuilder
from lab.data.json_files import expecting, read_json
from lab.data.schema import Row
from lab.errors import InputError

FILES = "friendsqa_*.json"
_STAGE_DIRECTION = "#NOTE#"


def split_files(path: Path) -> list[Path]:
    """The splits at a path: the repository, its `dat` folder, or one split's file."""
    if path.is_file():
        return [path] if path.match(FILES) else []
    return sorted([*path.glob(FILES), *path.glob(f"dat/{FILES}")])


def read(path: Path) -> DatasetBuilder:
    """An episode is a conversation, and a scene is a session. It reads every split at the path."""
    scenes: dict[str, tuple[Path, Row]] = {}
    for file in [path] if path.is_file() else split_files(path):
        with expecting("the friendsqa", file):
            for scene in read_json(file)["data"]:
                if scenes.setdefault(scene["title"], (file, scene))[1] is not scene:
                    raise InputError(f"{file} repeats the scene {scene['title']}. Remove a copy.")
    builder, asked = DatasetBuilder(), Counter[str]()
    for title, (file, scene) in sorted(scenes.items()):
        with expecting("the friendsqa", f"{file}, scene {title}"):
            _add_scene(builder, title, scene["paragraphs"][0], asked)
    return builder


def _add_scene(builder: DatasetBuilder, title: str, scene: Row, asked: Counter[str]) -> None:
    episode, _, session = title.rpartition("_")
    turns = [
        {
            "conversation_id": episode,
            "session_id": session,
            "turn_id": f"{session}:{line['uid']}",
            "speaker": ", ".join(line["speakers"]).replace(_STAGE_DIRECTION, "Narrator"),
            "text": line["utterance"],
        }
        for line in scene["utterances:"]
    ]
    builder.turns += turns
    known = {turn["turn_id"] for turn in turns}
    for item in scene["qas"]:
        answers = list(dict.fromkeys(answer["answer_text"] for answer in item["answers"]))
        question: Row = {
            "conversation_id": episode,
            "question_id": f"q{asked[episode]}",
            "question": item["question"],
            "answer": next(iter(answers), None),
            "answers": answers,
        }
        asked[episode] += 1
        cited = dict.fromkeys(f"{session}:{answer['utterance_id']}" for answer in item["answers"])
        question["evidence"] = builder.existing(question, list(cited), known)
        if not question["evidence"]:
            question["reason"] = "without evidence"
        builder.questions.append(question)
