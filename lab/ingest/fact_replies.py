"""The facts in a model's reply, in each of the formats that an extraction prompt may ask for."""

import re
from typing import Any

from lab.models.replies import find_json

_MARKER = re.compile(r"这段内容的摘要是\s*[：:]\s*")
_FENCE = re.compile(r"^```\w*|```$", re.MULTILINE)
_BULLET = re.compile(r"^[ \t]*(?:[-*•][ \t]+|\d{1,3}(?:[.)][ \t]+|、))(.+)$", re.MULTILINE)
_LIST_KEYS = ("facts", "events", "data", "items", "memories", "stored_memories")
_TEXT_KEYS = ("fact", "event", "text", "content", "summary", "memory")


def parse_facts(reply: str) -> list[str]:
    """Empty only if the reply says that there is nothing. ValueError if it cannot be read."""
    text = _FENCE.sub("", reply).strip()
    if not text.startswith(("{", "[")) and (summaries := _MARKER.split(text)[1:]):
        facts = max(map(_marked, summaries), key=lambda found: sum(map(len, found)))
    elif (value := find_json(text)) is not None:
        facts = _from_json(value)
    elif not (facts := _BULLET.findall(text)):
        raise ValueError("it is not a JSON list of strings")  # No example: weak models copy it.
    if "..." in facts:
        raise ValueError("its JSON holds the placeholder instead of facts")
    trimmed = (_MARKER.sub("", fact).strip().rstrip(".。;；,，!！ ") for fact in facts)
    return list(dict.fromkeys(filter(None, trimmed)))


def _marked(summary: str) -> list[str]:
    if summary.startswith('["'):
        return _from_json(find_json(summary))
    if summary.startswith(("[", "【")):
        end = max(summary.rfind("]"), summary.rfind("】"))
        if end < 0:
            raise ValueError("its summary has no closing bracket")
        return [summary[1:end]]
    if not summary:
        raise ValueError("no summary follows the marker")
    return summary.splitlines()[:1]


def _from_json(value: Any) -> list[str]:
    if isinstance(value, dict):
        value = next((value[key] for key in _LIST_KEYS if key in value), [value])
    return [_text(item) for item in (value if isinstance(value, list) else [value])]


def _text(item: Any) -> str:
    if isinstance(item, dict):
        item = next((item[key] for key in _TEXT_KEYS if key in item), None)
    if not isinstance(item, str):
        raise ValueError('its JSON does not hold a list of strings under "facts"')
    return item
