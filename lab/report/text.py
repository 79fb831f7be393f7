"""Values as short text, the same in a terminal, a plot and a page."""

from typing import Any

import pandas as pd


def shorten(value: object, width: int) -> str:
    """On one line, with no control characters, and cut to `width` characters."""
    words = " ".join(str(value)[: 4 * width].split())
    line = "".join(filter(str.isprintable, words))
    return line if len(line) <= width else line[: width - 1] + "…"


def number(value: Any) -> str:
    """Three decimals for a share, fewer as it grows, and nothing for a missing value."""
    if pd.isna(value):
        return ""
    size = abs(value)
    return f"{value:,.{3 if size < 10 else 1 if size < 1000 else 0}f}"
