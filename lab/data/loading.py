"""Loads a `Dataset` from a name, a path or DataFrames."""

import logging
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from lab.data.builder import DANGLING
from lab.data.cards import Card, cards, find_card
from lab.data.dataset import Dataset
from lab.data.options import checked_options, located
from lab.data.own import messages
from lab.data.own.tables import assemble
from lab.data.own.turns import NO_SPEAKER
from lab.data.readers import TABLE_OPTIONS, detect_reader, find_reader
from lab.errors import InputError, unknown

_WARNED_OF = (DANGLING, NO_SPEAKER, "turn ids assumed", "turns without text", "torn lines")


def load(
    source: str | PathLike[str] | Dataset | list[Any] | None = None,
    *,
    turns: pd.DataFrame | None = None,
    questions: pd.DataFrame | str | PathLike[str] | None = None,
    videos: pd.DataFrame | None = None,
    name: str | None = None,
    relative_to: str | PathLike[str] | None = None,
    **options: Any,
) -> Dataset:
    """Loads a named dataset, a file or folder of yours, or DataFrames. See docs/guide/datasets.md.

    source: a name that `lab.datasets()` lists, or a path. Write "./locomo" for a folder that is
        called like a dataset. A `Dataset` is given back as it is. A list of chat messages is one
        conversation.
    turns, videos: tables to use in place of a source.
    questions: a table or its file. It may also go with a path, to ask questions of a chat log.
    name: what reports call the dataset. By default it is the name of the source.
    relative_to: a folder in which relative paths and a reader's module are also looked for.
    options: `format` names the reader of a path, as a registered name or as `module:function`.
        Without it, the format is detected. The others go to the reader, such as `timezone`.
    """
    folder = None if relative_to is None else Path(relative_to).expanduser().absolute()
    if questions is not None:
        options["questions"] = questions
    is_list = isinstance(source, list) and turns is None
    if source is None or is_list:
        said = messages.from_list(source) if isinstance(source, list) else turns
        builder = assemble(said, videos, **checked_options(options, TABLE_OPTIONS, folder))
        return _warn_of_repairs(builder.build(Card(name or "tables", format="tables")))
    if not isinstance(source, str | PathLike | Dataset) or turns is not None or videos is not None:
        raise InputError(
            "Give a name, a path or a list of messages, or else DataFrames: "
            "load(turns=..., questions=...)."
        )
    if isinstance(source, Dataset):
        if options:
            raise InputError(f"{source.name} is loaded already, so {min(options)} cannot apply.")
        dataset = source
    elif isinstance(source, str) and (card := find_card(source)):
        dataset = _load_named(card, options, folder)
    else:
        dataset = _load_path(located(source, folder), options, folder)
    return replace(dataset, name=name) if name else dataset


def _load_named(card: Card, options: dict[str, Any], folder: Path | None) -> Dataset:
    reader = find_reader(card.format)
    options = checked_options(options, reader.options, folder)
    dataset = reader.read(card.paths(), options).build(card)
    return replace(dataset, origin=_origin(source=card.name, **options))


def _load_path(path: Path, options: dict[str, Any], folder: Path | None) -> Dataset:
    if not path.exists():
        if path.suffix or len(path.parts) > 1:
            raise InputError(f"There is no file or folder {path}. Check the path.")
        error = unknown("dataset", str(path), cards())
        raise InputError(f"{error} Or give the path of a file or folder.")
    named = options.pop("format", None)
    reader, target = (find_reader(named, folder), path) if named else detect_reader(path)
    options = checked_options(options, reader.options, folder)
    card = Card(path.resolve().name if path.is_dir() else path.stem, format=reader.name)
    dataset = _warn_of_repairs(reader.read([target], options).build(card))
    if not reader.is_built_in:  # Another process can detect only the readers that it has imported.
        path, named = target, reader.reference
    recorded = {"format": named} if named else {}
    return replace(dataset, origin=_origin(source=path, **recorded, **options))


def _origin(**arguments: Any) -> dict[str, Any]:
    """Gives the arguments that load the same data again from any folder, as JSON values."""
    for key, value in arguments.items():
        if isinstance(value, pd.DataFrame):
            return {}
        if isinstance(value, PathLike):
            arguments[key] = str(Path(value).expanduser().absolute())
        elif isinstance(value, tuple | set | range):
            arguments[key] = list(value)
    return arguments


def _warn_of_repairs(dataset: Dataset) -> Dataset:
    """Logs the repairs that suggest a mistake in the user's own data."""
    for kind, rows in dataset.repairs.groupby("kind", sort=False):
        if kind in _WARNED_OF:
            first = "; ".join(f"{row.item}: {row.detail}" for row in rows.head(3).itertuples())
            logging.getLogger(__name__).warning(
                "%s: %s (%d; `lab check` lists them). %s", dataset.name, kind, len(rows), first
            )
    return dataset
