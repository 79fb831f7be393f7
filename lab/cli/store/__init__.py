"""`lab store`, and the way in which it and `lab mcp` open a store of any API."""

from lab.cli.store.actions import commands

__all__ = ["commands"]
