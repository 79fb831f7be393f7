"""Keeps a user's text from being read as a formula, as Markdown or as LaTeX."""

import re
from typing import Any

_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@＝＋－＠]")
_MARKDOWN = str.maketrans(
    {"&": "&amp;", "<": "&lt;", ">": "&gt;"} | {mark: f"\\{mark}" for mark in "\\`*_[]|$~"}
)
_LATEX = str.maketrans(
    {mark: f"\\{mark}" for mark in "&%$#_{}"}
    | {mark: f"{{{mark}}}" for mark in "[*"}  # Either would continue the line break before it.
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
    }
)


def for_spreadsheet(value: Any) -> Any:
    """Spreadsheets take a cell that starts with an apostrophe as text."""
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def for_markdown(text: str) -> str:
    return " ".join(text.split()).translate(_MARKDOWN)


def for_latex(text: str) -> str:
    return " ".join(text.split()).translate(_LATEX)
