"""The values that the Extremis API takes and returns. All times are aware."""

from datetime import datetime
from enum import StrEnum
from typing import Annotated, Any, Self, TypeVar
from uuid import UUID, uuid4

from pydantic import AfterValidator, BaseModel, Field

from lab.clock import system_clock, to_time
from lab.errors import unknown

Choice = TypeVar("Choice", bound=StrEnum)
Time = Annotated[datetime, AfterValidator(lambda value: to_time(value))]


class MemoryLayer(StrEnum):
    """The kinds of memory: messages, facts, rules, who the user is, and short-lived notes."""

    EPISODIC = "episodic"
    SEMANTIC = "semantic"
    PROCEDURAL = "procedural"
    IDENTITY = "identity"
    WORKING = "working"


class EntityType(StrEnum):
    """The kinds of entity in the knowledge graph."""

    PERSON = "person"
    ORG = "org"
    PROJECT = "project"
    GROUP = "group"
    CONCEPT = "concept"
    OTHER = "other"


class ObservationPriority(StrEnum):
    """How much a log entry matters: a decision or fault, a reason or insight, or neither."""

    CRITICAL = "critical"
    CONTEXT = "context"
    INFO = "info"


def member(choices: type[Choice], value: str) -> Choice:
    try:
        return choices(value)
    except ValueError:
        raise unknown(choices.__name__, value, [choice.value for choice in choices]) from None


class _Record(BaseModel):
    id: UUID = Field(default_factory=uuid4)
    namespace: str = "default"


class Memory(_Record):
    """One stored text, with its layer, its period of validity and its record of use."""

    layer: MemoryLayer
    content: str
    embedding: list[float] | None = None
    """Its vector, on what a write takes and returns. It is None on every read."""
    score: float = Field(0.0, allow_inf_nan=False)
    """The sum of the rewards and penalties from `report_outcome`."""
    confidence: float = Field(0.5, ge=0, le=1)
    metadata: dict[str, Any] = {}
    source_memory_ids: list[UUID] = []
    """The memories that it was derived from, or that it replaced."""
    notes: dict[str, str] = {}
    """What some of its words stand for, as in {"I": "Ann", "yesterday": "2024-03-09"}."""
    validity_start: Time
    validity_end: Time | None = None
    """When it was superseded, or when it expires."""
    created_at: Time = Field(default_factory=system_clock)
    last_accessed_at: Time | None = None
    access_count: int = 0
    do_not_consolidate: bool = False


class LogEntry(_Record):
    """One message in the log, as `remember` was given it."""

    timestamp: Time = Field(default_factory=system_clock)
    role: str
    content: str
    conversation_id: str
    metadata: dict[str, Any] = {}


class Observation(_Record):
    """A log entry that `observe` picked, with its priority."""

    content: str
    priority: ObservationPriority
    timestamp: Time = Field(default_factory=system_clock)
    conversation_id: str | None = None
    tags: list[str] = []

    @classmethod
    def of(cls, entry: LogEntry, priority: str) -> Self:
        """Makes an observation of a log entry, with this priority."""
        kept = entry.model_dump(include={"namespace", "timestamp", "conversation_id"})
        level = ObservationPriority(priority)
        return cls(content=entry.content.strip(), priority=level, tags=[entry.role], **kept)


class RecallResult(BaseModel):
    """A memory that `recall` found, with its scores and the reason for them."""

    memory: Memory
    relevance: float
    """Cosine similarity to the query."""
    final_rank: float
    """The ranker's match, times utility, times recency."""
    reason: str = ""
    effective_confidence: float | None = None
    """The memory's confidence, weighted by its layer and lowered by its age."""
    sources: dict[str, Any] | None = None
    """The conversation, log entries and memories that it came from."""


class CompactionResult(BaseModel):
    """What `compact` did, as counts of the memories that were there before it ran."""

    memories_reconciled: int = 0
    memories_deduped: int = 0
    memories_unchanged: int = 0
    duration_seconds: float = 0.0


class ConsolidationResult(BaseModel):
    """What one pass of consolidation wrote, and how far it has read the log."""

    memories_created: int = 0
    memories_superseded: int = 0
    log_checkpoint: str = ""
    duration_seconds: float = 0.0
    notes: str = ""


class FeedbackSignal(BaseModel):
    """A record of one outcome, with the arguments of `report_outcome` and a note of your own."""

    memory_ids: list[UUID]
    success: bool
    weight: float = 1.0
    context: str | None = None
    created_at: Time = Field(default_factory=system_clock)


class _GraphRow(BaseModel):
    id: int = 0
    namespace: str = "default"


class Entity(_GraphRow):
    """A named person, group or thing in the knowledge graph."""

    name: str
    type: EntityType
    metadata: dict[str, Any] = {}


class Relationship(_GraphRow):
    """A typed, weighted link from one entity to another."""

    from_entity: str
    to_entity: str
    rel_type: str
    weight: float = 1.0
    metadata: dict[str, Any] = {}


class KGAttribute(_GraphRow):
    """A key and its value, recorded for an entity."""

    entity: str
    key: str
    value: str


class EntityResult(BaseModel):
    """An entity with its attributes, and its relationships in both directions."""

    entity: Entity
    relationships: list[Relationship] = []
    attributes: list[KGAttribute] = []


class AttentionResult(BaseModel):
    """A message's score from 0 to 100, its level, the rules that applied and their points."""

    score: int
    level: str
    reason: str
    breakdown: dict[str, Any] = {}
