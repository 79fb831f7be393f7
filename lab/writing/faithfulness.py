"""Checks whether a derived memory follows from the messages that it cites."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from lab.errors import ModelError
from lab.facts.rules.lexicon import word_class
from lab.locks import thread_lock
from lab.models.concurrency import PerProcess
from lab.models.sentence_encoder import cached_revision, load_pretrained
from lab.models.sources import loaded_once
from lab.records import Memory
from lab.text.sentences import chunks
from lab.text.speakers import author, split_name_prefix
from lab.text.words import terms
from lab.writing.notes import annotated

NLI_MODEL = "cross-encoder/nli-deberta-v3-xsmall"
LIKELY = 0.5
"""A claim counts as supported from this score on, unless a check is given another threshold."""

_PREMISE_CHARS = 1_000
"""A longer source is read in parts, which leaves the claim room among the model's 512 tokens."""
_MOST_PREMISES = 4


class Support(NamedTuple):
    """How well a claim's sources bear it out."""

    score: float
    """From 0, for not at all, to 1."""
    verdict: str
    """SUPPORTED, UNVERIFIABLE or CONTRADICTED."""
    method: str
    """How it was checked: "nli" or "word overlap"."""


SupportCheck = Callable[[str, Sequence[Memory]], Support]
"""A function of a claim and the messages that it cites."""


def word_overlap(claim: str, sources: Sequence[Memory]) -> Support:
    """Scores the share of the claim's content words that its sources have. It needs no model."""
    claimed = set(terms(claim)) - word_class("vague")
    said = {term for source in sources for term in terms(source.passage)}
    share = len(claimed & said) / len(claimed) if claimed else 1.0
    return Support(share, "SUPPORTED" if share >= LIKELY else "UNVERIFIABLE", "word overlap")


@dataclass(frozen=True)
class EntailmentCheck:
    """Asks a model for natural language inference (NLI). It needs the `faithfulness` extra."""

    model: str = NLI_MODEL
    """The model's name on the hub, or its folder."""
    supported_from: float = LIKELY
    """The least chance of entailment at which a claim is supported."""
    doubtful_from: float = LIKELY
    """From this chance of entailment on, a claim is never called contradicted."""

    @property
    def revision(self) -> str:
        """The version of the model. Asking for it loads the model."""
        return _models(self.model).get().revision

    def __call__(self, claim: str, sources: Sequence[Memory]) -> Support:
        """Scores the chance that the sources entail the claim, together or by their best part."""
        if not sources:
            return Support(0.0, "UNVERIFIABLE", "nli")
        chances = _models(self.model).get().chances(_premises(claim, sources), claim)
        score, contradiction = float(chances[:, 0].max()), float(chances[0, 1])
        if score >= self.supported_from:
            return Support(score, "SUPPORTED", "nli")
        is_contradicted = score < self.doubtful_from and contradiction >= LIKELY
        return Support(score, "CONTRADICTED" if is_contradicted else "UNVERIFIABLE", "nli")


def _premises(claim: str, sources: Sequence[Memory]) -> list[str]:
    """Gives the parts of the sources that share most words with the claim, and the best joined."""
    parts = [part for source in sources for part in _reported(source)]
    claimed = set(terms(claim))
    order = sorted(range(len(parts)), key=lambda n: -len(claimed.intersection(terms(parts[n]))))
    sizes = np.cumsum([len(parts[place]) for place in order])
    together = sorted(order[: max(int(np.count_nonzero(sizes <= _PREMISE_CHARS)), 1)])
    best = [parts[place] for place in order[: _MOST_PREMISES - 1]]
    return list(dict.fromkeys([*best, " ".join(parts[place] for place in together)]))


def _reported(source: Memory) -> list[str]:
    """Reports a message as speech, so that the model knows who "I" is, and which day is meant."""
    name = author(source.speaker, source.role, source.scope.user) or f"The {source.role or 'user'}"
    text = split_name_prefix(source.text, source.speaker)[1] if source.speaker else source.text
    for phrase, meaning in annotated(source).notes.items():
        text = text if phrase == "I" else text.replace(phrase, f"{phrase} ({meaning})", 1)
    return [f'{name} said: "{part}"' for part in chunks(text, _PREMISE_CHARS)]


class _NLIModel:
    """A cross-encoder that tells entailment from contradiction and from neither."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._model = load_pretrained("CrossEncoder", name, "faithfulness")
        self._lock = thread_lock()
        self.revision = cached_revision(name)
        labels = {label.lower(): int(n) for n, label in self._model.config.id2label.items()}
        if not {"entailment", "contradiction"} <= labels.keys():
            raise ModelError(
                f"{name} has the labels {', '.join(labels)}, and not entailment and contradiction. "
                f"Name an NLI model, such as {NLI_MODEL}."
            )
        self._columns = [labels["entailment"], labels["contradiction"]]

    def chances(self, premises: Sequence[str], claim: str) -> np.ndarray:
        """Gives a row for each premise: the chances that it entails, and contradicts, the claim."""
        pairs = [(premise, claim) for premise in premises]
        try:
            with self._lock:
                chances = self._model.predict(pairs, apply_softmax=True, show_progress_bar=False)
        except Exception as error:
            raise ModelError(f"The NLI model {self._name} failed: {error!r}") from error
        return np.asarray(chances)[:, self._columns]


@loaded_once
def _models(name: str) -> PerProcess[_NLIModel]:
    return PerProcess(partial(_NLIModel, name))
