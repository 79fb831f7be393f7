"""`lab datasets`, `lab check`, `lab draft` and `lab search`."""

from pathlib import Path
from typing import Annotated

import typer

commands = typer.Typer()

Source = Annotated[
    str, typer.Argument(metavar="DATASET", help="A name (see `lab datasets`), a file or a folder.")
]
LoadOptions = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME=VALUE", help="For loading the data, as in dayfirst=true."),
]


@commands.command()
def datasets() -> None:
    """List the named datasets, with their licences and sources."""
    from lab import data
    from lab.data.cards import cards, download_folder

    for card in data.datasets().to_dict("records"):
        absent = "needs a clone" if cards()[card["name"]].repository else "downloads on first use"
        print(f"{card['name']} ({'on disk' if card['on_disk'] else absent})")
        print(f"  {card['description']}")
        for field in filter(card.get, ("licence", "labels", "source", "citation")):
            print(f"  {field:<10}{card[field]}")
    print(f"\nFiles are looked for in LAB_DATA, then in {download_folder()}.")


@commands.command()
def check(
    dataset: Source,
    option: LoadOptions = None,
    everything: Annotated[
        bool, typer.Option("--all", help="List every repair and excluded question.")
    ] = False,
) -> None:
    """Read a dataset and sum up what was read, mended and left out."""
    from lab.data import load
    from lab.data.checkup import checkup
    from lab.data.options import parse_options

    print(checkup(load(dataset, **parse_options(option)), everything=everything))


@commands.command()
def draft(
    dataset: Source,
    out: Annotated[Path, typer.Option(help="A new folder, or the dataset's own.")],
    count: Annotated[int, typer.Option(help="How many questions, at most.")] = 50,
    model: Annotated[
        str | None, typer.Option(envvar="OPENAI_MODEL", help="The key is OPENAI_API_KEY.")
    ] = None,
    base_url: Annotated[
        str | None, typer.Option(envvar="OPENAI_BASE_URL", help="An OpenAI-compatible server.")
    ] = None,
    seed: Annotated[int, typer.Option(help="Picks the passages.")] = 0,
    option: LoadOptions = None,
) -> None:
    """Have an LLM draft questions with evidence, for review. It is sent passages of the logs."""
    from lab.cli._drafting import check_folder, connect, save
    from lab.data import load
    from lab.data.options import parse_options
    from lab.experiment.draft import draft_questions

    check_folder(out, Path(dataset))
    llm = connect(model, base_url)
    data = load(dataset, **parse_options(option))
    drafted = draft_questions(data, llm, count, seed)
    file = save(drafted.questions, data, out, Path(dataset))
    print(f"Wrote {len(drafted.questions)} model-labelled questions to {file}.")
    print(f"Rejected: {drafted.rejected}. Passages that failed: {len(drafted.failures)}.")
    for failure in drafted.failures:
        typer.echo(f"failed: {failure}", err=True)
    print(f"Review them against their evidence_text, then run: lab eval {out}")
    if drafted.failures:
        raise typer.Exit(1)


@commands.command()
def search(
    dataset: Annotated[str, typer.Argument(help="A name, or the path of a log or a folder.")],
    query: Annotated[str, typer.Argument(help="A question, or words to look for.")],
    pipeline: Annotated[
        str | None,
        typer.Option(
            "--pipeline",
            "-p",
            help="A name, 'Ingest >> BM25' or module:name. Default: default, or video for videos.",
        ),
    ] = None,
    k: Annotated[int, typer.Option("--limit", "-k", min=1, help="How many hits to show.")] = 10,
    conversation: Annotated[
        str | None, typer.Option(help="Search only this one. Default: all, as one store.")
    ] = None,
    csv: Annotated[
        bool, typer.Option("--csv", help="Print CSV, with whole texts and each score's signals.")
    ] = False,
) -> None:
    """Search conversations. They need no questions or labels."""
    from lab import report
    from lab.steps.core.spec import from_spec

    steps = None if pipeline is None else from_spec(pipeline, Path.cwd())
    hits = report.search(dataset, query, steps, k, conversation)
    if csv:
        print(hits.to_csv(), end="")
    else:
        print(hits.to_text(width=120) if len(hits) else "Nothing matches.")
