"""What a step is, and the steps that its operators make: `>>` chains, `+` fuses and `%` cuts."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Annotated, Any, ClassVar, Self

import pandas as pd
from pydantic import BaseModel, ConfigDict, Field, PositiveInt, ValidationError, model_validator

from lab.engine.write.policy import Reach
from lab.errors import InputError
from lab.models import costs
from lab.ranking.basic import FusionMethod, fuse
from lab.steps.core.context import Context
from lab.steps.core.drawing import draw, outline
from lab.steps.core.parameters import SECRET, explain
from lab.steps.core.tables import Tables, from_hits, onto_memories, to_hits
from lab.text.words import count_tokens


class Step(BaseModel):
    """Reads some of a conversation's tables and gives one. Its fields are its parameters.

    Subclass a role, such as `Retriever`, or else this class, with `needs`, `gives` and `run`.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    needs: ClassVar[tuple[str, ...]]
    """The names of the tables that it reads."""
    gives: ClassVar[str]
    """The name of the table that it gives."""
    reach: ClassVar[Reach] = "conversation"
    """For a step that makes memories: how much it must see at once. At each write, a store runs it
    on the new "message", or again on the whole "session" or "conversation"."""
    cached: ClassVar[bool | None] = None
    """Whether an experiment may reuse its table from an earlier run. By default only a built-in
    step's is reused. Set it to True on a slow step that depends on nothing but its own lines, its
    parameters and its tables."""

    def __init__(self, *unnamed: Any, **parameters: Any) -> None:
        name, fields = type(self).__name__, type(self).model_fields
        if unnamed:
            raise InputError(f"{name} takes its parameters by name: {', '.join(fields) or 'none'}.")
        try:
            super().__init__(**parameters)
        except ValidationError as error:
            raise explain(name, error, fields) from None

    def run(self, tables: Tables, context: Context) -> pd.DataFrame:
        """Gives the step's table for one conversation, and leaves `tables` unchanged."""
        raise NotImplementedError(f"{self.title} needs a run(tables, context) method.")

    def search(
        self, memories: pd.DataFrame, questions: pd.DataFrame, context: Context
    ) -> pd.DataFrame:
        """Gives this ranker's hits for some questions, so that another step can build on them."""
        return self.run({"memories": memories, "questions": questions}, context)

    def estimate_tokens(self, tables: Tables) -> int:
        """Tells a dry run about how many LLM tokens the step would take, if it has an LLM."""
        return sum(map(count_tokens, tables.get("memories", tables["turns"])["text"]))

    def caveats(self) -> list[str]:
        """Gives what a reader of this step's scores must be told. The report shows it."""
        return []

    @property
    def steps(self) -> tuple[Step, ...]:
        """The steps to run, in order. A lone step is a pipeline of one."""
        return (self,)

    @property
    def title(self) -> str:
        """The name under which reports and errors show it."""
        return type(self).__name__

    @property
    def encoder_used(self) -> Any:
        """Its parameter `encoder`. If it has none, it reads no vectors, and no model is loaded."""
        return self.parameters.get("encoder")

    @property
    def parameters(self) -> dict[str, Any]:
        """The value of each parameter, by its name."""
        return dict(self)

    def with_parameters(self, values: Mapping[str, Any]) -> Self:
        """Gives a copy with some parameters changed. They are not checked again."""
        return self.model_copy(update=values)

    @property
    def settings(self) -> dict[str, Any]:
        """The parameters that differ from their defaults."""
        return {
            name: getattr(self, name)
            for name, field in type(self).model_fields.items()
            if not SECRET.search(name)
            and (getattr(self, name) != field.get_default(call_default_factory=True)) is not False
        }

    @property
    def branches(self) -> dict[str, tuple[Step, ...]]:
        """The other pipelines that its parameters hold, such as those that `a + b` mixes."""
        held = {
            name: value if isinstance(value, tuple) else (value,)
            for name, value in self.parameters.items()
        }
        return {n: v for n, v in held.items() if v and all(isinstance(item, Step) for item in v)}

    def with_branches(self, branches: Mapping[str, tuple[Step, ...]]) -> Self:
        """Gives a copy that holds these pipelines in place of its `branches`."""
        own = self.parameters
        return self.with_parameters(
            {name: v if isinstance(own[name], tuple) else v[0] for name, v in branches.items()}
        )

    def __rshift__(self, other: Step) -> Pipeline:
        return Pipeline(chain=self.steps + as_step(other).steps)

    def __rrshift__(self, other: object) -> Pipeline:
        return as_step(other) >> self

    def __add__(self, other: Step) -> Step:
        """Mixes the scores of two rankers. In `a + b + c`, the three count equally."""
        plain_mix = isinstance(self, Fuse) and set(self.settings) == {"of"}
        return Fuse(of=(*(self.branches["of"] if plain_mix else [self]), as_step(other)))

    def __mod__(self, k: int) -> Pipeline:
        """Keeps each question's top `k` hits."""
        return self >> Cutoff(k=k)

    def __repr__(self) -> str:
        return outline(self)

    __str__ = __repr__

    def _repr_html_(self) -> str:
        return draw(self)


