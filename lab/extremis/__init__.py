"""The Extremis API on lab's engine: `from lab.extremis import Extremis, Config`."""

from lab import __version__ as __version__
from lab.extremis.api import Extremis
from lab.extremis.asynchronous import AsyncExtremis
from lab.extremis.config import Config
from lab.extremis.consolidation import LLMConsolidator
from lab.extremis.interfaces import Embedder, LogStore, MemoryStore
from lab.extremis.storage.kg import SQLiteKGStore
from lab.extremis.storage.log import FileLogStore
from lab.extremis.storage.sqlite import SQLiteMemoryStore
from lab.extremis.types import (
    AttentionResult,
    CompactionResult,
    ConsolidationResult,
    Entity,
    EntityResult,
    EntityType,
    FeedbackSignal,
    KGAttribute,
    LogEntry,
    Memory,
    MemoryLayer,
    Observation,
    ObservationPriority,
    RecallResult,
    Relationship,
)

__all__ = [
    "AsyncExtremis",
    "AttentionResult",
    "CompactionResult",
    "Config",
    "ConsolidationResult",
    "Embedder",
    "Entity",
    "EntityResult",
    "EntityType",
    "Extremis",
    "FeedbackSignal",
    "FileLogStore",
    "KGAttribute",
    "LLMConsolidator",
    "LogEntry",
    "LogStore",
    "Memory",
    "MemoryLayer",
    "MemoryStore",
    "Observation",
    "ObservationPriority",
    "RecallResult",
    "Relationship",
    "SQLiteKGStore",
    "SQLiteMemoryStore",
]
