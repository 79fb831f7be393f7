"""The errors that lab raises on purpose. Each message gives the value, the cause and the fix."""

from collections.abc import Iterable
from difflib import get_close_matches


class LabError(Exception):
    """Base of every error that the command line prints without a traceback."""


class InputError(LabError, ValueError):
    """A value, file or setting that cannot be used. Nothing was changed."""


class ModelError(LabError, RuntimeError):
    """An encoder, language model or vision model failed, or its reply was unusable."""


class StoreError(LabError, RuntimeError):
    """The store cannot be opened or written. What it already held is intact."""


class ConflictError(StoreError):
    """A change was planned on memories that another writer has since retired."""


class MissingExtraError(LabError, ImportError):
    """An optional dependency is not installed."""

    def __init__(self, feature: str, extra: str) -> None:
        super().__init__(feature, extra)

    def __str__(self) -> str:
        feature, extra = self.args
        return (
            f"{feature} needs the '{extra}' extra. "
            f'In your clone of memory-lab, run: pip install ".[{extra}]"'
        )


def unknown(kind: str, name: object, valid: Iterable[str]) -> InputError:
    """The error for a name that is not among the valid ones, with the nearest of them."""
    names = {option.lower(): option for option in valid}
    nearest = get_close_matches(str(name).lower()[:200], names, n=1, cutoff=0.5)
    hint = f" Did you mean {names[nearest[0]]!r}?" if nearest else ""
    choices = ", ".join(list(names.values())[:40]) or "none"
    return InputError(f"Unknown {kind} {name!r}.{hint} Choose from: {choices}.")


def unwritable(folder: object, cause: OSError) -> StoreError:
    """The error for a folder in which a store or a log cannot keep its files."""
    return StoreError(
        f"Cannot write in the folder {folder}: {cause.strerror}. A store needs that even to be "
        "searched. Make the folder writable, or name another one in the config or in LAB_HOME."
    )
