"""Finding any of some phrases as whole words."""

import re


def any_of(phrases: str) -> re.Pattern[str]:
    """Matches a phrase in any case, but not inside a word: "now" is not found in "know".

    White space sets the phrases apart, and an underscore joins the words of one.
    """
    options = "|".join(re.escape(phrase).replace("_", r"\s+") for phrase in phrases.split())
    return re.compile(rf"(?<!\w)(?:{options})(?!\w)", re.IGNORECASE)
