"""The mem0 API over lab's engine: `from lab.mem0 import Memory`."""

from lab import __version__ as __version__
from lab.mem0.configs.base import MemoryConfig
from lab.mem0.exceptions import IncompleteError, Mem0ValidationError
from lab.mem0.memory import AsyncMemory, Memory

__all__ = ["AsyncMemory", "IncompleteError", "Mem0ValidationError", "Memory", "MemoryConfig"]
