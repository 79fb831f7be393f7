"""Lays the variants of each grid out over two of its parameters."""

from typing import Any, NamedTuple

import pandas as pd

from lab.errors import InputError, unknown
from lab.experiment import Run
from lab.report import selection
from lab.report.formatting import isolated, listed, number


class Grid(NamedTuple):
    """Scores with a column for each value of one parameter, and a row for each of another."""

    means: pd.DataFrame
    """Each cell's mean, or NaN if any of its variants has no score."""
    texts: pd.DataFrame
    """Each cell's mean as text, or else why it has none."""
    title: str


def mean_grid(table: pd.DataFrame, x: str, y: str, value: str, title: str = "") -> Grid:
    """Averages `value` into a column for each `x` and a row for each `y`, in the table's order.

    A cell in which a row has no value gets no mean, as that of the rest would not be comparable.
    """
    across, down = table[x].map(str), table[y].map(str)
    means = pd.DataFrame(
        index=pd.Index(down.unique(), name=y),
        columns=pd.Index(across.unique(), name=x),
        dtype=float,
    )
    texts = pd.DataFrame("–", index=means.index, columns=means.columns)
    cells: Any = table.groupby([down, across])
    for (row, column), own in cells:
        means.loc[row, column] = own[value].mean(skipna=False)
        texts.loc[row, column] = number(means.loc[row, column]) or _why_none(own)
    return Grid(means, texts, title)


def _why_none(rows: pd.DataFrame) -> str:
    statuses = [status for status in rows.get("status", ()) if status != "ok"]
    if not statuses:
        return "–"
    return (
        statuses[0]
        if len(statuses) == len(rows)
        else f"{len(statuses)} of {len(rows)} {statuses[0]}"
    )


def sweep_grids(run: Run, dataset: str, metric: str, x: str = "", y: str = "") -> list[Grid]:
    """Returns a `Grid` for each of the run's grids that sweeps `x` and `y`, where they are given.

    By default, the parameter with the most values runs across, and the next runs down.
    """
    grids = run.record["grids"]
    if not grids:
        raise InputError("This run sweeps no parameter. See grids in docs/guide/experiments.md.")
    swept = [name for grid in grids.values() for name in grid["axes"]]
    for name in filter(None, [x, y]):
        if name not in swept:
            raise unknown("swept parameter", name, dict.fromkeys(swept))
    families = [name for name, grid in grids.items() if {x, y} - {""} <= set(grid["axes"])]
    if not families or (x and x == y):
        raise InputError(f"No grid sweeps {x!r} against {y!r}. Name two parameters of one grid.")
    rows = selection.standings(run, dataset, metric).set_index("pipeline")
    return [_grid(run, family, rows, metric, x, y) for family in families]


def _grid(run: Run, family: str, standings: pd.DataFrame, metric: str, x: str, y: str) -> Grid:
    grid = run.record["grids"][family]
    free = [name for name in grid["axes"] if name not in (x, y)]
    free.sort(key=lambda name: -len(grid["axes"][name]))
    x, y = (name or (free.pop(0) if free else "") for name in (x, y))
    parameters = [run.record["pipelines"][name]["parameters"] for name in grid["variants"]]
    own = standings.loc[grid["variants"]]
    cells = pd.DataFrame(
        {
            "x": [str(values.get(x, metric)) for values in parameters],
            "y": [str(values.get(y, metric)) for values in parameters],
            "value": own[metric].to_numpy(),
            "status": own["status"].to_numpy(),
        }
    )
    averaged = [name for name in free if len(grid["axes"][name]) > 1]
    title = isolated(family) + f", averaged over {listed(averaged, 10)}" * bool(averaged)
    means, texts, _ = mean_grid(cells, "x", "y", "value")
    return Grid(means.rename_axis(index=y, columns=x), texts.rename_axis(index=y, columns=x), title)
