"""The signals of the default ranker: for each candidate, numbers of about unit size.

A signal that lacks its input (a speaker, a time, a neighbour) is zero. docs/guide/ranking.md has
the groups. After a change here, run `make weights`. Add a signal rather than change one, so that
the weights that users have fitted keep their meaning.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from lab.errors import InputError
from lab.index import traits
from lab.ranking.basic import idf, saturation
from lab.ranking.pool import TINY, Matches, Pool, share
from lab.ranking.search import Search
from lab.records import Memory

ExtraSignal = Callable[[str, list[Memory]], Any]
"""A user's signal: a function from the question and the candidates to a number for each."""
NamedValues = Iterator[tuple[str, Any]]
_TRAIT = {name: place for place, name in enumerate(traits.NAMES)}
_LARGEST = 60_000  # Fitting holds signals as 16-bit floats.
_WIDTHS = ("close", "passage", "wide")
_REACHES = np.array([[4], [12], [36]])
_ROLES = ("by_user", "by_assistant")
_SIDES = {"before2": 0, "before": 1, "after": 3, "after2": 4}


class Signals(NamedTuple):
    """The values of every signal for the candidates of one search."""

    positions: np.ndarray
    values: np.ndarray
    """A row for each position, a column for each name."""
    names: tuple[str, ...]
    """Each is `<group>.<signal>`."""


def measure(search: Search, extra: Sequence[ExtraSignal] = ()) -> Signals:
    """Picks the search's candidates, and gives their built-in signals and then the `extra` ones."""
    positions, values, names = _built_in(search)
    if not extra:
        return Signals(positions, values, names)
    candidates = search.fetch(positions)
    columns = [_extra_values(signal, search.text, candidates) for signal in extra]
    return Signals(
        positions, np.column_stack([values, *columns]), names + extra_signal_names(extra)
    )


def extra_signal_names(signals: Sequence[ExtraSignal]) -> tuple[str, ...]:
    """Gives the names under which weights know these functions."""
    names = tuple(f"extra.{getattr(s, '__name__', type(s).__name__)}" for s in signals)
    if len(set(names)) < len(names):
        raise InputError(f"Each extra signal needs a name of its own, and these are {names}.")
    return names


def _extra_values(signal: ExtraSignal, question: str, candidates: list[Memory]) -> np.ndarray:
    values = np.asarray(list(signal(question, candidates)), np.float32)
    if values.shape != (len(candidates),) or not (np.abs(values) < _LARGEST).all():
        raise InputError(
            f"The signal {extra_signal_names([signal])[0]} must give one number, of a size below "
            f"{_LARGEST:,}, for each of its {len(candidates)} candidates. It gave {values!r:.100}."
        )
    return values


def _built_in(search: Search) -> Signals:
    if Signals not in search.memo:
        pool = Pool(search)
        matches = Matches(pool)
        groups = [dict(group(pool, matches)) for group in GROUPS.values()]
        names = _full_names(tuple(map(tuple, groups)))
        values = np.empty((len(names), len(pool.candidates)), np.float32)
        for row, value in enumerate(value for group in groups for value in group.values()):
            values[row] = value
        search.memo[Signals] = Signals(pool.candidates, values.T, names)
    return search.memo[Signals]


@cache
def _full_names(names: tuple[tuple[str, ...], ...]) -> tuple[str, ...]:
    return tuple(
        f"{group}.{name}" for group, own in zip(GROUPS, names, strict=True) for name in own
    )


def _rank_score(scores: np.ndarray) -> np.ndarray:
    """Gives 1 / sqrt(rank) for each score. Equal scores share the better rank."""
    order = (-scores).argsort()
    negated, better = -scores[order], np.empty(len(scores), np.float32)
    better[order] = negated.searchsorted(negated)
    return 1 / np.sqrt(better + 1)


def _best_in_group(values: np.ndarray, groups: np.ndarray, least: float) -> np.ndarray:
    top = np.full(groups.max() + 1, least, values.dtype)
    np.maximum.at(top, groups, values)
    return top[groups]


def _meaning(pool: Pool, matches: Matches) -> NamedValues:
    own, sharp = matches.meaning[pool.own], matches.sharp[pool.own]
    yield "cosine", own * 3
    yield "share", matches.meaning_share[pool.own]
    yield "best", own.max() * 3
    yield "rank", _rank_score(own)
    yield "sharp", sharp * 3
    yield "sharp_share", matches.sharp_share[pool.own]
    yield "sharp_rank", _rank_score(sharp)
    plain = matches.plain[pool.own]
    yield "plain", plain * 3
    yield "plain_behind", (plain.max() - plain) * 4
    yield "unreadable", pool.question.unreadable
    yield "like_leaders", _like_leaders(pool, matches) * 3


