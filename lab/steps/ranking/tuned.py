"""The step that reranks with a fine-tuned cross-encoder, and that can fine-tune it."""

import base64
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from pydantic import ConfigDict, PositiveInt, field_serializer, field_validator, model_validator

from lab.errors import InputError
from lab.models.cross_encoder import DEFAULT
from lab.models.tuned.adapter import Adapter, shipped
from lab.models.tuned.network import load_network
from lab.models.tuned.tuning import Example, fine_tune
from lab.ranking.search import Ranked, Search
from lab.ranking.tuned import TunedReranker, can_judge, hit_texts, log_odds, query_text
from lab.steps.core.context import Context
from lab.steps.core.tables import Tables, from_hits
from lab.steps.roles.learner import Learner
from lab.steps.roles.search import Reranker


class Rerank(Reranker, Learner):
    """Corrects the top hits of `Rank` with a fine-tuned cross-encoder. It needs the `rerank` extra.

    `lab.fit` and `folds` fine-tune it on labelled questions, which takes minutes.
    """

    model_config = ConfigDict(arbitrary_types_allowed=True)

    adapter: Adapter | None = None
    """An adapter from `lab.fit`, or its file. None means the shipped one."""
    depth: PositiveInt = TunedReranker.depth
    """How many hits it reads."""
    model: str | None = None
    """Another cross-encoder to fine-tune, by its name on the model hub or its folder."""
    training_questions: PositiveInt = 3000
    """How many questions fitting draws, which sets its time. None is drawn more than four times."""
    warm_start: bool = True
    """Whether fitting starts from `adapter`. It never does on a dataset which that has seen."""

    @field_validator("adapter", mode="before")
    @classmethod
    def _read_adapter(cls, adapter: Any) -> Any:
        if isinstance(adapter, dict) and "base64" in adapter:
            return Adapter(base64.b64decode(adapter["base64"]))
        return Adapter.load(adapter) if isinstance(adapter, str | Path) else adapter

    @field_validator("model")
    @classmethod
    def _whole_path(cls, model: str | None) -> str | None:
        """The adapter records its model, and must find that folder from anywhere."""
        return str(Path(model).resolve()) if model and Path(model).is_dir() else model

    @field_serializer("adapter")
    def _plain_adapter(self, adapter: Adapter | None) -> Any:
        return adapter and (adapter.file or {"base64": base64.b64encode(adapter.content).decode()})

    @model_validator(mode="after")
    def _same_model(self) -> Self:
        if self.adapter and self.model not in (None, self.adapter.model):
            raise ValueError(f"the adapter is for {self.adapter.model}. Leave out `model`")
        return self

    @property
    def _model(self) -> str:
        return self.adapter.model if self.adapter else self.model or DEFAULT

    @property
    def _learned(self) -> Adapter | None:
        return self.adapter or (shipped() if self._model == DEFAULT else None)

    def _needed_adapter(self) -> Adapter:
        if self._learned is None:
            raise InputError(
                f"Rerank has no adapter for {self.model}. Fit one with `lab.fit` or `folds`, or "
                "use the model as it is with CrossEncode."
            )
        return self._learned

    def rerank(self, search: Search, ranked: Ranked) -> Ranked:
        return TunedReranker(self._needed_adapter(), self.depth)(search, ranked)

    def run(self, tables: Tables, context: Context) -> pd.DataFrame:
        context.models[self._model] = load_network(self._needed_adapter()).revision
        return super().run(tables, context)

    @property
    def fitted_on(self) -> Mapping[str, Sequence[str]]:
        return self._learned.fitted_on if self._learned else {}

    @property
    def digests(self) -> Sequence[str]:
        return self._learned.digests if self._learned else ()

    def having_seen(self, fitted_on: Mapping[str, Sequence[str]], digests: Sequence[str]) -> Self:
        adapter = self._needed_adapter().having_seen(fitted_on, digests)
        return self.with_parameters({"adapter": adapter})

    def from_scratch(self) -> Self:
        return self.with_parameters({"warm_start": False})

    def examples(self, tables: Tables, labelled: pd.DataFrame, context: Context) -> list[Example]:
        searches = context.searches(tables["memories"], tables["questions"], None)
        rankings, sources = from_hits(tables["hits"], tables), tables["memories"]["sources"].array
        examples = []
        for search, ranked, evidence in zip(searches, rankings, labelled["evidence"], strict=True):
            head, wanted = ranked.take(slice(self.depth)), set(evidence)
            is_right = np.array([not wanted.isdisjoint(sources[p]) for p in head.positions], bool)
            if is_right.any() and not is_right.all() and can_judge(search, self._model):
                texts, first = hit_texts(search, head.positions), log_odds(head.scores, self.depth)
                examples.append(Example(query_text(search), texts, first, is_right))
        return examples

    def fitted(self, examples: Mapping[str, Sequence[Example]], seed: int = 0) -> Self:
        start = self._learned if self.warm_start else None
        adapter = fine_tune(examples, self._model, self.training_questions, seed, start)
        return self.with_parameters({"adapter": adapter})
