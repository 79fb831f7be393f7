"""`lab reembed`."""

from pathlib import Path
from typing import Annotated

import typer

commands = typer.Typer()


@commands.command()
def reembed(
    store: Annotated[Path, typer.Argument(help="The store's SQLite file.")],
    encoder: Annotated[str, typer.Option(help="The new encoder's name or folder.")],
) -> None:
    """Embed a store's memories again with another encoder."""
    from lab.engine import reembed

    typer.echo(f"Re-embedded {reembed(store, encoder):,} memories with {encoder}.")
