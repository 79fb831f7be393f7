"""JSON and JSON Lines. A number is read as its text, so the id 1.10 stays "1.10"."""

import codecs
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import ijson

from lab.errors import InputError

_DECODER = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=lambda name: None)


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"{path}, line {line}: this is not UTF-8 text. Save the file as UTF-8 "
            '(in Excel: "CSV UTF-8").'
        ) from None


def parse_json(text: str, where: object) -> Any:
    try:
        return _DECODER.decode(text)
    except (ValueError, RecursionError) as error:
        cause = error if isinstance(error, ValueError) else "it is nested too deeply"
        raise InputError(f"{where}: not valid JSON ({cause}). Mend it or export again.") from None


def read_json(path: Path) -> Any:
    return parse_json(read_text(path), path)


def read_records(path: Path) -> list[tuple[str, Any]]:
    """The items of a JSON list, or a file's successive JSON values, each with its place."""
    text = read_text(path)
    records: list[tuple[str, Any]] = []
    end, line = 0, 1
    while (start := json.decoder.WHITESPACE.match(text, end).end()) < len(text):  # type: ignore[attr-defined]
        line += text.count("\n", end, start)
        try:
            value, end = _DECODER.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            cause = error if isinstance(error, ValueError) else "it is nested too deeply"
            raise InputError(
                f"{path}: not valid JSON ({cause}). Mend or remove that line."
            ) from None
        records.append((f"{path}, line {line}", value))
        line += text.count("\n", start, end)
    if len(records) == 1 and isinstance(records[0][1], list):
        return [(f"{path}, item {n}", item) for n, item in enumerate(records[0][1], 1)]
    return records


def stream_items(path: Path) -> Iterator[Any]:
    """The items of a JSON list of any size, one in memory at a time."""
    with path.open("rb") as file:
        if file.read(3) != codecs.BOM_UTF8:
            file.seek(0)
        try:
            yield from ijson.items(file, "item")
        except (ijson.JSONError, UnicodeDecodeError) as error:
            cause = str(error).strip().splitlines()[0]
            raise InputError(
                f"{path}: not valid JSON in UTF-8 ({cause}). If it was cut short, fetch it again."
            ) from None


@contextmanager
def expecting(form: str, where: object) -> Iterator[None]:
    """Turns the errors that data of another shape causes into one that names the file."""
    try:
        yield
    except InputError:
        raise
    except (LookupError, TypeError, AttributeError, ValueError) as error:
        cause = f"the field {error} is missing" if isinstance(error, KeyError) else error
        raise InputError(
            f"{where} is not in {form} format: {cause}. docs/datasets.md describes the formats."
        ) from error
