"""Learns from a server's refusals which parameters it accepts, whatever the model is called."""

import json
import logging
import re
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from lab.models.remote.refusals import RefusalError

T = TypeVar("T")
Parameters = dict[str, Any]

# The parameters that a request can do without, and the words by which servers refer to them.
_OPTIONAL = {
    "response_format": r"response.?format|json.?(object|mode)",
    "encoding_format": r"encoding.?format",
    "dimensions": r"\bdimensions?\b|matryoshka",
    "top_p": r"\btop.?p\b",
    "temperature": r"\btemperature\b",
    "seed": r"\bseed\b",
}
_SILENT = ("response_format", "encoding_format", "max_tokens")
"""Changing these does not change what the user asked for."""

learned: dict[str, Any] = {}
"""What this process has learned about each `topic`."""

log = logging.getLogger(__name__)


def negotiated(server: str | None, request: Parameters, send: Callable[[Parameters], T]) -> T:
    """Sends a request, and repeats it with a change for each parameter that the server refuses.

    The changes are remembered only once they have worked, so an error that merely mentions a
    parameter teaches nothing.
    """
    names = (*_OPTIONAL, "max_tokens", "reasoning_effort")
    keys = {name: topic(server, request, name) for name in names}
    changes = {name: learned[key] for name, key in keys.items() if key in learned}
    reasons: dict[str, str] = {}
    while True:
        body = {name: value for name, value in request.items() if name not in changes}
        body |= {name: value for change in changes.values() for name, value in change.items()}
        try:
            result = send(body)
            break
        except RefusalError as error:
            remedies = _remedies(error.reason, body) if error.blames_request else {}
            name = next((name for name in remedies if name not in changes), None)
            if name is None:
                earlier = [reason for reason in reasons.values() if reason != error.reason]
                error.args = (" Before that, it said: ".join([str(error), *earlier]),)
                raise
            changes[name], reasons[name] = remedies[name], error.reason
    for name, reason in reasons.items():
        is_new = learned.setdefault(keys[name], changes[name]) is changes[name]
        if is_new and name in request and name not in _SILENT:
            done = f"set to {changes[name][name]!r}" if changes[name] else "left out"
            log.warning("%s does not take %s; it is %s. (%s)", body["model"], name, done, reason)
    return result


def topic(server: str | None, request: Parameters, name: str) -> str:
    """Names a parameter at a server, which may accept only some values, or only without tools."""
    return json.dumps([server, request["model"], "tools" in request, name, request.get(name)])


def _remedies(reason: str, body: Mapping[str, Any]) -> dict[str, Parameters]:
    """Gives what to send in place of each parameter that the reason names."""

    def says(pattern: str) -> bool:
        return bool(re.search(pattern, reason, re.IGNORECASE))

    remedies: dict[str, Parameters] = {}
    if "max_tokens" in body and says("max_tokens"):
        remedies["max_tokens"] = {"max_completion_tokens": body["max_tokens"]}
    if says(r"reasoning.?effort|not support thinking"):
        effort = body.get("reasoning_effort")
        if "tools" in body and says("tool") and effort != "none":
            remedies["reasoning_effort"] = {"reasoning_effort": "none"}
        elif effort and not says(r"\bvalues?\b|one of|should be|must be"):  # Or it is misspelt.
            remedies["reasoning_effort"] = {}
    return remedies | {name: {} for name in _OPTIONAL if name in body and says(_OPTIONAL[name])}
