"""Tells the sentences that state a lasting constraint, such as an allergy, a diet or an illness.

It is a linear model on the store's own encoder. It is fitted when a process first needs it, on the
model-written and model-labelled sentences in `constraints.toml`.
"""

import hashlib
import tomllib
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lab.locks import thread_lock
from lab.models import costs
from lab.models.encoder import Encoder
from lab.prompt.layout import words_of
from lab.records import Memory
from lab.text.voice import own_sentences
from lab.text.words import keywords

EXAMPLES = Path(__file__).with_name("constraints.toml")
LEAST_SCORE = 0.1
"""A sentence states a constraint from this score on. The examples are fitted to 1 and to -1."""

_PENALTY = 1.0
_READ_CHARS = 20_000
_LONGEST_SENTENCE = 300
_MOST_SENTENCES = 8
_MOST_KEPT = 4_096
_MOST_DETECTORS = 8


class Constraint(NamedTuple):
    """A sentence that states a constraint, with its score and its vector."""

    sentence: str
    score: float
    vector: np.ndarray


class _Fit(NamedTuple):
    """What is learned once for an encoder."""

    weights: np.ndarray
    bias: float
    cues: dict[str, float]
    found: dict[bytes, list[tuple[int, float, np.ndarray]]]
    """By a text's hash, the place, score and vector of each of its constraints. It has no text."""


class ConstraintDetector:
    """Scores sentences with an encoder, and remembers what it found in recent texts."""

    def __init__(self, encoder: Encoder, fit: _Fit) -> None:
        self._encoder, self._fit = encoder, fit
        self.direction = fit.weights / (np.linalg.norm(fit.weights) or 1)
        """The unit vector along which the score grows."""
        self.cues = fit.cues
        """A weight for each keyword that only the examples of constraints have."""

    def scores(self, vectors: np.ndarray) -> np.ndarray:
        """Gives the score of each sentence, from its vector."""
        return vectors @ self._fit.weights + self._fit.bias

    def constraints_in(self, memory: Memory) -> list[Constraint]:
        """Gives the constraints that the speaker states in their own voice."""
        text, found = words_of(memory)[:_READ_CHARS], self._fit.found
        key = hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=16).digest()
        if (known := found.get(key)) == []:
            return []
        own = [sentence for sentence in own_sentences(text) if len(sentence) <= _LONGEST_SENTENCE]
        if known is None:
            if len(found) >= _MOST_KEPT:
                found.clear()
            known = found[key] = self._read(own)
        return [Constraint(own[place], score, vector) for place, score, vector in known]

    def _read(self, own: list[str]) -> list[tuple[int, float, np.ndarray]]:
        cued = [sum(self.cues.get(term, 0) for term in set(keywords(text))) for text in own]
        places = sorted(range(len(own)), key=lambda place: -cued[place])[:_MOST_SENTENCES]
        if not places:
            return []
        vectors = self._encoder.encode([own[place] for place in places])
        scored = zip(places, self.scores(vectors).tolist(), vectors, strict=True)
        return [item for item in scored if item[1] >= LEAST_SCORE]


_FITS: dict[tuple[str, bytes], _Fit] = {}
_FITTING = thread_lock()


def detector_for(encoder: Encoder) -> ConstraintDetector:
    """Gives the detector that is fitted for this encoder."""
    # Two encoders of a user's may have one name, so the vector of a probe tells them apart.
    key = encoder.name, encoder.encode(["constraint"]).round(3).tobytes()
    with _FITTING:
        if key not in _FITS:
            if len(_FITS) >= _MOST_DETECTORS:
                _FITS.clear()
            with costs.loading():
                _FITS[key] = _fitted(encoder)
        return ConstraintDetector(encoder, _FITS[key])


def _fitted(encoder: Encoder) -> _Fit:
    """Fits a ridge regression, in its dual form since there are fewer examples than dimensions."""
    examples = tomllib.loads(EXAMPLES.read_text(encoding="utf-8"))
    constraints, others = (
        examples[kind].strip().splitlines() for kind in ("constraints", "others")
    )
    vectors = encoder.encode(constraints + others).astype(np.float64)
    labels = np.array([1.0] * len(constraints) + [-1.0] * len(others))
    mean = vectors.mean(axis=0)
    centred = vectors - mean
    kernel = centred @ centred.T + _PENALTY * np.eye(len(labels))
    weights = centred.T @ np.linalg.solve(kernel, labels - labels.mean())
    counts = Counter(term for text in constraints for term in dict.fromkeys(keywords(text)))
    common = {term for text in others for term in keywords(text)}
    cues = {term: float(count) for term, count in counts.items() if term not in common}
    return _Fit(weights.astype(np.float32), float(labels.mean() - mean @ weights), cues, {})
