"""A user's own function as a step."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, Self

import pandas as pd
from pydantic import ConfigDict, ValidationError, create_model

from lab.engine.write.policy import Reach
from lab.errors import InputError
from lab.steps.core.parameters import SECRET, explain
from lab.steps.core.step import Step
from lab.steps.core.tables import Tables, by_score, own_copy

if TYPE_CHECKING:
    from lab.steps.core.context import Context

TABLES = ("turns", "questions", "videos", "frames", "clips", "memories", "hits", "answers")


class FunctionStep(Step):
    """What `@lab.step` makes. Calling it gives a copy with other parameters."""

    function: Callable[..., pd.DataFrame]
    reads: tuple[str, ...]
    writes: str
    sees: Reach = "conversation"
    opted_in: bool = False
    arguments: dict[str, Any] = {}  # noqa: RUF012

    if not TYPE_CHECKING:  # They are class variables in other steps.
        needs = property(lambda self: self.reads)
        gives = property(lambda self: self.writes)
        reach = property(lambda self: self.sees)
        cached = property(lambda self: self.opted_in)

    @property
    def title(self) -> str:
        return getattr(self.function, "__name__", "function")

    @property
    def parameters(self) -> dict[str, Any]:
        declared = _parameters(self.function).items()
        return {n: p.default for n, p in declared if p.default is not p.empty} | self.arguments

    def with_parameters(self, values: Mapping[str, Any]) -> Self:
        return self.model_copy(update={"arguments": self.arguments | dict(values)})

    @property
    def settings(self) -> dict[str, Any]:
        return {name: value for name, value in self.arguments.items() if not SECRET.search(name)}

    def __call__(self, *unnamed: Any, **arguments: Any) -> FunctionStep:
        fields: dict[str, Any] = {
            name: (
                Any if parameter.annotation is parameter.empty else parameter.annotation,
                ... if parameter.default is parameter.empty else parameter.default,
            )
            for name, parameter in _parameters(self.function).items()
            if name not in (*self.reads, "context")
        }
        if unnamed:
            raise InputError(
                f"{self.title} is a step, and takes its parameters by name: "
                f"{', '.join(fields) or 'none'}. The plain function is {self.title}.function."
            )
        config = ConfigDict(extra="forbid", arbitrary_types_allowed=True, protected_namespaces=())
        given = self.arguments | arguments
        try:
            checked = create_model("Arguments", __config__=config, **fields)(**given)
        except ValidationError as error:
            raise explain(self.title, error, fields) from None
        return self.with_parameters({key: getattr(checked, key) for key in given})

    def run(self, tables: Tables, context: Context) -> pd.DataFrame:
        inputs: dict[str, Any] = {name: own_copy(tables[name]) for name in self.reads}
        if "context" in inspect.signature(self.function).parameters:
            inputs["context"] = context
        table = self.function(**inputs, **self.arguments)
        if self.writes == "hits" and _has_new_scores(table, tables.get("hits")):
            return by_score(table)
        return table


def step(
    function: Callable[..., pd.DataFrame] | None = None,
    *,
    gives: str | None = None,
    reach: Reach = "conversation",
    cached: bool = False,
) -> Any:
    """Makes a step of a function from tables to a table.

    Arguments named after tables (`turns`, `questions`, `memories`, `hits`, ...) get one
    conversation's, `context` gets the models, and the others are the step's parameters.
    It gives hits if it reads hits or questions, else memories, unless `gives` says otherwise.
    A step that makes memories is served faster if its `reach` is only "session" or "message".
    A parameter may hold a ranker for the function to call, which `folds` then refits.
    The step runs in every experiment. With `cached=True`, its table is reused until its own lines,
    its parameters or its tables change. Globals, helpers and files that it reads are not watched.
    """
    if function is None:
        return partial(step, gives=gives, reach=reach, cached=cached)
    reads = tuple(name for name in _parameters(function) if name in TABLES)
    if not reads:
        raise InputError(
            f"{getattr(function, '__name__', function)} reads no table. Name its arguments after "
            f"the tables it needs: {', '.join(TABLES)}."
        )
    usual = "hits" if {"hits", "questions"} & set(reads) else "memories"
    writes = gives or ("answers" if "answers" in reads else usual)
    return FunctionStep(function=function, reads=reads, writes=writes, sees=reach, opted_in=cached)


def _parameters(function: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    try:
        found = inspect.signature(function, eval_str=True).parameters
    except NameError:  # Annotations that exist only for type checkers.
        found = inspect.signature(function).parameters
    return {
        name: item.replace(annotation=Any) if isinstance(item.annotation, str) else item
        for name, item in found.items()
        if item.kind not in (item.VAR_POSITIONAL, item.VAR_KEYWORD)
    }


def _has_new_scores(hits: object, before: pd.DataFrame | None) -> bool:
    """New scores set the order. A function that only moves or drops rows keeps its own order."""
    columns = ["question_id", "memory_id", "score"]
    if not isinstance(hits, pd.DataFrame) or not set(columns) <= set(hits.columns):
        return False
    if before is None or not set(columns) <= set(before.columns):
        return True
    old = pd.MultiIndex.from_frame(before[columns])
    return not pd.MultiIndex.from_frame(hits[columns]).isin(old).all()
