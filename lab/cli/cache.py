"""`lab cache` and `lab cache clear`."""

from typing import Annotated

import typer

commands = typer.Typer()
_cache = typer.Typer(rich_markup_mode=None)
commands.add_typer(_cache, name="cache")


@_cache.callback(invoke_without_command=True)
def show(context: typer.Context) -> None:
    """Show the size of the cache, or clear it."""
    if context.invoked_subcommand is None:
        size()


@_cache.command()
def size() -> None:
    """Show the size of each part of the cache."""
    from lab.experiment.execution.cache import cache_folder, cache_sizes

    sizes = cache_sizes()
    if len(sizes):
        print(sizes.to_string(index=False))
    print(f"{sizes['MB'].sum():.1f} MB in {cache_folder()}")


@_cache.command()
def clear(
    parts: Annotated[
        list[str] | None,
        typer.Argument(help="Default: all but LLM replies, captions and transcripts."),
    ] = None,
    everything: Annotated[
        bool, typer.Option("--all", help="Replies, captions and transcripts too.")
    ] = False,
) -> None:
    """Remove cached work. Runs, stores and datasets are not touched."""
    from lab.experiment.execution.cache import PAID_FOR, cache_sizes, clear_cache

    present = cache_sizes()["part"].tolist()
    names = parts or [name for name in present if everything or name not in PAID_FOR]
    clear_cache(names)
    print(f"Cleared: {', '.join(names) or 'nothing'}.")
    if kept := PAID_FOR.intersection(present).difference(names):
        print(f"The models' {' and '.join(sorted(kept))} were kept. --all clears them too.")
