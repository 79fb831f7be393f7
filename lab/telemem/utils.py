"""Where TeleMem's users import `load_config` from."""

from lab.telemem.config import load_config

__all__ = ["load_config"]
