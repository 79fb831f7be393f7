"""Reading the result of `search_mm`."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

# Capitals only, and "A" not as the article: "the answer is A red car" names no option.
_LETTER = r"[*_`\"'(\[]{0,4}([B-D]|A(?! (?!because|since|is|as|and)[a-z]))(?![\w'’-])"
_CHOICES = [
    re.compile(pattern)
    for pattern in (
        r"^\W{0,4}([A-Da-d])\W{0,4}$",
        rf"(?:(?i:answer|choice)[* ]{{0,3}}(?:is|would be|:)|答案[是为：:])[\s:：*]{{0,6}}"
        rf"(?:(?i:option) )?{_LETTER}",
        r"^\W{0,4}([A-D])[*]{0,2}[.):,]\s",
        rf"(?i:option)\s{_LETTER}",
        r"\(([A-D])\)",
    )
]


def extract_choice_from_msg(messages: Sequence[Mapping[str, Any]] | None) -> str | None:
    """The option, A to D, that the assistant chose last. None if it named none."""
    for message in reversed(messages or []):
        text = message.get("content")
        if message.get("role") != "assistant" or not isinstance(text, str):
            continue
        for pattern in _CHOICES:
            if letters := pattern.findall(text.strip()):
                return letters[-1].upper()
    return None
