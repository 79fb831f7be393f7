"""`lab runs` and `lab diff`."""

from pathlib import Path
from typing import Annotated

import typer

from lab.errors import InputError

commands = typer.Typer()


@commands.command()
def runs(
    folder: Annotated[Path, typer.Argument(help="Where the runs' folders are.")] = Path("runs"),
) -> None:
    """List the results of all the runs in a folder."""
    from lab import experiment

    table = experiment.runs(folder)
    if table.empty:
        print(f"There is no run in {folder}.")
        return
    metrics = [name for name in table.columns if f"{name}_p" in table]
    shown = table[["run", "started", "dataset", "pipeline", "status", "n", *metrics]]
    print(shown.to_string(index=False, float_format="{:.3f}".format, na_rep=""))


@commands.command()
def diff(
    a: Annotated[Path, typer.Argument(help="A run's folder.")],
    b: Annotated[Path | None, typer.Argument(help="Another. Default: the same.")] = None,
    pipeline: Annotated[
        list[str] | None,
        typer.Option("--pipeline", "-p", help="Once if both sides have it, else once for each."),
    ] = None,
    metric: Annotated[str | None, typer.Option(help="Default: the first.")] = None,
    top: Annotated[int, typer.Option(min=0, help="How many rows of each kind to show.")] = 10,
) -> None:
    """Compare two runs, or two pipelines of one, question by question."""
    from lab import experiment

    if pipeline and len(pipeline) > 2:
        raise InputError(f"Give --pipeline once or twice, not {len(pipeline)} times.")
    names = (pipeline[0], pipeline[-1]) if pipeline else None
    change = experiment.compare_runs(a, b, pipelines=names, metric=metric)
    print(change)
    for title, rows, columns in [
        ("Wins", change.wins, ["a", "b", "question"]),
        ("Losses", change.losses, ["a", "b", "question"]),
        ("Evidence that moved", change.moved, ["turn_id", "rank_a", "rank_b", "text"]),
    ]:
        if len(shown := rows.head(top)[["conversation_id", "question_id", *columns]]):
            text = shown.to_string(index=False, max_colwidth=70, float_format="{:.3g}".format)
            print(f"\n{title}\n{text}")
