"""Turns clips into memories. Descriptions are saved as they arrive, so that work can resume."""

import hashlib
import math
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from lab.errors import ModelError
from lab.files import replacing
from lab.models import costs
from lab.records import Memory
from lab.video.captioners import Captioner, Description
from lab.video.clips import Clip
from lab.video.spans import Span

TRIES = 3
GIVE_UP = 6
"""After so many clips in a row have failed, the model is taken to be down."""
_FORMAT = 1


class CaptionedClips(NamedTuple):
    """A memory for each clip that was described, and the clips that failed."""

    memories: list[Memory]
    failed: dict[Span, str]
    """The clips that have no description, with the reason."""

    def check(self) -> None:
        """Raises a `ModelError` if any clip could not be described."""
        if self.failed:
            spans = ", ".join(map(str, islice(self.failed, 10)))
            raise ModelError(
                f"{len(self.failed)} clip(s) could not be described: {spans}. The other "
                f"{len(self.memories)} are saved; run it again to retry only these. The first "
                f"failure: {next(iter(self.failed.values()))}"
            )


def clip_memory(video_id: str, clip: Clip, description: Description | None = None) -> Memory:
    span = Span(video_id, round(clip.start, 3), round(clip.end, 3))
    metadata: dict[str, object] = span._asdict()
    text = clip.transcript
    if description:
        text = description.text + (f"\nSubtitles: {text}" if text else "")
        metadata["pictures"] = [hashlib.sha256(f.jpeg).hexdigest()[:12] for f in clip.frames]
        metadata["subjects"] = [subject.model_dump() for subject in description.subjects]
    return Memory(text, id=str(span), session=video_id, sources=(str(span),), metadata=metadata)


def caption_clips(
    video_id: str,
    clips: Iterable[Clip],
    captioner: Captioner,
    cache: Path | None,
    other_caches: Sequence[Path] = (),
) -> CaptionedClips:
    """Describes each clip. Those with the same pictures and words share one description.

    Descriptions are saved in the folder `cache`. Those in `other_caches` are copied into it.
    """
    describer = _ClipDescriber(captioner, cache, other_caches)
    result = CaptionedClips([], {})
    with ThreadPoolExecutor(captioner.workers) as pool:
        for batch in _batches(clips, 4 * captioner.workers):
            requests = [describer.requests(clip) for clip in batch]
            todo = {key: part for parts in requests for key, part in parts.items()}
            with costs.paused():
                described = pool.map(costs.for_threads(describer.describe), todo, todo.values())
                found = dict(zip(todo, described, strict=True))
            for keys, clip in zip(requests, batch, strict=True):
                if isinstance(outcome := _joined([found[key] for key in keys]), ModelError):
                    result.failed[Span(video_id, clip.start, clip.end)] = str(outcome)
                else:
                    result.memories.append(clip_memory(video_id, clip, outcome))
    return result


def _joined(outcomes: list[Description | ModelError]) -> Description | ModelError:
    parts = []
    for outcome in outcomes:
        if isinstance(outcome, ModelError):
            return outcome
        parts.append(outcome)
    return Description(
        text=" ".join(dict.fromkeys(part.text for part in parts)),
        subjects=[subject for part in parts for subject in part.subjects],
    )


def _batches(clips: Iterable[Clip], size: int) -> Iterator[list[Clip]]:
    stream = iter(clips)
    while batch := list(islice(stream, size)):
        yield batch


class _PricedDescription(Description):
    """A description as it is saved. The first release saved none of what it cost."""

    price: costs.Price | None = None


def _saved(cache: Path | None, key: str) -> _PricedDescription | None:
    """Gives None if the description is missing or damaged, so that it is asked for again."""
    if cache:
        with suppress(OSError, ValueError):
            return _PricedDescription.model_validate_json((cache / f"{key}.json").read_bytes())
    return None


class _ClipDescriber:
    def __init__(self, captioner: Captioner, cache: Path | None, others: Sequence[Path]) -> None:
        self._captioner = captioner
        self._cache = cache
        self._others = others
        self._known: dict[str, _PricedDescription] = {}
        self._failures: list[ModelError] = []

    def requests(self, clip: Clip) -> dict[str, Clip]:
        """Gives the clip, or each of its frames, under the cache key of its description."""
        singly = (clip._replace(frames=(frame,)) for frame in clip.frames)
        parts = singly if self._captioner.frame_by_frame else [clip]
        return {self._key(part): part for part in parts}

    def _key(self, clip: Clip) -> str:
        digest = hashlib.sha256(repr((_FORMAT, self._captioner.request(clip))).encode())
        for frame in clip.frames:
            digest.update(frame.jpeg)
        return digest.hexdigest()[:32]

    def describe(self, key: str, clip: Clip) -> Description | ModelError:
        outcome = self._described(key, clip)
        if isinstance(outcome, Description):
            costs.charge({key: outcome.price or costs.Price(float("nan"), calls=1)})
        return outcome

    def _described(self, key: str, clip: Clip) -> _PricedDescription | ModelError:
        if known := self._known.get(key) or _saved(self._cache, key):
            self._known[key] = known
            return known
        copies = filter(None, (_saved(cache, key) for cache in self._others))
        outcome = next(copies, None) or self._ask(clip)
        if isinstance(outcome, Description):
            self._known[key] = outcome
            if self._cache:
                with replacing(self._cache / f"{key}.json") as draft:
                    draft.write_text(outcome.model_dump_json(), encoding="utf-8")
        return outcome

    def _ask(self, clip: Clip) -> _PricedDescription | ModelError:
        failures = self._failures
        if len(failures) >= GIVE_UP:
            return failures[-1]
        for _ in range(TRIES):
            try:
                with costs.metered(costs.WRITING) as bill:
                    description = self._captioner.describe(clip)
            except ModelError as error:
                failure = error
            else:
                self._failures = []
                price = bill.totals()[costs.WRITING]
                known = price if math.isfinite(price.seconds) else None
                return _PricedDescription(**dict(description), price=known)
        self._failures.append(failure)
        return failure
