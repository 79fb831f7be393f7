"""Keeps a user's text from being read as a formula or as Markdown."""

import re

_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@＝＋－＠]")
_MARKDOWN = str.maketrans(
    {"&": "&amp;", "<": "&lt;", ">": "&gt;"} | {mark: f"\\{mark}" for mark in "\\`*_|$~"}
)
_LINK_OR_BLOCK = re.compile(r"(?<=\])[(:]|^#|^[+-](?= )")


def for_spreadsheet(text: str) -> str:
    """Puts an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


def for_markdown(text: str) -> str:
    line = " ".join(text.split()).translate(_MARKDOWN)
    return _LINK_OR_BLOCK.sub(lambda mark: f"&#{ord(mark[0])};", line)
