"""A DataFrame that reads well in a notebook and a terminal, and exports its text as text."""

from __future__ import annotations

from collections.abc import Callable, Container
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype
from tabulate import tabulate

from lab.report.excerpts import excerpt
from lab.report.formatting import shorten
from lab.report.rendering import render
from lab.report.table.columns import Cell, Column, shown_columns
from lab.report.table.escaping import for_markdown, for_spreadsheet
from lab.report.table.latex import for_latex, tabular

NOTEBOOK_ROWS = 60
CELL_CHARS = 300


class Table(pd.DataFrame):
    """A DataFrame that is formatted for reading, and whose exports keep a user's text as text.

    The columns `m`, `m_low`, `m_high` and `m_p` of a metric are shown as one: the mean, a `*` if
    it is significant, and the interval. So are `m_delta`, `m_delta_low` and `m_delta_high`, its
    difference from the baseline, which a page or a paper heads "Δ m".
    """

    @classmethod
    def of(cls, frame: pd.DataFrame, **attrs: Any) -> Table:
        """Makes a table from a DataFrame, dropping its index.

        Args:
            frame: The rows.
            **attrs: A `title` to show above the table, a list of `notes` to show below it, and a
                `key` that maps a column's name to its meaning. `hidden` lists the columns that
                only CSV has, and `lower_is_better` those whose lowest score is the best. With
                `intervals=False`, no interval is shown. A long `text` is opened at its match
                with `query`.
        """
        table = cls(frame.reset_index(drop=True))
        table.attrs.update(attrs.items())
        return table

    @property
    def _constructor(self) -> type[Table]:
        return Table

    def shown(self) -> list[Column]:
        """Returns the visible columns, with their cells formatted."""
        return shown_columns(self._flat(), self.attrs)

    def explained(self) -> dict[str, str]:
        """Returns what each visible column means, where the table knows."""
        key = self.attrs.get("key", {})
        no_rows: Any = self.head(0)
        return {column.name: key[column.name] for column in no_rows.shown() if column.name in key}

    def to_csv(self, *args: Any, **options: Any) -> Any:  # type: ignore[override]
        """Writes every column as CSV, escaping any text that a spreadsheet would run.

        It takes the arguments of `DataFrame.to_csv`, but leaves out the index by default.
        """
        usual = {"index": False, "lineterminator": "\r\n"}
        return self._escaped(for_spreadsheet).to_csv(*args, **usual | options)

    def to_markdown(self, buf: Any = None, *, notes: bool = True, **options: Any) -> Any:  # type: ignore[override]
        """Writes the table as it is shown, with its notes, as Markdown.

        Args:
            buf: A path or an open file. Without it, the text is returned.
            notes: Whether the notes follow the table.
            **options: Options of `DataFrame.to_markdown`. With any, the plain columns are written.
        """
        if options:
            return self._escaped(for_markdown).to_markdown(buf, **options)
        below = map(for_markdown, self.attrs.get("notes", ()) if notes else ())
        return _written(
            [self._grid("pipe", _markdown_cell, lambda c: for_markdown(c.heading)), *below], buf
        )

    def to_latex(self, buf: Any = None, *, notes: bool = True, **options: Any) -> Any:  # type: ignore[override]
        """Writes the table as it is shown, with its notes, as LaTeX for the package booktabs.

        The best score of each column and dataset is in bold.

        Args:
            buf: A path or an open file. Without it, the text is returned.
            notes: Whether the notes follow the table.
            **options: Options of `DataFrame.to_latex`. With any, the plain columns are written.
        """
        if options:
            return self._escaped(for_latex).to_latex(buf, **options | {"escape": False})
        text = " ".join(map(for_latex, self.attrs.get("notes", ()) if notes else ()))
        below = [rf"\smallskip{{\footnotesize\raggedright\noindent {text}\par}}"] * bool(text)
        return _written([tabular(self.shown(), self.attrs.get("groups", {})), *below], buf)

    def to_text(self, width: int = CELL_CHARS, intervals: Container[str] = ()) -> str:
        """Formats the table for a terminal.

        Args:
            width: The most characters in a cell.
            intervals: The names of the columns whose intervals are shown.
        """

        def text(column: Column, cell: Cell) -> str:
            if cell.query:
                return _terminal_lines(excerpt(cell.text, cell.query, width))
            return shorten(
                f"{cell.text}{cell.marks} {cell.interval * (column.name in intervals)}", width
            )

        grid = self._grid("simple", text, lambda column: shorten(column.name, width))
        return "\n\n".join(filter(None, [shorten(self.attrs.get("title", ""), CELL_CHARS), grid]))

    def _repr_html_(self) -> str:
        head: Any = self.head(NOTEBOOK_ROWS)
        columns = head.shown()
        return render(
            "table.html",
            columns=columns,
            rows=zip(*(column.cells for column in columns), strict=True),
            marked=[value is True for value in head._flat().get("evidence", [])],
            more=len(self) - len(head),
            title=self.attrs.get("title", ""),
            notes=self.attrs.get("notes", ()),
            key=self.explained(),
            width=CELL_CHARS,
        )

    def _flat(self) -> pd.DataFrame:
        """Returns a plain DataFrame with unique column names, and any named index as columns."""
        frame = pd.DataFrame(self)
        numbered = frame.index.names == [None] and is_numeric_dtype(frame.index)
        frame = frame.reset_index(drop=numbered, allow_duplicates=True)
        names: list[str] = []
        for label in frame:
            name = " ".join(map(str, label)) if isinstance(label, tuple) else str(label)
            while name in names:
                name += " "
            names.append(name)
        return frame.set_axis(names, axis=1)

    def _escaped(self, escape: Callable[[str], str]) -> Any:
        """Returns a plain DataFrame in which `escape` was applied to every text."""

        def escaped(value: Any) -> Any:
            if isinstance(value, list | tuple | np.ndarray):
                value = ";".join(map(str, value))
            return escape(value) if isinstance(value, str) else value

        frame = self._flat()
        for name in frame.columns[[not is_numeric_dtype(kind) for kind in frame.dtypes]]:
            frame[name] = [escaped(value) for value in frame[name]]
        return frame.rename(columns=escape)

    def _grid(
        self, style: str, text: Callable[[Column, Cell], str], heading: Callable[[Column], str]
    ) -> str:
        columns = self.shown()
        # A mark or an interval follows a score, so scores line up on the left.
        sides = ["right" if column.numeric and not column.scores else "left" for column in columns]
        return tabulate(
            list(zip(*([text(c, cell) for cell in c.cells] for c in columns), strict=True)),
            list(map(heading, columns)),
            style,
            disable_numparse=True,
            colalign=sides if len(self) else None,
        )


def _markdown_cell(_: Column, cell: Cell) -> str:
    text = f"**{cell.text}**" if cell.best else for_markdown(cell.text)
    return f"{text}{for_markdown(cell.marks)} {cell.interval}".rstrip()


def _terminal_lines(text: str) -> str:
    """Keeps a text's line breaks, without its blank lines and with tabs as spaces."""
    return "\n".join(line for line in text.expandtabs(2).splitlines() if line.strip())


def _written(paragraphs: list[str], target: str | Path | TextIO | None) -> str | None:
    text = "\n\n".join(paragraphs) + "\n"
    if target is None:
        return text
    if isinstance(target, str | Path):
        Path(target).expanduser().write_text(text, encoding="utf-8")
    else:
        target.write(text)
    return None
