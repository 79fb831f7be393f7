"""What the default ranker is fitted on: labelled questions, over damaged copies of the talk too.

The copies lack speakers, times, sessions or order, or hold only a few memories, so that the weights
serve plain notes and new stores as well as whole conversations.
"""

import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from lab.data.cards import find_card
from lab.index.columns import top_k
from lab.ranking.fitting import CANDIDATES, Example
from lab.ranking.question import Question, read_question
from lab.ranking.search import Search
from lab.ranking.signals import ExtraSignal, Signals, measure
from lab.steps.core.context import Context
from lab.text.sentences import sentences
from lab.text.words import STOP_WORDS, words

_Damage = Callable[[pd.DataFrame, np.random.Generator], pd.DataFrame]
_SMALL_STORE = 25
_REWORDED = 0.8
_FRAMES = {
    "user": ("What did I tell you about {}?", "What was that about {} again?"),
    "assistant": (
        "What did you say about {}?",
        "Can you remind me what you suggested for {}?",
        "I forgot which {} you mentioned to me.",
        "What was that about {} again?",
    ),
}
"""How a quotation from a turn with this role may be put as a question."""
_MOST_EVIDENCE = 16
_LIKELY = {
    **dict.fromkeys(["meaning.share", "keywords.share"], 1),
    **dict.fromkeys(["neighbours.share_window", "speaker.named", "speaker.by_user"], 0.5),
    **dict.fromkeys(["dates.within", "style.length"], 0.5),
}
_EXCERPT, _STRETCH = 1_500, 15


def _drop(*columns: str) -> _Damage:
    return lambda memories, rng: memories.drop(columns=list(columns), errors="ignore")


