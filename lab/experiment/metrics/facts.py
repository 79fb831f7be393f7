"""Facts that change: whether the current one comes first, and whether it was retired."""

import math
from collections.abc import Sequence
from typing import Any

from lab.experiment.metrics.answers import accepted_answers
from lab.experiment.metrics.registry import metric
from lab.experiment.outcome import Outcome
from lab.text.answers import spelled
from lab.text.words import terms


def _top_holds(outcome: Outcome) -> list[tuple[float, float]]:
    """For each question, whether its top memory holds a current answer, and a stale one."""
    found = []
    for question, rows in zip(outcome.questions.to_dict("records"), outcome.retrieved, strict=True):
        text = spelled(outcome.texts[rows[0]]) if len(rows) else ""
        current, stale = _current(question), list(map(spelled, question.get("stale_answers", ())))
        # The current answer "rugby" is not held by the stale "rugby union".
        longer = [old for old in stale if any(new in old and new != old for new in current)]
        is_current = _holds(text, current) and not _holds(text, longer)
        is_stale = _holds(text, stale) and not is_current
        found.append((is_current if current else math.nan, is_stale if stale else math.nan))
    return found


def _current(question: dict[Any, Any]) -> list[str]:
    return [] if question.get("abstain") else list(map(spelled, accepted_answers(question)))


def _holds(text: str, answers: Sequence[str]) -> bool:
    return any(answer in text for answer in answers)


@metric("current_fact", label="answer")
def current_fact(outcome: Outcome) -> list[float]:
    """Whether the top memory holds the current answer, word for word."""
    return [current for current, _ in outcome.once(_top_holds)]


@metric("stale_fact", label="stale_answers", lower_is_better=True)
def stale_fact(outcome: Outcome) -> list[float]:
    """Of the facts that changed, those whose top memory holds an outdated answer instead."""
    return [stale for _, stale in outcome.once(_top_holds)]


@metric("wrong_retirement", needs=("memories",), label="answer", lower_is_better=True)
def wrong_retirement(outcome: Outcome) -> list[float]:
    """Whether the memories that state the current answer were all retired.

    They are those that hold it and cite the evidence. With no evidence labels, they are those that
    hold it and share the most words with the question.
    """
    texts = [spelled(text) for text in outcome.texts]
    values = []
    for question in outcome.questions.to_dict("records"):
        answers = _current(question)
        rows = [row for row, text in enumerate(texts) if _holds(text, answers)]
        stating = _stating(outcome, question, rows)
        values.append(not outcome.live[stating].any() if stating else math.nan)
    return values


def _stating(outcome: Outcome, question: dict[Any, Any], rows: list[int]) -> list[int]:
    if evidence := set(question["evidence"]):
        return [row for row in rows if not evidence.isdisjoint(outcome.sources[row])]
    asked = set(terms(question["question"]))
    shared = {row: len(asked.intersection(terms(outcome.texts[row]))) for row in rows}
    most = max(shared.values(), default=0)
    return [row for row in rows if shared[row] == most]
