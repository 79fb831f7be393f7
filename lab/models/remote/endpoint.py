"""The connection to an OpenAI-compatible endpoint, with its failures as our own errors."""

from __future__ import annotations

import json
import os
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, fields
from itertools import cycle
from typing import TYPE_CHECKING, Any, TypeVar

from pydantic import SecretStr

from lab.errors import ModelError
from lab.models.concurrency import PerProcess
from lab.models.remote.refusals import error_within, reason_in, refusal, without_keys

if TYPE_CHECKING:
    import openai

NO_KEY = "no-key"  # The client insists on a key, and local servers want none.

T = TypeVar("T")
Files = Mapping[str, tuple[str, bytes, str]]
"""The name, content and media type of the file in each field of a form."""


def address(base_url: str | None = None) -> str | None:
    """Gives `base_url`, else the address in the environment, else None for OpenAI's own server."""
    given = (base_url, os.environ.get("OPENAI_BASE_URL"), os.environ.get("OPENAI_API_BASE"))
    return next((url.strip() for url in given if url and url.strip()), None)


class _Connection:
    """A client, and a lock for each request that may be in flight."""

    def __init__(self, client: openai.OpenAI, concurrency: int) -> None:
        self.client = client
        self._slots = [threading.Lock() for _ in range(concurrency)]
        self._in_turn = cycle(self._slots)

    def slot(self) -> threading.Lock:
        """Gives a free lock, or else the next one to queue for."""
        return next((slot for slot in self._slots if not slot.locked()), next(self._in_turn))


@dataclass
class Endpoint:
    """A server that threads and forked processes may share. It connects when first used.

    `setting` says where the user names the model, for the error about one that the server lacks.
    Time-outs and the statuses 408, 409, 429 and 5xx are retried, waiting as Retry-After says.
    """

    setting: str
    base_url: str | None = None
    api_key: SecretStr | None = None
    headers: Mapping[str, SecretStr] = field(default_factory=dict)
    timeout: float = 60
    retries: int = 3
    concurrency: int = 64

    def __post_init__(self) -> None:
        self.base_url = address(self.base_url)
        self._connection = PerProcess(self._connect)

    def __reduce__(self) -> tuple[Any, ...]:
        return Endpoint, tuple(getattr(self, each.name) for each in fields(self))

    def post(
        self,
        path: str,
        body: Mapping[str, Any],
        read: Callable[[Any], T],
        run: Callable[[Callable[[], Any]], Any] = lambda exchange: exchange(),
        files: Files | None = None,
    ) -> T:
        """Sends `body`, and gives what `read` makes of the JSON in the reply.

        `read` raises a ValueError that says what the reply should have been. `run` is given the
        exchange once the request's turn has come. It may time it, or raise to hold it back. With
        `files`, they and the body are sent as a form.
        """
        connection = self._connection.get()
        try:
            with connection.slot():
                status, content = run(lambda: self._exchange(connection.client, path, body, files))
        except KeyboardInterrupt:  # It may have left the client's pool of sockets locked.
            self._connection.drop()
            raise
        url, reply = self._url(connection.client, path), _parsed(content)
        if error := (error_within(reply) if status == 200 else (status, reply)):
            reason = self._masked(reason_in(error[1]), connection.client)
            raise refusal(url, error[0], reason, body["model"], self.setting)
        try:
            return read(reply)
        except ValueError as fault:
            start = self._masked(content.decode(errors="replace"), connection.client)[:200]
            raise ModelError(f"The answer of {url} {fault}. It began: {start!r}") from None

    def close(self) -> None:
        """Closes this process's connection. A later request opens a new one."""
        if connection := self._connection.drop():
            connection.client.close()

    def _exchange(
        self, client: openai.OpenAI, path: str, body: Mapping[str, Any], files: Files | None
    ) -> tuple[int, bytes]:
        import openai

        form: Any = {"headers": {"Content-Type": "multipart/form-data"}} if files else {}
        try:
            return 200, client.post(path, body=body, cast_to=bytes, files=files, options=form)
        except openai.APIStatusError as error:
            return error.status_code, error.response.content
        except openai.APITimeoutError:
            raise ModelError(
                f"{self._url(client, path)} did not answer in time. Raise the timeout, or lower "
                "the concurrency."
            ) from None
        except openai.OpenAIError as error:
            cause = self._masked(str(error.__cause__ or error), client)
            raise ModelError(
                f"Cannot reach {self._url(client, path)} ({cause}). Check the base URL, and that "
                "the server is running."
            ) from None

    def _url(self, client: openai.OpenAI, path: str) -> str:
        return without_keys(str(client.base_url).partition("?")[0].rstrip("/") + path)

    def _masked(self, text: str, client: openai.OpenAI) -> str:
        values = (value.get_secret_value() for value in self.headers.values())
        return without_keys(text, client.api_key, *values)

    def _connect(self) -> _Connection:
        import openai

        given = self.api_key.get_secret_value() if self.api_key else None
        key = (given or os.environ.get("OPENAI_API_KEY", "")).strip()
        if not key and not self.base_url:
            raise ModelError(
                "No API key and no endpoint are set. For OpenAI, set OPENAI_API_KEY. "
                "For another server, set OPENAI_BASE_URL or give its base URL."
            )
        headers = {name: value.get_secret_value() for name, value in self.headers.items()}
        sent = {f"header {name!r}": name + value for name, value in headers.items()}
        for name, value in {"API key": key, **sent}.items():
            if not (value.isascii() and value.isprintable()):
                raise ModelError(
                    f"The {name} holds a line break or a non-ASCII sign. Copy it again."
                )
        client = openai.OpenAI(
            base_url=self.base_url or "https://api.openai.com/v1",
            api_key=key or NO_KEY,
            default_headers=headers,
            timeout=self.timeout,
            max_retries=self.retries,
        )
        return _Connection(client, self.concurrency)


def _parsed(content: bytes) -> Any:
    with suppress(ValueError, RecursionError):
        return json.loads(content)
    return content.decode(errors="replace")
