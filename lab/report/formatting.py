"""Formats values as short text that is the same in a terminal, a plot and a page."""

import re
from collections.abc import Mapping
from datetime import datetime
from typing import Any

import numpy as np
import pandas as pd

from lab.experiment.evaluation.statistics import SIGNIFICANCE

SIGNIFICANT, UNCORRECTED, FITTED, AVERAGED = "*", "†", "‡", "~"
DELTA = "_delta"
"""What follows a metric's name in the column of its difference from the baseline."""

# Control characters other than a tab or a line break, and those that override the direction.
_INVISIBLE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
_RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")


def visible(text: str) -> str:
    """Returns the text without its control characters. It keeps the line breaks."""
    return _INVISIBLE.sub("", text)


def shorten(value: object, width: int) -> str:
    """Returns the value on one line, without control characters, cut to `width` characters."""
    line = visible(" ".join(str(value).split(maxsplit=width))[: 2 * width])
    return line if len(line) <= width else line[: width - 1] + "…"


def direction(text: object) -> str:
    """Returns "rtl" if at least half of the text's words read from right to left, or else "ltr".

    A browser's own guess goes by the first letter, which is wrong for Arabic that starts with a
    Latin name.
    """
    start = str(text)[:2000]
    if not _RIGHT_TO_LEFT.search(start):
        return "ltr"
    words = [word for word in start.split() if any(map(str.isalpha, word))]
    leftward = sum(bool(_RIGHT_TO_LEFT.search(word)) for word in words)
    return "rtl" if 2 * leftward >= len(words) else "ltr"


def isolated(text: str) -> str:
    """Fences off right-to-left text, so that it does not reorder the sentence around it."""
    text = visible(text)
    if not _RIGHT_TO_LEFT.search(text):
        return text
    return ("\u2067" if direction(text) == "rtl" else "\u2066") + text + "\u2069"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def listed(names: list[str], most: int = 3) -> str:
    """Joins names as in "a, b and c", or as in "a, b, c and 2 more"."""
    return joined(list(map(isolated, names)), most)


def joined(phrases: list[str], most: int) -> str:
    """Is like `listed`, for phrases whose names are already isolated."""
    parts = [*phrases[:most], *[f"{len(phrases) - most} more"] * (len(phrases) > most)]
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def number(value: Any) -> str:
    """Formats with three decimals below 10, one below 1,000, and else none. NaN becomes ""."""
    if pd.isna(value):
        return ""
    size = abs(value)
    decimals = 0 if isinstance(value, int | np.integer) or size >= 1000 else 3 if size < 10 else 1
    return f"{value:z,.{decimals}f}"


def signed(value: Any) -> str:
    """Formats a difference. One that rounds to zero keeps its sign, which decides its mark."""
    if pd.isna(value):
        return ""
    return ("+" if value > 0 else "-" if value < 0 else "") + number(abs(value))


def duration(value: Any) -> str:
    """Formats seconds or milliseconds with two decimals below 10, and fewer above."""
    if not isinstance(value, float) or pd.isna(value):
        return cell(value)
    return f"{value:,.{2 if value < 10 else 1 if value < 100 else 0}f}"


def cell(value: Any) -> str:
    """Formats any value for a table's cell. A missing value and False are left blank."""
    if isinstance(value, list | tuple | np.ndarray):
        return ", ".join(map(cell, value))
    if pd.isna(value):
        return ""
    if isinstance(value, bool | np.bool_):
        return "yes" if value else ""
    if isinstance(value, datetime):
        return f"{value:%Y-%m-%d %H:%M}"
    return number(value) if isinstance(value, int | float | np.number) else str(value)


def score(row: Mapping[Any, Any], column: str) -> str:
    """Formats a row's mean or difference, or else says why there is none."""
    if pd.notna(row[column]):
        return signed(row[column]) if column.endswith(DELTA) else number(row[column])
    status = row.get(f"{column}_status", row.get("status", "ok"))
    return "–" if status == "ok" or column.endswith(DELTA) else str(status)


def marks(row: Mapping[Any, Any], column: str) -> str:
    """Returns the marks that follow a row's mean or difference.

    A difference has a mark exactly when its interval leaves out zero, if it was tested at all.
    """
    if pd.isna(row[column]):
        return ""
    p = row.get(f"{column.removesuffix(DELTA)}_p", np.nan)
    star = SIGNIFICANT * bool(p < SIGNIFICANCE)
    if column.endswith(DELTA):
        clear = row[f"{column}_low"] > 0 or row[f"{column}_high"] < 0
        return star or UNCORRECTED * bool(clear and pd.notna(p))
    fitted = row.get(f"{column}_fitted_on", row.get("fitted_on", 0))
    return star + FITTED * bool(pd.notna(fitted) and fitted)


def interval(row: Mapping[Any, Any], column: str) -> str:
    """Formats a row's confidence interval as "[low, high]", or as "" if it has none."""
    low, high = row.get(f"{column}_low"), row.get(f"{column}_high")
    text = signed if column.endswith(DELTA) else number
    return "" if pd.isna(low) else f"[{text(low)}, {text(high)}]"
