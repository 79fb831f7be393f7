"""What mem0's `Memory` and TeleMem's have in common. Each adds its own scopes and defaults."""

import logging
import weakref
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from numbers import Real
from typing import TYPE_CHECKING, Any, ClassVar, Self

from lab.clock import Clock, When, system_clock
from lab.engine import Engine
from lab.engine.checks import checked_limit, checked_metadata
from lab.engine.compacting import compact, reconciling
from lab.engine.rankers import followed_by, or_nothing
from lab.engine.serving import MEM0_MIN_SIMILARITY
from lab.engine.write.policy import FUSION_THRESHOLD, Dialogue, WritePolicy
from lab.engine.write.writer import BUFFER_SIZE, WriteIncompleteError, Writer
from lab.errors import InputError
from lab.facts.function_judge import as_judge
from lab.facts.llm_judge import LLMJudge
from lab.mem0 import backends, results
from lab.mem0.configs.base import MemoryConfig, checked_config
from lab.mem0.exceptions import IncompleteError, Mem0ValidationError, ProcedureError
from lab.mem0.messages import expiry, template
from lab.mem0.mirror import Mirror, refuse_foreign
from lab.mem0.results import Result
from lab.mem0.scopes import ID_NAMES, Request
from lab.models.encoder import Encoder, load_encoder
from lab.prompt import DEFAULT_TOKENS, PromptContext, context_from_store
from lab.ranking.reranking import CrossEncoderReranker
from lab.records import EVERYTHING, Hit, Memory, Selection, Within
from lab.steps.serve.opening import encoder_named_by, open_serving
from lab.writing.procedures import PROCEDURAL

if TYPE_CHECKING:
    import pandas as pd

_UNSET: Any = object()
_RERANK_DEPTH = 30

Ids = str | Sequence[str] | None
Metadata = Mapping[str, Any] | None
Results = dict[str, list[Result]]

log = logging.getLogger(__name__)


