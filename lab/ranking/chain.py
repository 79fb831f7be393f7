"""Follows a chain of facts, for a question that reaches its answer through things it does not name.

For "Where does my sister's boss live?", the best hit is "My sister works for Omar Haddad". It
brings up a new name, so the next search is among the memories about that name, with what is left of
the question.
"""

import re
from dataclasses import dataclass, replace

import numpy as np

from lab.index.columns import top_k
from lab.ranking.learned import LearnedRanker
from lab.ranking.search import Ranked, Search
from lab.text.speakers import split_name_prefix
from lab.text.words import keywords

_LONGEST_LINK = 300
"""A longer text says too many things for one of them to be the link."""
_MOST_READ = 400
_WORD = re.compile(r"[^\W_]+")
_CAPITALISED = r"[^\W\da-z_][\w'’.-]*"
_NAME = re.compile(rf"(?<=[^.!?] ){_CAPITALISED}(?: (?:[a-z]{{2,3}} ){{0,2}}{_CAPITALISED})*")


@dataclass(frozen=True)
class ChainFollower:
    """Puts the memories that the best hit leads to right below it, in the order of the chain."""

    hops: int = 3
    """The most links that are added."""

    def __call__(self, search: Search, ranked: Ranked) -> Ranked:
        chain = ranked.positions[:1].tolist()
        covered, links = set[str](), dict(ranked.outdated_by)
        known = set(keywords(search.text))
        while 0 < len(chain) <= self.hops:
            text = _said(search, chain[-1:])[0]
            lead = _lead(text, known) if len(text) <= _LONGEST_LINK else ""
            covered.update(keywords(text))
            known.update(keywords(lead))
            rest = _WORD.sub(
                lambda w: "" if covered.intersection(keywords(w[0])) else w[0], search.text
            )
            if not lead or not keywords(rest):
                break
            about = _about(search, lead, chain)
            if not len(about):
                break
            hop = replace(
                search, text=f"{lead}: {' '.join(rest.split())}", candidates=about, memo={}
            )
            found = LearnedRanker()(hop, 1)
            chain.append(int(found.positions[0]))
            links.update(found.outdated_by)
        return _with_chain(ranked._replace(outdated_by=links), chain) if len(chain) > 1 else ranked


def _said(search: Search, positions: list[int]) -> list[str]:
    memories = search.fetch(np.array(positions, int))
    return [split_name_prefix(memory.text, memory.speaker)[1] for memory in memories]


def _lead(text: str, known: set[str]) -> str:
    """Gives what a statement brings up: its last new name, or else its closing words."""
    if names := [name for name in _NAME.findall(text) if not known.issuperset(keywords(name))]:
        return str(names[-1]).rstrip(".")
    closing: list[str] = []
    for word in reversed(_WORD.findall(text)):
        if not keywords(word):
            break
        closing.insert(0, word)
    lead = " ".join(closing[-2:])
    return "" if known.issuperset(keywords(lead)) else lead


def _about(search: Search, lead: str, chain: list[int]) -> np.ndarray:
    """Gives the memories that have all the words of the `lead`, and go on to say more of it."""
    terms = list(dict.fromkeys(keywords(lead)))
    holders = np.flatnonzero(np.bincount(search.postings(terms).positions) == len(terms))
    holders = np.setdiff1d(holders, chain)
    vectors = search.collection.vectors
    # Those most like the last link say the same of other things.
    likeness = np.vecdot(vectors.get(holders), vectors.get(np.array(chain[-1:])))
    holders = holders[top_k(-likeness, _MOST_READ)]
    leads_on = [_goes_on(text, lead) for text in _said(search, holders.tolist())]
    return holders[np.array(leads_on, bool)]


def _goes_on(text: str, lead: str) -> bool:
    _, found, after = text.lower().partition(lead.lower())
    return bool(found and len(_WORD.findall(after)) > 1)


def _with_chain(ranked: Ranked, chain: list[int]) -> Ranked:
    """Gives the links scores between those of the best hit and the next one."""
    others = ranked.take(~np.isin(ranked.positions, chain))
    best = ranked.scores[0]
    floor = min(best, others.scores[0]) if len(others.scores) else best / 2
    scores = np.linspace(best, floor, len(chain), endpoint=False)
    positions = np.concatenate([chain, others.positions])
    return Ranked(
        positions, np.concatenate([scores, others.scores]), outdated_by=ranked.outdated_by
    )
