"""Draws scores from any DataFrame."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from lab.errors import InputError, unknown
from lab.report.formatting import marks, score
from lab.report.plots.labels import labels, line_count, text_width, wrapped
from lab.report.plots.style import (
    INK,
    LINE,
    MUTED,
    Plot,
    Width,
    colour,
    figure,
    inches,
    letters,
    series_style,
    styled,
)

OTHERS = "other pipelines"
"""A series of this name is drawn in grey, behind the rest."""


@styled
def comparison(
    table: pd.DataFrame,
    value: str = "mean",
    by: str = "pipeline",
    title: str = "",
    width: Width = "column",
) -> Plot:
    """Draws a dot and an interval for each row. A row without a score shows its `status`.

    Args:
        table: A table with a row for each thing compared.
        value: The column of scores.
        by: The column that names each row.
        title: The text above the plot.
        width: "column" (3.25 inches), "page" (6.75 inches), or a number of inches.
    """
    require_columns(table, value, by)
    wide = inches(width)
    names = labels(table[by], letters(wide - 0.6))
    beside = max(map(text_width, names)) <= letters(0.42 * wide)
    # A long name stands above its dot, where it has the whole width.
    heights = pd.Series([0.2 if beside else 0.2 + LINE * line_count([name]) for name in names])
    places = heights.cumsum() - (0.1 if beside else 0.13)
    fig = titled(wide, 0.55 + heights.sum(), title)
    ax = fig.subplots()
    if _has_interval(table):
        ax.hlines(places, table["low"], table["high"], color=colour(0), alpha=0.55)
    ax.plot(table[value], places, linestyle="", **series_style(0))
    margin = ax.get_yaxis_transform()
    for place, name, row in zip(places, names, table.to_dict("records"), strict=True):
        text = score(row, value) + marks(row, value)
        ax.text(1.02, place, text, transform=margin, va="center", color=MUTED)
        if not beside:
            ax.text(0, place - 0.04, name, transform=margin, va="bottom").set_in_layout(False)
    ax.set_yticks(places, names if beside else [""] * len(names))
    ax.set(ylim=(heights.sum() + 0.02, 0), xlabel=value)
    ax.locator_params(axis="x", nbins=round(1.4 * wide))
    ax.tick_params(axis="y", length=0)
    ax.spines["left"].set_visible(False)
    ax.grid()
    return fig


@styled
def tradeoff(
    table: pd.DataFrame,
    x: str,
    y: str,
    by: str = "pipeline",
    title: str = "",
    joined: bool = True,
    width: Width = "column",
) -> Plot:
    """Draws quality against a cost. Costs that differ over thirtyfold get a logarithmic axis.

    Args:
        table: A table with a row for each point.
        x: The column of costs, such as tokens or seconds.
        y: The column of scores.
        by: The column that names each line.
        title: The text above the plot.
        joined: Whether the points of one name are joined by a line.
        width: "column", "page", or a number of inches.
    """
    fig, ax = _lines(table, x, y, by, title, width, joined)
    if 0 < 30 * table[x].min() < table[x].max():
        _logarithmic(ax)
        if table[x].max() < 300 * table[x].min():
            ax.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
    else:
        ax.set_xlim(0, 1.06 * ax.get_xlim()[1])
        ax.locator_params(axis="x", nbins=round(1.3 * inches(width)))
    return fig


@styled
def learning_curve(
    table: pd.DataFrame,
    x: str,
    y: str,
    by: str = "pipeline",
    title: str = "",
    width: Width = "column",
) -> Plot:
    """Draws quality against the amount of feedback given so far.

    Args:
        table: A table with a row for each point.
        x: The column of amounts of feedback.
        y: The column of scores.
        by: The column that names each line.
        title: The text above the plot.
        width: "column", "page", or a number of inches.
    """
    return _lines(table, x, y, by, title, width)[0]


@styled
def recall_curve(
    table: pd.DataFrame,
    x: str = "k",
    y: str = "recall",
    by: str = "pipeline",
    title: str = "",
    width: Width = "column",
) -> Plot:
    """Draws recall against the number of turns retrieved, on a logarithmic axis.

    Args:
        table: A table with a row for each point.
        x: The column of numbers of turns.
        y: The column of scores.
        by: The column that names each line.
        title: The text above the plot.
        width: "column", "page", or a number of inches.
    """
    fig, ax = _lines(table, x, y, by, title, width)
    _logarithmic(ax)
    ax.set(xticks=sorted(table[x].unique()), ylim=(0, 1.02))
    return fig


@styled
def categories(
    table: pd.DataFrame,
    value: str = "mean",
    category: str = "category",
    by: str = "pipeline",
    title: str = "",
    width: Width = "column",
) -> Plot:
    """Draws a band for each category, with a dot in it for each pipeline.

    Args:
        table: A table with a row for each dot.
        value: The column of scores.
        category: The column that names each band.
        by: The column that names each dot.
        title: The text above the plot.
        width: "column", "page", or a number of inches.
    """
    require_columns(table, value, category, by)
    places = {name: place for place, name in enumerate(table[category].unique())}
    groups = list(table.groupby(by, sort=False))
    names = labels(places, letters(0.36 * inches(width)))
    band = 0.1 + max(0.085 * len(groups), *(LINE * line_count([name]) for name in names))
    fig = titled(inches(width), 0.55 + band * len(places), title)
    ax = fig.subplots()
    handles = []
    for series, (_, rows) in enumerate(groups):
        y = rows[category].map(places) + 0.8 * ((series + 0.5) / len(groups) - 0.5)
        if _has_interval(rows):
            ax.hlines(y, rows["low"], rows["high"], color=colour(series), alpha=0.55)
        handles += ax.plot(rows[value], y, linestyle="", **series_style(series))
    for place in range(0, len(places), 2):
        ax.axhspan(place - 0.5, place + 0.5, color=INK, alpha=0.04, linewidth=0)
    ax.set_yticks(range(len(places)), names)
    ax.set(ylim=(len(places) - 0.5, -0.5), xlabel=value)
    ax.tick_params(axis="y", length=0)
    ax.grid(axis="x")
    _legend(fig, handles, [name for name, _ in groups])
    return fig


def require_columns(table: pd.DataFrame, *columns: str) -> None:
    """Raises an InputError if the table lacks one of the columns, or has no rows."""
    for column in columns:
        if column not in table:
            raise unknown("column", column, map(str, table.columns))
    if table.empty:
        raise InputError("The table has no rows, so there is nothing to plot.")


def titled(width: float, height: float, title: str) -> Plot:
    """Returns an empty plot, which is taller than `height` by the lines of its title."""
    (text,) = labels([title], letters(width - 0.1))
    fig = figure(width, height + LINE * line_count([text]) * bool(title))
    if title:
        fig.suptitle(text, x=0.04 / width, ha="left", size="medium")
    return fig


def footnote(fig: Plot, remarks: Sequence[str]) -> None:
    """Writes remarks at the foot of a plot, below its legend."""
    if remarks:
        text = "\n".join(wrapped(remark, letters(1.3 * fig.get_figwidth())) for remark in remarks)
        fig.add_below(fig.text(0, 0, text, size=6.5, color=MUTED, va="bottom"))


def _lines(
    table: pd.DataFrame, x: str, y: str, by: str, title: str, width: Width, joined: bool = True
) -> tuple[Plot, Axes]:
    require_columns(table, x, y, by)
    groups = sorted(table.groupby(by, sort=False), key=lambda group: group[0] == OTHERS)
    fig = titled(inches(width), 1.6 + 0.2 * inches(width), title)
    ax = fig.subplots()
    handles = []
    for series, (name, group) in enumerate(groups):
        rows, style = group.sort_values(x), series_style(series)
        if name == OTHERS:
            handles += ax.plot(rows[x], rows[y], ".", color="0.7", zorder=1)
        elif joined and len(rows) > 1:
            if _has_interval(rows):
                shade = {"fc": style["color"], "alpha": min(0.15, 0.25 / len(groups))}
                ax.fill_between(rows[x], rows["low"], rows["high"], **shade)
            handles += ax.plot(rows[x], rows[y], **style)
        else:
            if _has_interval(rows) and len(rows) == 1:
                ax.vlines(rows[x], rows["low"], rows["high"], color=style["color"], alpha=0.45)
            # Hollow, and the first one larger, so that points in one place can all be seen.
            size = 5 if series or len(rows) > 1 else 10
            handles += ax.plot(
                rows[x], rows[y], ls="", fillstyle="none", ms=size, zorder=3, **style
            )
    ax.set(xlabel=x.replace("_", " "), ylabel=y.replace("_", " "))
    ax.xaxis.set_major_formatter(FuncFormatter(_tick))
    ax.grid()
    _legend(fig, handles, [name for name, _ in groups], by)
    return fig, ax


def _tick(value: float, _: Any) -> str:
    return f"{value:,.10g}"


def _logarithmic(ax: Axes) -> None:
    ax.set_xscale("log")
    ax.xaxis.set(major_formatter=FuncFormatter(_tick), minor_formatter=NullFormatter())
    ax.tick_params(axis="x", which="minor", length=0)


def _legend(fig: Plot, handles: Sequence[Artist], names: Sequence[Any], title: str = "") -> None:
    """Adds a legend below the plot, in as many columns as fit."""
    title = "" if title == "pipeline" else title
    room = letters(fig.get_figwidth() - 0.1)
    texts = labels(names, room - 5)
    columns = max(1, min(len(texts), int(room // (max(map(text_width, texts)) + 6))))
    legend = fig.legend(
        handles,
        ["-"] * len(texts),
        loc="lower left",
        title=title,
        alignment="left",
        ncols=columns,
        handlelength=1.5,
        handletextpad=0.5,
        columnspacing=1.2,
        labelspacing=0.4,
    )
    for text, label in zip(legend.get_texts(), texts, strict=True):
        text.set_text(label)  # Set afterwards: a legend drops labels that start with "_".
    fig.add_below(legend)


def _has_interval(table: pd.DataFrame) -> bool:
    return "low" in table and "high" in table
