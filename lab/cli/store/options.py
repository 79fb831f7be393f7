"""The arguments by which `lab mcp` and `lab store` are told of a store."""

from pathlib import Path
from typing import Annotated

import typer

StoreName = Annotated[
    str,
    typer.Argument(
        metavar="STORE", help="Its file or folder, or mem0, telemem or extremis for that API's own."
    ),
]
Api = Annotated[
    str | None,
    typer.Option(help="mem0, telemem, extremis or engine, if the store's files do not show it."),
]
ConfigFile = Annotated[
    Path | None, typer.Option(metavar="FILE", help="The API's settings, in YAML or JSON.")
]
EncoderName = Annotated[
    str | None, typer.Option(help="Default: the config's, or else the one that the store names.")
]
Pipeline = Annotated[
    str | None,
    typer.Option("--pipeline", "-p", help="A name, 'Ingest >> BM25' or path/to/file.py:name."),
]
