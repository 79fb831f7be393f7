"""Splits a text into clauses, and a clause into subject and predicate, without a parser."""

import re
from collections.abc import Sequence
from functools import lru_cache

from lab.facts.rules.cues import PRESENT, WHEN, Cue
from lab.facts.rules.lexicon import word_class
from lab.text.speakers import split_name_prefix
from lab.text.voice import own_spans
from lab.text.words import STOP_WORDS, stem

SELF = "User"
"""Who "I" is when no speaker is named."""

_HELPING = "am is are was were has have had do does did will would can could should might must"
AUXILIARIES = frozenset(_HELPING.split())
DETERMINERS = frozenset(["a", "an", "the", "this", "that", "his", "her", "their", "its", "'s"])
PRONOUNS = frozenset(["he", "she", "it", "they", "that", "this", "there", "everything"])

_OPENING, _CLOSING = '"([“', '.,!?;:")]”。！'
_HEADING = Cue("update, correction, note, fyi, reminder, news, edit, btw, ps, actually")
_CONTRACTIONS = [
    (re.compile(pattern, re.IGNORECASE), plain)
    for pattern, plain in [
        (r"\bcan't\b|\bcannot\b", "can not"),
        (r"\bwon't\b", "will not"),
        (r"n't\b", " not"),
        (r"'m\b", " am"),
        (r"'re\b", " are"),
        (r"'ve\b", " have"),
        (r"'ll\b", " will"),
        (r"'d\b", " would"),
        (r"\b(he|she|it|that|there|what)'s\b", r"\1 is"),
        (r"'s(?= (?:been|got)\b)", " has"),
        (r"'s(?= (?:now|at|on|in|a|an|not|no)\b)", " is"),
        (r"'s\b", " 's"),
    ]
]
_FIRST_PERSON = re.compile(r"\b(?:I|i|[Ww]e|me|[Tt]he user|user)\b(?![.@-]\w)")
_FIRST_POSSESSIVE = re.compile(r"\b(?:[Mm]y|[Oo]ur)\b")
_BRITISH = re.compile(r"\b([Ff]av|[Cc]ol|[Nn]eighb|[Ff]lav|[Bb]ehavi|[Hh]um)our")
_SUFFIXED = re.compile(r"[a-z]{2,}(?:ed|[^su]s)")
_MOTHER = re.compile(r"\b[Mm][ou]m\b")
_FATHER = re.compile(r"\b[Dd]ad\b")
_HOUR = re.compile(r"(?<=\d) ([ap]m)\b")
_JOINT = re.compile(r"(?:[;:]| [-–]) |—|,? (?:but|so|because)(?= )|(,| and|, and)(?= )")
_OPENERS = Cue(
    """actually, anyway, btw, fyi, oh, ok, okay, so, well, yes, yeah, hey, hi, and, but, then,
    honestly, sadly, luckily, happily, unfortunately, also, just, finally, officially, still,
    really, definitely, already, please"""
)


@lru_cache(maxsize=20_000)
def split_speaker(text: str) -> tuple[str, str]:
    """Gives the speaker that a leading "Name: " names, or else `SELF`, and the rest of the text."""
    name, rest = split_name_prefix(text)
    if not (text.startswith(f"{name}: ") and _is_speaker(name)):
        return SELF, text
    speaker = name[0].upper() + name[1:]
    return speaker, rest if speaker == name else re.sub(rf"\b{re.escape(name)}\b", speaker, rest)


@lru_cache(maxsize=1_000)
def _is_speaker(name: str) -> bool:
    """Is true for "Ann Lee", and false for "My address", "Update" and "Translate"."""
    is_capitalised = all("A" <= word[0] <= "Z" for word in name.split()[1:])
    return is_capitalised and not _HEADING.search(name) and bool(own_spans(name))


