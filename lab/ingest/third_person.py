"""Says who "I" is: "I keep my bees" becomes "Ann keeps Ann's bees". English and Chinese."""

import re

_ADVERB = (
    r"(?:also|always|never|often|sometimes|just|still|now|already|even|ever|only|once|first|then"
    r"|almost|seldom|rather|kinda|kind of|sort of|no longer|(?!(?:app|re|rep|supp|f)ly\b)\w+ly)"
)
# Words after "I" that take no -s: modals, and irregular past forms.
_UNCHANGED_TEXT = """
can cannot could may might must shall should will would gotta wanna gonna too and or was were had
did ate became began bent bet bit blew bought broke brought built burnt came caught chose cut dealt
drank dreamt drew drove dug fed fell felt fled flew forgave forgot fought found froze gave got grew
heard held hid hit hung hurt kept knew learnt led left lent let lit lost made meant met paid put
quit ran rang read rode rose said sang sank sat saw sent set shook shot shut slept slid sold sought
spent split spoke spread stole stood struck stuck swam swore taught thought threw told took tore
understood went woke won wore wrote
"""
_UNCHANGED = frozenset(_UNCHANGED_TEXT.split())
_PREFIX = re.compile("^(?:re|over|under|mis|with|out)")
_IRREGULAR = {"am": "is", "have": "has", "are": "are", "don't": "doesn't", "haven't": "hasn't"}
_CONTRACTED = {"m": " is", "ve": " has", "ll": " will", "d": " would"}
_NOT_A_NUMERAL = "".join(
    rf"(?<!\b{noun} )" for noun in ("War", "Part", "Type", "Phase", "Act", "Level", "Volume")
)
_FIRST_PERSON = re.compile(
    r'(?P<quoted>"[^"]{0,1000}"|“[^“”]{0,1000}”|`[^`]{0,1000}`)'
    r"|(?<![\w./@-])(?:"
    r"(?P<had>[Ii]['’]d(?= (?:never |already |just )?(?:been|better|had|\w+[^e\W]ed)\b))"
    r"|[Ii]['’](?P<contracted>m|ve|ll|d)\b"
    rf"|{_NOT_A_NUMERAL}[Ii](?P<adverbs>(?: {_ADVERB}){{0,3}}) (?P<verb>[a-z]+(?:['’]t)?)\b"
    r"|(?P<owner>[Mm]y|(?<!\bthe )(?<!\ba )(?<!\bcoal )(?<!\bgold )mine)(?![\w/@-]|\.\w)"
    r"|(?:[Mm]e|(?P<self>myself))(?![\w/@-]|\.\w)"
    r")|(?<![自忘])我(?![们們国國])"
)


def third_person(text: str, name: str) -> str:
    """Quoted words are someone else's, and stay."""

    def rewrite(match: re.Match[str]) -> str:
        if match["quoted"]:
            return match[0]
        if match["self"]:
            return "themself"
        if match["had"]:
            return f"{name} had"
        if match["contracted"]:
            return name + _CONTRACTED[match["contracted"]]
        if match["verb"]:
            return f"{name}{match['adverbs']} {_agreeing(match['verb'])}"
        return f"{name}'s" if match["owner"] else name

    return _FIRST_PERSON.sub(rewrite, text)


def _agreeing(verb: str) -> str:
    plain = verb.replace("’", "'")
    if plain in _IRREGULAR:
        return _IRREGULAR[plain]
    is_past = (plain.endswith("ed") and not plain.endswith("eed")) or plain in ("agreed", "freed")
    if is_past or "'" in plain or {plain, _PREFIX.sub("", plain)} & _UNCHANGED:
        return verb
    if re.search("[^aeiou]y$", verb):
        return verb[:-1] + "ies"
    return verb + ("es" if verb.endswith(("s", "sh", "ch", "x", "z", "o")) else "s")
