"""Draws what a store holds: how a fact changed over time, and the knowledge graph."""

import networkx as nx
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

from lab.errors import InputError
from lab.limits import check_limit
from lab.report.formatting import shorten
from lab.report.plots.scores import require_columns
from lab.report.plots.style import INK, MUTED, Plot, colour, figure, styled

TIMELINE_ROWS = 200
GRAPH_ENTITIES = 200


@styled
def timeline(memories: pd.DataFrame, title: str = "") -> Plot:
    """Draws a bar for each memory, over the time during which it was valid.

    Args:
        memories: Up to 200 rows with `text` and `time`. A row with a `valid_until` is shown as
            retired at that time, and any other as still valid.
        title: The text above the plot.
    """
    require_columns(memories, "text", "time")
    check_limit("The number of memories", len(memories), TIMELINE_ROWS, "Pick those of one fact.")
    spans = memories.reindex(columns=["text", "time", "valid_until"])
    for column in ("time", "valid_until"):
        spans[column] = pd.to_datetime(spans[column], utc=True)
    times = pd.concat([spans["time"], spans["valid_until"]]).dropna()
    if times.empty:
        raise InputError("None of these memories has a time, so there is no timeline to draw.")
    margin = max((times.max() - times.min()) / 8, pd.Timedelta(minutes=1))
    first, last = times.min() - margin / 4, times.max() + margin
    spans = spans.fillna({"time": first}).sort_values("time", kind="stable")

    fig = figure(6.8, 0.9 + 0.44 * len(spans))
    ax = fig.subplots()
    for place, (text, start, end) in enumerate(spans.itertuples(index=False)):
        live = pd.isna(end)
        end, shade = (last, colour(0)) if live else (end, colour(1))
        ax.plot([start, end], [place, place], color=shade, linewidth=4, solid_capstyle="butt")
        ax.plot(end, place, color=shade, marker=">" if live else "X", markersize=9)
        late = start > first + (last - first) / 3
        ax.annotate(
            shorten(text, 70) + ("" if live else "  (retired)"),
            (end if late else start, place - 0.2),
            ha="right" if late else "left",
            color=INK if live else MUTED,
        ).set_in_layout(False)
    locator = AutoDateLocator()
    ax.xaxis.set(major_locator=locator, major_formatter=ConciseDateFormatter(locator))
    ax.set(yticks=[], ylim=(len(spans) - 0.6, -0.7), title=title)
    ax.spines["left"].set_visible(False)
    ax.grid(axis="x")
    return fig


@styled
def graph(
    relationships: pd.DataFrame,
    source: str = "from_entity",
    target: str = "to_entity",
    label: str = "rel_type",
    title: str = "",
) -> Plot:
    """Draws up to 200 entities, with a labelled arrow for each relationship.

    Args:
        relationships: A table with a row for each relationship.
        source: The column of the entities at which the arrows start.
        target: The column of the entities at which they end.
        label: The column of the arrows' labels.
        title: The text above the plot.
    """
    require_columns(relationships, source, target, label)
    arrows = relationships.groupby([source, target], sort=False)[label].unique().map(", ".join)
    links = nx.Graph(list(arrows.index))
    check_limit("The number of entities", len(links), GRAPH_ENTITIES, "Draw a part of the graph.")
    places = _layout(links)

    side = 0.8 + 0.92 * len(links) ** 0.5
    fig = figure(1.6 * side, side)
    fig.set_layout_engine("none")
    ax = fig.add_axes((0.03, 0.02, 0.94, 0.9))
    box = {"boxstyle": "round,pad=0.4", "facecolor": "#E3F0F8", "edgecolor": colour(0)}
    nodes = {
        name: ax.text(x, y, shorten(name, 28), ha="center", va="center", bbox=box, zorder=4)
        for name, (x, y) in places.items()
    }
    for (start, end), text in zip(arrows.index, arrows, strict=True):
        a, b = places[start], places[end]
        if start == end:
            _tag(ax, f"↻ {text}", a, lift=-15)
            continue
        arrow = {"arrowstyle": "-|>", "color": MUTED}
        clipped = {"patchA": nodes[start].get_bbox_patch(), "patchB": nodes[end].get_bbox_patch()}
        ax.annotate("", tuple(b), tuple(a), arrowprops=arrow | clipped, zorder=5)
        # The labels of two opposite arrows are stacked.
        lift = 0 if (end, start) not in arrows.index else 6 if b[1] > a[1] else -6
        _tag(ax, text, (a + b) / 2, lift)
    ax.update_datalim(list(places.values()))
    ax.margins(0.1)
    ax.autoscale_view()
    ax.set_title(title)
    ax.set_axis_off()
    return fig


def _tag(ax: Axes, text: str, place: np.ndarray, lift: int) -> None:
    tag = ax.annotate(shorten(text, 32), tuple(place), (0, lift), textcoords="offset points")
    tag.set(ha="center", va="center", size=7, zorder=6)
    tag.set_bbox({"facecolor": "white", "edgecolor": "none", "pad": 1})


def _layout(links: nx.Graph) -> dict[str, np.ndarray]:
    """Places entities by their distance in the graph, and keeps unconnected parts close."""
    hops = dict(nx.shortest_path_length(links))
    distances = {a: {b: hops[a].get(b, 2.5) for b in links} for a in links}
    return nx.kamada_kawai_layout(links, dist=distances)
