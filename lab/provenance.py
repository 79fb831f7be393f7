"""Lets an experiment notice the use of fitted weights, however deep in a step that happens.

Code that applies fitted numbers calls `note_use` with what they were fitted on. An experiment
listens while each step runs, and marks a score if the weights have seen that conversation.
A process that the step started leaves its notes in a folder, which it learns from its environment.
"""

import hashlib
import json
import os
import tempfile
import uuid
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from threading import get_ident
from typing import Any

from lab.files import replacing
from lab.locks import at_fork

FittedOn = Mapping[str, Collection[str]]
"""The ids of the conversations that something has learned from, by dataset."""

_MAILBOX = "LAB_WEIGHTS_MAILBOX"
_listeners: dict[int, dict[int, tuple[FittedOn, Collection[str]]]] = {}
at_fork(after_in_child=_listeners.clear)


def conversation_digest(texts: Iterable[str]) -> str:
    """Identifies a conversation by the words of its turns, whatever it is called."""
    words = "".join("".join(text.split()) for text in texts)
    return hashlib.sha256(words.encode(errors="replace")).hexdigest()[:16] if words else ""


def note_use(fitted_on: FittedOn, digests: Collection[str] = ()) -> None:
    """Tells any listening experiment that weights were used which have seen these conversations.

    `digests` are their `conversation_digest`s, by which a renamed copy is recognised too.
    """
    if _listeners:
        own = _listeners.get(get_ident())
        # A thread that a step started has no listener of its own, so it tells all of them.
        for heard in list(_listeners.values()) if own is None else [own]:
            heard[id(fitted_on)] = fitted_on, digests
    elif mailbox := os.environ.get(_MAILBOX):
        note = json.dumps([{name: [*ids] for name, ids in fitted_on.items()}, [*digests]])
        file = Path(mailbox, f"{hashlib.sha256(note.encode()).hexdigest()}.json")
        if not file.exists():
            with suppress(OSError), replacing(file) as draft:
                draft.write_text(note, encoding="utf-8")


@cache
def _mailbox(process: int) -> Path:
    """Names the folder for the notes of this process's children. The first to write makes it."""
    return Path(tempfile.gettempdir(), f"lab-{process}-{uuid.uuid4().hex}")


def _collect(mailbox: Path) -> None:
    for file in mailbox.glob("*.json"):
        with suppress(FileNotFoundError):
            note_use(*json.loads(file.read_bytes()))
            file.unlink()
    with suppress(OSError):
        mailbox.rmdir()


@dataclass
class TrainingData:
    """What the weights that a step used have seen, as far as it may be one conversation."""

    datasets: set[str] = field(default_factory=set)
    """The datasets in which they have seen a conversation with its id."""
    same_text: bool = False
    """Whether they have seen a conversation with its words."""

    def includes(self, dataset_names: Collection[str]) -> bool:
        """Whether they have seen the conversation, given the names of its dataset."""
        return self.same_text or not self.datasets.isdisjoint(dataset_names)

    def __or__(self, other: "TrainingData") -> "TrainingData":
        return TrainingData(self.datasets | other.datasets, self.same_text or other.same_text)

    def to_json(self) -> list[Any]:
        return [sorted(self.datasets), self.same_text]

    @classmethod
    def from_json(cls, data: list[Any]) -> "TrainingData":
        return cls(set(data[0]), data[1])


@contextmanager
def listening(conversation_id: str, digest: str) -> Iterator[TrainingData]:
    """Yields what, after the block, says whether the weights used in it know this conversation."""
    thread, found = get_ident(), TrainingData()
    outer = _listeners.get(thread)
    heard = _listeners[thread] = {}
    os.environ[_MAILBOX] = str(mailbox := _mailbox(os.getpid()))
    try:
        yield found
    finally:
        _collect(mailbox)
        if outer is None:
            del _listeners[thread]
        else:
            outer.update(heard)
            _listeners[thread] = outer
        if not _listeners:
            os.environ.pop(_MAILBOX, None)
    for fitted_on, digests in list(heard.values()):
        found.datasets.update(name for name, ids in fitted_on.items() if conversation_id in ids)
        found.same_text |= bool(digest) and digest in digests
