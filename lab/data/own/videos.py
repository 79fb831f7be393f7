"""A user's videos and audio files, and evidence that is a span: `<video_id>#t=<start>,<end>`."""

import re
from collections.abc import Collection
from pathlib import Path

from lab.data.builder import DatasetBuilder
from lab.data.own.cells import as_text
from lab.data.own.table_files import Layout, RawTable
from lab.data.own.turns import SHARED_SYNONYMS, by_conversation, fill_ids
from lab.data.schema import VIDEOS, Row
from lab.errors import InputError
from lab.files import file_checksum

LAYOUT = Layout(
    "videos",
    "path",
    list(VIDEOS),
    SHARED_SYNONYMS
    | dict.fromkeys(("file", "video", "audio"), "path")
    | {"id": "video_id", "subtitle": "subtitles"},
)
_VIDEO_SUFFIXES = "3gp avi flv m2ts m4v mkv mov mp4 mpeg mpg mts mxf ogv ts webm wmv"
_AUDIO_SUFFIXES = "aac ac3 aif aiff amr caf flac m4a m4b mka mp3 oga ogg opus wav weba wma"
_SPAN = "#t="
_SECONDS = re.compile(
    r"(?:(?:(\d{1,4}):)?(\d{1,4}):)?(\d{1,9}(?:\.\d*|,\d+)?(?:[eE][+-]?0?\d)?) ?s?"
)


def is_recording(path: Path) -> bool:
    """Tells by its name whether a file is a video or an audio file."""
    suffixes = f"{_VIDEO_SUFFIXES} {_AUDIO_SUFFIXES}".split()
    return path.suffix[1:].lower() in suffixes and path.is_file()


def read(path: Path) -> dict[str, list[Row]]:
    """Reads one video or audio file as a dataset."""
    return {"videos": [{"path": str(path.absolute())}]}


def add_videos(builder: DatasetBuilder, table: RawTable, folder: Path) -> None:
    """Adds videos whose paths are relative to `folder`. Subtitles default to a file beside each."""
    for name, rows in by_conversation(table.rows).items():
        videos = [_video(name, row, folder) for row in rows]
        fill_ids(videos, "video_id")
        builder.videos += videos
    files = (video[column] for video in builder.videos for column in ("path", "subtitles"))
    builder.files += [file_checksum(Path(file)) for file in files if file]


def video_of(cited: str) -> str | None:
    video_id, mark, _ = cited.rpartition(_SPAN)
    return video_id if mark else None


def cited_spans(row: Row, evidence: list[str], videos: Collection[str]) -> list[str]:
    """Rewrites the spans in evidence in seconds, and adds the span of the start and end cells."""
    spans = []
    for cited in evidence:
        video_id, mark, times = cited.rpartition(_SPAN)
        start, _, end = times.partition(",")
        spans.append(_span(video_id, start or "0", end, row["where"]) if mark else cited)
    if "start" in row or "end" in row:
        video_id = as_text(row.get("video_id"))
        if not video_id and len(videos) > 1:
            raise InputError(f"{row['where']}: start and end need a video_id. Fill it in.")
        start, end = as_text(row.get("start")), as_text(row.get("end"))
        spans.append(_span(video_id or min(videos), start, end, row["where"]))
    return spans


def _video(conversation_id: str, row: Row, folder: Path) -> Row:
    path = _file(row, "path", folder)
    beside = (path.with_suffix(suffix) for suffix in (".srt", ".vtt"))
    subtitles = _file(row, "subtitles", folder) if "subtitles" in row else None
    return {
        "conversation_id": conversation_id,
        "video_id": as_text(row.get("video_id")) or path.stem,
        "path": str(path),
        "subtitles": str(subtitles or next(filter(Path.is_file, beside), "")),
        "where": row["where"],
    }


def _file(row: Row, column: str, folder: Path) -> Path:
    given = as_text(row.get(column))
    path = (folder / Path(given.replace("\\", "/")).expanduser()).absolute()
    if not path.is_file():
        raise InputError(
            f"{row['where']}: {column} {given!r} is not a file. Write it relative to {folder}."
        )
    return path


def _span(video_id: str, start: str, end: str, where: str) -> str:
    first, last = _seconds(start, where), _seconds(end, where)
    if last <= first:
        raise InputError(f"{where}: the span ends at {end}, not after its start at {start}.")
    return f"{video_id}{_SPAN}{first:.12g},{last:.12g}"


def _seconds(text: str, where: str) -> float:
    match = _SECONDS.fullmatch(text.strip())
    if not match or re.fullmatch(r"[1-9]\d{0,2},\d{3}", text):  # 1,250 may be 1250 or 1.25.
        raise InputError(
            f"{where}: {text!r} is not a clear time in a video. A span needs a start and an end, "
            "in seconds (75.5) or as 1:15.5."
        )
    hours, minutes, seconds = (float(part.replace(",", ".")) for part in match.groups("0"))
    return round(hours * 3600 + minutes * 60 + seconds, 3)
