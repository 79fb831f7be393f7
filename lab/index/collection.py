"""Everything that ranking reads about a selection of memories, as arrays by position."""

import json
from bisect import insort
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from lab.index import episodes, traits
from lab.index.columns import Columns
from lab.index.fields import Field
from lab.index.keywords import KeywordIndex, Postings
from lab.index.vectors import VectorIndex
from lab.records import Entry
from lab.text.speakers import author
from lab.text.words import terms, words

_LEAST_WEAR = 512
_MOST_UNREAD = 1_000

_COLUMNS: dict[str, Any] = {
    "row": np.int64,
    "text_id": np.int64,  # 0 once deleted
    "layer": np.int32,
    "speaker": np.int32,
    "author": np.int32,  # The speaker, or else the user whose unnamed message it is
    "time": np.float64,  # NaN if unknown
    "local_time": np.float64,  # As the speaker's clock showed it
    "valid_until": np.float64,  # infinity while live
    "expires_at": np.float64,
    "utility": np.float32,
    "length": np.float32,
    "thread": np.int32,  # Is equal for the memories of one scope, session and layer
    "in_place_of": np.int64,  # The row that it was rewritten from, or 0
    "before": np.int32,  # The neighbour's position, or -1
    "after": np.int32,
    "episode": np.int32,
    "place": np.int32,  # Counted from the start of the episode
    "traits": np.dtype((np.float32, len(traits.NAMES))),
    "about": np.dtype((np.float32, 2)),
}
_PLAIN = (
    "layers",
    "speaker_names",
    "name_words",
    "_speakers",
    "texts",
    "total_length",
    "latest",
    "_thread_codes",
    "_removed_texts",
)
_LAYOUT = ("text_id", "thread", "time")
"""When one of these changes for a known memory, the links and the speakers are worked out anew."""


def _local_time(entry: Entry) -> float | None:
    return None if entry.time is None else entry.time + entry.utc_offset


