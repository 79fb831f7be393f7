"""The signals of the default ranker: for each candidate, numbers of about unit size.

None depends on the encoder's scale or on the size of the collection, and one that lacks its
input (a speaker, a time, a neighbour) is zero.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from lab.index import traits
from lab.index.columns import best
from lab.ranking.basic import rarity, saturation
from lab.ranking.pool import Pool
from lab.ranking.search import Search

Named = Iterator[tuple[str, Any]]
_TRAIT = {name: place for place, name in enumerate(traits.NAMES)}
_SIDES = {"before2": 0, "before": 1, "after": 3, "after2": 4}
_TINY = 1e-6


class Signals(NamedTuple):
    positions: np.ndarray
    values: np.ndarray
    """A row for each position, a column for each name."""
    names: tuple[str, ...]
    """Each is `<group>.<signal>`."""


def measure(search: Search) -> Signals:
    if Signals not in search.memo:
        pool = Pool(search)
        m = _Measures(pool)
        named = [pair for group in _GROUPS for pair in group(pool, m)]
        values = np.empty((len(named), len(pool.candidates)), np.float32)
        for row, (_, value) in enumerate(named):
            values[row] = value
        search.memo[Signals] = Signals(pool.candidates, values.T, tuple(n for n, _ in named))
    return search.memo[Signals]


def _share(values: np.ndarray) -> np.ndarray:
    return values / max(float(values.max()), _TINY)


class _Measures:
    """What several groups of signals use, by slot."""

    def __init__(self, pool: Pool) -> None:
        collection, slots = pool.collection, len(pool.positions) + 1
        self.traits = pool.column("traits").T
        self.length = pool.column("length") / (collection.total_length / collection.texts or 1)

        self.counts = np.zeros((len(pool.rarity), slots), np.float32)
        self.counts[pool.exact.terms, pool.slots[pool.exact.positions]] = pool.exact.counts
        self.counts[:, -1] = 0
        self.weights = pool.rarity / max(float(pool.rarity.sum()), _TINY)
        self.holds = np.minimum(self.counts, 1)
        self.keyword = self.weights @ saturation(self.counts, self.length, 1.2, 0.5)
        self.keyword_share = _share(self.keyword)

        kin, places = pool.kin, pool.kin_place[pool.kin.terms]
        strength = pool.kin_closeness * pool.kin_rarity / pool.rarity[pool.kin_place]
        self.kin = np.zeros_like(self.counts)
        cells = places * slots + pool.slots[kin.positions]
        np.maximum.at(self.kin.reshape(-1), cells, strength[kin.terms])
        self.kin[:, -1] = 0
        self.soft = np.maximum(self.holds, self.kin)
        self.soft_cover = self.weights @ self.soft

        self.vectors = np.zeros((slots, len(pool.centre)), np.float32)
        np.subtract(collection.vectors.get(pool.positions), pool.centre, out=self.vectors[:-1])
        self.norms = np.sqrt(np.einsum("ij,ij->i", self.vectors, self.vectors)) + _TINY
        self.meaning = self.cosine(pool.direction)
        self.meaning_share = self.meaning / max(float(self.meaning.max()), 0.1)
        self.match = self.meaning_share + _share(self.keyword + 0.3 * self.soft_cover)

    def cosine(self, direction: np.ndarray) -> np.ndarray:
        return self.vectors @ direction / (self.norms * (np.sqrt(direction @ direction) + _TINY))


def _meaning(pool: Pool, m: _Measures) -> Named:
    own = m.meaning[pool.own]
    yield "meaning.cosine", own * 3
    yield "meaning.share", m.meaning_share[pool.own]
    yield "meaning.best", own.max() * 3
    yield "meaning.rank", _nearness(own)


def _nearness(scores: np.ndarray) -> np.ndarray:
    """1 for the best score, falling with the number of better ones."""
    return 1 / np.sqrt(1 + np.sort(-scores).searchsorted(-scores))


def _keywords(pool: Pool, m: _Measures) -> Named:
    own = m.keyword[pool.own]
    holds = m.holds[:, pool.own]
    yield "keywords.bm25", own * 4
    yield "keywords.share", m.keyword_share[pool.own]
    yield "keywords.best", own.max() * 4
    yield "keywords.rank", _nearness(own) * (own > 0)
    yield "keywords.cover", m.weights @ holds * 2
    yield "keywords.matched", np.log1p(holds.sum(axis=0))
    yield (
        "keywords.rarest",
        (holds / np.sqrt(np.maximum(pool.holders, 1))[:, None]).max(axis=0, initial=0),
    )
    yield "keywords.terms", np.log1p(min(len(m.weights), 16))
    first = np.full(len(m.weights), pool.collection.size)
    np.minimum.at(first, pool.exact.terms, pool.exact.positions.astype(np.int64))
    yield "keywords.first_said", m.weights @ (first[:, None] == pool.candidates) * 3


def _related(pool: Pool, m: _Measures) -> Named:
    yield "related.cover", m.soft_cover[pool.own] * 2
    yield "related.share", _share(m.soft_cover)[pool.own]
    yield "related.kin", (m.weights @ m.kin)[pool.own] * 3
    yield "related.close", (m.weights @ m.soft**3)[pool.own] * 2


def _neighbours(pool: Pool, m: _Measures) -> Named:
    near = pool.near
    keyword, meaning = m.keyword_share[near], m.meaning_share[near]
    for side, row in _SIDES.items():
        yield f"neighbours.keywords_{side}", keyword[row]
        yield f"neighbours.meaning_{side}", meaning[row]
    soft = m.soft[:, near]
    with_previous = np.maximum(soft[:, 1], soft[:, 2])
    with_next = np.maximum(soft[:, 3], soft[:, 2])
    yield "neighbours.cover_before", m.weights @ with_previous * 2
    yield "neighbours.cover_after", m.weights @ with_next * 2
    window = m.weights @ soft.max(axis=1)
    yield "neighbours.cover_window", window * 2
    yield "neighbours.share_window", _share(window)
    counts, length = m.counts[:, near].sum(axis=1), m.length[near].sum(axis=0) / 5
    yield "neighbours.bm25_window", _share(m.weights @ saturation(counts, length, 1.2, 0.5))
    yield (
        "neighbours.new_here",
        m.weights @ (m.holds[:, near[2]] * (1 - soft[:, :2].max(axis=1))) * 3,
    )
    own, previous = m.vectors[near[2]], m.vectors[near[1]]
    overlap = np.einsum("ij,ij->i", own, previous)
    norms = m.norms[near[1:3]]
    flow = overlap / (norms[0] * norms[1])
    has_previous = near[1] < len(pool.positions)
    pair = (m.meaning[near[1:3]] * norms).sum(axis=0) / np.sqrt(
        (norms**2).sum(axis=0) + 2 * overlap + _TINY
    )
    yield "neighbours.meaning_pair", _share(pair)
    yield "neighbours.flow", flow * 3
    yield "neighbours.usual_flow", flow.sum() / (has_previous.sum() + 10) * 5
    yield "neighbours.has_before", has_previous
    yield "neighbours.has_after", near[3] < len(pool.positions)
    asked = m.traits[_TRAIT["questions"]][near[1]]
    yield "neighbours.asked_before", asked
    yield "neighbours.answers_match", np.minimum(asked, 0.7) * m.match[near[1]]
    yield "neighbours.asked_after", m.traits[_TRAIT["questions"]][near[3]]
    yield "neighbours.you_after", m.traits[_TRAIT["second_person"]][near[3]]


def _session(pool: Pool, m: _Measures) -> Named:
    collection, exact = pool.collection, pool.exact
    episode = collection["episode"][pool.candidates]
    episodes, own = np.unique(episode, return_inverse=True)
    places = np.full(collection.episodes.size, len(episodes))
    places[episodes] = np.arange(len(episodes))
    cells = exact.terms * (len(episodes) + 1) + places[collection["episode"][exact.positions]]
    counts = np.bincount(cells, exact.counts, len(m.weights) * (len(episodes) + 1))
    counts = counts.reshape(len(m.weights), len(episodes) + 1)[:, :-1]
    mean = collection.total_length / collection.episodes.size or 1
    length = collection.episodes["length"][episodes] / mean
    weights = rarity((counts > 0).sum(axis=1), len(episodes))
    several = len(episodes) > 1
    yield "session.bm25", _share(weights @ saturation(counts, length, 1.2, 0.75))[own] * several
    yield "session.cover", (m.weights @ (counts > 0))[own] * several
    match = m.match[pool.own]
    top = np.zeros(len(episodes), np.float32)
    np.maximum.at(top, own, match)
    yield "session.best", top[own] * several
    yield "session.behind_best", (top[own] - match) * several
    mass = np.bincount(own, np.exp(3 * (match - match.max())))
    yield "session.mass", np.sqrt(mass / mass.sum())[own] * several
    yield "session.several", several
    yield "session.opening", 1 / np.sqrt(1 + collection["place"][pool.candidates]) * several
    yield "session.alone", collection.episodes["size"][episode] == 1


def _speaker(pool: Pool, m: _Measures) -> Named:
    named, speaker = pool.question.speakers, pool.column("speaker")
    own = speaker[pool.own]
    is_named = (own[:, None] == named).any(axis=1)
    yield "speaker.named", is_named
    yield "speaker.named_first", own == named[0] if named else 0
    yield "speaker.other_named", ~is_named & (own > 0) if named else 0
    yield "speaker.several_named", len(named) > 1
    yield "speaker.same_before", (speaker[pool.near[1]] == own) & (own > 0)
    for role in ("by_user", "by_assistant"):
        yield f"speaker.{role}", m.traits[_TRAIT[role]][pool.own]
    mentions = np.zeros(len(speaker), bool)
    if named:
        mentions[pool.slots[pool.search.postings(pool.question.names).positions]] = True
    yield "speaker.mentions_named", mentions[pool.own] & ~is_named


def _dates(pool: Pool, m: _Measures) -> Named:
    spans = np.array(pool.question.days, np.float32).reshape(-1, 2, 1)
    said = np.floor(pool.collection["time"][pool.candidates] / 86_400)
    about = pool.collection["about"][pool.candidates].T
    values: dict[str, Any] = dict.fromkeys(["asked", "within", "soon_after", "near", "about"], 0)
    if len(spans):
        first, last = spans[:, 0], spans[:, 1]
        late, early = said - last, first - said
        precise = 1 / (1 + np.log1p(last - first) / 4)
        gap = np.maximum(np.maximum(about[0] - last, first - about[1]), 0)
        vague = 1 / (1 + np.log1p(np.maximum(about[1] - about[0], last - first)) / 4)
        scores = {
            "within": ((late <= 0) & (early <= 0)) * precise,
            "soon_after": (late > 0) * np.exp(-np.abs(late) / 7) * precise,
            "near": np.exp(-np.maximum(np.maximum(late, early), 0) / 30) * precise,
            "about": np.exp(-gap / 3) * vague,
        }
        values = {"asked": ~np.isnan(said)}
        values |= {name: 2 * np.fmax(score, 0).max(axis=0) for name, score in scores.items()}
    for name, value in values.items():
        yield f"dates.{name}", value
    when = pool.question.kinds["asks_when"]
    yield "dates.names_one", ~np.isnan(about[0])
    yield "dates.when_named", ~np.isnan(about[0]) * when
    yield "dates.when_words", m.traits[_TRAIT["time_words"]][pool.own] * when


def _style(pool: Pool, m: _Measures) -> Named:
    own, kinds = m.traits[:, pool.own], pool.question.kinds
    for name, place in _TRAIT.items():
        if not name.startswith("by_"):
            yield f"style.{name}", own[place] / (3 if name == "length" else 1)
    yield "style.relative_length", np.log(m.length[pool.own] + 0.1)
    yield "style.unusual", m.norms[pool.own] / m.norms[pool.own].mean() * 5 - 5
    for name, value in kinds.items():
        yield f"style.{name}", value
    yield "style.amount_given", np.minimum(own[_TRAIT["numbers"]], 1) * kinds["asks_amount"]
    yield "style.name_given", (own[_TRAIT["names"]] + own[_TRAIT["quotes"]]) * kinds["asks_which"]


def _echo(pool: Pool, m: _Measures) -> Named:
    """A second pass: likeness to the best matches finds the other pieces of their topic."""
    match = m.match[pool.own]
    leaders = best(match, 5)
    weights = np.exp(2 * (match[leaders] - match[leaders[0]]))
    slots = pool.own[leaders]
    likeness = (m.vectors[slots] @ m.vectors.T)[:, pool.own] / (
        m.norms[slots, None] * m.norms[pool.own]
    )
    likeness[np.arange(len(leaders)), leaders] = 0
    others = weights.sum() - np.bincount(leaders, weights, len(match))
    yield "echo.mean", weights @ likeness / (others + 0.1) * 3
    yield "echo.most", likeness.max(axis=0) * 2
    yield "echo.rank", _nearness(match)


_GROUPS = (_meaning, _keywords, _related, _neighbours, _session, _speaker, _dates, _style, _echo)
GROUPS = tuple(group.__name__.lstrip("_") for group in _GROUPS)
