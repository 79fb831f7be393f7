"""The registry of dataset readers, and how the right one is found for a path."""

import sys
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd

from lab.data.builder import DatasetBuilder
from lab.data.chats import (
    chatgpt,
    claude,
    coding_agents,
    discord,
    messenger,
    sharegpt,
    slack,
    telegram,
    whatsapp,
)
from lab.data.chats.exports import contents, is_zip
from lab.data.json_files import expecting, first_keys
from lab.data.options import Options, options_of
from lab.data.own import extremis_log, messages, store, tables, videos
from lab.data.own.table_files import RawTable, read_rows
from lab.data.published import (
    beam,
    factconsolidation,
    friendsqa,
    lifebench,
    locomo,
    longmemeval,
    memora,
    prefeval,
    qmsum,
    realtalk,
    temporal,
)
from lab.errors import InputError, unknown
from lab.user_code import import_named

Read = TypeVar("Read", bound=Callable[..., Any])
TABLE_OPTIONS = options_of(partial(tables.assemble, None))
"""The options of the checks that plain tables go through: questions, dayfirst and timezone."""
CHATS = {
    "chatgpt": chatgpt,
    "claude": claude,
    "coding-agent": coding_agents,
    "discord": discord,
    "messenger": messenger,
    "sharegpt": sharegpt,
    "slack": slack,
    "telegram": telegram,
    "whatsapp": whatsapp,
}
"""The modules that read the exports of apps. Each has an `EXPORT` and a function `read`."""


@dataclass(frozen=True)
class DatasetReader:
    """A function that reads one format, with what `register_reader` was told about it."""

    name: str
    function: Callable[..., Any]
    keys: tuple[frozenset[str], ...] = ()
    detect: Callable[[Path], object] | None = None

    @property
    def is_built_in(self) -> bool:
        return getattr(self.function, "__module__", "").startswith("lab.")

    @property
    def reference(self) -> str:
        """`module:function` if another process could import the function, and else the name."""
        module, name = (getattr(self.function, key, "") for key in ("__module__", "__name__"))
        found = getattr(sys.modules.get(module), name, None)
        return f"{module}:{name}" if found is self.function and module != "__main__" else self.name

    @property
    def options(self) -> Options:
        """The function's own options and, if it gives plain tables, those of their checks."""
        gives = getattr(self.function, "__annotations__", {}).get("return")
        return {**({} if gives is DatasetBuilder else TABLE_OPTIONS), **options_of(self.function)}

    def read(self, paths: Sequence[Path], options: Mapping[str, Any]) -> DatasetBuilder:
        """Calls the function, and checks what it gives like any other table of the user's."""
        own = {name: options[name] for name in options_of(self.function) if name in options}
        rest = {name: value for name, value in options.items() if name not in own}
        if self.is_built_in and "dayfirst" in own:  # The questions' dates are written alike.
            rest["dayfirst"] = own["dayfirst"]
        with expecting(f"the {self.name}", paths[0]):
            result = self.function(*paths, **own)
            if isinstance(result, DatasetBuilder):
                return result
            found = self._tables(result) | rest
            if "questions" not in found and paths[0].is_dir():
                found["questions"] = tables.find_table(paths[0], "questions")
            return tables.assemble(**found)

    def _tables(self, result: Any) -> dict[str, Any]:
        found = dict(result) if isinstance(result, Mapping) else {"turns": result}
        for name, table in found.items():
            if name not in tables.LAYOUTS:
                error = unknown("table", name, tables.LAYOUTS)
                raise InputError(f"The reader {self.name!r} gave a dict of tables. {error}")
            if not isinstance(table, pd.DataFrame | RawTable | str | PathLike | None):
                found[name] = read_rows(table, tables.LAYOUTS[name])
        if result is None or not found.keys() & {"turns", "videos"}:
            raise InputError(
                f"The reader {self.name!r} gave no turns. Return rows, a DataFrame, or a dict "
                'such as {"turns": ..., "questions": ...}.'
            )
        return found


_READERS: dict[str, DatasetReader] = {}


def register_reader(
    name: str,
    *,
    keys: Collection[str] | Iterable[Collection[str]] = (),
    detect: Callable[[Path], object] | None = None,
) -> Callable[[Read], Read]:
    """Decorates a function that reads a dataset, so that `lab.load` knows its format.

    The function takes a `Path`, and any options as keyword arguments. It returns or yields the
    turns, or returns a dict with the tables "turns", "questions" and "videos". A table is a
    DataFrame or rows that are dicts, with the columns that docs/guide/datasets.md describes.

    name: the format's name, as in `lab.load(path, format=name)`. It may be registered again.
    keys: the keys that the first record of a JSON file in this format has, or several such sets.
    detect: a function that tells whether a file or folder is in this format. If it cannot open or
        decode the path, that counts as no. Users' readers are asked before the built-in ones.
    """
    if not isinstance(name, str) or not name or ":" in name:
        raise InputError(
            f'{name!r} cannot name a format. Give a text without ":", as in '
            '@lab.register_reader("my-format").'
        )
    if name in _READERS and _READERS[name].is_built_in:
        raise InputError(f"The format {name!r} is built in. Give your reader another name.")
    listed: list[Any] = [keys] if isinstance(keys, str) else list(keys)
    key_sets = [listed] if listed and isinstance(listed[0], str) else listed

    def register(function: Read) -> Read:
        options_of(function)  # Refuses a function that takes no path.
        _READERS[name] = DatasetReader(name, function, tuple(map(frozenset, key_sets)), detect)
        return function

    return register


