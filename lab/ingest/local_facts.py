"""Extraction by rule: the informative sentences of a message, made to stand alone."""

import re

from lab.ingest.third_person import third_person
from lab.text.sentences import chunks, sentences
from lab.text.words import STOP_WORDS, stem, words

ASSISTANT = "Assistant"
_REPLY_CHARS = 400
_SMALL_TALK_TEXT = """
absolutely agree ah alright amazing anything anytime appreciate assist awesome aw aww bet bye care
certainly cheers congrats congratulations cool course day definitely else evening exactly fantastic
feel fine free get glad go good goodbye great ha haha happy hear hello help hey hi hmm hope idea
indeed interesting keep kind know later let lol long look lot lovely luck mean meet mind morning
much need nice night nope note oh ok okay perfect please problem question really remember
right say see share soon sorry sound sure take talk thank thanks thing think time totally
try um understand want way welcome well whoa wonderful worry wow yay yeah yep yes yup
"""
_SMALL_TALK = frozenset(map(stem, _SMALL_TALK_TEXT.split()))
_CHINESE_SMALL_TALK = re.compile(r"[你您]好|谢谢你?|再见|好的|不客气|是的|没问题|[哈嗯哦啊呀]")
_ABOUT_THE_SPEAKER = re.compile(r"\b(?:i|my|we|our)\b|我", re.I)
_NEEDS_ITS_SPEAKER = re.compile(r"\b(?:[Ww]e|[Oo]urs?|us|[Yy]ou|[Yy]our|[Yy]ours)\b|我们|你")
_REFERS_BACK = re.compile(r"(?:It|Its|He|She|They|His|Her|Their|That|Those|But)\b|[他她它]")
_SELF_REPORT = re.compile(r"I(?:['’]m| am| feel| need| want) (?!sorry|glad|sure)(?:(?!you)[^?])+")
_YES_OR_NO = re.compile(r"(?:yes|yeah|yep|no|nope|never)\b(?! problem| worries| way)", re.I)


def local_facts(text: str, speaker: str, after: str = "") -> list[str]:
    """What `speaker` said in `text`. `after` is the message that it answers, if any."""
    said = sentences(text)
    facts: list[str] = []
    if question := _answered_question(said, after):
        facts.append(f'Asked "{question}", {speaker} said: {said.pop(0)}')
    follows_a_fact = bool(facts)
    for sentence in said:
        informative = _is_informative(sentence) or bool(_SELF_REPORT.fullmatch(sentence))
        if informative and follows_a_fact and _REFERS_BACK.match(sentence):
            facts[-1] += " " + third_person(sentence, speaker)
        elif informative:
            facts.append(_standing_alone(sentence, speaker))
        follows_a_fact = informative
    return facts


def reply_facts(text: str) -> list[str]:
    """An assistant's advice is no list of facts about it, so its sentences stay together."""
    kept = " ".join(sentence for sentence in sentences(text) if _is_informative(sentence))
    return [f"{ASSISTANT}: {chunk}" for chunk in chunks(kept, _REPLY_CHARS) if chunk]


def _content(sentence: str) -> list[str]:
    found = words(_CHINESE_SMALL_TALK.sub(" ", sentence))
    return [word for word in found if word not in STOP_WORDS and stem(word) not in _SMALL_TALK]


def _is_question(sentence: str) -> bool:
    return sentence.rstrip("!").endswith(("?", "？"))


def _is_informative(sentence: str) -> bool:
    """A question counts only if it tells something: "What suits my vegan sister's party?"."""
    content = _content(sentence)
    if _is_question(sentence):
        return len(content) >= 3 and bool(_ABOUT_THE_SPEAKER.search(sentence))
    is_greeting = len(content) == 1 and re.search(rf"\w,? {content[0].title()}!$", sentence)
    return bool(content) and not (is_greeting and not _ABOUT_THE_SPEAKER.search(sentence))


def _answered_question(said: list[str], after: str) -> str:
    """The question before a bare answer such as "Rex." or "No.", which says nothing alone."""
    question = "".join(sentences(after)[-1:])
    if not (said and _is_question(question) and _content(question)) or _is_question(said[0]):
        return ""
    is_bare = len(words(said[0])) <= 4 and not _ABOUT_THE_SPEAKER.search(said[0])
    return question if is_bare and (_is_informative(said[0]) or _YES_OR_NO.match(said[0])) else ""


def _standing_alone(sentence: str, speaker: str) -> str:
    fact = third_person(sentence, speaker)
    needs_speaker = speaker not in fact and _NEEDS_ITS_SPEAKER.search(fact)
    return f"{speaker}: {fact}" if needs_speaker else fact
