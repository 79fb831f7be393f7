"""The format of `NAME_vdb.json`, the file of a video's captions and vectors."""

from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from pydantic import BaseModel, ValidationError

from lab.engine.video.library import DescribedVideo, span_of
from lab.errors import InputError
from lab.records import Memory
from lab.video.spans import Span


class VdbClip(BaseModel):
    """One clip, under TeleMem's field names."""

    time_start_secs: float
    time_end_secs: float
    caption: str
    vector: list[float]
    source: str = ""
    """Where the text comes from. It is empty in the files of the first release."""


class VdbFile(BaseModel):
    """All that `search_mm` reads of a video, apart from its frames."""

    format: Literal[1]
    video_length: float
    encoder: str
    subject_registry: dict[str, Any]
    failed: list[tuple[float, float]]
    data: list[VdbClip]
    lacks: list[str] = []

    @classmethod
    def read(cls, path: Path) -> Self:
        """Reads the file at `path`. Raises InputError if it is not in this format."""
        try:
            return cls.model_validate_json(path.read_bytes())
        except ValidationError:
            raise InputError(
                f"{path} is damaged, or was written by another program or version. "
                "Remove it and call add_mm on its video again."
            ) from None

    @classmethod
    def from_video(cls, video: DescribedVideo) -> Self:
        """Gives the file's content for a described video."""
        spans = map(span_of, video.clips)
        vectors = video.vectors.astype(float).round(6).tolist()
        return cls(
            format=1,
            video_length=video.duration,
            encoder=video.encoder,
            subject_registry=dict(video.subjects),
            failed=[(span.start, span.end) for span in video.failed],
            lacks=list(video.lacks),
            data=[
                VdbClip(
                    time_start_secs=span.start,
                    time_end_secs=span.end,
                    caption=clip.text,
                    vector=vector,
                    source=clip.metadata.get("source", ""),
                )
                for clip, span, vector in zip(video.clips, spans, vectors, strict=True)
            ],
        )

    def to_video(self, name: str, frames: Path) -> DescribedVideo:
        """Gives the video that this file describes, called `name` and with frames in `frames`."""
        spans = (Span(name, clip.time_start_secs, clip.time_end_secs) for clip in self.data)
        return DescribedVideo(
            name=name,
            duration=self.video_length,
            clips=[
                Memory(
                    clip.caption,
                    session=name,
                    sources=(str(span),),
                    metadata={"source": clip.source},
                )
                for clip, span in zip(self.data, spans, strict=True)
            ],
            vectors=np.array([clip.vector for clip in self.data]),
            encoder=self.encoder,
            subjects=self.subject_registry,
            failed=[Span(name, *times) for times in self.failed],
            frames=frames,
            lacks=self.lacks,
        )

    def captions(self) -> dict[str, Any]:
        """Gives the content of `captions.json`: each caption under its times, then the subjects."""
        texts: dict[str, list[str]] = {}
        for clip in sorted(self.data, key=lambda clip: clip.time_start_secs):
            times = f"{clip.time_start_secs:.10g}_{clip.time_end_secs:.10g}"
            texts.setdefault(times, []).append(clip.caption)
        by_time = {times: {"caption": "\n".join(own)} for times, own in texts.items()}
        return {**by_time, "subject_registry": self.subject_registry}
