"""Any memory system as a step: a Python object, or a program that speaks JSON lines.

docs/guide/peers.md has the protocol.
"""

from __future__ import annotations

import atexit
import json
import os
import queue
import re
import shlex
import subprocess
import tempfile
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Protocol, Self, runtime_checkable

import pandas as pd
from pydantic import Field, field_validator, model_validator

from lab.errors import InputError, ModelError
from lab.models import costs
from lab.steps.core.fingerprint import fingerprint
from lab.steps.core.step import Step
from lab.steps.core.tables import Tables

if TYPE_CHECKING:
    from lab.steps.core.context import Context

PROTOCOL = 1
_EXIT_SECONDS = 5
_ERROR_TAIL = 1500


@runtime_checkable
class MemorySystem(Protocol):
    def reset(self) -> None:
        """Starts a conversation, with an empty memory."""

    def add(self, memory: dict[str, Any]) -> None:
        """Takes `id`, `text`, `speaker`, `role`, `session` and `time` (ISO 8601, or None)."""

    def search(self, query: str, time: str | None, limit: int) -> Sequence[str]:
        """The ids that were given to `add`, best first."""


class External(Step):
    """Hands each memory to another memory system, and then asks it each question."""

    needs: ClassVar[tuple[str, ...]] = ("memories", "questions")
    gives: ClassVar[str] = "hits"

    system: Any = None
    """A `MemorySystem`, or a class of them."""
    command: tuple[str | Path, ...] = ()
    """A program and its arguments. No shell reads them."""
    version: str = ""
    """If it is set, results are cached until it changes. Otherwise the system runs each time."""
    limit: int = Field(100, gt=0)
    """The most hits to ask the system for, for each question."""
    timeout: float = Field(300, gt=0)
    """Seconds to wait for each reply of a program."""

    if not TYPE_CHECKING:  # It is a class variable in other steps.
        cached = property(lambda self: bool(self.version))

    @field_validator("command", mode="before")
    @classmethod
    def _split(cls, command: Any) -> Any:
        return split_command(command) if isinstance(command, str) else command

    @field_validator("command")
    @classmethod
    def _mark_files(cls, command: tuple[str | Path, ...]) -> tuple[str | Path, ...]:
        """An argument that is a file, such as a script, is fingerprinted with its content."""
        marked = (Path(part) if os.path.isfile(part) else str(part) for part in command[1:])  # noqa: PTH113
        return (*map(str, command[:1]), *marked)

    @model_validator(mode="after")
    def _one_system(self) -> Self:
        if (self.system is None) == (not self.command):
            raise ValueError("give either system= (a Python object) or command= (a program)")
        if self.system is not None and not isinstance(self.system, MemorySystem):
            raise ValueError("system= needs the methods reset, add and search")
        return self

    def run(self, tables: Tables, context: Context) -> pd.DataFrame:
        from lab.engine.frames import from_frame

        memories = [m for m in from_frame(tables["memories"]) if m.valid_until is None]
        with costs.loading():
            system = self._started(context.run_id)
            system.reset()
        with costs.charged_to(costs.WRITING):
            for m in memories:
                said = {"speaker": m.speaker, "role": m.role, "session": m.session}
                system.add({"id": m.id, "text": m.text, **said, "time": _iso(m.time)})
        known = {memory.id for memory in memories}
        rows = []
        for asked in tables["questions"].itertuples():
            with costs.charged_to(costs.question_account(asked.question_id)):
                found = system.search(str(asked.question), _iso(asked.time), self.limit)
            ids = _checked(found, known)[: self.limit]
            rows += [(asked.question_id, key, 1 / rank) for rank, key in enumerate(ids, 1)]
        hits = pd.DataFrame(rows, columns=["question_id", "memory_id", "score"])
        return hits.astype({"score": float})

    def _started(self, run_id: str) -> MemorySystem:
        if not self.command:
            return self.system() if isinstance(self.system, type) else self.system
        slot = (os.getpid(), threading.get_ident(), self.command)
        state = fingerprint(self) + run_id
        if slot in _running and (_running[slot][0] != state or not _running[slot][1].alive):
            _running.pop(slot)[1].close()
        if slot not in _running:
            _running[slot] = state, Program(self.command, self.timeout)
        return _running[slot][1]


