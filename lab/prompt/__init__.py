"""The context for a prompt: the memories that matter to a query, as one text within a budget."""

from lab.prompt.from_store import context_from_store
from lab.prompt.layout import PromptContext
from lab.prompt.packing import DEFAULT_TOKENS, ContextPacker

__all__ = ["DEFAULT_TOKENS", "ContextPacker", "PromptContext", "context_from_store"]
