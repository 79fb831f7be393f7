"""Where the explorer's hits come from: pipelines that run now, or the record of a run."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Protocol

import pandas as pd

from lab.data import Conversation, Dataset
from lab.errors import LabError
from lab.experiment import Run
from lab.experiment.evaluation.misses import evidence_fates
from lab.experiment.evaluation.result import HITS_KEPT
from lab.experiment.metrics.outcome import Outcome
from lab.report import selection
from lab.report.notebook.searching import Searcher, merge_conversations, question_table, top_hits
from lab.steps.core.step import Step

ALL = ""
"""Stands for all the conversations, searched as one store."""


@dataclass(frozen=True)
class Found:
    """What one pipeline found for one question, or else its `error`."""

    name: str
    hits: list[dict[Any, Any]] = field(default_factory=list)
    fates: list[dict[Any, Any]] = field(default_factory=list)
    """What became of each piece of evidence: the fields of a `Fate`."""
    reply: str = ""
    remark: str = ""
    error: str = ""


@dataclass(frozen=True)
class View:
    """One question, with what each pipeline found."""

    question: pd.Series
    columns: list[Found]
    turns: pd.DataFrame
    """Turns in their order, with each one's `position` among the `of` turns of its conversation."""
    origin: str
    """A sentence on where the hits come from."""


class Source(Protocol):
    name: str
    pipelines: Sequence[str]
    conversations: Sequence[str]

    def questions(self, conversation: str) -> pd.DataFrame: ...

    def picked(self, conversation: str, question_id: str, signals: bool) -> View: ...

    def typed(self, conversation: str, query: str) -> View: ...


class Live:
    """Runs pipelines on a dataset. `steps` gives a named pipeline's steps for a conversation."""

    def __init__(
        self,
        data: Dataset,
        pipelines: Sequence[str],
        steps: Callable[[str, str], Step],
        k: int,
        seed: int = 0,
    ) -> None:
        self.name, self.pipelines = data.name, pipelines
        self._data, self._steps, self._k, self._seed = data, steps, k, seed
        ids = data.conversation_ids
        everything = [ALL] * (len(ids) > 1)
        self.conversations: Sequence[str] = (
            everything + ids if data.questions.empty else ids + everything
        )
        self._opened: tuple[str, Conversation, dict[str, Searcher]] | None = None

    def questions(self, conversation: str) -> pd.DataFrame:
        return self._open(conversation)[0].questions

    def picked(self, conversation: str, question_id: str, signals: bool = True) -> View:
        asked = self.questions(conversation)
        return self._view(conversation, asked[asked["question_id"] == question_id])

    def typed(self, conversation: str, query: str) -> View:
        return self._view(conversation, question_table(query))

    def _open(self, name: str) -> tuple[Conversation, dict[str, Searcher]]:
        """Returns the conversation, and the pipelines that have built its memories so far."""
        if self._opened is None or self._opened[0] != name:
            chosen = self._data if name == ALL else self._data.subset(name)
            self._opened = name, merge_conversations(chosen), {}
        return self._opened[1:]

    def _view(self, conversation: str, question: pd.DataFrame) -> View:
        turns = self._open(conversation)[0].turns
        return View(
            question.iloc[0],
            [self._found(name, conversation, question) for name in self.pipelines],
            turns.assign(position=range(len(turns)), of=len(turns)),
            "These hits were found just now.",
        )

    def _found(self, name: str, conversation: str, question: pd.DataFrame) -> Found:
        talk, searchers = self._open(conversation)
        try:
            if name not in searchers:
                searchers[name] = Searcher(self._steps(name, conversation), talk, self._seed)
            traced = searchers[name].ask(question)
        except LabError as error:
            return Found(name, error=str(error))
        outcome = Outcome(question, traced.tables, searchers[name].context)
        fates = [fate._asdict() for fate in evidence_fates(traced, outcome)[0]]
        return Found(name, top_hits(traced, self._k).to_dict("records"), fates)


class Recorded:
    """Reads a run's hits from its record. Only typed questions and signals run its steps again.

    `load` gives the run's dataset, and is called only for those.
    """

    def __init__(
        self,
        run: Run,
        dataset: str,
        pipelines: Sequence[str],
        seed: int,
        load: Callable[[], Dataset],
    ) -> None:
        self.name, self.pipelines = dataset, pipelines
        self._run, self._seed, self._load = run, seed, load
        self._questions = run.questions[run.questions["dataset"] == dataset]
        ids = list(self._questions["conversation_id"].unique())
        # Each fold has its own weights or variant, so no one pipeline could search all of them.
        by_fold = run.record["spec"].get("folds") or set(pipelines) & set(run.record["tuning"])
        self.conversations: Sequence[str] = ids + [ALL] * (len(ids) > 1 and not by_fold)

    @cached_property
    def _live(self) -> Live:
        def steps(name: str, conversation: str) -> Step:
            return self._run.steps(name, self.name, conversation or self.conversations[0])

        return Live(self._load(), self.pipelines, steps, HITS_KEPT, self._seed)

    def questions(self, conversation: str) -> pd.DataFrame:
        return self._questions[self._questions["conversation_id"] == conversation]

    def typed(self, conversation: str, query: str) -> View:
        origin = "These hits are not from the run: its steps found them just now, as they are now."
        return replace(self._live.typed(conversation, query), origin=origin)

    def picked(self, conversation: str, question_id: str, signals: bool) -> View:
        asked = self.questions(conversation)
        key = {"conversation_id": conversation, "question_id": question_id, "seed": self._seed}
        tables = {
            name: selection.rows_of(self._run, name, self.pipelines, dataset=self.name, **key)
            for name in ("hits", "evidence", "rankings")
        }
        columns = [self._found(name, tables) for name in self.pipelines]
        if signals:
            again = self._live.picked(conversation, question_id).columns
            columns = [_with_signals(*pair) for pair in zip(columns, again, strict=True)]
        turns = self._run.turns
        return View(
            asked[asked["question_id"] == question_id].iloc[0],
            columns,
            turns[(turns["dataset"] == self.name) & (turns["conversation_id"] == conversation)],
            f"These are the hits that the run recorded, with seed {self._seed}.",
        )

    def _found(self, name: str, tables: Mapping[str, pd.DataFrame]) -> Found:
        summary = self._run.summary
        (result,) = summary[
            (summary["dataset"] == self.name) & (summary["pipeline"] == name)
        ].to_dict("records")
        if result["status"] != "ok":
            return Found(name, error=result["error"])
        own = {table: rows[rows["pipeline"] == name] for table, rows in tables.items()}
        hits = selection.with_local_times(own["hits"]).to_dict("records")
        reply = "".join(own["rankings"]["reply"].dropna())
        return Found(name, hits, own["evidence"].to_dict("records"), reply)


def _with_signals(recorded: Found, again: Found) -> Found:
    """Adds the signals of a second run to the recorded hits, if it gave the same hits."""
    if recorded.error:
        return recorded
    if again.error:
        return replace(recorded, remark=f"No signals: {again.error}")
    same = len(recorded.hits) == len(again.hits) and all(
        old["memory_id"] == str(new["memory_id"])
        and math.isclose(old["score"], new["score"], rel_tol=1e-3, abs_tol=1e-6)
        for old, new in zip(recorded.hits, again.hits, strict=True)
    )
    if not same:
        return replace(
            recorded, remark="No signals: run again, its steps give other hits or scores."
        )
    return replace(
        recorded, hits=[new | old for old, new in zip(recorded.hits, again.hits, strict=True)]
    )
