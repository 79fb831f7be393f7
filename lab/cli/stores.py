"""`lab import`, `lab reembed` and `lab backup`."""

from pathlib import Path
from typing import Annotated

import typer

from lab.errors import InputError

commands = typer.Typer()


@commands.command("import")
def import_(
    source: Annotated[
        Path, typer.Argument(help="A chat export, TeleMem's FAISS folder, or Extremis's home.")
    ],
    to: Annotated[
        Path | None, typer.Option(help="The store's folder. Default: that API's own.")
    ] = None,
    config: Annotated[
        Path | None, typer.Option(help="A TeleMem config, whose embedder the new store will use.")
    ] = None,
    mem0: Annotated[
        bool, typer.Option("--mem0", help="Copy a FAISS store for lab.mem0, not for lab.telemem.")
    ] = False,
    user: Annotated[
        str | None, typer.Option(help="For a chat export: the user id whose memories it becomes.")
    ] = None,
    api: Annotated[
        str | None,
        typer.Option(help="For a chat export: mem0, extremis or telemem (default)."),
    ] = None,
    option: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=VALUE", help="For a chat export: such as dayfirst=true."),
    ] = None,
) -> None:
    """Copy a chat export, or a store of the real TeleMem, mem0 or Extremis, into a store.

    The source is left unchanged, and what was copied before is skipped.
    """
    from lab.extremis import importer as extremis
    from lab.telemem import importer as telemem

    source = source.expanduser()
    if not source.exists():
        raise InputError(f"{source} does not exist. Check the path.")
    is_export = source.suffix == ".json" and not _is_docstore(source)
    docstores = [] if is_export else telemem.docstores(source)
    is_extremis = source.suffix == ".db" or (source / "local.db").exists()
    if (docstores or is_extremis) and (user or api or option):
        raise InputError(f"{source} is a store. --user, --api and --option are for chat exports.")
    if docstores:
        _from_telemem(docstores, to, config, mem0)
    elif is_extremis:
        if config:
            raise InputError("--config is for TeleMem. Extremis reads its EXTREMIS_ variables.")
        typer.echo(f"Imported {extremis.import_store(source, to):,} memories from Extremis.")
    elif user and user.strip():
        from lab.cli.store.importing import import_chats

        typer.echo(
            import_chats(source, user, to, api or ("mem0" if mem0 else None), config, option)
        )
    else:
        raise InputError(
            f"{source} holds neither TeleMem's NAME.faiss with NAME.json nor Extremis's local.db. "
            "If it is a chat export, say whose memories it becomes: --user NAME. "
            "Qdrant's files and an old NAME.pkl hold pickles, which lab never loads; a current "
            "TeleMem turns NAME.pkl into NAME.json when it opens the store."
        )


def _is_docstore(file: Path) -> bool:
    from lab.data.chats.exports import head_of

    return file.with_suffix(".faiss").exists() or (
        file.is_file() and not head_of(file).keys.isdisjoint({"docstore", "index_to_id"})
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
