"""Where `Extremis` keeps its log, its memories and its knowledge graph."""

from lab.extremis.storage.log import FileLogStore
from lab.extremis.storage.sqlite import SQLiteMemoryStore

__all__ = ["FileLogStore", "SQLiteMemoryStore"]
