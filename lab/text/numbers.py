"""Small whole numbers as people write them: "3", "21st", "twenty-one", "third" or "十一"."""

_ONES = """one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen
sixteen seventeen eighteen nineteen"""
_NTH_ONES = """first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth
thirteenth fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth"""
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_NTH_TENS = _TENS.replace("ty", "tieth")
_HAN = "一二三四五六七八九"
_VALUES = {word: n for text in (_ONES, _NTH_ONES) for n, word in enumerate(text.split(), 1)}
_VALUES |= {word: 10 * n for text in (_TENS, _NTH_TENS) for n, word in enumerate(text.split(), 2)}
_VALUES |= {digit: n for n, digit in enumerate(_HAN, 1)} | {"两": 2}


def _spelled(ones: str, tens: str) -> str:
    compound = f"(?:{'|'.join(_TENS.split())})[ -](?:{'|'.join(ones.split()[:9])})"
    return "|".join([compound, *tens.split(), *reversed(ones.split())])


SPELLED_ORDINAL = f"(?:{_spelled(_NTH_ONES, _NTH_TENS)})"
ORDINAL = f"(?:[0-9]{{1,3}}(?:st|nd|rd|th)|{SPELLED_ORDINAL})"
CARDINAL = f"(?:[0-9]{{1,3}}|{_spelled(_ONES, _TENS)})"
CHINESE = f"(?:[0-9]{{1,3}}|[{_HAN}]?十[{_HAN}]?|[{_HAN}两])"


def number(text: str) -> int:
    """Gives the value of a text that one of this module's patterns matched."""
    if text[0].isdigit():
        return int(text.lower().rstrip("stndrh"))
    if "十" in text:
        tens, _, ones = text.partition("十")
        return 10 * _VALUES.get(tens, 1) + _VALUES.get(ones, 0)
    return sum(_VALUES[word] for word in text.lower().replace("-", " ").split())
