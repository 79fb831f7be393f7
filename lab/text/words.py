"""Splits text into the words that keyword search uses, and estimates its size in tokens."""

import re
import unicodedata
from functools import lru_cache

import Stemmer

from lab.locks import thread_lock

# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul: spaces do not set their words apart.
UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3041-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff"
)
_INDIC = "\u0900-\u0963\u0966-\u0dff"  # Their vowel signs are marks, which \w leaves out.
_WORD = re.compile(rf"([{UNSPACED}]+)|((?:[^\W_{UNSPACED}]|[{_INDIC}])+)")
_ASCII_WORD = re.compile(r"[a-z0-9]+")
_ACCENTS = re.compile("[\u0300-\u036f]")
_TOKEN = re.compile(rf"[{UNSPACED}]|[^\W{UNSPACED}]{{1,8}}|[^\w\s]")

_LETTER = re.compile(r"[^\W\d_]")
_LAST_LATIN = "\u024f"
_IDENTIFIER_HINT = re.compile(r"[a-z][A-Z]|[A-Z][A-Z][a-z]{2}|#|\+\+")
_SIGNED_NAME = re.compile(r"\b([A-Za-z]+)(#(?![0-9])|\+\+)(?![A-Za-z#+])", re.ASCII)
_CAMEL_CASE = re.compile(r"\b(?=\w*?(?:[a-z][A-Z]|[A-Z][A-Z][a-z]{2}))\w+", re.ASCII)
_HUMP = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_LONGEST_IDENTIFIER = 80

_STOP_TEXT = """
a about after again all also am an and any are as at be because been before being both but by
can could d did didn do does doesn doing don during each for from had has have having he her here
hers herself him himself his how i if in into is isn it its itself just ll m me more most my
myself no nor not of on once only or other our ours out over re s she should so some such t than
that the their theirs them themselves then there these they this those through to too until up us
ve very was wasn we were what when where which while who whom whose why will with would you your
yours yourself
的 了 是 在 我 你 他 她 们 吗 呢 吧 啊 什 么 哪 谁 有 和 什么 怎么 哪里 哪儿 我们 我的
"""
STOP_WORDS = frozenset(_STOP_TEXT.split())
_SHARED_WITH_OTHERS = (
    "all also are been can don had has her here more most once over than too was will"
)
_ENGLISH = {word for word in STOP_WORDS if len(word) > 2}.difference(_SHARED_WITH_OTHERS.split())
_ENGLISH |= {"my", "it"}

# A stemmer cannot tell that "bought" is "buy". Each group's first word is the base form.
_IRREGULAR_TEXT = """
become became;begin began begun;break broke broken;bring brought;build built;buy bought;
catch caught;child children;choose chose chosen;come came;draw drew drawn;drink drank drunk;
drive drove driven;eat ate eaten;fall fell fallen;feed fed;feel felt;fight fought;find found;
fly flew flown;foot feet;forget forgot forgotten;get got gotten;give gave given;go went gone goes;
grow grew grown;hear heard;hold held;keep kept;know knew known;lead led;learn learnt;leave left;
lend lent;lose lost;make made;man men;mean meant;meet met;mouse mice;pay paid;ride rode ridden;
run ran;say said;see saw seen;seek sought;sell sold;send sent;shoot shot;sing sang sung;sit sat;
sleep slept;speak spoke spoken;spend spent;stand stood;steal stole stolen;swim swam swum;
take took taken;teach taught;tell told;think thought;throw threw thrown;tooth teeth;
understand understood;wake woke woken;wear wore worn;win won;woman women;write wrote written
"""
_BASE_FORMS = {
    form: base for base, *forms in map(str.split, _IRREGULAR_TEXT.split(";")) for form in forms
}
# The stemmer leaves these on many words. It turns a final "y" into "i".
_SUFFIXES = ("ship", "hood", "ian", "ist", "ism", "er", "or", "al", "ic", "i")
_SHORTEST_BASE = 5
_STEMMER = Stemmer.Stemmer("english", 0)
_STEMMER_LOCK = thread_lock()


def words(text: str) -> list[str]:
    """Gives lower-case words without accents. Unspaced scripts give characters and their pairs."""
    if text.isascii():
        return _ASCII_WORD.findall(text.lower())
    plain = _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold())
    found: list[str] = []
    for run, word in _WORD.findall(unicodedata.normalize("NFC", plain)):
        if word:
            found.append(word)
        else:
            found.extend(run)
            found.extend(run[i : i + 2] for i in range(len(run) - 1))
    return found


@lru_cache(maxsize=100_000)
def stem(word: str) -> str:
    """Gives the stem of a lower-case English word. Irregular forms get that of their base form."""
    with _STEMMER_LOCK:
        return str(_STEMMER.stemWord(_BASE_FORMS.get(word, word)))


def terms(text: str) -> list[str]:
    """Gives the stems of a text's words in order, without the stop words."""
    return [stem(word) for word in words(text) if word not in STOP_WORDS]


def related_forms(term: str) -> list[str]:
    """Gives stems that may differ from this one by a suffix alone: "citizen" for "citizenship"."""
    bases = [term.removesuffix(suffix) for suffix in _SUFFIXES if term.endswith(suffix)]
    longer = [term + suffix for suffix in _SUFFIXES] if len(term) >= _SHORTEST_BASE else []
    return [base for base in bases if len(base) >= _SHORTEST_BASE] + longer


def spelled_out(text: str) -> str:
    """Rewrites identifiers for keyword search, so that C, C++ and C# are three words.

    A name in camel case is followed by its parts, so that "null pointer" finds
    NullPointerException, and "github" still finds GitHub.
    """
    if not _IDENTIFIER_HINT.search(text):
        return text
    text = _SIGNED_NAME.sub(_signs_as_letters, text)
    return _CAMEL_CASE.sub(_with_parts, text)


def _signs_as_letters(name: re.Match[str]) -> str:
    word = name[1] + ("sharp" if name[2] == "#" else "plusplus")
    return word if len(name[1]) == 1 else f"{word} {name[1]}"


def _with_parts(name: re.Match[str]) -> str:
    is_name = len(name[0]) <= _LONGEST_IDENTIFIER  # A longer run is encoded data.
    return f"{name[0]} {_HUMP.sub(' ', name[0])}" if is_name else name[0]


def keywords(text: str) -> list[str]:
    """Gives the terms under which the keyword index knows a text."""
    return terms(spelled_out(text))


def foreign_share(text: str) -> float:
    """Gives the share of a text's letters that are not Latin."""
    letters = [] if text.isascii() else _LETTER.findall(text)
    return sum(letter > _LAST_LATIN for letter in letters) / max(len(letters), 1)


def is_english(text: str) -> bool:
    """Is true if a text is mostly in Latin letters, and has a common word of English alone."""
    return foreign_share(text) < 0.5 and not _ENGLISH.isdisjoint(words(text))


def count_tokens(text: str) -> int:
    """Estimates a text's tokens: one for each 8 letters of a word, sign or unspaced character.

    It is an estimate on purpose. A real tokenizer fits one model only, and its vocabulary must be
    downloaded or shipped. Compaction budgets are counted in these tokens, so another count would
    change which memories are kept.
    """
    return len(_TOKEN.findall(text))