class BaseMemory:
    """One store, with its models. Threads may share it, and processes its folder."""

    config_class: ClassVar[type[MemoryConfig]] = MemoryConfig
    folder_name: ClassVar[str]
    """The folder in `LAB_HOME` that holds the store, if the config names none."""
    shared_user_ids: ClassVar[tuple[str, ...]] = ()
    """The values of `user_id` that name a scope which users share, and so no user."""
    _reranks_by_default: ClassVar[bool] = False

    def __init__(
        self,
        config: MemoryConfig | Mapping[str, Any] | None = None,
        *,
        pipeline: Any = None,
        ranker: Any = None,
        judge: Any = None,
        encoder: Encoder | str | None = None,
        clock: Clock = system_clock,
    ) -> None:
        """Opens the store that `config` names, and creates it if it is new.

        `pipeline` is served whole, in place of the API's own way to write, compact and search.
        `ranker` takes the place of the ranking alone. Each is a name or steps. `judge` decides
        whether one statement replaces another. `encoder` overrides the config's embedder.
        """
        self.config: Any = checked_config(self.config_class, {} if config is None else config)
        self.llm = backends.open_llm(self.config.llm)
        self.reranker = backends.open_reranker(self.config.reranker)
        self._llm_judges = self.llm if judge is None else None
        self._min_similarity = MEM0_MIN_SIMILARITY if pipeline is None else None
        encoder = encoder or (None if self.config.embedder else encoder_named_by(pipeline))
        model = load_encoder(encoder) if encoder else backends.open_encoder(self.config.embedder)
        self._serving = open_serving(pipeline, ranker, model, self._own_policy(judge))
        location = backends.locate(self.config, self.folder_name)
        refuse_foreign(location)
        self.path = location.file("sqlite")
        self.engine = Engine(self.path, encoder=model, judge=judge, clock=clock)
        self._writer = Writer(self.engine, self._serving.policy)
        self._mirror = Mirror(self.engine, location)
        self._at_exit = weakref.finalize(self, self._mirror.sync_if_written)
        if waiting := len(self._writer.queue.jobs()):
            log.warning("%d turns in %s await a model: call retry().", waiting, self.path)

    @classmethod
    def from_config(cls, config_dict: Mapping[str, Any], **options: Any) -> Self:
        """Opens a store from a config that is a dict. `options` are those of the constructor."""
        return cls(config_dict, **options)

    def _own_policy(self, judge: Any) -> WritePolicy:
        threshold = getattr(self.config, "similarity_threshold", FUSION_THRESHOLD)
        of_facts = LLMJudge(self._llm_judges, threshold) if self._llm_judges else as_judge(judge)
        return WritePolicy(
            llm=self.llm, instructions=self.config.custom_instructions, judge=of_facts
        )

    @staticmethod
    def _check_add(ids: Sequence[Any], memory_type: str | None) -> None:
        if all(given is None for given in ids):
            problem = "At least one of user_id, agent_id and run_id is required."
            raise Mem0ValidationError(problem, "VALIDATION_001")
        if memory_type not in (None, PROCEDURAL):
            problem = f"memory_type={memory_type!r} is unknown. Give {PROCEDURAL!r}, or none."
            raise Mem0ValidationError(problem, "VALIDATION_002")

    def _write(self, dialogues: Sequence[Dialogue], infer: bool) -> Results:
        with _as_mem0_error():
            writer, size = self._writer, getattr(self.config, "buffer_size", BUFFER_SIZE)
            outcomes = writer.write(dialogues, size) if infer else writer.keep(dialogues)
        return {"results": list(map(results.written, outcomes))}

    def pending(self) -> list[Result]:
        """Lists the messages on which a model has failed, or is working now."""
        return list(map(results.record, self._writer.pending()))

    def retry(self) -> Results:
        """Finishes the pending messages. Each fact is stored once, however many callers try."""
        with _as_mem0_error():
            return {"results": list(map(results.written, self._writer.retry()))}

    def _search(
        self,
        query: str,
        within: Selection,
        limit: int,
        threshold: float | None,
        rerank: bool,
        **options: Any,
    ) -> list[tuple[Hit, Result]]:
        """Gives each hit with its result. `options` are those of `Engine.search`."""
        if threshold is not None and not (isinstance(threshold, Real) and 0 <= threshold <= 1):
            raise InputError(f"threshold={threshold!r} must be a cosine similarity from 0 to 1.")
        limit, ranker = checked_limit(limit), self._serving.ranker
        if threshold is None and self._serving.abstains:
            ranker = or_nothing(ranker)
        if self.reranker and rerank:
            depth = max(limit, _RERANK_DEPTH)
            ranker = followed_by(ranker, CrossEncoderReranker(self.reranker.model, depth, None))
            limit, options["signals"] = min(limit, self.reranker.top_k or limit), True
        hits = self.engine.search(
            query,
            within,
            limit=limit,
            ranker=ranker,
            min_similarity=self._min_similarity if threshold is None else threshold,
            keep_keyword_hits=threshold is None,
            **options,
        )
        return [(hit, results.found(hit)) for hit in hits]

    def context(
        self,
        query: str,
        *,
        user_id: Ids = None,
        agent_id: str | None = None,
        run_id: str | None = None,
        filters: Metadata = None,
        tokens: int = DEFAULT_TOKENS,
        rerank: bool | None = None,
        as_of: When | None = None,
    ) -> PromptContext:
        """Gives what to put in a prompt for `query`, in at most `tokens`. `str()` is its text.

        It has the relevant memories in time order, and a standing profile of lasting constraints,
        such as allergies. It reads what `search` would read with the same ids, `filters` and
        `as_of`, and `rerank` has the same default as there.
        """
        request, serving = Request.read((user_id, agent_id, run_id), filters), self._serving
        if self.reranker and (self._reranks_by_default if rerank is None else rerank):
            reranker = CrossEncoderReranker(self.reranker.model, _RERANK_DEPTH, None)
            serving = replace(serving, ranker=followed_by(serving.ranker, reranker))
        return context_from_store(
            self.engine,
            serving,
            query,
            self._searched(request, filters),
            tokens,
            where=request.where,
            as_of=as_of,
            min_similarity=self._min_similarity,
        )

    def _searched(self, request: Request, filters: Metadata) -> list[Within]:
        """Gives the scopes that a search or a context reads. It must name whose they are."""
        owned = request.owned()
        if not (set(filters or ()) & set(ID_NAMES) or all(any(each[1:]) for each in owned)):
            raise InputError(
                "A search needs a user_id, agent_id or run_id, as in filters={'user_id': 'ann'}."
            )
        return owned

    def get(self, memory_id: str) -> Result | None:
        """Gives the record with this id, also if it is retired, or None if there is none."""
        memory = self.engine.get(memory_id)
        return results.record(memory) | {"score": None} if memory else None

    def get_all(
        self,
        *,
        user_id: Ids = None,
        agent_id: str | None = None,
        run_id: str | None = None,
        filters: Metadata = None,
        top_k: int = 20,
        limit: int | None = None,
        offset: int = 0,
        show_expired: bool = False,
        as_of: When | None = None,
    ) -> Results:
        """Lists `top_k` (or `limit`) memories that have these ids, oldest first.

        `offset` is how many to skip, so the next page starts at `offset + top_k`. The ids may also
        stand in `filters`. `as_of` lists what was valid at an earlier time.
        """
        request = self._owners((user_id, agent_id, run_id), filters, "get_all", "frame()")
        memories = self.engine.select(
            request.owned(),
            where=request.where,
            as_of=as_of,
            expired=show_expired,
            limit=checked_limit(top_k if limit is None else limit),
            offset=offset,
        )
        return {"results": [results.record(memory) for memory in memories]}

    def _owners(self, ids: Sequence[Any], filters: Metadata, call: str, instead: str) -> Request:
        request = Request.read(ids, filters)
        named = [*request.users, *request.agents, *request.runs]
        if not (named or request.filtered_ids):
            raise InputError(
                f"{call} needs a user_id, agent_id or run_id. For the whole store, use {instead}."
            )
        spaced = [name for name in named if len(name.split()) > 1]
        if spaced and not self.engine.scopes(request.owned()):
            raise InputError(f"The id {spaced[0]!r} holds whitespace, and no memory has it.")
        return request

    def update(
        self,
        memory_id: str,
        text: str | None = None,
        metadata: Metadata = None,
        expiration_date: Any = _UNSET,
        data: str | None = None,
    ) -> dict[str, str]:
        """Changes a memory's text, metadata or expiration date. `data` is the old name of `text`.

        `metadata` is merged in, and cannot move a memory. A new text brings a retired memory back.
        """
        text = data if text is None else text
        if text is None and metadata is None and expiration_date is _UNSET:
            raise InputError("update needs a text, metadata or an expiration_date.")
        given = {k: v for k, v in checked_metadata(metadata).items() if k not in ID_NAMES}
        if expiration_date is not _UNSET:
            given["expiration_date"] = expiration_date
        edit = template(given, None)
        fields: dict[str, Any] = {} if text is None else {"text": text}
        fields |= {name: value for name in ("role", "session") if (value := getattr(edit, name))}
        if "expiration_date" in given:
            fields["expires_at"] = expiry(given["expiration_date"])
        with self.engine.transaction():
            old = self._existing(memory_id)
            if old.valid_until and text is None:
                raise InputError(
                    f"The memory {memory_id!r} is retired, so no search would show the change. "
                    "Call restore(memory_id) first."
                )
            self.engine.restore(old.id)
            kept = {k: v for k, v in old.metadata.items() if k not in given}
            self.engine.update(old.id, metadata={**kept, **edit.metadata}, **fields)
        return {"message": "Memory updated successfully!"}

    def delete(self, memory_id: str) -> dict[str, str]:
        """Hides a memory for good. Its history keeps the text, which `erase` would not."""
        with self.engine.transaction():
            self.engine.delete(self._existing(memory_id).id)
        return {"message": "Memory deleted successfully!"}

    def restore(self, memory_id: str) -> dict[str, str]:
        """Brings back a memory that compaction or an LLM retired. It is not retired again."""
        self.engine.restore(self._existing(memory_id).id)
        return {"message": "Memory restored successfully!"}

    def erase(self, memory_id: str) -> dict[str, str]:
        """Removes a memory, even a deleted one, from every file, with all that came of it.

        Its history goes too, and so do the copies and earlier wordings that it was made from.
        """
        if not self.engine.history(memory_id):
            self._existing(memory_id)
        with self._mirror.removed():
            self._writer.erase([str(memory_id)])
        return {"message": "Memory erased successfully!"}

    def _existing(self, memory_id: str) -> Memory:
        if (memory := self.engine.get(memory_id)) is None:
            raise InputError(f"Memory with id {memory_id!r} not found. Take ids from a search.")
        return memory

    def delete_all(
        self, user_id: str | None = None, agent_id: str | None = None, run_id: str | None = None
    ) -> dict[str, str]:
        """Erases what has all these ids from every file, with all that came of it."""
        request = self._owners((user_id, agent_id, run_id), None, "delete_all", "reset()")
        self._erase_scopes(self._erased_with(request))
        return {"message": "Memories deleted successfully!"}

    def _erased_with(self, request: Request) -> list[Within]:
        return request.owned()

    def reset(self) -> None:
        """Erases everything in the store."""
        self._erase_scopes(EVERYTHING)

    def _erase_scopes(self, within: Selection) -> None:
        with self._mirror.removed():
            self._writer.erase_scopes(within)

    def compact(
        self, user_id: str | None = None, agent_id: str | None = None, run_id: str | None = None
    ) -> Results:
        """Compacts what has these ids, or the whole store, and lists the memories that it retired.

        It runs the pipeline's compaction steps. If there are none, it retires repeats and
        outdated facts. `restore` undoes a retirement.
        """
        owned = Request.read((user_id, agent_id, run_id), None).owned()

        def live() -> list[Memory]:
            return [m for m in self.engine.select(owned) if "video_sha256" not in m.metadata]

        planners, llm = self._serving.planners, self._llm_judges
        judge = LLMJudge(llm) if llm and not planners else self.engine.judge
        changes = compact(self.engine, live, planners or [reconciling], judge)
        return {
            "results": [
                results.retired(memory, change)
                for change in changes
                for memory in self.engine.get_many(change.retire)
            ]
        }

    def history(self, memory_id: str) -> list[Result]:
        """Lists what has happened to a memory, oldest first."""
        return results.history_rows(self.engine.history(memory_id), self.engine.get(memory_id))

    def frame(self, retired: bool = False) -> "pd.DataFrame":
        """Gives the whole store as a table. `retired` adds all that no search would find."""
        return self.engine.frame(retired=retired)

    def flush(self) -> None:
        """Brings the FAISS and JSON files up to date. Every write is durable without it."""
        self._mirror.sync()

    def close(self) -> None:
        """Brings the files up to date, and closes the store and the LLM's connections."""
        for llm in filter(None, (self.llm, self._serving.policy.llm)):
            llm.close()
        if self._at_exit.detach():
            try:
                self.flush()
            finally:
                self.engine.close()

    def __fspath__(self) -> str:
        """It stands for its store's file, as in `lab.explore(memory)`."""
        return str(self.path)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


@contextmanager
def _as_mem0_error() -> Iterator[None]:
    try:
        yield
    except WriteIncompleteError as error:
        kind = ProcedureError if error.procedural else IncompleteError
        raise kind(str(error), list(map(results.written, error.outcomes))) from error.__cause__
