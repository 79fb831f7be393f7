"""Runs the server over stdio or over HTTP."""

import socket
import sys
from collections.abc import Mapping
from typing import Any

import uvicorn
from mcp.server.transport_security import TransportSecuritySettings

from lab.errors import InputError
from lab.mcp.access import Access
from lab.mcp.server import make_server


def serve(
    memory: Any,
    *,
    user: str | None = None,
    tokens: Mapping[str, str] | None = None,
    http: bool = False,
    host: str = "127.0.0.1",
    port: int = 8765,
) -> None:
    """Serves a store until the client leaves, or over HTTP until the process is interrupted.

    Args:
        memory: An open `Memory` or `Extremis`. Its pipeline is the one that serves.
        user: The one user whose memories every call reaches.
        tokens: In place of `user`, a mapping from each bearer token to its user. It needs `http`.
        http: Whether to serve at `http://HOST:PORT/mcp`, and not on standard input and output.
        host: The address to listen on. Any but a loopback address needs `tokens`.
        port: The port, or 0 for a free one. The address is printed on standard error.
    """
    Access(user, tokens).check_transport(http, host)
    server = make_server(memory, user=user, tokens=tokens)
    if not http:
        server.run("stdio")
        return
    is_ipv6 = ":" in host
    name = f"[{host}]" if is_ipv6 else host
    # With no sessions, each request is judged by its own token.
    app = server.streamable_http_app(
        stateless_http=True, json_response=True, transport_security=_guard(name, bool(tokens))
    )
    try:
        family = socket.AF_INET6 if is_ipv6 else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except (OSError, OverflowError) as error:
        raise InputError(f"Cannot listen on {name}:{port}: {error}. Give another port.") from error
    with listener:
        address = f"http://{name}:{listener.getsockname()[1]}/mcp"
        print(f"Serving at {address}", file=sys.stderr, flush=True)
        # Requests are not logged, since a client may have put its token in the address.
        config = uvicorn.Config(app, log_level="warning", access_log=False, ws="none")
        uvicorn.Server(config).run([listener])


def _guard(host: str, has_tokens: bool) -> TransportSecuritySettings:
    """Keeps a web page in the user's browser from calling the server, as by DNS rebinding.

    With tokens, a request may name any host, so that a proxy can stand in front.
    """
    names = {host, "localhost", "127.0.0.1", "[::1]"}
    hosts = [f"{name}{port}" for name in sorted(names) for port in ("", ":*")]
    return TransportSecuritySettings(
        allowed_hosts=hosts,
        allowed_origins=[f"http://{name}" for name in hosts],
        validate_host=not has_tokens,
    )
