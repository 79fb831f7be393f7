"""Runs pipelines on one conversation, with the labels withheld and shared steps run once."""

from __future__ import annotations

import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import _lru_cache_wrapper, cache
from pathlib import Path
from typing import Any

import pandas as pd

from lab.data import Conversation
from lab.errors import LabError
from lab.experiment.execution.cache import TableCache, package_versions
from lab.experiment.execution.plans import Fingerprinter, Plan, step_and_parts, tables_key
from lab.models.costs import Bill, metered_step
from lab.models.usage import TokenCapError
from lab.provenance import TrainingData, conversation_digest, listening, note_use
from lab.steps.core.check import run_checked
from lab.steps.core.context import Context
from lab.steps.core.fingerprint import digest
from lab.steps.core.step import Step, account_of, run_steps
from lab.steps.core.tables import Tables
from lab.steps.roles.learner import Learner
from lab.user_code import is_users

VISIBLE = ("question_id", "question", "time", "utc_offset", "choices")
"""The only columns of a question that a step under test sees."""
_STAGES_KEPT = 64


class StepError(LabError):
    """A step or a metric raised. The message names it and the cause."""


@dataclass(frozen=True)
class Stage:
    """What one step gave, and what it cost and used when it ran."""

    title: str
    gives: str
    table: pd.DataFrame
    bill: Bill = field(default_factory=Bill)
    models: dict[str, str] = field(default_factory=dict)
    training_data: TrainingData = field(default_factory=TrainingData)
    cached_calls: int = 0

    def note(self) -> dict[str, Any]:
        """Gives what the cache keeps beside the table."""
        return {
            "bill": self.bill.to_json(),
            "models": self.models,
            "training_data": self.training_data.to_json(),
            "cached_calls": self.cached_calls,
        }

    @classmethod
    def from_cache(cls, step: Step, table: pd.DataFrame, note: dict[str, Any]) -> Stage:
        bill, seen = Bill.from_json(note["bill"]), TrainingData.from_json(note["training_data"])
        return cls(step.title, step.gives, table, bill, note["models"], seen, note["cached_calls"])


@dataclass(frozen=True)
class Trace:
    """What each step of a pipeline gave on one conversation."""

    stages: list[Stage]
    tables: dict[str, pd.DataFrame]
    """The tables by name, as the last step left them."""
    question_ids: list[str] = field(default_factory=list)
    """The ids under which the steps saw the questions."""


def given_tables(conversation: Conversation) -> dict[str, pd.DataFrame]:
    """The tables that a pipeline starts from, without the questions' labels."""
    questions = conversation.questions
    visible = questions[[name for name in VISIBLE if name in questions]]
    visible = visible.assign(question_id=_plain_ids(visible["question_id"]))
    tables = {"turns": conversation.turns, "questions": visible, "videos": conversation.videos}
    return {name: t.reset_index(drop=True) for name, t in tables.items() if t is not None}


def _plain_ids(ids: pd.Series) -> list[str]:
    """Hides the suffix `_abs`, which would tell a step that a question has no answer."""
    plain = [name.removesuffix("_abs") for name in ids.tolist()]
    return plain if len(set(plain)) == len(plain) else [f"q{row}" for row in range(len(plain))]


def input_key(conversation: Conversation) -> str:
    """A digest of all that steps are given."""
    return digest(conversation.id, tables_key(given_tables(conversation)), package_versions())


@contextmanager
def blaming(title: str) -> Iterator[None]:
    """Turns an exception in the block into a StepError that blames `title`."""
    try:
        yield
    except TokenCapError:
        raise
    except SystemExit as error:
        cause = f"it called sys.exit({error.code!r:.1000}){_place(error)}"
        raise StepError(f"{title} failed: {cause}") from error
    except Exception as error:
        cause = f"{error!s:.1000}"
        if not isinstance(error, LabError):
            cause = f"{type(error).__name__}: {cause}{_place(error)}"
        raise StepError(f"{title} failed: {cause}") from error


def _place(error: BaseException) -> str:
    """Where the error arose: the last line of the user's code, or else the last of lab's."""
    users, labs = "", ""
    for frame, line in traceback.walk_tb(error.__traceback__):
        module = frame.f_globals.get("__name__", "")
        place = f" ({Path(frame.f_code.co_filename).name}, line {line})"
        if module.startswith("lab."):
            labs = place
        elif module and is_users(module):
            users = place
    return users or labs


