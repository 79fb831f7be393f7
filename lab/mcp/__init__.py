"""Serves a store to agents over the Model Context Protocol. It needs the `mcp` extra."""

from importlib.util import find_spec

from lab.errors import MissingExtraError

if find_spec("mcp") is None:
    raise MissingExtraError("The MCP server", "mcp")

from lab.mcp.server import make_server
from lab.mcp.transport import serve

__all__ = ["make_server", "serve"]
