"""Takes this machine's folders out of a run, for a page that may be sent to others."""

import re
import shlex
from collections import Counter
from collections.abc import Callable, Iterator
from copy import copy
from pathlib import PurePosixPath, PureWindowsPath
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from lab.experiment import Run
from lab.experiment.evaluation.summary import summary_table
from lab.experiment.record.run import TABLES

_ROOT = r"(?:/|[A-Za-z]:[\\/]|\\\\)"
_START = r"(?<![\w:/.~…>)\]<@])"
_NAME = r"""[^\s/\\'"<>,;:()\[\]]+"""
_QUOTED = [rf"(?<={mark}){_ROOT}\w[^{mark}\n]*[\\/][^{mark}\n]*(?={mark})" for mark in "\"'"]
_NAMING_COLUMNS = ("dataset", "pipeline")


def without_folders(run: Run) -> Run:
    """Returns the run with each absolute path cut down to its end, as in `…/weights.json`.

    What was said in the conversations is left as it is. So are the paths of the videos, from
    which the page takes pictures but which it never shows.
    """
    command = shlex.split(run.record["command"])
    record: dict[str, Any] = run.record | {"command": command}
    given = [*_texts(record["spec"]), *(part for word in command for part in word.split("=", 1))]
    pattern = _path_pattern({text for text in given if re.match(rf"{_ROOT}\w", text)})
    ends = _distinct_ends({path for text in _texts(record) for path in pattern.findall(text)})

    def hide(text: str) -> str:
        return pattern.sub(lambda path: ends.get(path[0]) or _end(path[0]), text)

    hidden = _mapped(record, hide)
    hidden["command"] = shlex.join(hidden["command"])
    for data, original in zip(
        hidden["datasets"].values(), record["datasets"].values(), strict=True
    ):
        data["videos"] = original["videos"]
    if any(list(hidden[part]) != list(record[part]) for part in ("datasets", "pipelines")):
        return Run(hidden, {name: _renamed(run.arrow(name), hide) for name in TABLES})
    same_tables = copy(run)  # It keeps the scores that were already worked out.
    same_tables.record = hidden
    same_tables.summary = summary_table(run.scores, hidden)
    return same_tables


def _path_pattern(given: set[str]) -> re.Pattern[str]:
    """Matches absolute paths. One with spaces must be quoted, or start as one of `given` does."""
    starts = {path[: end.start()] for path in given for end in re.finditer(r"(?<=\w)[\\/]|$", path)}
    known = [rf"{re.escape(start)}(?!\w)" for start in sorted(starts, key=len, reverse=True)]
    start = "|".join([*known, rf"{_ROOT}{_NAME}(?=[\\/]+{_NAME})"])
    return re.compile("|".join([*_QUOTED, rf"{_START}(?:{start})(?:[\\/]+{_NAME})*"]))


def _distinct_ends(paths: set[str]) -> dict[str, str]:
    """Maps each path to its last name, with a number if another path ends in the same."""
    ends = {path: _end(path) for path in sorted(paths)}
    uses, seen = Counter(ends.values()), Counter[str]()
    for path, end in ends.items():
        seen[end] += 1
        ends[path] = end.replace("…", f"…{seen[end]}", 1) if uses[end] > 1 else end
    return ends


def _end(path: str) -> str:
    kind = PurePosixPath if path.startswith("/") else PureWindowsPath
    return f"…/{kind(path).name}"


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in [*value, *value.values()] if isinstance(value, dict) else value:
            yield from _texts(item)


def _mapped(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {_mapped(key, change): _mapped(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [_mapped(item, change) for item in value]
    return change(value) if isinstance(value, str) else value


def _renamed(table: pa.Table, change: Callable[[str], str]) -> pa.Table:
    for name in set(_NAMING_COLUMNS).intersection(table.column_names):
        old = table[name].unique()
        new = [text and change(text) for text in old.to_pylist()]
        if new != old.to_pylist():
            column = pa.array(new, old.type).take(pc.index_in(table[name], old))
            table = table.set_column(table.column_names.index(name), name, column)
    return table
