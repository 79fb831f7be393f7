"""The client for an OpenAI-compatible endpoint, and its failures as our own errors."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from pydantic import SecretStr

from lab.errors import ModelError
from lab.models.costs import loading

if TYPE_CHECKING:
    import openai

NO_KEY = "no-key"  # The client insists on a key, and local servers want none.
_KEY_SHAPES = re.compile(r"\bsk-[\w*.-]{4,}|(?<=Bearer )\S+|(?<=://)[^/@\s]+(?=@)")
_FIXES = {
    401: "Check the API key.",
    403: "Check that the key may use this model.",
    404: "Check the model's name, and that the base URL ends in /v1.",
    429: "Lower the concurrency, or check the account's quota.",
}


@loading()
def client(
    base_url: str | None, api_key: SecretStr | str | None, timeout: float, retries: int
) -> openai.OpenAI:
    """Makes a client that retries time-outs, 408, 409, 429 and 5xx, waiting as Retry-After says."""
    import openai

    url = base_url or os.environ.get("OPENAI_BASE_URL") or None
    given = api_key.get_secret_value() if isinstance(api_key, SecretStr) else api_key
    key = (given or os.environ.get("OPENAI_API_KEY", "")).strip()
    if not key and not url:
        raise ModelError(
            "No API key and no endpoint are set. For OpenAI, set OPENAI_API_KEY. "
            "For another server, set OPENAI_BASE_URL or give its base URL."
        )
    if not (key.isascii() and key.isprintable()):
        raise ModelError("The API key holds a line break or a non-ASCII sign. Copy it again.")
    return openai.OpenAI(
        base_url=url or "https://api.openai.com/v1",
        api_key=key or NO_KEY,
        timeout=timeout,
        max_retries=retries,
    )


def without_keys(text: str, key: str = "") -> str:
    """Masks API keys and passwords in a text, since servers echo a wrong key in their errors."""
    return _KEY_SHAPES.sub("***", text.replace(key, "***") if len(key) > 3 else text)


@contextmanager
def translated(key: str = "") -> Iterator[None]:
    """Raises the client's errors as ModelError, without `key` (the `api_key` of the client)."""
    import openai

    try:
        yield
    except openai.APIError as error:
        raise ModelError(without_keys(_describe(error), key)[:1000]) from None
    except openai.OpenAIError as error:
        raise ModelError(without_keys(str(error), key)) from None


def _describe(error: openai.APIError) -> str:
    import openai

    url = error.request.url.copy_with(query=None)
    if isinstance(error, openai.APITimeoutError):
        return f"{url} did not answer in time. Raise the timeout, or lower the concurrency."
    if isinstance(error, openai.APIConnectionError):
        return f"Cannot reach {url}. Check the base URL, and that the server is running."
    status = getattr(error, "status_code", 0)
    said = error.body.get("message") if isinstance(error.body, dict) else None
    fix = _FIXES.get(status, "Try again later." if status >= 500 else "Check the model's settings.")
    return f"{url} answered {status}. {fix} It said: {said or error.message}"
