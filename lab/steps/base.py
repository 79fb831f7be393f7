"""What a step is, and how steps chain into a pipeline."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, ClassVar

import pandas as pd
from pydantic import BaseModel, ConfigDict

if TYPE_CHECKING:
    from lab.steps.context import Context

Tables = Mapping[str, pd.DataFrame]
"""One conversation's tables, by name: turns, questions, memories, hits, answers, ..."""


class Step(BaseModel):
    """Reads some of a conversation's tables and gives one. Its fields are its parameters."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    needs: ClassVar[tuple[str, ...]]
    gives: ClassVar[str]

    def run(self, tables: Tables, context: Context) -> pd.DataFrame:
        raise NotImplementedError

    @property
    def steps(self) -> tuple[Step, ...]:
        """The steps to run, in order. A lone step is a pipeline of one."""
        return (self,)

    def __rshift__(self, other: Step) -> Pipeline:
        return Pipeline(chain=self.steps + other.steps)


class Pipeline(Step):
    """Steps that run one after another."""

    chain: tuple[Step, ...]

    @property
    def steps(self) -> tuple[Step, ...]:
        return self.chain
