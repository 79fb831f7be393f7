"""The standing profile: pinned memories and lasting constraints, which come whatever is asked."""

from collections.abc import Sequence
from itertools import zip_longest

import numpy as np

from lab.facts.judge import Pair, Relation
from lab.index.columns import top_k
from lab.index.traits import NAMES
from lab.models.encoder import Encoder
from lab.prompt.constraints import ConstraintDetector, detector_for
from lab.prompt.excerpts import GAP
from lab.prompt.layout import Line, name_of, words_of
from lab.ranking.search import Search
from lab.records import Memory, same_voice
from lab.text.speakers import ASSISTANT_ROLES

PINNED_LAYERS = ("identity",)

_MOST_PINNED = 50
_MOST_CANDIDATES = 24
"""How many memories are read for constraints: this many by their vectors, and by their words."""
_MOST_CONSTRAINTS = 12
_SHORT_CHARS = 100
_LATER_COMPARED = 3
_RELATED = 0.4
_BY_ASSISTANT = NAMES.index("by_assistant")


def standing_profile(
    search: Search, encoder: Encoder | None, pinned_layers: Sequence[str]
) -> list[dict[int, Line]]:
    """Gives the profile's entries, those that matter most to the query first.

    An entry has lines by their memories' positions. It has two if a later memory outdates a
    constraint, and that one comes first. Only memories that the search admits are read.
    """
    collection = search.collection
    codes = [collection.layers[name] for name in pinned_layers if name in collection.layers]
    is_pinned = search.mask & np.isin(collection["layer"], codes)
    positions = collection.vectors.search(search.vector, _MOST_PINNED, is_pinned)[0]
    pinned = [
        {position: Line(memory, in_profile=True)}
        for position, memory in zip(positions.tolist(), search.fetch(positions), strict=True)
    ]
    by_people = search.mask & ~is_pinned & (collection["traits"][:, _BY_ASSISTANT] == 0)
    constraints = [] if encoder is None else _constraints(search, encoder, by_people)
    return [entry for pair in zip_longest(constraints, pinned) for entry in pair if entry]


def _constraints(search: Search, encoder: Encoder, mask: np.ndarray) -> list[dict[int, Line]]:
    if not mask.any():
        return []
    detector = detector_for(encoder)
    positions = _candidates(search, detector, mask)
    found: dict[str, tuple[float, int, Line]] = {}
    for position, memory in zip(positions.tolist(), search.fetch(positions), strict=True):
        if memory.role.lower() in ASSISTANT_ROLES:
            continue
        if stated := detector.constraints_in(memory, encoder):
            line = _line(memory, [constraint.sentence for constraint in stated])
            weight = max(c.score + float(c.vector @ search.vector) for c in stated)
            found[f"{name_of(memory)}: {line.excerpt or memory.text}"] = weight, position, line
    best = sorted(found.values(), key=lambda item: -item[0])[:_MOST_CONSTRAINTS]
    return [_with_successor(search, position, line, mask) for _, position, line in best]


def _candidates(search: Search, detector: ConstraintDetector, mask: np.ndarray) -> np.ndarray:
    """Finds the memories that may state a constraint, in the order of writing.

    One sentence hardly moves the vector of a long message, so keywords find candidates too.
    """
    by_vector = search.collection.vectors.search(detector.direction, _MOST_CANDIDATES, mask)[0]
    postings = search.postings(list(detector.cues))
    postings = postings.take(mask[postings.positions])
    weights = np.array(list(detector.cues.values())) / np.sqrt(
        np.bincount(postings.terms, minlength=len(detector.cues)).clip(1)
    )
    holders, places = np.unique(postings.positions, return_inverse=True)
    scores = np.bincount(places, weights[postings.terms], len(holders))
    return np.union1d(by_vector, holders[top_k(scores, _MOST_CANDIDATES)])


def _line(memory: Memory, stating: Sequence[str]) -> Line:
    """Shows only the sentences that state a constraint, unless the memory is short."""
    text, parts, end = words_of(memory).strip(), [], 0
    for sentence in stating:
        start = text.index(sentence, end)
        parts += [GAP, sentence] if text[end:start].strip() else [sentence]
        end = start + len(sentence)
    parts += [GAP] * (end < len(text))
    is_whole = len(parts) == len(stating) or len(text) <= _SHORT_CHARS
    return Line(memory, None if is_whole else " ".join(parts), in_profile=True)


def _with_successor(search: Search, position: int, line: Line, mask: np.ndarray) -> dict[int, Line]:
    """Asks the search's judge whether one of the most similar later memories outdates the line."""
    vectors, times = search.collection.vectors, search.collection["time"]
    is_written_later = np.arange(len(mask)) > position
    is_later = (times > times[position]) | (is_written_later & ~(times < times[position]))
    own = vectors.get(np.array([position]))[0]
    later, cosines = vectors.search(own, _LATER_COMPARED, mask & is_later)
    memories = [line.memory, *search.fetch(later)]
    pairs = [
        Pair(0, place, cosine)
        for place, cosine in enumerate(cosines.tolist(), 1)
        if cosine >= _RELATED and _same_person(line.memory, memories[place])
    ]
    for verdict in search.judge.verdicts(memories, pairs) if pairs else ():
        if verdict.relation is Relation.UPDATE and verdict.stale == 0:
            successor = Line(memories[verdict.current], in_profile=True)
            stale = Line(line.memory, line.excerpt, is_outdated=True, in_profile=True)
            return {int(later[verdict.current - 1]): successor, position: stale}
    return {position: line}


def _same_person(a: Memory, b: Memory) -> bool:
    return a.scope.user == b.scope.user and same_voice(a, b)
