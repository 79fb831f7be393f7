"""The memories that are made of a video, whichever of its sources they come from."""

from itertools import islice
from typing import Any, Literal, NamedTuple

from lab.errors import ModelError
from lab.records import Memory
from lab.video.spans import Span

Source = Literal["caption", "subtitles", "speech", "screen"]


class TimedMemories(NamedTuple):
    """The memories of a video, and the parts of it on which a model failed."""

    memories: list[Memory]
    failed: dict[Span, str]
    """The reason for each part."""

    def check(self) -> None:
        """Raises a `ModelError` if a model failed on any part."""
        if self.failed:
            spans = ", ".join(map(str, islice(self.failed, 10)))
            raise ModelError(
                f"{len(self.failed)} clip(s) could not be described: {spans}. The other "
                f"{len(self.memories)} are saved; run it again to retry only these. The first "
                f"failure: {next(iter(self.failed.values()))}"
            )


def timed_memory(source: Source, span: Span, text: str, **metadata: Any) -> Memory:
    """Makes the memory of what one source gives for a span. Its metadata names both."""
    span = Span(span.video, round(span.start, 3), round(span.end, 3))
    return Memory(
        text,
        id=str(span) if source in ("caption", "subtitles") else f"{source}:{span}",
        session=span.video,
        sources=(str(span),),
        metadata={**span._asdict(), "source": source, **metadata},
    )
