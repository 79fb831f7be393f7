"""Where a named model comes from, as far as that can change while its name stays the same."""

import os
from collections.abc import Callable
from functools import cache, wraps
from pathlib import Path
from typing import TypeVar

from lab.files import folder_state
from lab.models.costs import loading
from lab.models.remote.endpoint import address

T = TypeVar("T")


def model_source(name: str | Path) -> str:
    """Gives the server of a hosted encoder, the state of a model's folder, or else ""."""
    if str(name).startswith("openai:"):
        return address(None) or ""
    folder = os.path.expanduser(str(name).removeprefix("st:"))  # noqa: PTH111
    return folder_state(Path(folder)) if os.path.isdir(folder) else ""  # noqa: PTH112


def loaded_once(load: Callable[..., T]) -> Callable[..., T]:
    """Keeps the model that `load` gives for a name, until the files in its folder change."""

    @cache
    def kept(names: tuple[str, ...], _sources: tuple[str, ...]) -> T:
        with loading():
            return load(*names)

    return wraps(load)(lambda *names: kept(names, tuple(map(model_source, names))))
