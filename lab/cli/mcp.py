"""`lab mcp`."""

import signal
import sys
from pathlib import Path
from typing import Annotated

import typer

from lab.cli.store.options import Api, ConfigFile, EncoderName, Pipeline, StoreName

commands = typer.Typer()


@commands.command()
def mcp(
    store: StoreName = "mem0",
    user: Annotated[
        str | None, typer.Option(help="The one user whose memories are served.")
    ] = None,
    tokens: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="For HTTP: a file with USER TOKEN on each line."),
    ] = None,
    http: Annotated[bool, typer.Option("--http", help="Serve over HTTP, not stdio.")] = False,
    host: Annotated[str, typer.Option(help="Any but loopback needs --tokens.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")] = 8765,
    pipeline: Pipeline = None,
    api: Api = None,
    config: ConfigFile = None,
    encoder: EncoderName = None,
    namespace: Annotated[str | None, typer.Option(help="Extremis's namespace.")] = None,
) -> None:
    """Serve a store to an agent: remember, search, context, feedback and forget."""
    from lab.cli.store.opening import locate
    from lab.mcp import serve
    from lab.mcp.access import Access, read_tokens

    users = read_tokens(tokens) if tokens else None
    Access(user, users).check_transport(http, host)  # Before a store is made for nothing.
    place = locate(store, api, config, encoder)
    with place.open_api(pipeline, namespace) as memory:
        if http:  # The HTTP server repeats the signal once it has stopped. The store must close.
            signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
        else:  # After Ctrl-C, the SDK would wait for more input. Being killed loses no write.
            signal.signal(signal.SIGINT, signal.SIG_DFL)
        serve(memory, user=user, tokens=users, http=http, host=host, port=port)