def _like_leaders(pool: Pool, matches: Matches) -> np.ndarray:
    """Gives each candidate's mean cosine with the others, in which the best matches count most.

    This is pseudo-relevance feedback: the items of a list resemble each other.
    """
    match = (matches.sharp_share + matches.keyword_share)[pool.own]
    weights, norms = np.exp(4 * (match - match.max())), matches.norms[pool.own]
    vectors = matches.vectors.take(pool.own, axis=0)
    cosines = np.vecdot(vectors, np.einsum("i,ij", weights / norms, vectors)) / norms
    return np.asarray((cosines - weights) / (weights.sum() - weights + 0.05))


def _keywords(pool: Pool, matches: Matches) -> NamedValues:
    own, holds = matches.keyword[pool.own], matches.holds.take(pool.own, axis=1)
    yield "bm25", own * 4
    yield "share", matches.keyword_share[pool.own]
    yield "best", own.max() * 4
    yield "rank", _rank_score(own) * (own > 0)
    yield "cover", matches.weights @ holds * 2
    yield "matched", np.log1p(holds.sum(axis=0))
    yield "rarest", (holds * np.maximum(pool.doc_freqs, 1)[:, None] ** -0.5).max(axis=0, initial=0)
    yield "phrases", matches.phrases[pool.own] * 2
    yield "terms", np.log1p(min(len(matches.weights), 16))


def _neighbours(pool: Pool, matches: Matches) -> NamedValues:
    """Yields the signals of adjacent memories, scaled by how much adjacency means in this store.

    In a heap of notes, neighbours are no more alike than any two memories, and the scale is zero.
    """
    trust = min(max((matches.usual_flow - 0.02) / 0.05, 0), 1)
    yield "usual_flow", matches.usual_flow * 5
    for name, value in _nearby(pool, matches):
        yield name, value if trust == 1 else value * trust


def _nearby(pool: Pool, matches: Matches) -> NamedValues:
    near = pool.near
    scores = {
        "keywords": matches.keyword_share,
        "meaning": matches.meaning_share,
        "sharp": matches.sharp_share,
    }
    for name, by_slot in scores.items():
        values = by_slot[near]
        for side, row in _SIDES.items():
            yield f"{name}_{side}", values[row]
    yield "phrases_before", matches.phrases[near[1]] * 2
    yield "phrases_after", matches.phrases[near[3]] * 2

    counts = matches.counts.take(near, axis=1)
    holds, together = np.minimum(counts, 1), counts.sum(axis=1)
    window = matches.weights @ np.minimum(together, 1)
    yield "cover_before", matches.weights @ np.maximum(holds[:, 1], holds[:, 2]) * 2
    yield "cover_after", matches.weights @ np.maximum(holds[:, 3], holds[:, 2]) * 2
    yield "cover_window", window * 2
    yield "share_window", share(window)
    yield "bm25_window", share(matches.bm25(together, matches.length[near].sum(axis=0) / 5))
    yield "new_here", matches.weights @ (holds[:, 2] > holds[:, 1] + holds[:, 0]) * 3

    previous, own, flow = matches.norms[near[1]], matches.norms[near[2]], matches.flow[1]
    both = matches.meaning[near[1]] * previous + matches.meaning[near[2]] * own
    joint = np.sqrt(np.abs(previous**2 + own**2 + 2 * flow * previous * own) + TINY)
    yield "meaning_pair", share(both / joint, 0.1)
    yield "flow", flow * 3
    yield "has_before", near[1] != pool.padding
    yield "has_after", near[3] != pool.padding

    asked = matches.traits[_TRAIT["questions"]][near]
    yield "asked_before", asked[1]
    yield "answers_match", np.minimum(asked[1], 0.7) * matches.match[near[1]]
    yield "asked_after", asked[3]
    yield "you_after", matches.traits[_TRAIT["second_person"]][near[3]]
    yield from _passages(pool, matches)


def _passages(pool: Pool, matches: Matches) -> NamedValues:
    """Yields how well the stretch of talk around each candidate matches, at several widths."""
    collection, episode = pool.collection, pool.collection["episode"][pool.positions]
    # Positions would not do, since other sessions' memories may be written in between.
    keys = (episode.astype(np.int64) << 32) + collection["place"][pool.positions]
    order, own = keys.argsort(kind="stable"), keys[pool.own]
    starts = keys[order].searchsorted(own - _REACHES)
    ends = keys[order].searchsorted(own + _REACHES, "right")
    for name, shares in (("keywords", matches.keyword_share), ("meaning", matches.meaning_share)):
        below = np.zeros(len(shares), np.float32)
        np.cumsum(np.maximum(shares[order], 0) ** 2, out=below[1:])
        around = below[ends] - below[starts]
        around /= np.maximum(around.max(axis=1, keepdims=True), 0.5)
        yield from zip((f"{name}_{width}" for width in _WIDTHS), around, strict=True)
    others = collection.episodes["size"][episode[pool.own]] - 1
    yield "long_talk", np.log1p(np.minimum(others, 200) / 40)


