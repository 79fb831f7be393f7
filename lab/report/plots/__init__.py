"""Plots of scores. Each takes a DataFrame and names of its columns, and returns a figure.

Where the table has the columns `low` and `high`, they are drawn as the value's interval.
"""

from lab.report.plots.heat_maps import heatmap
from lab.report.plots.scores import (
    categories,
    comparison,
    learning_curve,
    recall_curve,
    tradeoff,
)

__all__ = [
    "categories",
    "comparison",
    "heatmap",
    "learning_curve",
    "recall_curve",
    "tradeoff",
]
