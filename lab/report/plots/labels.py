"""Fits names into a plot by wrapping them, so that no two of them look alike."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

from lab.report.formatting import shorten

MOST_CHARS = 160
_WORD = re.compile(r"\[?[^ ,/\[]*[ ,/]*")


def labels(values: Iterable[object], width: int) -> list[str]:
    """Wraps each name to lines of `width` letters.

    Only a name of over 160 characters is cut, in its middle. Names that then read the same are
    numbered.
    """
    whole = [shorten(value, 10_000) for value in values]
    half = MOST_CHARS // 2
    cut = {n: n if len(n) <= MOST_CHARS else f"{n[:half]}…{n[-half:]}" for n in whole}
    uses = Counter(cut.values())
    for number, (name, text) in enumerate(list(cut.items()), 1):
        cut[name] = text + f" ({number})" * (uses[text] > 1)
    return [wrapped(cut[name], width) for name in whole]


def wrapped(text: str, width: int) -> str:
    """Breaks lines after a space or a comma or before a bracket, and within a word if it must."""
    lines = [""]
    for word in _WORD.findall(text):
        for part in [word] if text_width(word.rstrip()) <= width else list(word):
            if lines[-1] and text_width(lines[-1] + part.rstrip()) > width:
                lines.append("")
            lines[-1] += part
    return "\n".join(line.strip() for line in lines)


def text_width(text: str) -> float:
    """Estimates the width of the longest line, in lower-case letters."""
    return max(sum(map(_letter_width, line)) for line in text.split("\n"))


def _letter_width(letter: str) -> float:
    if unicodedata.east_asian_width(letter) in "WF":
        return 1.8
    return (
        1.6
        if letter in "mwMW=<>+@%#"
        else 1.25
        if letter.isupper()
        else 1.1
        if letter.isdigit()
        else 1
    )


def line_count(texts: Iterable[str]) -> int:
    return sum(text.count("\n") + 1 for text in texts)
