"""Looks words up in lexicon.toml, which lists classes of words and everyday topics.

A topic shows that "I drive a Honda" and "I bought a Tesla" are about the same thing.
"""

import tomllib
from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import cache
from pathlib import Path

from lab.text.words import stem


@cache
def _lexicon() -> dict[str, dict]:
    return tomllib.loads(Path(__file__).with_name("lexicon.toml").read_text(encoding="utf-8"))


@cache
def word_class(*names: str) -> frozenset[str]:
    """Gives the stems in these classes of the lexicon, such as "verbs" or "people"."""
    return frozenset(stem(word) for name in names for word in _lexicon()["classes"][name].split())


@cache
def _topics_by_stem(part: str) -> dict[str, set[str]]:
    found = defaultdict(set)
    for topic, parts in _lexicon()["topics"].items():
        for word in parts[part].split():
            found[stem(word)].add(topic)
    return dict(found)


def topics_named(terms: Iterable[str]) -> frozenset[str]:
    """Gives the topics that these stems name as a whole, as "car" and "drive" do."""
    return frozenset(topic for term in terms for topic in _topics_by_stem("names").get(term, ()))


def topics_of_values(terms: Iterable[str]) -> frozenset[str]:
    """Gives the topics in which one of these stems is a possible value, as "Honda" is."""
    return frozenset(topic for term in terms for topic in _topics_by_stem("values").get(term, ()))


def topics_of(terms: Collection[str]) -> frozenset[str]:
    """Gives the topics that these stems name or are values of."""
    return topics_named(terms) | topics_of_values(terms)


def holds_several(topic: str) -> bool:
    """Is true if several of a topic's values can hold at once, as with pets and languages."""
    return bool(_lexicon()["topics"][topic].get("several"))


def is_common_noun(term: str) -> bool:
    """Is true if the lexicon knows this stem as an ordinary noun, so that it is not a name."""
    nouns = word_class("single_nouns", "repeatable_nouns", "people")
    return term in nouns or bool(topics_named([term]))
