"""The role of steps that answer the questions."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import ClassVar

import pandas as pd

from lab.engine.frames import from_frame
from lab.models.replies import Reply
from lab.records import Memory
from lab.steps.core.context import Context
from lab.steps.core.step import Step
from lab.steps.core.tables import Tables, from_hits


class Answerer(Step):
    """The role of a step that answers each question. Only an experiment runs it, never a store."""

    needs: ClassVar[tuple[str, ...]] = ("hits", "memories", "questions")
    gives = "answers"

    @abstractmethod
    def answer(
        self, questions: pd.DataFrame, shown: Sequence[Sequence[Memory]], context: Context
    ) -> Sequence[str | Reply]:
        """Gives an answer for each row of `questions`, from the memories that it is `shown`."""

    def shown(self, tables: Tables, context: Context) -> list[list[Memory]]:
        """Gives the memories for each question. By default they are its hits, best first."""
        memories, rankings = from_frame(tables["memories"]), from_hits(tables["hits"], tables)
        return [[memories[row] for row in ranked.positions.tolist()] for ranked in rankings]

    def run(self, tables: Tables, context: Context) -> pd.DataFrame:
        questions = tables["questions"]
        return answers_table(
            questions, self.answer(questions, self.shown(tables, context), context)
        )


def answers_table(questions: pd.DataFrame, replies: Sequence[str | Reply]) -> pd.DataFrame:
    """Gives the `answers` table, from a reply for each question."""
    rows = [
        (key, reply, 0, 0)
        if isinstance(reply, str)
        else (key, reply.text, reply.prompt_tokens, reply.completion_tokens)
        for key, reply in zip(questions["question_id"], replies, strict=True)
    ]
    columns = ["question_id", "reply", "prompt_tokens", "completion_tokens"]
    return pd.DataFrame(rows, columns=columns)