def third_person(sentence: str, speaker: str) -> str:
    """Spells contractions out and puts the speaker's name for "I" and "my"."""
    sentence = sentence.replace("’", "'")
    if "'" in sentence or "cannot" in sentence:
        for pattern, plain in _CONTRACTIONS:
            sentence = pattern.sub(plain, sentence)
    if sentence.startswith("Never "):
        sentence = "Do not" + sentence.removeprefix("Never")
    sentence = _HOUR.sub(r"\1", _BRITISH.sub(r"\1or", sentence))
    sentence = _FATHER.sub("father", _MOTHER.sub("mother", sentence))
    sentence = _FIRST_PERSON.sub(lambda _: speaker, sentence)
    return _FIRST_POSSESSIVE.sub(lambda _: f"{speaker} 's", sentence)


def tokens(text: str) -> list[str]:
    """Splits a text into words, and keeps their case and inner signs, as in "C++" and "9:30"."""
    bare = (piece.lstrip(_OPENING).rstrip(_CLOSING) for piece in text.split())
    return [token for token in bare if token]


def core(clause: str) -> list[str]:
    """Gives a clause's words without adverbs of time and fillers such as "anyway"."""
    return tokens(_OPENERS.sub("", PRESENT.sub("", WHEN.sub("", clause))))


def clauses(sentence: str, speaker: str) -> list[str]:
    """Splits a sentence at conjunctions, and at a comma or "and" if a new statement follows."""
    found, start = [], 0
    for joint in _JOINT.finditer(sentence):
        if not joint[1] or _starts_clause(core(sentence[joint.end() : joint.end() + 80]), speaker):
            found.append(sentence[start : joint.start()])
            start = joint.end()
    return [*found, sentence[start:]]


def verb_position(words: Sequence[str], speaker: str) -> int | None:
    """Gives the place of the main verb: 0 if the subject is left out, and None if there is none."""
    if words and _opens_with_verb(words) and words[0] != speaker:
        return 0
    for position in range(1, len(words)):
        if _is_verb(words, position, speaker):
            return position
    likely = (p for p in range(2, len(words)) if words[p - 1].lower() not in DETERMINERS)
    return next((p for p in likely if _SUFFIXED.fullmatch(words[p])), None)


def _starts_clause(words: Sequence[str], speaker: str) -> bool:
    if not words:
        return False
    first = words[0]
    if first == speaker or first in PRONOUNS or first in AUXILIARIES:
        return True
    if first.islower() and stem(first) in word_class("verbs"):
        return len(words) > 1
    return first == "the" and verb_position(words, speaker) is not None


def _opens_with_verb(words: Sequence[str]) -> bool:
    first = words[0].lower()
    if first in AUXILIARIES or first == "no":
        return words[0] != "Will"
    known = stem(first) in word_class("verbs") or (first.endswith("ed") and len(first) > 5)
    is_noun = len(words) > 1 and (words[1] == "'s" or not AUXILIARIES.isdisjoint(words[1:5]))
    return known and not is_noun and not (len(words) > 1 and _is_inflected(words[1]))


def _is_verb(words: Sequence[str], position: int, speaker: str) -> bool:
    word, before = words[position], words[position - 1]
    if (
        word in AUXILIARIES
        or word in ("went", "got")
        or words[position : position + 2] == ["no", "longer"]
    ):
        return True
    if not word.islower() or word in DETERMINERS or before.lower() in DETERMINERS:
        return False
    if before == speaker.split()[-1] or before.lower() in PRONOUNS:
        return word not in ("and", "of", "who")
    if not AUXILIARIES.isdisjoint(words[position + 1 : position + 2]):
        return False
    is_user_id = position == 1 and before.islower() and before not in STOP_WORDS
    after_name = (
        (before[0].isupper() or is_user_id) and word.endswith(("s", "ed")) and len(word) > 3
    )
    after_plural = before.endswith("s") and stem(word) in word_class("verbs")
    return after_name or after_plural or _is_inflected(word)


def _is_inflected(word: str) -> bool:
    root = stem(word)
    changed = word.endswith(("s", "ed")) or not word.startswith(root[:-1] + root[-1:].strip("i"))
    return word.islower() and changed and root in word_class("verbs")
