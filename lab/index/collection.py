"""Everything that ranking reads about a selection of memories, as arrays by position."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from lab.index import traits
from lab.index.columns import Columns
from lab.index.fields import Field
from lab.index.keywords import KeywordIndex, Postings
from lab.index.vectors import VectorIndex
from lab.records import Entry
from lab.text.speakers import author
from lab.text.words import terms, words

PAUSE_SECONDS = 2 * 3600
"""A longer silence starts a new episode, also within one session."""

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
    "before": np.int32,  # The neighbour's position, or -1
    "after": np.int32,
    "session": np.int32,  # The position at which its session starts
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
    "_ends",
)


def _local_time(entry: Entry) -> float | None:
    return None if entry.time is None else entry.time + entry.utc_offset


class Collection:
    """The index of some memories: their columns, keywords and vectors.

    A memory is known by its position, and positions follow the order of writing. A deleted memory
    leaves an empty position. `collection["time"]` gives a column. An episode is a run of memories
    in one session with no long pause.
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
        self._ends: dict[str, int] = {}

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

    def put(self, entries: Sequence[Entry]) -> None:
        """Indexes new and changed memories. The entries must be sorted by row."""
        known = self.size
        positions = self["row"].searchsorted([entry.row for entry in entries])
        new = int(np.count_nonzero(positions == known))
        positions[len(entries) - new :] += np.arange(new)
        self.columns.grow_to(known + new)
        self._set_columns(positions, entries)
        self._link(known, entries[len(entries) - new :])
        text_ids = np.array([0 if entry.text is None else entry.text_id for entry in entries])
        changed, is_new = text_ids != self["text_id"][positions], positions >= known
        if (replaced := positions[changed & ~is_new]).size:
            self.keywords.remove(replaced)
        if (to_index := (changed | is_new).nonzero()[0]).size:
            self._index_texts(positions[to_index], [entries[i] for i in to_index.tolist()])
        self.texts += int(np.count_nonzero(text_ids) - np.count_nonzero(self["text_id"][positions]))
        self["text_id"][positions] = text_ids
        for field in self.fields.values():
            field.unread.append(positions)

    def _set_columns(self, positions: np.ndarray, entries: Sequence[Entry]) -> None:
        def ends(entry: Entry, end: float | None) -> float:
            return -np.inf if entry.text is None else np.inf if end is None else end

        layers = self.layers
        self["row"][positions] = [entry.row for entry in entries]
        self["layer"][positions] = [layers.setdefault(e.layer, len(layers)) for e in entries]
        self["time"][positions] = [np.nan if e.time is None else e.time for e in entries]
        self["local_time"][positions] = self["time"][positions] + [e.utc_offset for e in entries]
        self["valid_until"][positions] = [ends(e, e.valid_until) for e in entries]
        self["expires_at"][positions] = [ends(e, e.expires_at) for e in entries]
        self["utility"][positions] = [min(max(e.utility, -1e30), 1e30) for e in entries]
        times = [time for time in (self.latest, *(e.time for e in entries)) if time is not None]
        self.latest = max(times, default=None)

    def _link(self, start: int, entries: Sequence[Entry]) -> None:
        """Chains each new memory to the last one of its scope, session and layer.

        One that was rewritten from another takes that one's place in the chain.
        """
        before, after, episode, place, time = map(
            self.__getitem__, ("before", "after", "episode", "place", "time")
        )
        episodes = self.episodes.size
        for position, entry in enumerate(entries, start):
            thread = f"{entry.scope} {entry.layer} {entry.session}"
            last = self._ends.get(thread, -1)
            self["session"][position] = position if last < 0 else self["session"][last]
            if entry.in_place_of and (old := self._position(entry.in_place_of)) is not None:
                for column in (before, after, episode, place):
                    column[position] = column[old]
                for links, neighbour in ((after, before[old]), (before, after[old])):
                    if neighbour >= 0:
                        links[neighbour] = position
                if last == old:
                    self._ends[thread] = position
                continue
            self._ends[thread], after[position] = position, -1
            if last < 0 or abs(time[position] - time[last]) > PAUSE_SECONDS:
                before[position], episode[position] = -1, episodes
                episodes += 1
            else:
                before[position], after[last] = last, position
                episode[position], place[position] = episode[last], place[last] + 1
        self.episodes.grow_to(episodes)
        np.add.at(self.episodes["size"], episode[start:], 1)

    def _position(self, row: int) -> int | None:
        position = int(self["row"].searchsorted(row))
        return position if self["row"][position] == row else None

    def _index_texts(self, positions: np.ndarray, entries: Sequence[Entry]) -> None:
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
        np.add.at(self.episodes["length"], self["episode"][positions], growth)
        self.total_length += float(growth.sum())
        self["length"][positions] += growth
        self.keywords.add(positions, texts)
        blank = bytes(4 * len(self.vectors.total))
        packed = b"".join(entry.vector or blank for entry in entries)
        self.vectors.put(positions, np.frombuffer(packed, "<f4").reshape(len(entries), -1))

    def _speaker_code(self, speaker: str) -> int:
        if speaker not in self._speakers:
            self._speakers[speaker] = len(self.speaker_names)
            self.speaker_names.append(speaker)
            for word in set(words(speaker)):
                self.name_words.setdefault(word, []).append(self._speakers[speaker])
        return self._speakers[speaker]

    def arrays(self) -> dict[str, np.ndarray]:
        """Gives the whole state as named arrays, from which `restore` makes an equal collection."""
        plain = {name: getattr(self, name) for name in _PLAIN}
        plain["vocabulary"] = list(self.keywords.vocabulary)
        groups = {
            "columns": self.columns.views,
            "episodes": self.episodes.views,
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
        self.keywords = KeywordIndex(plain["vocabulary"], Postings(**group("postings.")))
        self.vectors.restore(group("vectors."))
        vars(self).update({name: plain[name] for name in _PLAIN})
        return self
