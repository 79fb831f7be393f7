"""Draws scores over two swept parameters as coloured cells."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.figure import SubFigure

from lab.report.plots.labels import labels, line_count, text_width, wrapped
from lab.report.plots.scores import require_columns, titled
from lab.report.plots.style import INK, LINE, Plot, Width, colour, inches, letters, styled
from lab.report.sweeps import Grid, mean_grid

_CELL = 0.36
"""The least width of a cell that holds a score, in inches."""


def heatmap(
    table: pd.DataFrame,
    x: str,
    y: str,
    value: str = "mean",
    title: str = "",
    width: Width = "column",
) -> Plot:
    """Draws a score over two swept parameters as a grid of cells, in which darker is higher.

    Args:
        table: A table of scores. Rows that fall in the same cell are averaged. If one of them has
            no score, the cell shows its `status` instead.
        x: The column of the parameter that runs across.
        y: The column of the parameter that runs down.
        value: The column of scores.
        title: The text above the plot.
        width: "column", "page", or a number of inches. A map that fits neither way is made wider.
    """
    require_columns(table, x, y, value)
    return heat_maps([mean_grid(table, x, y, value, title)], value, width)


@styled
def heat_maps(grids: Sequence[Grid], title: str, width: Width, lowest_best: bool = False) -> Plot:
    """Draws the grids one below another, on one scale of colours in which darker is better."""
    grids = [_fitted(grid, inches(width)) for grid in grids]
    wide = max(inches(width), *map(_least_width, grids))
    scores = pd.Series(np.concatenate([grid.means.to_numpy(float).ravel() for grid in grids]))
    scale = Normalize(*scores.agg(["min", "max"]).fillna(0))
    heights = [_height(grid, wide) for grid in grids]
    fig = titled(wide, sum(heights), title)
    parts: Any = fig.subfigures(len(grids), squeeze=False, height_ratios=heights)
    for part, grid in zip(parts[:, 0], grids, strict=True):
        _draw(part, grid, wide, scale, lowest_best)
    return fig


def _row_names(grid: Grid) -> list[str]:
    return labels(grid.means.index, 18)


def _margin(grid: Grid) -> float:
    """The inches that the names of the rows take."""
    return 0.35 + max(map(text_width, _row_names(grid))) / letters(100) * 100


def _least_width(grid: Grid) -> float:
    return _margin(grid) + _CELL * grid.means.shape[1]


def _column_names(grid: Grid, width: float) -> list[str]:
    return labels(grid.means.columns, letters((width - _margin(grid)) / grid.means.shape[1]))


def _fitted(grid: Grid, width: float) -> Grid:
    """Turns a grid on its side if it does not fit, and fits better that way."""

    def trouble(option: Grid) -> tuple[float, int]:
        names = _column_names(option, max(width, _least_width(option)))
        return max(width, _least_width(option)), line_count(names) - len(names)

    return min([grid, Grid(grid.means.T, grid.texts.T, grid.title)], key=trouble)


def _height(grid: Grid, width: float) -> float:
    title = labels([grid.title], letters(width - 0.1))
    row, foot = (
        max(line_count([n]) for n in names)
        for names in (_row_names(grid), _column_names(grid, width))
    )
    return 0.35 + LINE * (line_count(title) + foot) + (0.14 + LINE * row) * len(grid.means)


def _draw(part: SubFigure, grid: Grid, width: float, scale: Normalize, lowest_best: bool) -> None:
    if grid.title:
        part.suptitle(
            labels([grid.title], letters(width - 0.1))[0], x=0.04 / width, ha="left", size="medium"
        )
    ax: Axes = part.subplots()
    means = grid.means.to_numpy(float)
    merit = np.ma.masked_invalid(scale(means))
    merit = 1 - merit if lowest_best else merit
    shades = colormaps["Blues"].with_extremes(bad="#FBE3D0")
    ax.pcolormesh(merit, cmap=shades, vmin=-0.15, vmax=1.15, edgecolors="white", linewidth=0.5)
    for (row, column), text in np.ndenumerate(grid.texts.to_numpy()):
        failed = np.isnan(means[row, column])
        ink = colour(3) if failed else "white" if merit[row, column] > 0.6 else INK
        ax.text(
            column + 0.5, row + 0.5, wrapped(text, 7), ha="center", va="center", size=7, color=ink
        )
    ax.set_xticks(np.arange(means.shape[1]) + 0.5, _column_names(grid, width))
    ax.set_yticks(np.arange(len(means)) + 0.5, _row_names(grid))
    ax.set(xlabel=grid.means.columns.name, ylabel=grid.means.index.name, ylim=(len(means), 0))
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
