"""Steps that rank the memories for each question."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Self

import pandas as pd
from pydantic import ConfigDict, Field, field_serializer, field_validator

from lab.errors import unknown
from lab.models.encoder import DEFAULT_ENCODER, load_encoder
from lab.ranking import basic, fitting
from lab.ranking.learned import LearnedRanker
from lab.ranking.question import read_question
from lab.ranking.search import Ranker, Search
from lab.ranking.signals import GROUPS, ExtraSignal, extra_signal_names
from lab.ranking.weights import Weights, shipped
from lab.steps.core.context import Context
from lab.steps.core.parameters import EncoderSetting, JudgeSetting
from lab.steps.core.tables import Tables, to_hits
from lab.steps.ranking.training import training_examples, without_staged
from lab.steps.roles.learner import Learner
from lab.steps.roles.search import Retriever


class Dense(Retriever):
    """Ranks by the cosine of the question's vector and the memory's."""

    encoder: EncoderSetting = DEFAULT_ENCODER
    """An encoder's name, a function from a list of texts to their vectors, or an object."""

    def ranker(self, context: Context) -> Ranker:
        return basic.cosine

    def searches(self, tables: Tables, context: Context) -> list[Search]:
        searches = super().searches(tables, context)
        context.embed_ahead([search.text for search in searches], self.encoder)
        return searches


class BM25(Retriever):
    """Ranks by shared word stems, with Lucene's BM25. It loads no model."""

    k1: Annotated[float, Field(ge=0)] = basic.Bm25.k1
    """How much the repeats of a word count."""
    b: Annotated[float, Field(ge=0, le=1)] = basic.Bm25.b
    """How much a long text is marked down."""

    def ranker(self, context: Context) -> Ranker:
        return basic.Bm25(self.k1, self.b)


class Rank(Retriever, Learner):
    """The default ranker: meaning and words, with neighbours, sessions, speakers and dates."""

    model_config = ConfigDict(arbitrary_types_allowed=True)

    encoder: EncoderSetting = DEFAULT_ENCODER
    """An encoder's name, a function from a list of texts to their vectors, or an object."""
    weights: Path | Weights | None = None
    """Weights from `lab.fit`, or their file. None means the shipped ones for the encoder."""
    without: tuple[str, ...] = ()
    """Groups of signals to switch off."""
    extra_signals: tuple[ExtraSignal, ...] = ()
    """Functions of your own, each from the question and the candidate memories to a number of
    about unit size for each candidate. They count once the weights are fitted with them."""
    warm_start: bool = True
    """Whether fitting starts from `weights`. It never does with `without`, nor on a dataset that
    those weights have seen."""
    current_first: bool = True
    """Whether a current fact is put above the stale one that it outdates."""
    judge: JudgeSetting = None
    """Who decides which hit is outdated: a function, a `Judge` or an LLM. None means the rules."""
    signals: bool = False
    """Adds a column to the hits for each signal."""

    @field_validator("weights", mode="before")
    @classmethod
    def _read_weights(cls, weights: Any) -> Any:
        if isinstance(weights, str | Path):
            Weights.load(weights)
        return Weights(weights) if isinstance(weights, dict) else weights

    @field_serializer("weights")
    def _plain_weights(self, weights: Path | Weights | None) -> Any:
        return weights.data if isinstance(weights, Weights) else weights and str(weights)

    @field_validator("without", mode="before")
    @classmethod
    def _known_groups(cls, groups: Any) -> Any:
        groups = [groups] if isinstance(groups, str) else groups
        for group in groups if isinstance(groups, list | tuple) else ():
            if group not in GROUPS:
                raise unknown("group of signals", group, GROUPS)
        return groups

    def _own_weights(self) -> Weights:
        if isinstance(self.weights, Path):
            return Weights.load(self.weights)
        return self.weights or shipped(load_encoder(self.encoder).name)

    def ranker(self, context: Context) -> Ranker:
        # In a store, the shipped weights are those for the store's encoder.
        weights = None if self.weights is None else self._own_weights()
        judge = context.judge(self.judge)
        return LearnedRanker(weights, self.without, self.current_first, judge, self.extra_signals)

    def searches(self, tables: Tables, context: Context) -> list[Search]:
        searches = super().searches(tables, context)
        context.embed_ahead(
            [read_question(search).first_person for search in searches], self.encoder
        )
        return searches

    def run(self, tables: Tables, context: Context) -> pd.DataFrame:
        return to_hits(self.rankings(tables, context), tables, self.signals)

    def caveats(self) -> list[str]:
        weights = self._own_weights()
        unfitted = [n for n in extra_signal_names(self.extra_signals) if n not in weights.names]
        found = [
            f"{name} counts for nothing until `lab.fit` or `folds` fits it" for name in unfitted
        ]
        return found + weights.caveats(load_encoder(self.encoder).name)

    @property
    def fitted_on(self) -> Mapping[str, list[str]]:
        return self._own_weights().fitted_on

    @property
    def digests(self) -> Sequence[str]:
        return self._own_weights().data.get("digests", ())

    def having_seen(self, fitted_on: Mapping[str, Sequence[str]], digests: Sequence[str]) -> Self:
        data = self._own_weights().data | {"digests": sorted({*self.digests, *digests})}
        return self.model_copy(update={"weights": Weights(data)})

    def from_scratch(self) -> Self:
        return self.model_copy(update={"warm_start": False})

    def examples(
        self, tables: Tables, labelled: pd.DataFrame, context: Context
    ) -> list[fitting.Example]:
        return training_examples(
            tables["memories"], labelled, context, self.encoder, self.without, self.extra_signals
        )

    def fitted(self, examples: Mapping[str, Sequence[fitting.Example]], seed: int = 0) -> Self:
        start = self._own_weights() if self.warm_start and not self.without else None
        weights = fitting.fit(
            without_staged(examples), load_encoder(self.encoder).name, seed, start
        )
        fitted = self.model_copy(update={"weights": weights})
        return fitted.having_seen({}, self.digests) if start else fitted
