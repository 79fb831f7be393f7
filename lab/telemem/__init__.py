"""The TeleMem (and mem0) API over lab's engine."""

from lab.telemem.config import TeleMemoryConfig, load_config
from lab.telemem.errors import IncompleteError, Mem0ValidationError
from lab.telemem.memory import TeleMemory

Memory = TeleMemory

__all__ = [
    "IncompleteError",
    "Mem0ValidationError",
    "Memory",
    "TeleMemory",
    "TeleMemoryConfig",
    "load_config",
]
