"""The default sampler, which spends a budget of frames where the picture changes."""

import logging
import math
from collections.abc import Iterator
from tempfile import TemporaryFile
from typing import IO

import numpy as np
from pydantic import Field

from lab.video.decoding.reader import Video
from lab.video.pictures import distance, to_jpeg
from lab.video.sampling.activity import worth_decoding
from lab.video.sampling.candidates import Candidate, candidates
from lab.video.sampling.samplers import Sample, Sampler, at_rate
from lab.video.sampling.thinning import thin

PROBES_PER_SECOND = 2

log = logging.getLogger(__name__)


class AdaptiveSampler(Sampler):
    """Decodes where packet sizes hint at change, and keeps the frames that differ most."""

    per_minute: float = Field(default=12, gt=0)
    """The most frames for each minute, or for all of a shorter video. A still video uses fewer,
    and a warning is logged for one that needs more."""
    effort: float = Field(default=0.2, gt=0, le=1)
    """The share of a long video that is decoded, if its packets show where to look."""

    def sample(self, video: Video) -> Iterator[Sample]:
        numbers = worth_decoding(video, at_rate(video, PROBES_PER_SECOND), self.effort)
        minutes = max(1, video.duration / 60)
        budget = max(1, int(self.per_minute * minutes))
        with TemporaryFile() as file:
            spool = _Spool(file)
            for candidate in candidates(video.read(numbers)):
                spool.add(candidate)
            found = len(spool.times)
            if found > budget:
                log.warning(
                    "%s has %d differing frames, and a budget of %g a minute keeps %d of them. "
                    "Adaptive(per_minute=%d) would keep them all.",
                    *(video.path.name, found, self.per_minute, budget),
                    math.floor(found / minutes) + 1,
                )
            for place, start in thin(np.array(spool.times), video.duration, spool.distance, budget):
                yield Sample(spool.times[place], start, spool.jpeg(place))


class _Spool:
    """Keeps the candidate frames in a temporary file until all of them are known."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._sketch_bytes = 0
        self._places: list[tuple[int, int]] = []
        self._least_distances: list[float] = []
        self.times: list[float] = []

    def add(self, candidate: Candidate) -> None:
        jpeg = to_jpeg(candidate.frame.image)
        self.times.append(candidate.frame.time)
        self._least_distances.append(candidate.least_distance)
        self._places.append((self._file.tell(), len(jpeg)))
        self._sketch_bytes = self._file.write(candidate.sketch.tobytes())
        self._file.write(jpeg)

    def distance(self, one: int, other: int) -> float:
        first, last = sorted((one, other))
        least = max(self._least_distances[first + 1 : last + 1])
        return max(distance(self._sketch(one), self._sketch(other)), least)

    def jpeg(self, place: int) -> bytes:
        offset, size = self._places[place]
        self._file.seek(offset + self._sketch_bytes)
        return self._file.read(size)

    def _sketch(self, place: int) -> np.ndarray:
        self._file.seek(self._places[place][0])
        return np.frombuffer(self._file.read(self._sketch_bytes), np.uint8).reshape(3, -1)