class Collection:
    """The index of some memories: their columns, keywords and vectors.

    A memory is known by its position, and positions follow the order of writing. A deleted memory
    leaves an empty position. `collection["time"]` gives a column.
    """

    def __init__(self, dimensions: int) -> None:
        self.columns = Columns({name: np.zeros(0, kind) for name, kind in _COLUMNS.items()})
        self.episodes = Columns({"length": np.zeros(0), "size": np.zeros(0, np.int32)})
        self.keywords = KeywordIndex()
        self.vectors = VectorIndex(dimensions)
        self.layers: dict[str, int] = {}
        self._speakers = {"": 0}
        self.speaker_names = [""]
        self.name_words: dict[str, list[int]] = {}
        """The speakers whom each word may name."""
        self.fields: dict[str, Field] = {}
        self.texts = 0
        self.total_length = 0.0
        self.latest: float | None = None
        self._thread_codes: dict[str, int] = {}
        self._threads = Columns({"end": np.zeros(0, np.int64)})  # One past its last position
        self._removed_texts = 0

    @property
    def size(self) -> int:
        """The number of positions, including those of deleted memories."""
        return self.columns.size

    def __getitem__(self, name: str) -> np.ndarray:
        return self.columns.views[name]

    @property
    def mean_length(self) -> float:
        """The mean number of terms in a memory."""
        return self.total_length / max(self.texts, 1) or 1

    @property
    def is_worn(self) -> bool:
        """Whether it carries more remains of deleted and edited texts than it has texts."""
        return self._removed_texts > max(self.texts, _LEAST_WEAR)

    def put(self, entries: Sequence[Entry]) -> None:
        """Indexes new, changed and deleted memories. The entries must be sorted by row.

        Afterwards it ranks as a collection would that was given only the memories that remain.
        """
        known = self.size
        positions, entries = self._positions(entries)
        if not entries:
            return
        old = positions[positions < known]
        layout = [self[name][old] for name in _LAYOUT]
        self._index_texts(positions, entries)
        self._set_columns(positions, entries)
        for name, field in list(self.fields.items()):
            field.unread.append(positions)
            if len(field.unread) > _MOST_UNREAD:
                del self.fields[name]
        is_appended = len(old) == 0 or all(
            np.array_equal(before, self[name][old], equal_nan=True)
            for name, before in zip(_LAYOUT, layout, strict=True)
        )
        if 0 < known < self.size and self["row"][known] < self["row"][known - 1]:
            self._sort()
            is_appended = False
        if not is_appended:
            self._drop_absent_speakers()
            self.latest = None
        start = known if is_appended else 0
        if not np.isnan(latest := np.fmax.reduce(self["time"][start:], initial=np.nan)):
            self.latest = float(latest if self.latest is None else max(latest, self.latest))
        self.episodes = episodes.link(self.columns, self._threads, self.episodes, start)

    def _positions(self, entries: Sequence[Entry]) -> tuple[np.ndarray, Sequence[Entry]]:
        """Finds or appends a position for each entry, except a deleted one that has none."""
        known, rows = self.size, np.array([entry.row for entry in entries])
        positions = self["row"].searchsorted(rows)
        is_new = positions == known
        is_new[~is_new] = self["row"][positions[~is_new]] != rows[~is_new]
        kept = (~is_new | [entry.text is not None for entry in entries]).nonzero()[0]
        positions, is_new = positions[kept], is_new[kept]
        self.columns.grow_to(known + int(np.count_nonzero(is_new)))
        positions[is_new] = np.arange(known, self.size)
        return positions, [entries[i] for i in kept.tolist()]

    def _set_columns(self, positions: np.ndarray, entries: Sequence[Entry]) -> None:
        def ends(entry: Entry, end: float | None) -> float:
            return -np.inf if entry.text is None else np.inf if end is None else end

        layers, threads = self.layers, self._thread_codes
        self["row"][positions] = [entry.row for entry in entries]
        self["in_place_of"][positions] = [entry.in_place_of or 0 for entry in entries]
        self["layer"][positions] = [layers.setdefault(e.layer, len(layers)) for e in entries]
        self["thread"][positions] = [
            threads.setdefault(f"{e.scope} {e.layer} {e.session}", len(threads)) for e in entries
        ]
        self._threads.grow_to(len(threads))
        self["time"][positions] = [
            np.nan if e.time is None or e.text is None else e.time for e in entries
        ]
        self["local_time"][positions] = self["time"][positions] + [e.utc_offset for e in entries]
        self["valid_until"][positions] = [ends(e, e.valid_until) for e in entries]
        self["expires_at"][positions] = [ends(e, e.expires_at) for e in entries]
        self["utility"][positions] = [min(max(e.utility, -1e30), 1e30) for e in entries]

    def _sort(self) -> None:
        """Puts the positions back into the order of writing, after older rows were appended."""
        order = self["row"].argsort()
        self.columns = self.columns.reordered(order)
        self.vectors.reorder(order)
        self.keywords.renumber(order.argsort())
        self.fields = {}

    def _drop_absent_speakers(self) -> None:
        codes = np.bincount(np.concatenate([[0], self["speaker"], self["author"]])).nonzero()[0]
        if len(codes) < len(self._speakers):
            self._speakers, self.name_words = {}, {}
            for code in codes.tolist():
                self._add_speaker(code)

    def _index_texts(self, positions: np.ndarray, entries: Sequence[Entry]) -> None:
        """Takes out the texts that were edited or deleted, and reads those that are new."""
        old = self["text_id"][positions]
        new = np.array([0 if entry.text is None else entry.text_id for entry in entries])
        if (removed := positions[(old != new) & (old != 0)]).size:
            self.keywords.remove(removed)
            self._removed_texts += len(removed)
        if (changed := (old != new).nonzero()[0]).size:
            self._read_texts(positions[changed], [entries[i] for i in changed.tolist()])
        self.texts += int(np.count_nonzero(new) - np.count_nonzero(old))
        self["text_id"][positions] = new

    def _read_texts(self, positions: np.ndarray, entries: Sequence[Entry]) -> None:
        analyses = [
            traits.read(e.text or "", e.speaker if e.text else "", e.role, _local_time(e))
            for e in entries
        ]
        self["speaker"][positions] = [self._speaker_code(analysis.speaker) for analysis in analyses]
        self["author"][positions] = [
            self._speaker_code(
                author(analysis.speaker, entry.role, entry.user if entry.text else "")
            )
            for analysis, entry in zip(analyses, entries, strict=True)
        ]
        self["traits"][positions] = [analysis.traits for analysis in analyses]
        self["about"][positions] = [analysis.about for analysis in analyses]
        names = {speaker: terms(speaker) for speaker in {r.speaker for r in analyses}}
        texts = [r.terms + names[r.speaker] for r in analyses]
        growth = [len(text) for text in texts] - self["length"][positions]
        self.total_length += float(growth.sum())
        self["length"][positions] += growth
        self.keywords.add(positions, texts)
        blank = bytes(4 * len(self.vectors.total))
        packed = b"".join(entry.vector or blank for entry in entries)
        self.vectors.put(positions, np.frombuffer(packed, "<f4").reshape(len(entries), -1))

    def _speaker_code(self, speaker: str) -> int:
        if speaker not in self._speakers:
            self.speaker_names.append(speaker)
            self._add_speaker(len(self.speaker_names) - 1)
        return self._speakers[speaker]

    def _add_speaker(self, code: int) -> None:
        self._speakers[self.speaker_names[code]] = code
        for word in set(words(self.speaker_names[code])):
            insort(self.name_words.setdefault(word, []), code, key=self.speaker_names.__getitem__)

    def copy(self) -> "Collection":
        """Gives an equal collection that shares no array with this one."""
        return self.restore({name: array.copy() for name, array in self.arrays().items()})

    def arrays(self) -> dict[str, np.ndarray]:
        """Gives the whole state as named arrays, from which `restore` makes an equal collection."""
        plain = {name: getattr(self, name) for name in _PLAIN}
        plain["vocabulary"] = list(self.keywords.vocabulary)
        groups = {
            "columns": self.columns.views,
            "episodes": self.episodes.views,
            "threads": self._threads.views,
            "postings": self.keywords.packed()._asdict(),
            "vectors": self.vectors.arrays(),
            "json": {"plain": np.frombuffer(json.dumps(plain).encode(), np.uint8)},
        }
        return {f"{g}.{name}": a for g, group in groups.items() for name, a in group.items()}

    @classmethod
    def restore(cls, arrays: Mapping[str, np.ndarray]) -> "Collection":
        """Makes a collection from the result of `arrays`."""

        def group(prefix: str) -> dict[str, np.ndarray]:
            return {key[len(prefix) :]: arrays[key] for key in arrays if key.startswith(prefix)}

        plain = json.loads(arrays["json.plain"].tobytes())
        self = cls(len(arrays["vectors.sum"]))
        self.columns, self.episodes = Columns(group("columns.")), Columns(group("episodes."))
        self._threads = Columns(group("threads."))
        self.keywords = KeywordIndex(plain["vocabulary"], Postings(**group("postings.")))
        self.vectors.restore(group("vectors."))
        vars(self).update({name: plain[name] for name in _PLAIN})
        return self
