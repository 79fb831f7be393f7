"""Reads JSON and JSON Lines. A number is read as its text, so that the id 1.10 stays "1.10"."""

import codecs
import json
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import ijson

from lab.errors import InputError

File = Path | zipfile.Path
_DECODER = json.JSONDecoder(
    parse_float=str, parse_int=str, parse_constant=lambda name: None, strict=False
)
_NOT_BLANK = re.compile(r"[^\s\ufeff]")


def read_text(path: File) -> str:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
    else:
        if "\0" not in text[:8]:  # UTF-16 without its mark passes for UTF-8.
            return text
        line = 1
    raise InputError(
        f'{path}, line {line}: this is not UTF-8 text. Save it as UTF-8 (in Excel: "CSV UTF-8").'
    )


def parse_json(text: str, where: object) -> Any:
    with _as_json(where):
        return _DECODER.decode(text)


def read_json(path: File) -> Any:
    return parse_json(read_text(path), path)


def read_records(path: File) -> list[tuple[str, Any]]:
    """Gives the items of a JSON list, or successive JSON values, each with its location."""
    text = read_text(path)
    records: list[tuple[str, Any]] = []
    start, end, line = 0, 0, 1
    while following := _NOT_BLANK.search(text, end):
        line += text.count("\n", start, following.start())
        start = following.start()
        with _as_json(f"{path}, line {line}"):
            value, end = _DECODER.raw_decode(text, start)
        records.append((f"{path}, line {line}", value))
    if len(records) == 1 and isinstance(records[0][1], list):
        return [(f"{path}, item {n}", item) for n, item in enumerate(records[0][1], 1)]
    return records


def stream_records(path: File) -> Iterator[Any]:
    """Yields the records of a file of any size, one at a time. Here, numbers stay numbers."""
    with _opened(path) as (file, prefix), _as_json(path):
        yield from ijson.items(file, prefix, multiple_values=True)


def first_keys(path: Path) -> set[str]:
    """Gives the keys of a file's first record. A file that is not JSON has none."""
    keys: set[str] = set()
    with _opened(path) as (file, _), suppress(ijson.JSONError, ValueError):
        depth = 0
        for event, value in ijson.basic_parse(file, multiple_values=True):
            depth += (event == "start_map") - (event == "end_map")
            if event == "map_key" and depth == 1:
                keys.add(value)
            elif event == "end_map" and depth == 0:
                break
    return keys


@contextmanager
def expecting(form: str, where: object) -> Iterator[None]:
    """Turns the errors that data of another shape causes into one that names the file."""
    try:
        yield
    except InputError:
        raise
    except (LookupError, TypeError, AttributeError, ValueError, RecursionError) as error:
        cause = f"the field {error} is missing" if isinstance(error, KeyError) else error
        raise InputError(
            f"{where} is not in {form} format: {cause}. docs/guide/datasets.md has the formats."
        ) from error


@contextmanager
def _opened(path: File) -> Iterator[tuple[IO[bytes], str]]:
    """Opens the file past any byte order mark, and gives the ijson prefix of its records too."""
    with path.open("rb") as file:
        head = file.read(4096)
        body = head.removeprefix(codecs.BOM_UTF8)
        file.seek(len(head) - len(body))
        yield file, "item" if body.lstrip().startswith(b"[") else ""


@contextmanager
def _as_json(where: object) -> Iterator[None]:
    try:
        yield
    except (ValueError, RecursionError, ijson.JSONError) as error:
        deep = isinstance(error, RecursionError)
        cause = "nested too deeply" if deep else str(error).partition("\n")[0][:200]
        raise InputError(
            f"{where}: not valid JSON ({cause}). Mend it, or export or download it again."
        ) from None
