"""`lab import`, `lab reembed` and `lab backup`."""

from pathlib import Path
from typing import Annotated

import typer

from lab.errors import InputError

commands = typer.Typer()


@commands.command("import")
def import_(
    source: Annotated[Path, typer.Argument(help="TeleMem's FAISS folder, or Extremis's home.")],
    to: Annotated[
        Path | None, typer.Option(help="The new store's folder. Default: that API's own.")
    ] = None,
    config: Annotated[
        Path | None, typer.Option(help="A TeleMem config, whose embedder the new store will use.")
    ] = None,
    mem0: Annotated[
        bool, typer.Option("--mem0", help="Copy a FAISS store for lab.mem0, not for lab.telemem.")
    ] = False,
) -> None:
    """Copy a store that the real TeleMem, mem0 or Extremis wrote. The source is left unchanged."""
    from lab.extremis import importer as extremis
    from lab.telemem import importer as telemem

    source = source.expanduser()
    if not source.exists():
        raise InputError(f"{source} does not exist. Check the path.")
    if docstores := telemem.docstores(source):
        _from_telemem(docstores, to, config, mem0)
    elif source.suffix == ".db" or (source / "local.db").exists():
        if config:
            raise InputError("--config is for TeleMem. Extremis reads its EXTREMIS_ variables.")
        typer.echo(f"Imported {extremis.import_store(source, to):,} memories from Extremis.")
    else:
        raise InputError(
            f"{source} holds neither TeleMem's NAME.faiss with NAME.json nor Extremis's local.db. "
            "Qdrant's files and an old NAME.pkl hold pickles, which lab never loads; a current "
            "TeleMem turns NAME.pkl into NAME.json when it opens the store."
        )


def _from_telemem(docstores: list[Path], to: Path | None, config: Path | None, mem0: bool) -> None:
    from lab.mem0 import Memory
    from lab.telemem import TeleMemory, TeleMemoryConfig, load_config
    from lab.telemem.importer import import_store

    settings = load_config(config) if config else TeleMemoryConfig()
    for docstore in docstores:
        store, count, shared = import_store(docstore, to, settings, Memory if mem0 else TeleMemory)
        typer.echo(f"Imported {count:,} memories from {docstore} into {store}.")
        if shared:
            typer.echo(f"{shared:,} of them are events that every user sees, as in the source.")


@commands.command()
def reembed(
    store: Annotated[Path, typer.Argument(help="The store's SQLite file.")],
    encoder: Annotated[str, typer.Option(help="The new encoder's name or folder.")],
) -> None:
    """Embed a store's memories again with another encoder."""
    from lab.engine import reembed

    typer.echo(f"Re-embedded {reembed(store, encoder):,} memories with {encoder}.")


@commands.command()
def backup(
    store: Annotated[Path, typer.Argument(help="The store's SQLite file.")],
    copy: Annotated[Path, typer.Argument(help="The backup's file.")],
    restore: Annotated[
        bool, typer.Option("--restore", help="Put the store back as the backup holds it.")
    ] = False,
) -> None:
    """Copy a store to a new file, or restore it from one. The store may be in use."""
    from lab import engine

    if restore:
        engine.restore_backup(copy, store)
        typer.echo(f"Restored {store} from {copy}.")
    else:
        engine.backup(store, copy)
        typer.echo(f"Copied {store} to {copy}.")
