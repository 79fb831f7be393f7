"""Steps that reorder or shorten each question's hits."""

from typing import Annotated

import pandas as pd
from pydantic import Field, PositiveFloat, PositiveInt

from lab.engine.searching import similar_enough
from lab.engine.serving import MEM0_MIN_SIMILARITY
from lab.models.cross_encoder import DEFAULT, load_cross_encoder
from lab.models.encoder import DEFAULT_ENCODER
from lab.ranking.abstention import LEAST_CHANCE, abstaining
from lab.ranking.chain import ChainFollower
from lab.ranking.reranking import CrossEncoderReranker, Prior
from lab.ranking.search import Ranked, Search
from lab.steps.core.context import Context
from lab.steps.core.parameters import Cosine, EncoderSetting
from lab.steps.core.tables import Tables
from lab.steps.roles.search import Reranker


class MinSimilarity(Reranker):
    """Drops the hits whose cosine with the question is too low, as the APIs do."""

    floor: Cosine = MEM0_MIN_SIMILARITY
    """The lowest cosine that a hit may have."""
    keep_keyword_hits: bool = True
    """Spares a hit that shares a keyword with the question, or is from the period asked for."""
    encoder: EncoderSetting = DEFAULT_ENCODER
    """The encoder whose vectors are compared."""

    def rerank(self, search: Search, ranked: Ranked) -> Ranked:
        return ranked.take(similar_enough(search, ranked, self.floor, self.keep_keyword_hits))


class Abstain(Reranker):
    """Drops all of a question's hits if no memory seems to be relevant, as the APIs do."""

    least: Annotated[float, Field(ge=0, le=1)] = LEAST_CHANCE
    """The least chance that some memory is relevant, at which the hits are kept."""
    encoder: EncoderSetting = DEFAULT_ENCODER
    """The encoder whose vectors are compared. It can tell with `minilm` and `static` only."""

    def rerank(self, search: Search, ranked: Ranked) -> Ranked:
        return abstaining(search, ranked, self.least)


class FollowChain(Reranker):
    """Adds the facts that the best hit leads to, for questions like "Where was her boss born?"."""

    hops: PositiveInt = ChainFollower.hops
    """The most facts that it adds below the best hit."""
    encoder: EncoderSetting = DEFAULT_ENCODER
    """The encoder with which each next fact is searched for."""

    def rerank(self, search: Search, ranked: Ranked) -> Ranked:
        return ChainFollower(self.hops)(search, ranked)


class CrossEncode(Reranker):
    """Reranks the top hits of `Rank` with a cross-encoder. It needs the `rerank` extra."""

    model: str = DEFAULT
    """The cross-encoder's name on the model hub, or its folder."""
    depth: PositiveInt = CrossEncoderReranker.depth
    """How many hits it reads."""
    weight: PositiveFloat | None = CrossEncoderReranker.weight
    """How much its logit counts beside the first ranker's. With None, it alone sets the order."""

    def rerank(self, search: Search, ranked: Ranked) -> Ranked:
        return CrossEncoderReranker(self.model, self.depth, self.weight)(search, ranked)

    def run(self, tables: Tables, context: Context) -> pd.DataFrame:
        context.models[self.model] = load_cross_encoder(self.model).revision
        return super().run(tables, context)


class Weigh(Reranker):
    """Multiplies each score by utility and by recency, as Extremis does."""

    alpha: Annotated[float, Field(ge=0, le=1)] = Prior.alpha
    """The most that feedback can add to a score or take from it, as a share."""
    half_life_days: PositiveFloat = Prior.half_life_days
    """The age at which recency has fallen halfway to its floor."""
    floor: Annotated[float, Field(ge=0, le=1)] = Prior.floor
    """The weight that a very old memory keeps."""

    def rerank(self, search: Search, ranked: Ranked) -> Ranked:
        prior = Prior(self.alpha, self.half_life_days, self.floor)
        return prior.applied(search, ranked, search.asked_at)