def split_command(command: str, windows: bool = os.name == "nt") -> list[str]:
    """Splits at spaces outside quotes. The backslashes of a Windows path are kept everywhere.

    Outside Windows, a command that escapes a space or a quote is read by the rules of a shell.
    """
    lexer = shlex.shlex(command, posix=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    if windows:
        lexer.quotes = '"'
    if windows or not re.search(r"""\\[\s"']""", command):
        lexer.escape = ""
    return list(lexer)


def _iso(time: Any) -> str | None:
    return None if pd.isna(time) else str(time.isoformat())


def _checked(found: object, known: set[str]) -> list[str]:
    if not isinstance(found, list | tuple):
        raise ModelError(f"The system's search gave {found!r:.200}, not a list of ids.")
    for key in found:
        if not isinstance(key, str) or key not in known:
            raise ModelError(
                f"The system's search gave the id {key!r:.200}, which this conversation did not "
                "add. Return the ids given to add, and forget them at reset."
            )
    return list(dict.fromkeys(found))


class Program:
    """A `MemorySystem` in a subprocess: one JSON line in, one JSON line out."""

    def __init__(self, command: Sequence[str | Path], timeout: float) -> None:
        self._name = Path(command[0]).name
        self._timeout = timeout
        self._stderr = tempfile.TemporaryFile()  # noqa: SIM115  It lives as long as the process.
        try:
            self._process: Any = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self._stderr
            )
        except OSError as error:
            self._stderr.close()
            raise InputError(f"Cannot start {command[0]}: {error}. Check the command.") from None
        self._requests: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._replies: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        threading.Thread(target=self._exchange, daemon=True).start()
        atexit.register(self.close)

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def reset(self) -> None:
        self._ask("reset", protocol=PROTOCOL)

    def add(self, memory: dict[str, Any]) -> None:
        self._ask("add", memory=memory)

    def search(self, query: str, time: str | None, limit: int) -> Any:
        return self._ask("search", query=query, time=time, limit=limit).get("ids")

    def close(self, patience: float = _EXIT_SECONDS) -> None:
        """Ends its input, and kills it if it does not then exit."""
        atexit.unregister(self.close)
        self._requests.put(b"")
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(patience)
        self._process.kill()
        self._process.wait()
        self._stderr.close()

    def _exchange(self) -> None:
        """On its own thread, so that a program which stops reading or writing can be timed out."""
        with suppress(OSError), self._process.stdout as replies, self._process.stdin as requests:
            for line in iter(self._requests.get, b""):
                requests.write(line)
                requests.flush()
                self._replies.put(replies.readline())
        self._replies.put(b"")

    def _ask(self, op: str, **fields: Any) -> dict[str, Any]:
        try:
            self._requests.put(json.dumps({"op": op, **fields}).encode() + b"\n")
            line = self._replies.get(timeout=self._timeout)
        except queue.Empty:
            problem = f"gave no reply in {self._timeout:g} s. Flush each line, or raise timeout="
            raise self._failure(op, problem) from None
        except KeyboardInterrupt:  # Its late reply would be taken for the next one.
            self.close(patience=0)
            raise
        reply = None
        with suppress(ValueError):
            reply = json.loads(line)
        if not isinstance(reply, dict):
            printed = f"printed {line!r:.200}, not a JSON object. Print anything else to stderr"
            raise self._failure(op, printed if line else "ended without a reply")
        if reply.get("error"):
            raise self._failure(op, f"reported: {reply['error']!s:.500}")
        return reply

    def _failure(self, op: str, problem: str) -> ModelError:
        self._stderr.seek(max(self._stderr.seek(0, os.SEEK_END) - _ERROR_TAIL, 0))
        tail = self._stderr.read().decode(errors="replace").strip()
        self.close(patience=0)
        ending = f" Its stderr ends:\n{tail}" if tail else ""
        return ModelError(f"At {op!r}, the program {self._name} {problem}.{ending}")


# A program may take seconds to start, so it serves one conversation after another.
_running: dict[tuple[Any, ...], tuple[str, Program]] = {}
