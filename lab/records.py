"""The one kind of memory record, and the few values that travel with it."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from lab.text.speakers import split_name_prefix


class Scope(NamedTuple):
    """Says whose a memory is. Nothing is merged, retired or scored across scopes unless asked."""

    namespace: str = "default"
    """Keeps applications or tenants in one store apart."""
    user: str = ""
    """The id of the user, or "" for none."""
    agent: str = ""
    """The id of the agent, or "" for none."""
    run: str = ""
    """The id of one run of an agent, or "" for none."""
    audience: tuple[str, ...] = ()
    """The users who may read it, if it is not for its own user or for all."""


class Within(NamedTuple):
    """Picks the scopes that match every field given. `None` matches anything."""

    namespace: str | None = None
    user: str | None = None
    agent: str | None = None
    run: str | None = None
    reader: str | None = None
    """Matches the scopes whose audience names this user. "" matches those with no audience."""


Selection = Scope | Within | Sequence[Scope | Within]
"""Exactly one scope, the scopes that a pattern matches, or the union of several of these."""

EVERYTHING = Within()

TRANSCRIPT = "transcript"
"""The layer of messages that are kept as said, while what a pipeline made of them is searched."""


@dataclass(frozen=True, slots=True)
class Memory:
    """Something remembered. The engine fills in `id`, `created_at` and `updated_at`."""

    text: str
    """What was said, or the fact that was derived."""
    id: str = ""
    """Its unique id. If it is empty, the engine makes one."""
    scope: Scope = Scope()
    """Whose memory it is."""
    layer: str = "episodic"
    """Its kind, such as "episodic" (a message), "semantic" (a fact) or "procedural" (a rule)."""
    speaker: str = ""
    """The name of who said it, if that is known."""
    role: str = ""
    """The chat role of who said it, such as "user" or "assistant"."""
    session: str = ""
    """Memories of one scope and session are neighbours, in the order they were added."""
    time: datetime | None = None
    """When it was said, at the speaker's UTC offset. With None, it counts as the earliest."""
    valid_until: datetime | None = None
    """Set when it is retired. Only a recall `as_of` an earlier time then finds it."""
    expires_at: datetime | None = None
    """From this time on, searches and lists leave it out."""
    utility: float = 0.0
    """The sum of the feedback on it. A `Prior` ranks useful memories higher."""
    confidence: float = 0.5
    """How sure its writer was of it, from 0 to 1."""
    do_not_consolidate: bool = False
    """Whether compaction must leave it alone."""
    sources: tuple[str, ...] = ()
    """Turn ids, or video spans written as media fragments: `<video id>#t=<start>,<end>`."""
    parents: tuple[str, ...] = ()
    """Ids of the memories it was derived from. Erasing one of them erases this one too."""
    replaces: tuple[str, ...] = ()
    """Ids of the memories that were retired in its favour. Erasing them leaves this one."""
    metadata: Mapping[str, Any] = field(default_factory=dict)
    """The caller's own JSON values, which filters can test."""
    notes: Mapping[str, str] = field(default_factory=dict)
    """What some of its words stand for, as in {"I": "Ann", "yesterday": "2024-03-09"}."""
    digest: int | None = None
    """The `message_digest` of the original message, which shows when it is given again."""
    created_at: datetime | None = None
    """When it was stored."""
    updated_at: datetime | None = None
    """When it was last changed."""
    accessed_at: datetime | None = None
    """When a use of it was last counted."""
    access_count: int = 0
    """How many uses of it were counted."""

    @property
    def derived_from(self) -> list[str]:
        """The ids of the memories that it cites. A message cites none, even if it is a copy."""
        said = (self.session, self.role, self.speaker, self.text)
        return list(self.parents) if self.parents and self.digest != message_digest(*said) else []

    @property
    def expiration_date(self) -> str | None:
        """The last day, in UTC, through which it lasts, as mem0 writes it."""
        return f"{self.expires_at - timedelta(1):%Y-%m-%d}" if self.expires_at else None

    @property
    def passage(self) -> str:
        """The text as models read it: with its speaker in front, once."""
        if not self.speaker or split_name_prefix(self.text, self.speaker)[0]:
            return self.text
        return f"{self.speaker}: {self.text}"


def message_digest(session: str, role: str, speaker: str, text: str) -> int:
    """Gives a 64-bit hash of a message. Stores hold it, so it must never change."""
    said = "\0".join((session, role, speaker, text.strip())).encode(errors="surrogatepass")
    return int.from_bytes(hashlib.blake2b(said, digest_size=8).digest(), signed=True)


def oldest_first(memories: Sequence[Memory]) -> list[int]:
    """Gives the memories' places in the order of time. One with no time counts as the earliest."""
    dawn = datetime.min.replace(tzinfo=UTC)
    return sorted(range(len(memories)), key=lambda place: memories[place].time or dawn)


def same_voice(a: Memory, b: Memory) -> bool:
    """Is false if they are known to come from different speakers, or from user and assistant."""
    return all(not (x and y) or x == y for x, y in ((a.speaker, b.speaker), (a.role, b.role)))


@dataclass(frozen=True, slots=True)
class Change:
    """One decision about a scope: retire these memories, add this one, or both."""

    action: str
    """What kind of decision it is, such as "add", "dedup", "merge", "supersede" or "forget"."""
    retire: tuple[str, ...] = ()
    """The ids of the memories to retire."""
    new: Memory | None = None
    """The memory that stands from now on. If its id is already stored, that record is updated."""
    reason: str = ""
    """Why the change is made. The history of each memory involved shows it."""
    at: datetime | None = None
    """When the retired memories stop being valid. Default: the time of `new`, else now."""


@dataclass(frozen=True, slots=True)
class Hit:
    """A memory that a search returned."""

    memory: Memory
    """The memory that was found."""
    score: float
    """`match`, times the search's prior if it has one. It sets the order, except that a current
    fact stands above the stale one that it outdates."""
    match: float
    """The ranker's score. The default ranker's lies between 0 and 1."""
    similarity: float
    """Cosine similarity of the query and the memory."""
    signals: Mapping[str, float] = field(default_factory=dict)
    """The values from which the ranker made its score, by name, if the search asked for them."""
    outdated_by: str = ""
    """The id of the memory that the search found to outdate this one, if there is one."""


@dataclass(frozen=True, slots=True)
class Event:
    """A row of a memory's history."""

    id: int
    memory_id: str
    event: str
    """ADD, UPDATE, SUPERSEDE, RESTORE or DELETE."""
    old_text: str | None
    new_text: str | None
    at: datetime
    speaker: str
    role: str
    reason: str


class Entry(NamedTuple):
    """What an index reads of a memory. Times are Unix seconds; a deleted one has no text."""

    row: int
    scope: int
    text_id: int
    text: str | None
    vector: bytes | None
    layer: str
    speaker: str
    role: str
    session: str
    time: float | None
    valid_until: float | None
    expires_at: float | None
    utility: float
    utc_offset: int = 0
    user: str = ""
    in_place_of: int | None = None
    """The row of the memory that it was rewritten from, and that it stands next to."""
