"""Tells the sentences that state a lasting constraint, such as an allergy, a diet or an illness.

It is a kernel ridge regression on the store's own encoder, so a sentence that is like none of the
examples scores 0. It is fitted when a process first needs it, on the model-written and
model-labelled sentences in `constraints.toml`.
"""

import hashlib
import tomllib
import weakref
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lab.index.traits import FIRST_PERSON, SECOND_PERSON
from lab.models import costs
from lab.models.encoder import Encoder
from lab.prompt.layout import words_of
from lab.records import Memory
from lab.text.quoting import SET_APART, masked
from lab.text.sentences import chunks, sentences
from lab.text.voice import own_sentences
from lab.text.words import keywords, words

EXAMPLES = Path(__file__).with_name("constraints.toml")
LEAST_SCORE = 0.3
"""A sentence states a constraint from this score on. The examples are fitted to 1 and to 0."""

_PENALTY = 0.5
_UNRELATED_PERCENTILE = 10
_READ_CHARS = 20_000
_LONGEST_SENTENCE = 300
_MOST_SENTENCES = 8
_MOST_TEXTS_KEPT = 4_096


class Constraint(NamedTuple):
    """A sentence that states a constraint, with its score and its vector."""

    sentence: str
    score: float
    vector: np.ndarray


class ConstraintDetector:
    """Scores sentences for one encoder, and remembers what it found in recent texts."""

    def __init__(self, encoder: Encoder) -> None:
        examples = tomllib.loads(EXAMPLES.read_text(encoding="utf-8"))
        constraints, others = (examples[k].strip().splitlines() for k in ("constraints", "others"))
        labels = np.array([1.0] * len(constraints) + [0.0] * len(others))
        self._examples = encoder.encode(constraints + others)
        cosines, ridge = self._examples @ self._examples.T, _PENALTY * np.eye(len(labels))
        # Some encoders give even unrelated texts a high cosine.
        self._unrelated = min(float(np.percentile(cosines, _UNRELATED_PERCENTILE)), 0.99)
        self._weights = np.linalg.solve(self._kernel(cosines) + ridge, labels)
        linear = np.linalg.solve(cosines + ridge, labels) @ self._examples
        self.direction = (linear / (np.linalg.norm(linear) or 1)).astype(np.float32)
        """The vector to search an index with, since the score tends to grow along it."""
        counts = Counter(term for text in constraints for term in dict.fromkeys(keywords(text)))
        common = {term for text in others for term in keywords(text)}
        self.cues = {term: count for term, count in counts.items() if term not in common}
        """The keywords that only examples of constraints have, each with how many have it."""
        # By a text's hash, so that no erased text stays in memory.
        self._found: dict[bytes, list[tuple[int, float, np.ndarray]]] = {}

    def _kernel(self, cosines: np.ndarray) -> np.ndarray:
        return ((cosines - self._unrelated).clip(0) / (1 - self._unrelated)) ** 2

    def scores(self, vectors: np.ndarray) -> np.ndarray:
        """Gives the score of each sentence, from its vector."""
        return self._kernel(vectors @ self._examples.T) @ self._weights

    def constraints_in(self, memory: Memory, encoder: Encoder) -> list[Constraint]:
        """Gives the constraints that a memory states, outside of what it quotes or imagines."""
        text = words_of(memory)[:_READ_CHARS]
        key = hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=16).digest()
        if (known := self._found.get(key)) == []:
            return []
        said = [part for whole in sentences(text) for part in chunks(whole, _LONGEST_SENTENCE)]
        if known is None:
            if len(self._found) >= _MOST_TEXTS_KEPT:
                self._found.clear()
            stating = self._read(said, encoder)
            known = self._found[key] = [s for s in stating if not _is_borrowed(said[s[0]], text)]
        return [Constraint(said[place], score, vector) for place, score, vector in known]

    def _read(self, said: list[str], encoder: Encoder) -> list[tuple[int, float, np.ndarray]]:
        """Scores the sentences that have most cues, and gives the constraints by their places."""
        cued = [sum(self.cues.get(term, 0) for term in set(keywords(text))) for text in said]
        telling = [n for n, text in enumerate(said) if not _is_about_the_listener(text)]
        places = sorted(sorted(telling, key=lambda n: -cued[n])[:_MOST_SENTENCES])
        if not places:
            return []
        vectors = encoder.encode([said[place] for place in places])
        scored = zip(places, self.scores(vectors).tolist(), vectors, strict=True)
        return [(n, score, vector.copy()) for n, score, vector in scored if score >= LEAST_SCORE]


def _is_about_the_listener(sentence: str) -> bool:
    """Is true for "Are you allergic?", which an encoder hardly tells from "I am allergic"."""
    said = words(sentence)
    return (
        FIRST_PERSON.isdisjoint(said)
        and sentence.endswith("?")
        and not SECOND_PERSON.isdisjoint(said)
    )


def _is_borrowed(sentence: str, text: str) -> bool:
    """Is true if a sentence holds a quotation, or stands in a pasted or imagined part of the text.

    Its own form does not count against it, as it would for a fact: "My doctor says I mustn't" and
    "If I eat one, I choke" state constraints. So a plain statement is tried in its place.
    """
    stand_in = "I am in its place."
    is_own = any(stand_in in own for own in own_sentences(text.replace(sentence, stand_in, 1)))
    return not (sentence in own_sentences(text) or (is_own and SET_APART not in masked(sentence)))


_DETECTORS: dict[int, ConstraintDetector] = {}
"""By the identity of their encoders, since two encoders of a user's may have one name."""


def detector_for(encoder: Encoder) -> ConstraintDetector:
    """Gives the detector that is fitted for this encoder. It is kept as long as the encoder is."""
    if (detector := _DETECTORS.get(id(encoder))) is None:
        with costs.loading():
            detector = ConstraintDetector(encoder)
        with suppress(
            TypeError
        ):  # An object with slots cannot be watched, and is fitted each time.
            weakref.finalize(encoder, _DETECTORS.pop, id(encoder), None)
            _DETECTORS[id(encoder)] = detector
    return detector
