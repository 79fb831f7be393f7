"""Where TeleMem's users import `TeleMemoryConfig` from."""

from lab.telemem.config import TeleMemoryConfig

__all__ = ["TeleMemoryConfig"]
