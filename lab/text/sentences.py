"""Sentences, and chunks made of whole sentences."""

import re
import textwrap

_BREAK = re.compile(
    r"(?<!\b[A-Z]\.)(?<!\b(?:Mr|Ms|Dr|St|vs)\.)(?<!\bMrs\.)(?<!\b(?:e\.g|i\.e)\.)(?<=[.!?])\s+"
    r"|(?<=[\u3002\uff01\uff1f])|\n"
)


def sentences(text: str) -> list[str]:
    return [part for piece in _BREAK.split(text) if (part := piece.strip())]


def chunks(text: str, size: int) -> list[str]:
    """Sentences packed into pieces of at most `size` characters. Size 0 keeps the text whole."""
    if not size or len(text) <= size:
        return [text]
    packed: list[str] = []
    for sentence in sentences(text):
        for piece in [sentence] if len(sentence) <= size else textwrap.wrap(sentence, size):
            if packed and len(packed[-1]) + 1 + len(piece) <= size:
                packed[-1] += " " + piece
            else:
                packed.append(piece)
    return packed
