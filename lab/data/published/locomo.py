"""LoCoMo. Its summaries, observations and image queries are annotations, and are not read."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from lab.data.builder import DatasetBuilder
from lab.data.cards import cards, fetch_verified
from lab.data.json_files import expecting, read_json
from lab.data.options import several
from lab.data.schema import Row
from lab.data.times import parse_time
from lab.errors import InputError, unknown

CATEGORIES = {
    "1": "multi-hop",
    "2": "temporal",
    "3": "open-domain",
    "4": "single-hop",
    "5": "adversarial",
}
_SESSION = re.compile(r"session_(\d+)")
_TURN_ID = re.compile(r"D:?0*([0-9]+):0*([0-9]+)")


def read(
    path: Path,
    *,
    categories: Iterable[int | str] | int | str = (1, 2, 3, 4),
    corrections: Path | bool | None = None,
) -> DatasetBuilder:
    """Reads each of LoCoMo's chats as a conversation.

    categories: the categories of question to score, by number or by name.
    corrections: True for the published audit of the labels, or the path of its errors.json. It adds
        the `corrected_` columns.
    """
    scored = _category_names(categories)
    audit = _audit(corrections) if corrections else None
    builder = DatasetBuilder()
    for index, sample in enumerate(read_json(path)):
        name = sample.get("sample_id", str(index))
        turns = list(_turns(name, sample["conversation"]))
        known = {turn["turn_id"] for turn in turns}
        builder.turns += turns
        for number, item in enumerate(sample.get("qa", ())):
            question = _question(name, number, item)
            question["evidence"] = _evidence(builder, question, item.get("evidence", ()), known)
            if question["category"] not in scored:
                question["reason"] = f"in category {question['category']}"
            elif not question["evidence"]:
                question["reason"] = "without evidence"
            if audit is not None:
                _correct(builder, question, audit.get(f"locomo_{index}_qa{number}"), known)
            builder.questions.append(question)
    return builder


def turn_ids(cited: str) -> list[str]:
    """The ids in one citation, mended: "D8:6; D:9:07" gives D8:6 and D9:7."""
    parts = filter(None, re.split(r"[\s;,]+", cited))
    return [
        "D{}:{}".format(*match.groups()) if (match := _TURN_ID.fullmatch(part)) else part
        for part in parts
    ]


def session_numbers(conversation: Iterable[str]) -> list[int]:
    """The N of each key `session_N`, in order."""
    return sorted(int(match[1]) for match in map(_SESSION.fullmatch, conversation) if match)


def with_caption(turn: Row) -> str:
    """A turn's text, followed by the description of the photo that it shares."""
    caption = turn.get("blip_caption")
    return f"{turn['text']} [photo: {caption}]" if caption else str(turn["text"])


def _category_names(categories: Iterable[int | str] | int | str) -> set[str]:
    names = {CATEGORIES.get(category, category) for category in several(categories)}
    if strange := names.difference(CATEGORIES.values()):
        raise unknown("LoCoMo category", min(strange), [*CATEGORIES.values(), *CATEGORIES])
    return names


def _turns(name: str, conversation: dict[str, Any]) -> Iterator[Row]:
    for session in session_numbers(conversation):
        time = parse_time(conversation.get(f"session_{session}_date_time"), f"{name}/D{session}")
        for turn in conversation[f"session_{session}"]:
            yield {
                "conversation_id": name,
                "session_id": f"D{session}",
                "turn_id": turn["dia_id"],
                "speaker": turn["speaker"],
                "text": with_caption(turn),
                "time": time,
            }


def _question(name: str, number: int, item: dict[str, Any]) -> Row:
    category = CATEGORIES[item["category"]]
    return {
        "conversation_id": name,
        "question_id": f"q{number}",
        "question": item["question"],
        "answer": item.get("answer"),
        "category": category,
        "abstain": category == "adversarial" and "answer" not in item,
    }


def _evidence(
    builder: DatasetBuilder, question: Row, cited: Iterable[str], known: set[str]
) -> list[str]:
    ids: list[str] = []
    for citation in cited:
        mended = turn_ids(citation)
        if mended != [citation]:
            builder.note(question, "evidence mended", f"{citation!r} read as {'; '.join(mended)}")
        ids += mended
    return builder.existing(question, ids, known)


def _audit(given: Path | bool) -> dict[str, Row]:
    published = cards()["locomo"].corrections
    path = fetch_verified(published) if given is True and published else Path(str(given))
    with expecting("the LoCoMo audit's", path):
        return {entry["question_id"]: entry for entry in read_json(path)}


def _correct(builder: DatasetBuilder, question: Row, entry: Row | None, known: set[str]) -> None:
    """Adds the audited labels. A question that the audit left alone keeps its own as those."""
    question["corrected_evidence"] = question["evidence"]
    question["corrected_answer"] = question["answer"]
    question["correction"] = ""
    if entry is None:
        return
    if entry["question"].strip() != question["question"].strip():
        raise InputError(
            f"The audit's {entry['question_id']} is about {entry['question']!r}, but this file "
            f"asks {question['question']!r} there. Corrections fit only the published file."
        )
    question["corrected_evidence"] = _evidence(builder, question, entry["correct_evidence"], known)
    question["corrected_answer"] = entry["correct_answer"]
    question["correction"] = entry["error_type"].lower().replace("_", " ")
