"""The labelled evidence as a ranking, which shows the most that a reader could gain from a memory.

It reads the labels that are withheld from every step, so it is a ceiling and never a contender.
"""

from functools import cache

import pandas as pd

import lab
from lab.steps import Context, Step
from lab.steps.core.tables import Tables


class LabelledEvidence(Step):
    """Gives each question its own evidence as hits."""

    needs = ("memories", "questions")
    gives = "hits"

    datasets: tuple[str, ...]
    """The datasets in which the questions' labels are looked up."""

    def run(self, tables: Tables, context: Context) -> pd.DataFrame:
        labels, stored = _evidence(self.datasets), set(tables["memories"]["memory_id"])
        rows = [
            (question, turn, 1 / rank)
            for question in tables["questions"]["question_id"]
            for rank, turn in enumerate(labels[context.conversation_id, question], 1)
            if turn in stored
        ]
        return pd.DataFrame(rows, columns=["question_id", "memory_id", "score"])

    def caveats(self) -> list[str]:
        return ["it is given the labelled evidence, so it is a ceiling and no memory"]


@cache
def _evidence(datasets: tuple[str, ...]) -> dict[tuple[str, str], list[str]]:
    return {
        (row.conversation_id, row.question_id): list(dict.fromkeys(row.evidence))
        for name in datasets
        for row in lab.load(name).questions.itertuples()
    }