def _notes(memories: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    return _drop("speaker", "role", "session_id", "time")(memories, rng).sample(
        frac=1, random_state=rng
    )


_DAMAGES: tuple[_Damage, ...] = (
    _drop("speaker", "role"),
    _drop("session_id", "time"),
    _notes,
    lambda memories, rng: _drop("session_id")(memories, rng).sample(frac=1, random_state=rng),
)


class _Copy(NamedTuple):
    """A conversation as it is or damaged, with the questions that are asked of it."""

    memories: pd.DataFrame
    questions: pd.DataFrame
    weight: float
    altered: Callable[[Search, np.ndarray, np.random.Generator], Search] | None = None
    """Changes each search, given the mask of its evidence."""


def training_examples(
    memories: pd.DataFrame,
    labelled: pd.DataFrame,
    context: Context,
    encoder: Any,
    without: tuple[str, ...],
    extra_signals: tuple[ExtraSignal, ...],
) -> list[Example]:
    """Gives the examples of one conversation. The last three arguments are `Rank`'s parameters."""
    if not any(map(len, labelled["evidence"])):
        return []
    rng = np.random.default_rng([context.seed, zlib.crc32(context.conversation_id.encode())])
    examples = []
    for copy, questions, weight, altered in _copies(memories, labelled, rng):
        cited = [set(sources) for sources in copy["sources"]]
        searches = context.searches(copy, questions, encoder) if len(copy) else []
        context.embed_ahead([read_question(search).first_person for search in searches], encoder)
        for search, evidence in zip(searches, questions["evidence"], strict=False):
            if not search.admitted or read_question(search).period.is_all:
                continue  # All of a period is evidence, which says nothing about the order in it.
            relevant = np.array([not sources.isdisjoint(evidence) for sources in cited])
            if altered:
                search = altered(search, relevant, rng)
            if found := _example(measure(search, extra_signals), relevant, without):
                signals, target, names = found
                in_sessions = "session_id" in copy
                examples.append(
                    Example(context.conversation_id, signals, target, weight, names, in_sessions)
                )
    return examples


def without_staged(examples: Mapping[str, Sequence[Example]]) -> dict[str, list[Example]]:
    """Leaves out the examples in which a session's length or a turn's place gives evidence away."""
    staged = {name for name in examples if (card := find_card(name)) and card.staged_sessions}
    return {
        name: [example for example in group if not (name in staged and example.in_sessions)]
        for name, group in examples.items()
    }


def _copies(
    memories: pd.DataFrame, labelled: pd.DataFrame, rng: np.random.Generator
) -> Iterator[_Copy]:
    def some(questions: pd.DataFrame, share: float) -> pd.DataFrame:
        return questions.sample(frac=share, random_state=rng)

    yield _Copy(memories, labelled, 2)
    yield _Copy(memories, some(labelled, 0.5), 0.2, _reworded)
    yield _Copy(memories, some(labelled, 0.25), 0.2, _unreadable)
    excerpt = _excerpt(memories, labelled, rng)
    quoted = _quotations(excerpt, len(labelled) // 4 + 4, rng)
    yield _Copy(memories, quoted, 0.6)
    yield _Copy(_notes(excerpt, rng), some(labelled, 0.5), 0.4, _reworded)
    for damage in _DAMAGES:
        copy = damage(excerpt, rng)
        yield _Copy(copy, some(labelled, 0.5), 0.25)
        yield _Copy(copy, some(quoted, 0.5), 0.15)
    for _ in range(len(labelled) // 20 + 1):
        few = labelled.sample(min(4, len(labelled)), random_state=rng)
        kept = _is_evidence(memories, few)
        kept |= rng.random(len(memories)) < rng.integers(_SMALL_STORE) / max(len(memories), 1)
        notes = _notes(memories[kept], rng)
        yield _Copy(notes, few, 0.3, _reworded if rng.integers(2) else None)
        yield _Copy(notes, _quotations(notes, 3, rng), 0.35)
        start = rng.integers(len(memories) + 1)
        opening = memories[start : start + rng.integers(2, _SMALL_STORE)]
        yield _Copy(opening, _quotations(opening, 3, rng), 0.35)


def _is_evidence(memories: pd.DataFrame, labelled: pd.DataFrame) -> np.ndarray:
    wanted = {turn for evidence in labelled["evidence"] for turn in evidence}
    return np.array([not wanted.isdisjoint(sources) for sources in memories["sources"]], bool)


def _excerpt(
    memories: pd.DataFrame, labelled: pd.DataFrame, rng: np.random.Generator
) -> pd.DataFrame:
    """Shortens a long conversation to random stretches of about `_EXCERPT` memories in all.

    Each damaged copy is indexed and may be embedded anew. A stretch with evidence is likelier kept.
    """
    if len(memories) <= _EXCERPT:
        return memories
    stretch = np.arange(len(memories)) // _STRETCH
    has_evidence = np.bincount(stretch, _is_evidence(memories, labelled)) > 0
    order = np.argsort(rng.random(len(has_evidence)) - 0.5 * has_evidence)
    return memories[np.isin(stretch, order[: _EXCERPT // _STRETCH])]


def _quotations(memories: pd.DataFrame, count: int, rng: np.random.Generator) -> pd.DataFrame:
    """Makes queries of a few words from one sentence. They need no label, and favour no turn.

    Without them, a set whose evidence is all the user's would teach that replies never matter.
    """
    rows = []
    for memory in memories.sample(min(count, len(memories)), random_state=rng).itertuples():
        options = sentences(str(memory.text))
        found = [w for w in words(options[rng.integers(len(options))]) if w not in STOP_WORDS]
        if len(found) >= 3:
            size = min(int(rng.integers(2, 7)), len(found))
            start = rng.integers(len(found) - size + 1)
            frames = ("{}", "{}", *_FRAMES.get(getattr(memory, "role", ""), ()))
            query = frames[rng.integers(len(frames))].format(" ".join(found[start : start + size]))
            rows.append((query, memory.sources))
    return pd.DataFrame(rows, columns=["question", "evidence"])


def _reworded(search: Search, relevant: np.ndarray, rng: np.random.Generator) -> Search:
    """As if the question had other words for most of what it shares with its evidence.

    People who write a benchmark's questions look at the turn, and borrow its words. Users do not.
    """
    question = read_question(search)
    found = search.postings(question.terms)
    shared = set(found.terms[relevant[found.positions]].tolist())
    terms = [
        f"?{term}" if place in shared and rng.random() < _REWORDED else term
        for place, term in enumerate(question.terms)
    ]
    return replace(search, memo={Question: question._replace(terms=terms)})


def _unreadable(search: Search, relevant: np.ndarray, rng: np.random.Generator) -> Search:
    """As if the question were in a script that the encoder cannot read: its vector is noise."""
    question = read_question(search)._replace(unreadable=1)
    noise = rng.permutation(search.embed(question.first_person))
    return replace(search, embed=lambda text: noise, memo={Question: question})


def _example(
    measured: Signals, is_evidence: np.ndarray, without: tuple[str, ...]
) -> tuple[np.ndarray, np.ndarray, tuple[str, ...]] | None:
    positions, values, names = measured
    relevant = is_evidence[positions]
    if not relevant.any():
        return None
    # Some evidence, the likeliest other rows and an even spread of the rest stand for the pool.
    likely = sum(weight * values[:, names.index(name)] for name, weight in _LIKELY.items())
    order = top_k(np.asarray(likely), len(positions))
    evidence, others = _spread(order[relevant[order]], _MOST_EVIDENCE), order[~relevant[order]]
    hard = 2 * CANDIDATES // 3 - len(evidence)
    kept = np.concatenate([evidence, others[:hard], _spread(others[hard:], CANDIDATES // 3)])
    signals = np.zeros((CANDIDATES, len(names)), np.float16)
    signals[: len(kept)] = values[kept] * [name.partition(".")[0] not in without for name in names]
    target = np.full(CANDIDATES, -1, np.float32)
    target[: len(kept)] = relevant[kept] / relevant[kept].sum()
    return signals, target, names


def _spread(rows: np.ndarray, count: int) -> np.ndarray:
    """Gives at most `count` of the rows, evenly spaced."""
    return rows[np.linspace(0, len(rows) - 1, min(len(rows), count)).astype(int)]
