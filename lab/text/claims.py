"""What a text asserts, as claims in a plain form that can be compared word by word."""

import re
from dataclasses import dataclass
from functools import lru_cache

from lab.text import cues
from lab.text.clauses import (
    DETERMINERS,
    PRONOUNS,
    clauses,
    core,
    split_speaker,
    third_person,
    tokens,
    verb_position,
)
from lab.text.sentences import sentences
from lab.text.topics import is_common_noun, word_class
from lab.text.words import stem, terms

_SHIFTED = (
    "(?:moved|changed|rescheduled|postponed|pushed|switched|updated|reset|raised|increased|lowered"
    "|reduced|dropped|risen|rose|extended|bumped|went|gone)"
)
_TO = r"(?: back| up| down| forward)?(?: from .+?)? to"
_PLACE = r"(?![A-Z][a-z]+day\b)[^\Wa-z\d]"
_HAS = "(?:ha(?:s|ve) )?"

# "Ann changed her password to X" and "Bo is Ann's manager" are about the password and the manager.
_REFOCUS = [
    (re.compile(pattern), plain)
    for pattern, plain in [
        (rf"^(\w+) {_HAS}{_SHIFTED} (?:his|her|their) (.+?){_TO} ", r"\1 's \2 is "),
        (rf"^\w+ {_HAS}{_SHIFTED} ((?:\w+ 's|the) .+?){_TO} ", r"\1 is "),
        (r"^((?:[A-Z]\w* ?)+) (?:is|became|took over as) (\w+ 's [a-z ]+)$", r"\2 is \1"),
    ]
]
# Ways to say one thing, and changes of state as the state they lead to.
_OF_PEOPLE = [
    (re.compile(pattern), plain)
    for pattern, plain in [
        (rf"^{_HAS}(?:moved|relocated|emigrated)(?: house)?{_TO} (?={_PLACE})", "live in "),
        (r"^(?:(?:am|is|are) (?:based|living)|resides?) in ", "live in "),
        (r"^(?:am|is|are) (?:employed (?:at|by)|working at) ", "work at "),
        (rf"^{_HAS}(?:started|got|took) (?:a new job|working) (?:at|for) ", "work at "),
        (rf"^{_HAS}moved (?:out of|away from) ", "no longer live in "),
        (rf"^{_HAS}(?:resigned from|(?:quit|left) [\w ']+ job at) ", "no longer work at "),
        (rf"^{_HAS}turned (?=\d+$)", "is "),
        (r" years old$", ""),
        (r"^(?:loves?|enjoys?) ", "like "),
        (r"^ha(?:s|ve) got ", "have "),
    ]
]
_OF_THINGS = [
    (re.compile(rf"^{_HAS}(?:been |was |were |got |is )?{_SHIFTED}{_TO} "), "is "),
    (re.compile(r"^(?:is|are) (?:scheduled for|at|on) (?=\d|[A-Z][a-z]+day)"), "is "),
]
_PERFECT = re.compile(
    r"ha(?:s|ve) (?:not )?(?:been|had|\w+ed|\w+[^e]en|gone|come|become|put|cut)\b"
)
_FORMS = {"am": "be", "is": "be", "are": "be", "has": "have", "were": "was", "does": "do"}
_SILENT = (DETERMINERS - {"'s"}) | {"very", "new", "current"}


@dataclass(frozen=True, slots=True)
class Claim:
    """One clause of a text."""

    subject: tuple[str, ...]
    """Stems and names in lower case, the head last. The whole clause, if no verb was found."""
    predicate: tuple[str, ...]
    """Stems, and names with their capitals. Empty if no verb was found."""
    terms: frozenset[str]
    """The stems of the content words, without the speaker's name."""
    ended: frozenset[str]
    """The stems of what it says is over."""
    about: frozenset[str]
    """The subject's terms. Empty if the subject is the speaker."""
    specifics: frozenset[str]
    """The terms that are names or numbers."""
    person: bool
    """The subject is the speaker, or someone or something called by name."""
    definite: bool
    """The subject has the form "the ... of ...", which picks out one thing."""
    event: bool
    """Its verb is in the past or the perfect tense."""
    outcome: bool
    """It is an event of the kind that leaves a new state behind."""
    negated: bool
    supplants: bool
    """It sets its state against an earlier one: "now", "moved to", "my new"."""
    changed: bool
    """Its sentence reports a change of some kind."""
    added: bool
    passing: bool
    """It is tied to the day or week in which it was said."""
    limited: bool
    """It holds only at times, later, once, or perhaps."""


@dataclass(frozen=True, slots=True)
class Statement:
    speaker: str
    wording: tuple[str, ...]
    """Every word, in the third person and in lower case."""
    claims: tuple[Claim, ...]
    whole: bool
    """The claims are all that it says: no question, wish or recollection was left out."""


@lru_cache(maxsize=20_000)
def read(text: str) -> Statement:
    speaker, rest = split_speaker(text.strip())
    wording: list[str] = []
    claims: list[Claim] = []
    whole = True
    for sentence in sentences(rest):
        plain = third_person(sentence, speaker)
        wording += tokens(plain.lower()) + ["?"] * plain.endswith("?")
        for clause in clauses(plain, speaker):
            if plain.endswith("?") or not _asserts(clause):
                whole = False
            elif words := core(clause):
                claims.append(_claim(words, clause, plain, speaker, claims[-1:]))
    return Statement(speaker, tuple(wording), tuple(claims), whole)


