"""A reader's options: its keyword-only parameters."""

import inspect
import json
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from lab.errors import InputError, unknown


def check_options(reader: Callable[..., object], options: Mapping[str, Any]) -> None:
    parameters = inspect.signature(reader).parameters
    valid = [name for name, option in parameters.items() if option.kind is option.KEYWORD_ONLY]
    for name, value in options.items():
        if name not in valid:
            raise unknown("option", name, valid)
        kind = parameters[name].annotation
        if kind in (bool, bool | None) and not isinstance(value, kind):
            raise InputError(f"The option {name} is {value!r}. Set it to true or false.")


def parse_options(pairs: Iterable[str] | None) -> dict[str, Any]:
    """Options from a command line, such as "dayfirst=true", "size=6k" or "categories=1,2"."""
    options = {}
    for pair in pairs or ():
        name, equals, text = (part.strip() for part in pair.partition("="))
        if not equals:
            raise InputError(f"The option {pair!r} has no value. Write it as NAME=VALUE.")
        options[name] = json.loads(text.lower()) if text.lower() in ("true", "false") else text
    return options


def several(value: Iterable[object] | str | int) -> list[str]:
    """An option that takes one value, a list, or values between commas."""
    values = str(value).strip("[]").split(",") if isinstance(value, str | int) else value
    return list(dict.fromkeys(str(item).strip() for item in values))
