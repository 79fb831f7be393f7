"""The step that turns each question's hits into the text that an agent would put in its prompt."""

from typing import Annotated

import pandas as pd
from pydantic import Field, PositiveInt

from lab.models.encoder import DEFAULT_ENCODER
from lab.prompt.layout import PromptContext
from lab.prompt.packing import DEFAULT_TOKENS, LEAST_TOKENS, PROFILE_SHARE, ContextPacker
from lab.ranking.search import Ranked, Search
from lab.steps.core.context import Context
from lab.steps.core.parameters import EncoderSetting
from lab.steps.core.step import Step
from lab.steps.core.tables import Tables, each_question, from_hits


class PackContext(Step):
    """Packs each question's hits and a standing profile into a text, as the APIs' `context` does.

    Its table, `contexts`, has the columns `question_id`, `context`, `tokens`, `memory_ids` and
    `shortened`. The last lists the memories of which only a part is shown.
    """

    needs = ("hits", "memories", "questions")
    gives = "contexts"

    tokens: Annotated[int, Field(ge=LEAST_TOKENS)] | None = DEFAULT_TOKENS
    """The most tokens of the whole text. With None, there is no limit."""
    k: PositiveInt | None = None
    """The most hits that it shows. By default it shows as many as fit."""
    profile: Annotated[float, Field(ge=0, le=0.5)] = PROFILE_SHARE
    """The share of the budget on which the profile has the first claim. At 0 there is none."""
    neighbours: bool = True
    """Whether a hit that makes no sense alone brings the turn before or after it."""
    encoder: EncoderSetting | None = DEFAULT_ENCODER
    """Finds lasting constraints, and the relevant part of a long turn. With None, no model is
    loaded: the profile has pinned memories alone, and keywords choose the part."""

    def run(self, tables: Tables, context: Context) -> pd.DataFrame:
        questions = tables["questions"]
        encoder = None if self.encoder is None else context.encoder(self.encoder)
        packer = ContextPacker(self.tokens, encoder, self.profile, self.neighbours)

        def pack(search: Search, ranked: Ranked) -> PromptContext:
            return packer(search, ranked.take(slice(self.k)))

        searches = context.searches(tables["memories"], questions, self.encoder)
        packed = each_question(questions, pack, searches, from_hits(tables["hits"], tables))
        return pd.DataFrame(
            {
                "question_id": questions["question_id"].tolist(),
                "context": [each.text for each in packed],
                "tokens": [each.tokens for each in packed],
                "memory_ids": [[memory.id for memory in each.memories] for each in packed],
                "shortened": [each.shortened for each in packed],
            }
        )
