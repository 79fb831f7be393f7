"""The `lab` command. Each module here holds the commands of one topic, as `commands`."""

import pkgutil
import sys
from importlib import import_module

import typer

from lab.errors import LabError


def build() -> typer.Typer:
    app = typer.Typer(
        help="A workbench for agent memory: compare ways to remember, then serve the winner.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    for module in pkgutil.iter_modules(__path__):
        if not module.name.startswith("_"):
            app.add_typer(import_module(f"{__name__}.{module.name}").commands)
    return app


def main() -> None:
    try:
        build()(prog_name="lab")
    except (LabError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