def _session(pool: Pool, matches: Matches) -> NamedValues:
    collection, found = pool.collection, pool.postings
    episode = collection["episode"][pool.candidates]
    episodes = np.flatnonzero(np.bincount(episode))
    places = np.full(collection.episodes.size, len(episodes))
    places[episodes] = np.arange(len(episodes))
    own, width = places[episode], len(episodes) + 1
    cells = found.terms * width + places[collection["episode"][found.positions]]
    counts = np.bincount(cells, found.counts, len(matches.weights) * width).reshape(-1, width)[
        :, :-1
    ]
    mean = collection.total_length / collection.episodes.size or 1
    length = collection.episodes["length"][episodes] / mean
    holds, several = counts > 0, len(episodes) > 1
    weights = idf(holds.sum(axis=1), len(episodes))
    match = matches.match[pool.own]
    top = _best_in_group(match, own, 0)
    mass = np.bincount(own, np.exp(3 * (match - match.max())))
    for name, value in {
        "bm25": share(weights @ saturation(counts, length, 1.2, 0.75))[own],
        "cover": (matches.weights @ holds)[own],
        "best": top,
        "behind_best": top - match,
        "mass": np.sqrt(mass / mass.sum())[own],
        "several": 1,
        "opening": (1.0 + collection["place"][pool.candidates]) ** -0.5,
    }.items():
        yield name, value if several else 0
    yield "alone", collection.episodes["size"][episode] == 1


def _speaker(pool: Pool, matches: Matches) -> NamedValues:
    named, speaker = pool.question.speakers, pool.column("speaker")
    own = speaker[pool.own]
    author = pool.collection["author"][pool.candidates]
    is_named = (author[:, None] == named).any(axis=1) if named else np.zeros(len(own), bool)
    roles = {role: matches.traits[_TRAIT[role]][pool.own] for role in _ROLES}
    yield "named", is_named
    yield "named_first", author == named[0] if named else 0
    yield "other_named", ~is_named & (author > 0) if named else 0
    yield "several_named", len(named) > 1
    yield "same_before", (speaker[pool.near[1]] == own) & (own > 0)
    yield from roles.items()
    is_asked = pool.question.kinds["asks_what_you_said"]
    yield "assistant_asked_for", 2 * (roles["by_assistant"] - roles["by_user"]) if is_asked else 0
    voice = is_named + 2 * (roles["by_assistant"] > 0)
    for name, by_slot in (("meaning", matches.meaning_share), ("keywords", matches.keyword_share)):
        values = by_slot[pool.own]
        yield f"{name}_among_own", values / _best_in_group(values, voice, 0.3)


def _dates(pool: Pool, matches: Matches) -> NamedValues:
    about = pool.collection["about"].take(pool.candidates, axis=0).T
    values: dict[str, Any] = dict.fromkeys(["asked", "within", "soon_after", "near", "about"], 0)
    if pool.question.days:
        first, last = np.array(pool.question.days, np.float32).T[:, :, None]
        said = np.floor(pool.collection["local_time"][pool.candidates] / 86_400)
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
    if pool.in_sessions is not None:
        inside = 2.0 * pool.in_sessions[pool.candidates]
        values |= {"asked": 1, "within": inside, "near": inside}
    yield from values.items()
    when, names_one = pool.question.kinds["asks_when"], ~np.isnan(about[0])
    yield "names_one", names_one
    yield "when_named", names_one if when else 0
    yield "when_words", matches.traits[_TRAIT["time_words"]][pool.own] if when else 0


def _style(pool: Pool, matches: Matches) -> NamedValues:
    own = dict(zip(traits.NAMES, matches.traits.take(pool.own, axis=1), strict=True))
    kinds, norms = pool.question.kinds, matches.norms[pool.own]
    yield from ((name, value) for name, value in own.items() if name not in _ROLES)
    # Among many copies of one text, any other is far more unusual than the weights have seen.
    yield "relative_length", np.log(np.minimum(matches.length[pool.own], 3) + 0.1)
    yield "unusual", (norms * (5 * len(norms) / norms.sum()) - 5).clip(-2, 2)
    yield from kinds.items()
    yield "amount_given", np.minimum(own["numbers"], 1) if kinds["asks_amount"] else 0
    yield "name_given", own["names"] + own["quotes"] if kinds["asks_which"] else 0
    yield (
        "stance_given",
        own["stance"] * np.minimum(own["first_person"], 1) if kinds["asks_advice"] else 0,
    )


GROUPS = {
    "meaning": _meaning,
    "keywords": _keywords,
    "neighbours": _neighbours,
    "session": _session,
    "speaker": _speaker,
    "dates": _dates,
    "style": _style,
}
"""The function that computes each group of signals, by the name that `without` takes."""
