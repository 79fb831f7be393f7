"""Facts that change: whether the current one comes first, and whether it was retired."""

import math
from typing import Any, NamedTuple

from lab.experiment.metrics.answers import accepted_answers
from lab.experiment.metrics.outcome import Outcome
from lab.experiment.metrics.registry import metric
from lab.text.answers import spelled
from lab.text.words import terms


class _Labels(NamedTuple):
    """A question's current and stale answers, normalised by `spelled` as the texts are."""

    current: list[str]
    stale: list[str]

    def is_current(self, text: str) -> bool:
        """The current answer "rugby" is not held by a text with the stale "rugby union"."""
        return any(
            new in text and not any(new in old != new and old in text for old in self.stale)
            for new in self.current
        )

    def is_stale(self, text: str) -> bool:
        return any(old in text for old in self.stale) and not self.is_current(text)


def _labels(outcome: Outcome) -> list[_Labels]:
    return [
        _Labels(
            [] if row.get("abstain") else list(map(spelled, accepted_answers(row))),
            list(map(spelled, row.get("stale_answers", ()))),
        )
        for row in outcome.questions.to_dict("records")
    ]


def _top_texts(outcome: Outcome) -> list[tuple[_Labels, str]]:
    tops = [spelled(outcome.texts[rows[0]]) if len(rows) else "" for rows in outcome.retrieved]
    return list(zip(outcome.once(_labels), tops, strict=True))


@metric("current_fact", label="answer")
def current_fact(outcome: Outcome) -> list[float]:
    """Whether the top memory holds the current answer, word for word."""
    return [it.is_current(top) if it.current else math.nan for it, top in _top_texts(outcome)]


@metric("current_fact_in_five", label="answer")
def current_fact_in_five(outcome: Outcome) -> list[float]:
    """Whether one of the top five memories holds the current answer, word for word."""
    return [
        any(it.is_current(spelled(outcome.texts[row])) for row in rows[:5])
        if it.current
        else math.nan
        for it, rows in zip(outcome.once(_labels), outcome.retrieved, strict=True)
    ]


@metric("stale_fact", label="stale_answers", lower_is_better=True)
def stale_fact(outcome: Outcome) -> list[float]:
    """Of the facts that changed, those whose top memory holds an outdated answer instead."""
    return [it.is_stale(top) if it.stale else math.nan for it, top in _top_texts(outcome)]


@metric("wrong_retirement", needs=("memories",), label="answer", lower_is_better=True)
def wrong_retirement(outcome: Outcome) -> list[float]:
    """Whether the memories that state the current answer were all retired.

    They are those that hold it and cite the evidence. With no evidence labels, they are those that
    hold it and share the most words with the question.
    """
    texts = [spelled(text) for text in outcome.texts]
    values = []
    questions = outcome.questions.to_dict("records")
    for question, labels in zip(questions, outcome.once(_labels), strict=True):
        rows = [row for row, text in enumerate(texts) if labels.is_current(text)]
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
