"""Searches conversations with a pipeline, one question at a time and without labels."""

from __future__ import annotations

from dataclasses import replace
from itertools import takewhile
from typing import Any

import pandas as pd

from lab.data import Conversation, Dataset, load
from lab.engine.frames import local_times
from lab.errors import InputError
from lab.experiment.execution.cache import cache_folder
from lab.experiment.execution.trace import Stage, Trace, blaming, given_tables, trace
from lab.experiment.metrics.outcome import memory_rows
from lab.report.table.frame import Table
from lab.report.table.questions import blank_columns
from lab.steps.core.check import check_chain, checked_table
from lab.steps.core.context import Context
from lab.steps.core.spec import from_spec
from lab.steps.core.step import Pipeline, Step
from lab.steps.core.tables import SIGNAL

_MEMORY_COLUMNS = ["time", "speaker", "role", "text", "sources", "session_id", "memory_id"]


class Searcher:
    """Builds a conversation's memories once, and ranks them for each question."""

    def __init__(self, pipeline: Step, conversation: Conversation, seed: int = 0) -> None:
        steps = [_with_signals(step) for step in pipeline.steps if step.gives != "answers"]
        if not {"memories", "hits"} <= check_chain(
            Pipeline(chain=tuple(steps)), given_tables(conversation)
        ):
            raise InputError(f"{pipeline} ranks no memories. End it with a ranker, such as Rank().")
        writing = tuple(takewhile(lambda step: "questions" not in (*step.needs, step.gives), steps))
        self.context = Context(seed=seed, cache=cache_folder(), conversation_id=conversation.id)
        self._conversation = conversation
        self._written = trace(Pipeline(chain=writing), conversation, self.context)
        self._reading = steps[len(writing) :]

    def ask(self, question: pd.DataFrame) -> Trace:
        """Runs the search for one row of a questions table, whose labels the steps do not see."""
        visible = given_tables(replace(self._conversation, questions=question))["questions"]
        stages, tables = [*self._written.stages], self._written.tables | {"questions": visible}
        for step in self._reading:
            with blaming(step.title):
                tables[step.gives] = checked_table(step, step.run(tables, self.context))
            stages.append(Stage(step.title, step.gives, tables[step.gives]))
        return Trace(stages, tables)


def search(
    data: Any, query: str, pipeline: Any = None, k: int = 10, conversation: str | None = None
) -> Table:
    """Returns the memories that a pipeline ranks highest for a query, in its order.

    Args:
        data: Anything that `lab.load` takes or returns. It need not have questions.
        query: The words to search for.
        pipeline: A pipeline that ranks memories, or its name. By default it is "default", or
            "video" for data that holds nothing but videos and audio files.
        k: How many hits to return.
        conversation: The id of one conversation. By default, all are searched as one store.
    """
    if k < 1:
        raise InputError(f"k is {k}. Ask for at least 1 hit.")
    question, dataset = question_table(query), load(data)
    usual = "default" if any(dataset.turn_store.sizes.values()) else "video"
    steps = from_spec(usual if pipeline is None else pipeline)
    searched = merge_conversations(
        dataset if conversation is None else dataset.subset(conversation)
    )
    hits = top_hits(Searcher(steps, searched).ask(question), k)
    signals = [name for name in hits.columns if name.startswith(SIGNAL)]
    hidden = ["session_id", "memory_id", *blank_columns(hits), *signals]
    return Table.of(hits, title=query, query=query, hidden=hidden)


def question_table(query: str) -> pd.DataFrame:
    """Returns a questions table that holds the query as its one, unlabelled question."""
    if not query.strip():
        raise InputError("The query is empty. Give some words to look for.")
    row = {"question_id": "typed", "question": query, "utc_offset": 0, "evidence": []}
    return pd.DataFrame([row]).assign(time=pd.Series([None], dtype="datetime64[us, UTC]"))


def top_hits(found: Trace, k: int) -> pd.DataFrame:
    """Returns the first k hits of a one-question trace, with their memories and signals.

    They keep the pipeline's order, in which a current fact may stand above a stale one that
    scores higher. Each time is shown as its speaker's clock read.
    """
    hits, memories = found.tables["hits"].head(k), found.tables["memories"]
    rows = memories.iloc[memory_rows(hits, memories)].reset_index(drop=True)
    shown = rows.reindex(columns=_MEMORY_COLUMNS).assign(time=pd.Series(local_times(rows)))
    ranks = pd.DataFrame({"rank": range(1, len(hits) + 1), "score": hits["score"].astype(float)})
    return pd.concat([ranks, shown, hits.filter(regex=f"^{SIGNAL}")], axis=1)


def merge_conversations(data: Dataset) -> Conversation:
    """Joins all conversations into one. With several, each id becomes `<conversation>/<id>`."""
    if len(data.conversation_ids) == 1:
        return next(data.conversations())

    def prefixed(table: pd.DataFrame, *ids: str) -> pd.DataFrame:
        return table.assign(**{name: table["conversation_id"] + "/" + table[name] for name in ids})

    videos = None if data.videos is None else prefixed(data.videos, "video_id")
    turns = prefixed(data.turns, "turn_id", "session_id")
    return Conversation(data.name, turns, data.questions.head(0), videos)


def _with_signals(step: Step) -> Step:
    return step.model_copy(update={"signals": True}) if hasattr(step, "signals") else step