def find_reader(name: str, folder: Path | None = None) -> DatasetReader:
    """Gives a registered reader, or imports `module:function` from `folder` or the Python path."""
    if not isinstance(name, str) or ":" not in name:
        if str(name) not in _READERS:
            raise InputError(
                f"{unknown('format', name, _READERS)} For a reader of your own, call "
                "lab.register_reader first, or write the format as module:function."
            )
        return _READERS[name]
    function = import_named("reader", name, folder or Path.cwd())
    registered = (reader for reader in _READERS.values() if reader.function is function)
    return next(registered, DatasetReader(name, function))


def detect_reader(path: Path) -> tuple[DatasetReader, Path]:
    """Gives the reader for a path, and what it should read: the path, or the one dataset in it.

    A file that no reader recognises is taken for a table of turns.
    """
    if (reader := _recognise(path)) or (path.is_file() and not is_zip(path)):
        return reader or _READERS["tables"], path
    logs = messages.log_files(path) if path.is_dir() else []
    known = {file: reader for file in logs if (reader := _recognise(file))}
    others = {reader.name for reader in known.values()} - CHATS.keys()
    with contents(path) as files:
        apps = [name for name, module in CHATS.items() if module.EXPORT.is_among(files)]
        seen = ", ".join(file.name for file in files[:10]) or "nothing"
    if len(apps) == 1 and not others:
        return _READERS[apps[0]], path
    if len(known) == 1 and others:
        file, reader = known.popitem()
        return reader, file
    if apps:
        formats = ", ".join([*apps, *sorted(others)])
        raise InputError(
            f"{path} is not one dataset: it holds the formats {formats}. "
            "Give the path of one export, or choose one with the option format."
        )
    if path.is_file():
        raise InputError(
            f"{path} holds no conversations.json, nor any other chat export that lab knows: it "
            f"holds {seen}. Export as JSON, not as HTML. If it holds tables, unpack it first."
        )
    names = ", ".join(sorted(file.name for file in known or path.iterdir())[:10]) or "nothing"
    raise InputError(
        f"{path} is not one dataset: it holds {names}. Give the path of one file, or name your "
        "tables turns.csv and questions.csv (or .jsonl, or .parquet)."
    )


def _recognise(path: Path) -> DatasetReader | None:
    keys = cache(lambda: first_keys(path) if path.is_file() else set())
    for reader in sorted(_READERS.values(), key=lambda reader: reader.is_built_in):
        with suppress(OSError, UnicodeError):
            if reader.detect and reader.detect(path):
                return reader
        if any(wanted <= keys() for wanted in reader.keys):
            return reader
    return None


def _formats(files: Iterable[Path]) -> set[str]:
    return {reader.name for reader in map(_recognise, files) if reader}


def _folder_of(name: str, files: Callable[[Path], list[Path]]) -> Callable[[Path], bool]:
    """Makes a test for a folder in which the first of `files(folder)` has the format `name`."""
    return lambda path: path.is_dir() and _formats(files(path)[:1]) == {name}


# The built-in readers. Where several recognise a path, the first one reads it.
register_reader("tables", detect=tables.holds_tables)(tables.read)
register_reader("recording", detect=videos.is_recording)(videos.read)
register_reader("store", detect=store.store_file)(store.read)
register_reader("longmemeval", keys={"haystack_sessions"})(longmemeval.read)
register_reader("locomo", keys={"conversation", "qa"})(locomo.read)
register_reader("beam", keys={"batch_number", "turns"}, detect=_folder_of("beam", beam.chat_files))(
    beam.read
)
register_reader("factconsolidation", keys={"context", "questions", "answers"})(
    factconsolidation.read
)
register_reader("realtalk", keys=realtalk.KEYS, detect=_folder_of("realtalk", realtalk.chat_files))(
    realtalk.read
)
register_reader("memora", keys=memora.KEYS, detect=_folder_of("memora", memora.first_sessions))(
    memora.read
)
register_reader("qmsum", keys=qmsum.KEYS, detect=_folder_of("qmsum", qmsum.meeting_files))(
    qmsum.read
)
register_reader("friendsqa", detect=friendsqa.split_files)(friendsqa.read)
register_reader("temporal", detect=temporal.log_files)(temporal.read)
register_reader("prefeval", detect=prefeval.data_folder)(prefeval.read)
register_reader("lifebench", detect=lifebench.person_folders)(lifebench.read)
for _name, _module in CHATS.items():
    register_reader(_name, detect=_module.EXPORT.is_file)(_module.read)
register_reader(
    "extremis",
    keys=extremis_log.KEYS,
    detect=lambda path: path.is_dir() and extremis_log.log_files(path),
)(extremis_log.read)
register_reader(
    "messages",
    keys=messages.KEYS,
    detect=lambda path: path.is_dir() and _formats(messages.log_files(path)) == {"messages"},
)(messages.read)
