"""The TeleMem API over lab's engine."""

from lab import __version__ as __version__
from lab.mem0.exceptions import IncompleteError, Mem0ValidationError
from lab.telemem.config import TeleMemoryConfig, load_config
from lab.telemem.memory import AsyncTeleMemory, TeleMemory

Memory = TeleMemory
AsyncMemory = AsyncTeleMemory

__all__ = [
    "AsyncMemory",
    "AsyncTeleMemory",
    "IncompleteError",
    "Mem0ValidationError",
    "Memory",
    "TeleMemory",
    "TeleMemoryConfig",
    "load_config",
]