def _asserts(clause: str) -> bool:
    """False for a mere wish or recollection."""
    if cues.UNSURE.search(clause):
        return bool(cues.PRESENT.search(clause))
    return not cues.FORMER.search(clause) or bool(cues.CHANGED.search(clause))


def _claim(
    words: list[str], clause: str, sentence: str, speaker: str, before: list[Claim]
) -> Claim:
    subject, said = _parts(words, speaker)
    names, person = _subject(subject, speaker, before if said else [])
    plain = _reworded(said, person)
    own_name = frozenset(terms(speaker))
    marked = [
        w for i, w in enumerate(words) if not w.islower() and (i or person or not w.isalpha())
    ]
    moved = _is_past(said) and not _is_past(plain)
    supplants = moved or bool(cues.PRESENT.search(clause)) or "new" in subject
    supplants = supplants or bool(re.search(rf"\b{_SHIFTED}\b.* to ", clause))
    changed = bool(cues.PRESENT.search(sentence) or cues.CHANGED.search(sentence))
    passing = not (supplants or changed) and cues.RELATIVE_TIME.search(clause)
    return Claim(
        subject=names,
        predicate=tuple(_normal(word) for word in plain.split() if word not in _SILENT),
        terms=frozenset(terms(clause)) - own_name,
        ended=_ended(plain) - own_name,
        about=frozenset(terms(" ".join(subject)) if said else ()) - own_name,
        specifics=frozenset(terms(" ".join(marked))) - own_name,
        person=person,
        definite=subject[:1] in (["The"], ["the"]) and "of" in subject,
        event=_is_past(plain) or bool(_PERFECT.match(plain)),
        outcome=_has_outcome(said),
        negated=bool(cues.NEGATED.search(plain)),
        supplants=supplants,
        changed=changed,
        added=bool(cues.ADDED.search(sentence)),
        passing=bool(passing),
        limited=any(cue.search(sentence) for cue in (cues.LIMITED, cues.UNSURE, cues.FORMER)),
    )


def _parts(words: list[str], speaker: str) -> tuple[list[str], str]:
    """The subject's words, and the predicate."""
    text = " ".join(words)
    for pattern, plain in _REFOCUS:
        text = pattern.sub(plain, text)
    words = text.split()
    verb = verb_position(words, speaker)
    if verb is None:
        return words, ""
    subject = words[:verb]
    if subject[-1:] == [speaker] and not {"and", "of"} & set(subject):
        subject = [speaker]  # What came before was a lead-in: "After the merger I work at ..."
    return subject, " ".join([words[verb].lower(), *words[verb + 1 :]])


def _subject(words: list[str], speaker: str, before: list[Claim]) -> tuple[tuple[str, ...], bool]:
    """The subject in plain form, and whether it is a name. One left out is the last one."""
    if not words or " ".join(words).lower() in PRONOUNS:
        if before and before[0].predicate:
            return before[0].subject, before[0].person
        return (tuple(speaker.lower().split()), True) if not words else ((), False)
    first = words[0].lower()
    if words[0] != speaker and (first in _SILENT or is_common_noun(stem(first))):
        words = [first, *words[1:]]  # Its capital only began the sentence.
    elif len(words) == 1:
        words = [first.capitalize()]  # A user's id, such as "ann".
    plain = [_normal(word).lower() for word in words if word not in _SILENT and word != "'s"]
    link = next((place for place, word in enumerate(plain) if word in ("of", "for")), None)
    if link is not None:  # "The deadline for the project" is "the project deadline".
        plain = plain[link + 1 :] + plain[:link]
    return tuple(plain), all(word[0].isupper() for word in words)


def _reworded(predicate: str, person: bool) -> str:
    plain = predicate
    for pattern, replacement in _OF_PEOPLE + ([] if person else _OF_THINGS):
        plain = pattern.sub(replacement, plain)
    is_arrival = _is_past(predicate) and plain.startswith(("live in", "work at"))
    return cues.DATED.sub("", plain).strip() if is_arrival else plain


def _normal(word: str) -> str:
    return _FORMS.get(word) or (stem(word) if word.isalpha() and word.islower() else word)


def _is_past(predicate: str) -> bool:
    verb = predicate.partition(" ")[0]
    irregular = stem(verb) in word_class("verbs") and not verb.startswith(stem(verb).rstrip("i"))
    return verb in ("was", "were", "had", "did") or verb.endswith("ed") or irregular


def _has_outcome(predicate: str) -> bool:
    """In "has been painting", the verb that counts is the last. "Was written" tells an origin."""
    verbs = re.match(r"((?:(?:ha[sd]|have|been|not|did) )*)(\w+)", predicate)
    verb = verbs[2] if verbs else ""
    if verb in ("was", "were", "had") or stem(verb) in word_class("activities"):
        return False
    return _is_past(verb) or bool(_PERFECT.match(predicate))


def _ended(predicate: str) -> frozenset[str]:
    match = cues.ENDED.search(predicate)
    if not match or cues.NEGATED.search(predicate[: match.start()]):
        return frozenset()
    return frozenset(terms(match[match.lastindex or 0]))