class Pipeline(Step):
    """Steps that run one after another. `a >> b` makes one."""

    chain: tuple[Step, ...]
    """The steps or pipelines that it joins, in order."""

    @property
    def steps(self) -> tuple[Step, ...]:
        return tuple(step for link in self.chain for step in link.steps)

    def run(self, tables: Tables, context: Context) -> pd.DataFrame:
        """Gives the table that the last step gives."""
        return run_steps(self.steps, tables, _running(context))[self.steps[-1].gives]


class Fuse(Step):
    """Mixes the hits of several rankers. `a + b` makes one.

    A ranker may make memories of its own first, as in `Rank() + (Extract() >> Rank())`. They then
    serve as extra keys: a hit on one counts for the memories that cite the same turns.
    """

    needs = ("memories", "questions")
    gives = "hits"

    of: Annotated[tuple[Step, ...], Field(min_length=2)]
    """The pipelines, each of which ends in a ranker."""
    weights: tuple[Annotated[float, Field(ge=0)], ...] | None = None
    """How much each counts. By default they count equally."""
    method: FusionMethod = "zscore"
    """Adds the scores in standard deviations ("zscore"), or the reciprocal ranks ("rrf")."""

    @model_validator(mode="after")
    def _only_rankers(self) -> Self:
        if self.weights is not None and len(self.weights) != len(self.of):
            raise ValueError(f"{len(self.of)} rankers need as many weights, not {self.weights}")
        for last in (branch.steps[-1] for branch in self.of):
            if last.gives != "hits":
                raise ValueError(
                    f"{last.title} gives {last.gives}, and only rankers can be mixed. "
                    "Write it as: Ingest() >> (Dense() + BM25())"
                )
        return self

    @property
    def shares(self) -> tuple[float, ...]:
        """The weight of each ranker."""
        return self.weights or (1.0,) * len(self.of)

    def run(self, tables: Tables, context: Context) -> pd.DataFrame:
        of_branches = []
        for branch in self.of:
            own = run_steps(branch.steps, tables, _running(context))
            rankings = from_hits(own["hits"], {**own, "questions": tables["questions"]})
            of_branches.append(onto_memories(rankings, own["memories"], tables["memories"]))
        by_question = zip(*of_branches, strict=True)
        return to_hits([fuse(lists, self.shares, self.method) for lists in by_question], tables)


class Cutoff(Step):
    """Keeps each question's top hits. `pipeline % k` adds one."""

    needs = ("hits",)
    gives = "hits"

    k: PositiveInt = 10
    """How many hits stay."""

    def run(self, tables: Tables, context: Context) -> pd.DataFrame:
        return tables["hits"].groupby("question_id", sort=False).head(self.k).reset_index(drop=True)


RunStep = Callable[[Step, Tables], pd.DataFrame]
"""Runs one step on some tables. It may also check, time or cache it."""


def run_steps(steps: Iterable[Step], tables: Tables, run_step: RunStep) -> dict[str, pd.DataFrame]:
    """Is the one loop that runs a pipeline. It gives the tables as the last step left them."""
    tables = dict(tables)
    for step in steps:
        tables[step.gives] = run_step(step, tables)
        if step.gives == "memories":
            tables.pop("hits", None)  # They ranked the memories as they were before.
    return tables


def _running(context: Context) -> RunStep:
    def run(step: Step, tables: Tables) -> pd.DataFrame:
        with costs.charged_to(account_of(step)):
            return step.run(tables, context)

    return run


def account_of(step: Step) -> str:
    """Tells whether a step's cost counts as writing, or as time spent on the questions."""
    asks = {"questions", "hits", "contexts", "answers"}.intersection([*step.needs, step.gives])
    return costs.ALL_QUESTIONS if asks and step.gives != "memories" else costs.WRITING


def as_step(value: object) -> Step:
    """Gives the value if it is a step, and otherwise raises an error that says how to make one."""
    if isinstance(value, Step):
        return value
    if isinstance(value, type) and issubclass(value, Step):
        raise InputError(f"{value.__name__} is a class of steps. Write {value.__name__}().")
    fix = "Put @lab.step above the function." if callable(value) else "See docs/guide/steps.md."
    raise InputError(f"{getattr(value, '__name__', value)!r:.80} is not a step. {fix}")
