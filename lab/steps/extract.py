"""The step that turns what was said into facts, as `lab.telemem` does in `add`."""

from collections import defaultdict
from dataclasses import replace
from typing import Self

import pandas as pd
from pydantic import NonNegativeInt, model_validator

from lab.engine.frames import from_frame, to_frame
from lab.ingest.extraction import Extractor
from lab.models.llm import LLMConfig
from lab.records import Memory
from lab.steps.base import Step, Tables
from lab.steps.context import Context
from lab.text.words import count_tokens


class Extract(Step):
    """Replaces each memory with the facts in it, found by `llm`, or by rule if there is none."""

    needs = ("memories",)
    gives = "memories"

    llm: LLMConfig | None = None
    prompt: str | None = None
    """Your own system prompt. It must ask for a JSON list of strings."""
    character: str = ""
    """The speaker whose view to take. Empty: the global view."""
    earlier: NonNegativeInt = 4
    """How many earlier turns of the session are shown with each one."""

    @model_validator(mode="after")
    def _prompt_has_a_reader(self) -> Self:
        if self.prompt is not None and self.llm is None:
            raise ValueError("a prompt needs a model to read it. Set llm, or leave prompt out")
        return self

    def run(self, tables: Tables, context: Context) -> pd.DataFrame:
        llm = context.llm(self.llm) if self.llm else None
        extractor = Extractor(llm, self.prompt, character=self.character)

        def facts(task: tuple[Memory, list[Memory]]) -> list[Memory]:
            turn, earlier = task
            found = extractor.facts([turn], earlier)
            return [replace(fact, id=f"{turn.id}/fact{n}") for n, fact in enumerate(found)]

        found = (llm.map if llm else map)(facts, self._tasks(tables))
        return to_frame([fact for of_turn in found for fact in of_turn])

    def estimate_tokens(self, tables: Tables) -> int:
        """The prompts, and replies as long as their turns."""
        extractor = Extractor(None, self.prompt, character=self.character)
        return sum(
            sum(map(count_tokens, [*extractor.request([turn], earlier), turn.text]))
            for turn, earlier in (self._tasks(tables) if self.llm else [])
        )

    def _tasks(self, tables: Tables) -> list[tuple[Memory, list[Memory]]]:
        sessions: dict[str, list[Memory]] = defaultdict(list)
        tasks = []
        for memory in from_frame(tables["memories"]):
            said = sessions[memory.session]
            if not memory.valid_until:
                tasks.append((memory, said[max(len(said) - self.earlier, 0) :]))
            said.append(memory)
        return tasks
