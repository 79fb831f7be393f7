"""Counts of model calls and tokens, and the cap on spending."""

from dataclasses import dataclass, fields

from lab.errors import LabError
from lab.locks import thread_lock

_LOCK = thread_lock()  # Not a field, so that a Usage can be sent to another process.


class TokenCapError(LabError):
    """The token cap was passed. It is not a `ModelError`, so that nothing retries the call."""


@dataclass
class Usage:
    """Counts model calls, tokens and embedded texts across threads. Cached replies are free."""

    cap: int | None = None
    calls: int = 0
    cached_calls: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0
    embedded: int = 0

    @property
    def tokens(self) -> int:
        return self.prompt_tokens + self.completion_tokens

    def add(self, **counts: int) -> None:
        """Counts what was spent, then raises if those tokens went past the cap."""
        with _LOCK:
            for name, count in counts.items():
                setattr(self, name, getattr(self, name) + count)
        if counts.get("prompt_tokens") or counts.get("completion_tokens"):
            self.check()

    def check(self) -> None:
        if self.cap is not None and self.tokens > self.cap:
            raise TokenCapError(
                f"{self.tokens:,} tokens were used, over the cap of {self.cap:,}. "
                "Raise the cap to go on: cached replies are not paid for again."
            )

    def as_dict(self) -> dict[str, int]:
        return {f.name: getattr(self, f.name) for f in fields(self) if f.name != "cap"}
