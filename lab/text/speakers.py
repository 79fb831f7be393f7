"""Who says "I" in a message: its speaker, a leading "Name: ", or the user whose message it is."""

import re

ASSISTANT_ROLES = ("assistant", "ai", "bot", "system", "tool")
ROLES = frozenset(["user", *ASSISTANT_ROLES])

# An id in ASCII may be long. Any other word is short, or a Chinese sentence would pass for a name.
_FIRST_WORD = r"[A-Za-z_][A-Za-z0-9_.'-]*|[^\W\d_][\w.'-]{0,24}"
_PREFIX = re.compile(rf"((?:{_FIRST_WORD})(?: [\w.'-]{{1,24}}){{0,2}})(?:: |：)")
_NAME = re.compile(r"[^\W\d_]{2,24}(?:[ '-][^\W\d_]{1,24}){0,2}")
_GREETING = re.compile(
    r"\W{0,3}(?i:hi|hey|hello|dear|thanks|thank you|good (?:morning|evening|night))"
    r"(?: there)?[,!]? ([A-Z][a-z]{1,23})(?=[,.!?]|$)"
)
_PLACEHOLDERS = ROLES | {"anonymous", "default", "demo", "events", "guest", "main", "test"}


def split_name_prefix(text: str, speaker: str = "") -> tuple[str, str]:
    """Splits "Ann: Hello" into the name and the rest. The name is "" if there is no such prefix.

    Args:
        text: A message.
        speaker: Who is known to have said it. Then only this name is a prefix, whatever its form.
            Without it, any name of up to three words is.
    """
    if not speaker:
        match = _PREFIX.match(text)
        return (match[1], text[match.end() :].lstrip(" ")) if match else ("", text)
    if text.startswith(f"{speaker}:"):
        return speaker, text[len(speaker) + 1 :].lstrip(" ")
    return "", text


def greeted(text: str) -> str:
    """Gives the name by which a message opens, as "Kate" in "Hi Kate!", or else ""."""
    match = _GREETING.match(text)
    return match[1] if match else ""


def author(speaker: str, role: str, user_id: str) -> str:
    """Gives the speaker's name, or for a user's unnamed message the user's id if it is a name.

    An id such as "Ann" is one. A number, a UUID or an address is not, and gives "".
    """
    if speaker or role.lower() not in ("", "user", "human"):
        return speaker
    return user_id if _NAME.fullmatch(user_id) and user_id.lower() not in _PLACEHOLDERS else ""
