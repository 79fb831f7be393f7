"""Collects the messages that a reader finds, and counts those that it leaves out."""

import mimetypes
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from lab.data.own.table_files import RawTable
from lab.data.own.turns import NO_SPEAKER
from lab.data.schema import Repair, Row

SERVICE = "service messages"
HIDDEN = "hidden messages"


class ChatLog:
    """An export as one conversation, in which each chat or thread is a session."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._turns: dict[str, Row] = {}
        self._left_out: Counter[str] = Counter()

    def add(
        self,
        where: object,
        session: str,
        turn_id: str,
        parts: Iterable[str | None],
        **cells: object,
    ) -> None:
        """Adds a message whose text is `parts`, a line each. One that is there already is skipped.

        `cells` are its other columns: the speaker or the role, and the time.
        """
        if not (text := "\n".join(filter(None, parts)).strip()):
            self.leave_out("empty messages")
            return
        if (known := self._turns.get(turn_id)) and known["text"] == text:
            return
        if known:
            turn_id = f"{turn_id}:{len(self._turns)}"
        turn = {"session_id": session, "turn_id": turn_id, "text": text, "where": str(where)}
        self._turns[turn_id] = turn | cells

    def leave_out(self, kind: str) -> None:
        self._left_out[kind] += 1

    def table(self, *, sort: bool = False) -> RawTable:
        """Gives each session's turns together. With `sort`, their order is that of their times."""
        turns = list(self._turns.values())
        sessions: dict[str, list[Row]] = {}
        for turn in sorted(turns, key=lambda turn: turn["time"]) if sort else turns:
            sessions.setdefault(turn["session_id"], []).append(turn)
        rows = [turn for session in sessions.values() for turn in session]
        details = {kind: f"{count:,} left out" for kind, count in self._left_out.items()}
        if unnamed := sum(not (row.get("speaker") or row.get("role")) for row in rows):
            details[NO_SPEAKER] = f"the export does not say who wrote {unnamed:,} of the messages"
        repairs = [Repair("", self._path.name, kind, detail) for kind, detail in details.items()]
        return RawTable(str(self._path), rows=rows, in_order=True, repairs=repairs)


def attachment(name: str | None, kind: str = "") -> str:
    """Gives a mark such as "[image: map.png]". The kind is by default told from the file's name."""
    name = (name or "").partition("?")[0].rpartition("/")[2] if "/" in (name or "") else name or ""
    if not kind:
        media = (mimetypes.guess_type(name)[0] or "").partition("/")[0]
        kind = media if media in ("image", "audio", "video") else "file"
    return f"[{kind}: {name}]" if name else f"[{kind}]"
