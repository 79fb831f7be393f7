"""TeleMem's `Memory`. It translates arguments and results, and the engine does the work."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from lab.clock import When
from lab.engine.asynchronous import AsyncAPI
from lab.engine.write.policy import Dialogue
from lab.mem0.base import BaseMemory, Ids, Metadata, Results
from lab.mem0.exceptions import Mem0ValidationError
from lab.mem0.messages import as_list, read_messages, template
from lab.mem0.scopes import Request, checked_id
from lab.records import Memory, Selection, Within
from lab.telemem import scopes
from lab.telemem.config import TeleMemoryConfig
from lab.telemem.video import add_mm, erase_mm, erase_videos_of, search_mm
from lab.writing.procedures import PROCEDURAL


class TeleMemory(BaseMemory):
    """Memory for several characters and for videos, with TeleMem's calls."""

    config_class = TeleMemoryConfig
    folder_name = "telemem"
    shared_user_ids = (scopes.EVENTS,)
    _reranks_by_default = True

    @property
    def buffer_size(self) -> int:
        """How many extracted facts may wait before they are written."""
        return int(self.config.buffer_size)

    @property
    def similarity_threshold(self) -> float:
        """The cosine at which the LLM is asked whether two facts are one."""
        return float(self.config.similarity_threshold)

    def add(
        self,
        messages: Any,
        *,
        user_id: Ids = None,
        agent_id: str | None = None,
        run_id: str | None = None,
        metadata: Metadata = None,
        infer: bool = True,
        memory_type: str | None = None,
        prompt: str | None = None,
        batch: bool = False,
        timestamp: When | None = None,
    ) -> Results:
        """Remembers `messages`, which are text, a message or a list of them, under at least one id.

        Each message that these ids were not given before is stored word for word, and an LLM, if
        one is named, adds its facts. `infer=False` stores every message and asks no LLM.
        `timestamp` is when they were said. `prompt` replaces the LLM's system prompt.
        `memory_type="procedural_memory"` writes one record of how a task was done, and
        `batch=True` calls `add_batch`.
        """
        if batch:
            return self.add_batch(
                messages,
                user_id=user_id,
                agent_id=agent_id,
                run_id=run_id,
                metadata=metadata,
                infer=infer,
                memory_type=memory_type,
                prompt=prompt,
                timestamp=timestamp,
            )
        messages = as_list(messages)
        self._check_add((user_id, agent_id, run_id), memory_type)
        user = "".join(scopes.characters(checked_id(user_id, "user_id") or None))
        scope = scopes.profile(user, agent_id, run_id)
        shared, procedural = replace(template(metadata, timestamp), scope=scope), bool(memory_type)
        said = _read(messages, shared, infer, tool_calls=procedural)
        dialogue = Dialogue(
            said, shared.time, user=user, character=user, prompt=prompt, procedural=procedural
        )
        return self._write([dialogue], infer or procedural)

    def add_batch(
        self,
        messages: Any,
        *,
        user_id: Ids = None,
        agent_id: str | None = None,
        run_id: str | None = None,
        metadata: Metadata = None,
        infer: bool = True,
        memory_type: str | None = None,
        prompt: str | None = None,
        timestamp: When | None = None,
    ) -> Results:
        """Writes each of several dialogues to each listed character's profile, and to their events.

        `user_id` is one character, a list of them, or none. The other arguments are as in `add`.
        """
        if memory_type is not None:
            problem = f"add_batch takes no memory_type. Use add(..., memory_type={PROCEDURAL!r})."
            raise Mem0ValidationError(problem, "VALIDATION_002")
        users = scopes.characters(user_id)
        profiles = tuple(scopes.profile(user, agent_id, run_id) for user in users)
        events = scopes.profile("", agent_id, run_id, audience=users)
        shared = replace(template(metadata, timestamp), scope=events)
        only_user = users[0] if len(users) == 1 else ""
        dialogues = [
            Dialogue(_read(each, shared, infer), shared.time, profiles, only_user, prompt=prompt)
            for each in as_list(messages)
        ]
        stored = self._write(dialogues, infer)
        self._mirror.sync_when_grown(len(stored["results"]))
        return stored

    def search(
        self,
        query: str,
        *,
        user_id: Ids = None,
        agent_id: str | None = None,
        run_id: str | None = None,
        limit: int = 100,
        filters: Metadata = None,
        threshold: float | None = None,
        rerank: bool = True,
        top_k: int | None = None,
        as_of: When | None = None,
    ) -> Results:
        """Gives the best matches in the characters' profiles and in the events that they may see.

        `user_id` is one character, a list of them, or none. The ids may also stand in `filters`.
        `top_k` is another name for `limit`, and `threshold` is a floor on the cosine. `rerank`
        uses the config's reranker, and `as_of` searches what was valid at an earlier time.
        """
        request = Request.read((user_id, agent_id, run_id), filters)
        limit, within = limit if top_k is None else top_k, scopes.searched(request)
        found = self._search(
            query, within, limit, threshold, rerank, where=request.where, as_of=as_of
        )
        return {"results": [result | {"source": hit.memory.scope.user} for hit, result in found]}

    def _searched(self, request: Request, filters: Metadata) -> list[Within]:
        return scopes.searched(request)

    def _erased_with(self, request: Request) -> list[Within]:
        return scopes.erased_with(request)

    def _erase_scopes(self, within: Selection) -> None:
        erase_videos_of(self.engine, within)
        super()._erase_scopes(within)

    def add_mm(
        self,
        video_path: str | Path,
        output_dir: str | Path,
        clip_secs: float | None = None,
        emb_dim: int | None = None,
        subtitle_path: str | Path | None = None,
        *,
        user_id: str | None = None,
        agent_id: str | None = None,
        run_id: str | None = None,
    ) -> dict[str, Any]:
        """Makes memories of a video or audio file, and saves them in `output_dir` and the store.

        It uses whichever of captions, speech and the text on screen it has a model for.
        `clip_secs` is a clip's length, `emb_dim` the size of vector that you expect, and
        `subtitle_path` an SRT or WebVTT file. The clips belong to the ids given. With no
        `user_id`, only a search that names no user finds them.
        """
        ids = (user_id, agent_id, run_id)
        return add_mm(self, video_path, output_dir, clip_secs, emb_dim, subtitle_path, ids)

    def search_mm(
        self,
        question: str,
        output_dir: str | Path,
        max_iterations: int = 15,
        *,
        user_id: str | None = None,
        agent_id: str | None = None,
        run_id: str | None = None,
    ) -> list[dict[str, Any]]:
        """Answers a question about videos, and gives the whole chat, which ends in the answer.

        It reads the videos in `output_dir` that were added under these ids. With no `user_id`,
        those are the videos of no user. The model gets at most `max_iterations` rounds.
        """
        ids = (user_id, agent_id, run_id)
        return search_mm(self, question, output_dir, max_iterations, ids)

    def erase_mm(
        self,
        video: str | Path,
        output_dir: str | Path | None = None,
        *,
        user_id: str | None = None,
        agent_id: str | None = None,
        run_id: str | None = None,
    ) -> dict[str, str]:
        """Erases a video that was added under these ids, from the store and its output folders.

        `video` is its path, name or checksum, and the file need not exist any more. With no
        `user_id`, it is a video of no user. The store knows the folders that it wrote to;
        `output_dir` names one more, such as a folder that was moved.
        """
        with self._mirror.removed():
            return erase_mm(self.engine, video, output_dir, (user_id, agent_id, run_id))


class AsyncTeleMemory(AsyncAPI, of=TeleMemory):
    """`TeleMemory` for asyncio. Await each of its methods, and use it in `async with`."""


def _read(
    messages: Any, shared: Memory, infer: bool, tool_calls: bool = False
) -> tuple[Memory, ...]:
    """As in TeleMem, `infer=False` trims the white space around each message."""
    said = read_messages(messages, shared, tool_calls)
    return said if infer else tuple(replace(m, text=m.text.strip()) for m in said)
