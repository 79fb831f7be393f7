"""mem0's `Memory` and `AsyncMemory`. They translate arguments and results for the engine."""

from dataclasses import replace
from typing import Any

from lab.clock import When
from lab.engine.asynchronous import AsyncAPI
from lab.engine.checks import checked_metadata
from lab.engine.serving import MEM0_MIN_SIMILARITY
from lab.engine.write.policy import Dialogue
from lab.errors import InputError
from lab.mem0 import results
from lab.mem0.base import BaseMemory, Ids, Metadata, Results
from lab.mem0.messages import as_list, read_messages, template
from lab.mem0.scopes import ID_NAMES, NAMESPACE, Request, checked_id
from lab.records import Scope


class Memory(BaseMemory):
    """Memory for an agent, with mem0's calls. A memory is seen under the ids it was added with."""

    folder_name = "mem0"

    def add(
        self,
        messages: Any,
        *,
        user_id: str | None = None,
        agent_id: str | None = None,
        run_id: str | None = None,
        metadata: Metadata = None,
        timestamp: When | None = None,
        expiration_date: Any = None,
        infer: bool = True,
        memory_type: str | None = None,
        prompt: str | None = None,
    ) -> Results:
        """Remembers `messages`, which are text, a message or a list of them, under at least one id.

        Each message that these ids were not given before is stored word for word, and an LLM, if
        one is named, adds its facts. `infer=False` stores every message and asks no LLM.
        `timestamp` is when they were said, and they last through `expiration_date`. `prompt` takes
        the place of the config's `custom_instructions`. With an `agent_id`,
        `memory_type="procedural_memory"` writes one record of how a task was done.
        """
        ids = (user_id, agent_id, run_id)
        self._check_add(ids, memory_type)
        user, agent, run = map(checked_id, ids, ID_NAMES)
        given = {k: v for k, v in checked_metadata(metadata).items() if k not in ID_NAMES}
        if expiration_date is not None:
            given["expiration_date"] = expiration_date
        shared = replace(template(given, timestamp), scope=Scope(NAMESPACE, user, agent, run))
        procedural = bool(memory_type and agent)
        dialogue = Dialogue(
            read_messages(as_list(messages), shared, tool_calls=procedural),
            shared.time,
            user=user,
            character=user,
            prompt=prompt if procedural else None,
            instructions=None if procedural else prompt,
            procedural=procedural,
        )
        reply = self._write([dialogue], infer or procedural)
        if not (infer or procedural):
            stored = self.engine.get_many([result["id"] for result in reply["results"]])
            for result, memory in zip(reply["results"], stored, strict=False):
                result |= {"actor_id": memory.speaker or None, "role": memory.role}
        return reply

    def search(
        self,
        query: str,
        *,
        user_id: Ids = None,
        agent_id: str | None = None,
        run_id: str | None = None,
        filters: Metadata = None,
        top_k: int = 20,
        limit: int | None = None,
        threshold: float | None = None,
        rerank: bool = False,
        explain: bool = False,
        show_expired: bool = False,
        as_of: When | None = None,
        reference_date: Any = None,
    ) -> Results:
        """Gives the `top_k` (or `limit`) best matches among the memories that have these ids.

        The ids may also stand in `filters`, and one is required. `threshold` is a floor on the
        cosine. `rerank` uses the config's reranker, `explain` adds `score_details`, and `as_of`
        searches what was valid at an earlier time. `reference_date` is refused, as in mem0.
        """
        if reference_date is not None:
            raise InputError("reference_date is not available. To search a past time, give as_of.")
        request = Request.read((user_id, agent_id, run_id), filters)
        found = self._search(
            query,
            self._searched(request, filters),
            top_k if limit is None else limit,
            threshold,
            rerank,
            where=request.where,
            as_of=as_of,
            expired=show_expired,
            signals=explain,
        )
        floor = MEM0_MIN_SIMILARITY if threshold is None else threshold
        for hit, result in found if explain else ():
            result["score_details"] = results.score_details(hit, floor)
        return {"results": [result for _, result in found]}


class AsyncMemory(AsyncAPI, of=Memory):
    """`Memory` for asyncio. Await each of its methods, and use it in `async with`."""
