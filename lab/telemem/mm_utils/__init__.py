"""Where TeleMem's users import `extract_choice_from_msg` from."""

from lab.telemem.mm_utils.core import extract_choice_from_msg

__all__ = ["extract_choice_from_msg"]
