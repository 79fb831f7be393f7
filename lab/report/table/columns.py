"""Turns a table's columns into the cells that a reader sees."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import pandas as pd
from pandas.api.types import is_bool_dtype, is_numeric_dtype

from lab.report.formatting import AVERAGED, DELTA, cell, duration, interval, marks, score

_PARTS = ("_low", "_high", "_p", "_status", "_fitted_on")
_DURATIONS = ("seconds", "write_seconds", "query_ms_median", "query_ms_p95")


class Cell(NamedTuple):
    """A cell as it is shown: its text, the value behind it, and that value's marks and interval."""

    text: str
    value: Any = None
    marks: str = ""
    interval: str = ""
    best: bool = False
    """Whether it is the best score of its column on its dataset."""
    query: str = ""
    """For a turn or a memory, the question at whose match a long text is opened."""


class Column(NamedTuple):
    """A column as it is shown."""

    name: str
    numeric: bool
    cells: list[Cell]
    scores: bool = False
    """Whether it holds means or differences, which marks and intervals may follow."""

    @property
    def heading(self) -> str:
        """What a page or a paper calls it. A notebook and a terminal show its name."""
        if self.scores:
            return f"Δ {self.name.removesuffix(DELTA)}" if self.name.endswith(DELTA) else self.name
        is_cost = self.name in _DURATIONS or self.name.endswith("_tokens")
        return self.name.replace("_", " ") if is_cost else self.name


def shown_columns(frame: pd.DataFrame, attrs: Mapping[Any, Any]) -> list[Column]:
    """Formats the visible columns of a frame with plain column names. `Table.of` lists `attrs`."""
    scored = [name for name in frame if _is_score(str(name), frame)]
    hidden = {f"{name}{part}" for name in scored for part in _PARTS} | set(attrs.get("hidden", ()))
    rows = frame.to_dict("records")
    columns = []
    for name in [name for name in frame.columns if name not in hidden] or frame.columns:
        if name in scored:
            cells = _score_cells(rows, name, attrs)
        else:
            cells = [_plain_cell(row, name, attrs) for row in rows]
        numeric = is_numeric_dtype(frame[name]) and not is_bool_dtype(frame[name])
        columns.append(Column(name, numeric, cells, name in scored))
    return columns


def _is_score(name: str, frame: pd.DataFrame) -> bool:
    parts = _PARTS[:2] if name.endswith(DELTA) else _PARTS[:3]
    return all(f"{name}{part}" in frame for part in parts)


def _score_cells(rows: list[dict[Any, Any]], name: str, attrs: Mapping[Any, Any]) -> list[Cell]:
    best = _best_texts(rows, name, name in attrs.get("lower_is_better", ()))
    cells = []
    for row in rows:
        text, ends = score(row, name), interval(row, name) * attrs.get("intervals", True)
        is_best = text == best.get(row.get("dataset"))
        cells.append(Cell(text, row[name], marks(row, name), ends, is_best))
    return cells


def _best_texts(rows: list[dict[Any, Any]], name: str, lowest: bool) -> dict[Any, str]:
    """Returns the best score as it is written, for each dataset on which the scores differ."""
    texts: dict[Any, list[str]] = {}
    known = [row for row in rows if pd.notna(row[name]) and not name.endswith(DELTA)]
    for row in sorted(known, key=lambda row: row[name], reverse=not lowest):
        texts.setdefault(row.get("dataset"), []).append(score(row, name))
    return {dataset: own[0] for dataset, own in texts.items() if own[0] != own[-1]}


def _plain_cell(row: Mapping[Any, Any], name: str, attrs: Mapping[Any, Any]) -> Cell:
    value = row[name]
    if name in _DURATIONS:
        averaged = name.startswith("query") and row.get("query_averaged") is True
        return Cell(AVERAGED * averaged + duration(value), value)
    query = str(row.get("question", attrs.get("query", ""))) if name == "text" else ""
    return Cell(cell(value), value, query=query)