class Tracer:
    """Runs plans on one conversation, reusing steps' tables from memory or from `cache`.

    The cache keeps a table under the step's key and a digest of all that came before. That digest
    starts from `key`, the conversation's `input_key`. A built-in step adds its own key to it, and a
    user's step adds the content of the table that it gave. `on_step` is called after each step.
    """

    def __init__(
        self,
        conversation: Conversation,
        context: Context,
        cache: TableCache | None = None,
        key: str = "",
        on_step: Callable[[], None] = lambda: None,
    ) -> None:
        self.context = context
        self._given = given_tables(conversation)
        self._shown_ids = self._given["questions"]["question_id"].tolist()
        ids = zip(self._shown_ids, conversation.questions["question_id"], strict=True)
        self._true_ids = {shown: true for shown, true in ids if shown != true}
        self._conversation = conversation.id, conversation_digest(conversation.turns["text"])
        self._cache = cache
        self._key = key
        self._on_step = on_step
        self._recent: dict[str, tuple[Stage, str] | StepError] = {}

    def trace(self, plan: Plan) -> Trace:
        stages: list[Stage] = []
        state = start_key(self._key, self.context.seed)

        def run_step(step: Step, tables: Tables) -> pd.DataFrame:
            nonlocal state
            stage, state = self._shared(plan, len(stages), state, tables)
            stages.append(stage)
            self._on_step()
            return stage.table

        tables = run_steps(plan.steps, self._given, run_step)
        return Trace(
            [replace(stage, table=self._with_true_ids(stage.table)) for stage in stages],
            {name: self._with_true_ids(table) for name, table in tables.items()},
            self._shown_ids,
        )

    def _with_true_ids(self, table: pd.DataFrame) -> pd.DataFrame:
        if not self._true_ids or "question_id" not in table:
            return table
        return table.assign(question_id=[self._true_ids.get(k, k) for k in table["question_id"]])

    def _shared(self, plan: Plan, place: int, state: str, tables: Tables) -> tuple[Stage, str]:
        """Gives a step's stage and the digest after it, once for the pipelines that begin alike."""
        prefix = plan.keys[place].prefix
        found = self._recent.pop(prefix, None)
        try:
            found = found or self._stage(plan, place, state, tables)
        except StepError as error:
            found = error
        self._recent[prefix] = found
        if len(self._recent) > _STAGES_KEPT:
            del self._recent[next(iter(self._recent))]
        if isinstance(found, StepError):
            raise found
        return found

    def _stage(self, plan: Plan, place: int, state: str, tables: Tables) -> tuple[Stage, str]:
        step, keys = plan.steps[place], plan.keys[place]
        if self._cache is None:
            return self._run(step, tables), ""
        key = stage_key(state, keys.cache) if keys.cache else None
        if key and (found := self._cache.get_frame(key)):
            stage = Stage.from_cache(step, *found)
        else:
            stage = self._run(step, tables)
            if key:
                self._cache.put_frame(key, stage.table, stage.note())
        if key and keys.built_in:
            return stage, key
        return stage, digest(state, tables_key({step.gives: stage.table}))

    def _run(self, step: Step, tables: Tables) -> Stage:
        usage = self.context.usage
        cached_before = usage.cached_calls
        _forget_readings()
        with blaming(step.title), listening(*self._conversation) as seen:
            for learner in (part for part in step_and_parts(step) if isinstance(part, Learner)):
                note_use(learner.fitted_on, learner.digests)
            with metered_step(account_of(step)) as bill:
                table = run_checked(step, tables, self.context)
        models, cached_calls = dict(self.context.models), usage.cached_calls - cached_before
        return Stage(step.title, step.gives, table, bill, models, seen, cached_calls)


def _forget_readings() -> None:
    """Empties the rule judge's caches of texts, or a step would gain from the one before it."""
    for reading in _cached_readings():
        reading.cache_clear()


@cache
def _cached_readings() -> list[Any]:
    modules = [
        module for name, module in list(sys.modules.items()) if name.startswith("lab.facts.")
    ]
    found = {
        item
        for module in modules
        for item in vars(module).values()
        if isinstance(item, _lru_cache_wrapper)
    }
    of_facts = (item for item in found if item.__module__.startswith("lab.facts."))
    return [item for item in of_facts if item.cache_parameters()["maxsize"]]


def start_key(conversation_key: str, seed: int) -> str:
    """Gives the digest of what comes before a pipeline's first step."""
    return digest(conversation_key, seed)


def stage_key(before: str, step_key: str) -> str:
    return digest(before, "step", step_key)


def trace(pipeline: Step, conversation: Conversation, context: Context | None = None) -> Trace:
    """Runs one pipeline on one conversation, and keeps what each of its steps gave."""
    context = context or Context(conversation_id=conversation.id)
    return Tracer(conversation, context).trace(Fingerprinter().plan(pipeline.steps))
