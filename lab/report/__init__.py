"""Looking at results: tables, plots, the HTML report and the explorer."""

from lab.report.report import Report, compare, explore
from lab.report.searching import search

__all__ = ["Report", "compare", "explore", "search"]
