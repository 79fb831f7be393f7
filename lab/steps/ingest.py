"""Steps that turn what was said into memories, word for word."""

from typing import Self

import pandas as pd
from pydantic import NonNegativeInt, PositiveInt, model_validator

from lab.engine.frames import from_frame, to_frame
from lab.ingest.turns import split, windows
from lab.steps.base import Step, Tables
from lab.steps.context import Context


class Ingest(Step):
    """One memory for each turn that has text. With `chunk`, longer turns are split by sentence."""

    needs = ("turns",)
    gives = "memories"

    chunk: NonNegativeInt = 0
    """The most characters in a memory. At 0, turns stay whole, and are still read whole."""

    def run(self, tables: Tables, context: Context) -> pd.DataFrame:
        turns = tables["turns"]
        turns = turns[turns["text"].str.strip() != ""]
        ids = turns["turn_id"]
        said = turns.filter(["text", "session_id", "speaker", "role", "time"])
        return to_frame(split(from_frame(said.assign(memory_id=ids, sources=ids)), self.chunk))


class Window(Step):
    """Joins each `size` neighbouring memories of a session into one, every `stride` memories."""

    needs = ("memories",)
    gives = "memories"

    size: PositiveInt = 3
    stride: PositiveInt = 1

    @model_validator(mode="after")
    def _skips_nothing(self) -> Self:
        if self.stride > self.size:
            raise ValueError(f"stride={self.stride} would skip turns. Keep it at most {self.size}")
        return self

    def run(self, tables: Tables, context: Context) -> pd.DataFrame:
        live = [memory for memory in from_frame(tables["memories"]) if not memory.valid_until]
        return to_frame(windows(live, self.size, self.stride))
