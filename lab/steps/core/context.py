"""What a running step is handed besides its tables: the seed, the models and the engine."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from lab import limits
from lab.engine import Engine
from lab.engine.checks import checked_text
from lab.engine.frames import from_frame, local_times
from lab.facts.function_judge import as_judge
from lab.facts.judge import Judge
from lab.facts.llm_judge import THRESHOLD, LLMJudge
from lab.models import costs
from lab.models.embedding_cache import CachedEncoder
from lab.models.encoder import DEFAULT_ENCODER, Encoder, FunctionEncoder, load_encoder
from lab.models.llm import LLM, LLMConfig
from lab.models.sources import model_source
from lab.models.usage import Usage
from lab.ranking.search import Search
from lab.records import Memory

_NO_VECTORS = FunctionEncoder("none", lambda texts: np.ones((len(texts), 1)))
UNDATED = datetime(2000, 1, 1, tzinfo=UTC)
_KEPT = 4


class _Shared(NamedTuple):
    """Something that was made of some tables, and what that cost."""

    key: tuple[str, Encoder]
    tables: tuple[pd.DataFrame, ...]
    value: Any
    bill: costs.Bill


@dataclass
class Context:
    """What a step gets beside its tables. The models that it gives are cached and counted.

    There is one for each conversation. Pipelines that share it also share their indexes.
    """

    seed: int = 0
    """The seed for anything random."""
    cache: Path | None = None
    usage: Usage = field(default_factory=Usage)
    conversation_id: str = ""
    models: dict[str, str] = field(default_factory=dict)
    """The revision of each model that was used."""
    store_encoder: Encoder | None = None
    """In a served store, the encoder that stands for the default one, and for its own name."""
    run_id: str = ""
    """Differs from one experiment to the next, so that nothing is carried over between them."""
    _encoders: dict[Any, tuple[Any, Encoder]] = field(default_factory=dict, repr=False)
    _made: list[_Shared] = field(default_factory=list, repr=False)

    def encoder(self, spec: Any = DEFAULT_ENCODER) -> Encoder:
        """Gives the encoder for a name, a function or an object. None loads no model.

        Only a named encoder's vectors are kept on disk, since your own may be edited at any time.
        """
        if spec is None:
            return _NO_VECTORS
        is_named = isinstance(spec, str | Path)
        if (key := spec if is_named else id(spec)) not in self._encoders:
            model, store = load_encoder(spec), self.store_encoder
            if store and (key == DEFAULT_ENCODER or model.name == store.name):
                return store
            folder = self.cache / "embeddings" if self.cache and is_named else None
            source = model_source(spec) if is_named else ""
            cached = CachedEncoder(model, folder, lambda n: self.usage.add(embedded=n), source)
            self._encoders[key] = spec, cached  # Held, so that no other object gets its id.
        encoder = self._encoders[key][1]
        self.models[encoder.name] = encoder.revision
        return encoder

    def embed_ahead(self, queries: Sequence[str], encoder: Any) -> None:
        """Fills the encoder's cache with the queries in one call, which uses every core."""
        if queries:
            with costs.metered(costs.ALL_QUESTIONS):  # A question pays when it uses its vector.
                self.encoder(encoder).encode(queries, query=True)

    def llm(self, config: LLMConfig) -> LLM:
        """Gives the language model of this config."""
        self.models[config.model] = ""
        return LLM(config, self.cache and self.cache / "replies", self.usage)

    def judge(self, setting: Any, threshold: float = THRESHOLD) -> Judge | None:
        """Gives the judge that a step names, if it names one. An LLM's calls are counted."""
        if isinstance(setting, LLMConfig):
            return LLMJudge(self.llm(setting), threshold)
        return None if setting is None else as_judge(setting)

    def engine(
        self, memories: pd.DataFrame, encoder: Any = DEFAULT_ENCODER, fresh: bool = False
    ) -> Engine:
        """Gives the memories in an engine whose clock stands at the latest of them.

        Unless `fresh`, it is shared with other steps, and must not be changed.
        """
        model = self.encoder(encoder)
        if encoder is not None:
            with costs.loading():
                import faiss  # noqa: F401  Or the first search would pay for it.

        def build() -> Engine:
            records = from_frame(memories)
            now = max((memory.time for memory in records if memory.time), default=UNDATED)
            ids = (f"new{number}" for number in range(len(records), 2**62))
            engine = Engine(encoder=model, clock=lambda: now, new_id=ids.__next__)
            engine.add(records)
            return engine

        return build() if fresh else self._once(("store", model), (memories,), build)

    def searches(
        self, memories: pd.DataFrame, questions: pd.DataFrame, encoder: Any
    ) -> list[Search]:
        """Gives a search for each question, whose positions are row numbers of `memories`."""
        engine = self.engine(memories, encoder)

        def index() -> list[Memory]:
            engine.prepare("", embed, None)  # The first search builds the index.
            return engine.select(retired=True, expired=True)

        def prepare() -> list[Search]:
            texts = [
                checked_text(q, "A question", limits.QUERY_CHARS) for q in questions["question"]
            ]
            return [
                replace(engine.prepare(text, embed, time), fetch=fetch)
                for text, time in zip(texts, local_times(questions), strict=True)
            ]

        def embed(text: str) -> np.ndarray:
            return engine.embed([text], query=True)[0]

        def fetch(positions: np.ndarray) -> list[Memory]:
            return [records[position] for position in positions.tolist()]

        records = self._once(("index", engine.encoder), (memories,), index)
        key = ("searches", engine.encoder)
        searches = self._once(key, (memories, questions), prepare, costs.ALL_QUESTIONS)
        # With a memo of its own, no step is made to look faster by one that ran before it.
        return [replace(search, memo={}) for search in searches]

    def _once(
        self,
        key: tuple[str, Encoder],
        tables: tuple[pd.DataFrame, ...],
        make: Callable[[], Any],
        account: str = costs.WRITING,
    ) -> Any:
        """Makes something once for these tables, and charges for it each time that it is used.

        Steps do not change their tables, so the same table object gives the same result.
        """
        for shared in self._made:
            if shared.key == key and all(
                a is b for a, b in zip(shared.tables, tables, strict=True)
            ):
                break
        else:
            with costs.metered(account) as bill:
                value = make()
            with costs.paused():
                shared = _Shared(key, tables, value, bill.as_shared(_name(key, tables)))
            self._made = [*self._made[-3 * _KEPT :], shared]
        costs.charge(shared.bill)
        return shared.value


def _name(key: tuple[str, Encoder], tables: tuple[pd.DataFrame, ...]) -> str:
    """Names shared work alike in every run, so that a cached step and a new one pay for it once."""
    texts = [table["text" if "text" in table else "question"].tolist() for table in tables]
    return hashlib.sha256(ascii((key[0], key[1].name, texts)).encode()).hexdigest()[:16]
