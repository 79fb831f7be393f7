"""The progress bar of a run."""

import sys
from typing import Self

from tqdm import tqdm

_FORMAT = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}<{remaining}"


class Progress:
    """Counts conversations, and moves with each step of one that runs in this process.

    It appears after a second, and only in a terminal or a notebook. It is plain text there too, as
    a widget would be left behind in the saved notebook.
    """

    def __init__(self, title: str, conversations: int, shown: bool) -> None:
        self._in_notebook = in_notebook = "ipykernel" in sys.modules
        watched = in_notebook or (sys.stderr is not None and sys.stderr.isatty())
        self._done = 0
        self._bar = tqdm(
            desc=title,
            file=sys.stdout if in_notebook else sys.stderr,  # A notebook shows stderr as an error.
            total=conversations,
            bar_format=_FORMAT,
            disable=not (shown and watched),
            delay=1,
            leave=False,
            miniters=0,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._bar.close()
        if self._in_notebook:
            sys.stdout.flush()  # Or the bar's last character would join the cell's own output.

    def within(self, share: float) -> None:
        """Shows that this share of the next conversation is done."""
        self._bar.update(self._done + share - self._bar.n)

    def update(self) -> None:
        """Shows that one more conversation is done."""
        self._done += 1
        self.within(0)
