"""A server's refusal of a request: its own reason, and what the user can do about it."""

import json
import re
from typing import Any

from lab.errors import ModelError

_KEY_SHAPES = re.compile(r"\bsk-[\w*.-]{4,}|(?<=Bearer )\S+|(?<=://)[^/@\s]+(?=@)")
# Where servers put their reason. Others, such as FastAPI's `input`, echo the request.
_REASON_KEYS = (
    *("error", "base_resp", "detail", "message", "msg", "status_msg"),
    *("metadata", "raw", "loc", "param"),
)
_NO_SUCH_MODEL = re.compile(
    r"model\b.{0,200}\b(not.found|not.exist|deprecated|decommissioned|retired|shut.down|no.longer)"
    r"|(unknown|invalid|not a valid|no such|no) models?\b",
    re.IGNORECASE,
)
_FIXES = {
    401: "Check the API key.",
    403: "Check that the key may use this model.",
    429: "Lower the concurrency, or check the account's quota.",
}


class RefusalError(ModelError):
    """The server answered with an error. `reason` is in its own words."""

    status = 0
    reason = ""

    @property
    def blames_request(self) -> bool:
        """Whether a request in another form might be accepted."""
        return self.status in (200, 400, 413, 422)


def refusal(url: str, status: int, reason: str, model: str, setting: str) -> RefusalError:
    """Makes the error for a refused request. `setting` says where the user names the model."""
    rename = f"Set {setting} to a model that this server has, in place of {model!r}"
    if status in _FIXES:
        fix = _FIXES[status]
    elif _NO_SUCH_MODEL.search(reason) or status == 410:
        fix = f"{rename}."
    elif status == 404:
        fix = f"{rename}, or check that the base URL ends in /v1."
    else:
        fix = "Try again later." if status >= 500 else "Check the model's settings."
    answer = "with an error" if status == 200 else status
    error = RefusalError(f"{url} answered {answer}: {reason[:1000].rstrip('.')}. {fix}")
    error.status, error.reason = status, reason[:1000]
    return error


def error_within(body: Any) -> tuple[int, Any] | None:
    """Gives the status and the error that a reply of status 200 holds in place of a result."""
    if not isinstance(body, dict):
        return None
    choices = body.get("choices")
    first = choices[0] if isinstance(choices, list) and choices else None
    error = body.get("error") or (first.get("error") if isinstance(first, dict) else None)
    if not error and not (choices or body.get("data")) and _words(body):
        error = body
    if not error:
        return None
    code = error.get("code") if isinstance(error, dict) else None
    return (code if isinstance(code, int) and 400 <= code < 600 else 200), error


def reason_in(body: Any) -> str:
    """Gives the reason in an error's body, whichever of the usual shapes it has."""
    whole = json.dumps(body, ensure_ascii=False) if body else "no reason was given"
    return " | ".join(dict.fromkeys(_words(body))) or whole


def _words(value: Any) -> list[str]:
    if isinstance(value, dict):
        value = [value.get(key) for key in _REASON_KEYS]
    if isinstance(value, list):
        return [text for item in value for text in _words(item)]
    return [value.strip()] if isinstance(value, str) and value.strip() else []


def without_keys(text: str, *secrets: str) -> str:
    """Masks API keys and passwords in a text, since servers echo a wrong key in their errors."""
    for secret in secrets:
        text = text.replace(secret, "***") if len(secret) > 3 else text
    return _KEY_SHAPES.sub("***", text)
