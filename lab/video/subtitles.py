"""Reads SRT, WebVTT and a video's own track. A cue that cannot be read is named in an error.

The libraries do not keep that promise. Given a broken timing line, pysubs2 adds the cue's text to
the cue before, and webvtt-py drops the cue. srt reports it, but does not read WebVTT.
"""

import html
import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import av
from av.stream import Disposition
from av.subtitles.subtitle import AssSubtitle

from lab.errors import InputError
from lab.limits import check_limit
from lab.video.decoding.container import opened_file

MAX_BYTES = 50_000_000

_TIME = r"(?:(\d{1,4}):)?(\d{1,3}):([0-5]?\d)(?:[.,](\d{1,6}))?"
_TIMING = re.compile(rf"{_TIME}\s*-->\s*{_TIME}(?:\s.*)?")
_BARE = r"(?:0|[1-9]\d{0,2})"
_UNPADDED_TIMING = re.compile(r" *--> *".join([rf"{_BARE}:{_BARE}:{_BARE}\.({_BARE})"] * 2))
_NEAR_TIMING = re.compile(r"(?:[-\d:.,]\S{0,20} ?-->|\d+:\d\d[\d:.,]{0,12} ?[-–—]+ ?>)")
_VOICE = re.compile(r"<v(?:\.[\w.-]{1,80})?\s([^<>]{1,200})>")
_MARKUP = re.compile(
    r"</?(?:[biusvc]|font|lang|ruby|rt|span)(?:[\s.][^<>]{0,200})?>"
    r"|<[\d:.]{5,16}>|\{\\[^{}]{0,200}\}",
    re.IGNORECASE,
)
_BREAK = re.compile(r"<br ?/?>|\\N")
_ASIDE = re.compile(r"(?:NOTE|STYLE|REGION)(?:\s|$)")
_ADJOINING_SECONDS = 0.05
_Lines = tuple[float, float, list[str]]
"""A cue's start, end and lines."""


class Cue(NamedTuple):
    """One subtitle, with its start and end in seconds."""

    start: float
    end: float
    text: str


def read_subtitles(path: str | Path) -> list[Cue]:
    """Gives the cues in order of time, as plain text. A WebVTT voice becomes a "Name: " prefix."""
    file = Path(path).expanduser()
    if not file.is_file():
        raise FileNotFoundError(f"The subtitles {file} do not exist.")
    check_limit(f"The size of {file} in bytes", file.stat().st_size, MAX_BYTES, "Split it.")
    try:
        lines = file.read_text(encoding="utf-8-sig").split("\n")
    except UnicodeDecodeError as error:
        raise InputError(f"{file} is not UTF-8 text ({error.reason}). Save it as UTF-8.") from None
    is_vtt = lines[0].startswith("WEBVTT")
    cues = list(_without_rolled_lines(list(_cues(lines, is_vtt, file))))
    if not cues and not is_vtt:
        raise InputError(
            f"{file} holds no subtitles. Give SRT or WebVTT, in which each text follows a line "
            "such as '00:00:01,000 --> 00:00:03,500'."
        )
    return sorted(cues)


def read_track(video: str | Path) -> list[Cue]:
    """Gives the cues of the text subtitles inside a video, or none if it has no such track.

    Of several tracks, it reads the default one, or else the first. One that is only for foreign
    dialogue ("forced") comes last.
    """
    with opened_file(Path(video).expanduser()) as container:
        streams = container.streams.subtitles
        tracks = [track for track in streams if track.codec_context and track.codec.text_sub]
        if not tracks:
            return []
        track = min(
            tracks,
            key=lambda track: (
                bool(track.disposition & Disposition.forced),
                not track.disposition & Disposition.default,
            ),
        )
        origin, cues = (container.start_time or 0) / av.time_base, []
        for packet in container.demux(track):
            if not packet.size or packet.pts is None:
                continue
            unit = float(packet.time_base or 0)
            start = round(max(packet.pts * unit - origin, 0), 3)
            shown = (part for part in packet.decode() if isinstance(part, AssSubtitle))
            text = b"\n".join(part.dialogue for part in shown).decode(errors="replace")
            lines = [line for line in map(_plain, text.splitlines()) if line]
            cues.append((start, round(start + (packet.duration or 0) * unit, 3), lines))
    return sorted(_without_rolled_lines(cues))


def _cues(lines: list[str], is_vtt: bool, file: Path) -> Iterator[_Lines]:
    heads = [n for n, line in enumerate(lines) if _NEAR_TIMING.match(line.strip())]
    digits = 3 if _counts_milliseconds([lines[head].strip() for head in heads]) else 1
    for head, following in zip(heads, [*heads[1:], len(lines)], strict=False):
        match = _TIMING.fullmatch(lines[head].strip())
        times = [match.groups()[:4], match.groups()[4:]] if match else []
        start, end = [_seconds(digits, *time) for time in times] or (1, 0)
        if end < start:
            raise InputError(
                f"{file}, line {head + 1}: {lines[head][:80]!r} is not a start and a later end. "
                "Write it like '00:00:01,000 --> 00:00:03,500'."
            )
        body = lines[head + 1 : following]
        if following < len(lines):
            body = _without_label(body, is_vtt)
        yield start, end, [text for text in map(_plain, _spoken(body, is_vtt)) if text]


def _counts_milliseconds(timings: list[str]) -> bool:
    """Tells whether no field is padded, as in Teams's transcripts, where 0:0:7.90 is 7.090 s."""
    found = [_UNPADDED_TIMING.fullmatch(timing) for timing in timings]
    fractions = (fraction for timing in filter(None, found) for fraction in timing.groups())
    return all(found) and any(len(f) == 3 or f[1:] == "0" for f in fractions)


def _without_label(body: list[str], is_vtt: bool) -> list[str]:
    """Removes the next cue's number or name from the lines between two timings."""
    filled = [number for number, line in enumerate(body) if line.strip()]
    if not filled:
        return []
    last = filled[-1]
    is_number, adjoins = body[last].strip(" \t\ufeff").isdigit(), last == len(body) - 1
    set_apart = last > 0 and not body[last - 1].strip()
    double_spaced = is_number and set_apart and len(filled) > 1 and not is_vtt
    is_label = double_spaced or (adjoins and (is_number or (is_vtt and set_apart)))
    return body[:last] if is_label else body


def _spoken(body: list[str], is_vtt: bool) -> Iterator[str]:
    for number, line in enumerate(body):
        if is_vtt and number and not body[number - 1].strip() and _ASIDE.match(line):
            return
        yield line


def _seconds(digits: int, hours: str | None, minutes: str, seconds: str, part: str | None) -> float:
    fraction = (part or "").zfill(digits)
    return int(hours or 0) * 3600 + int(minutes) * 60 + float(f"{seconds}.{fraction}")


def _plain(line: str) -> str:
    text = _MARKUP.sub("", _BREAK.sub(" ", _VOICE.sub(r"\1: ", line)))
    return " ".join(html.unescape(text).split())


def _without_rolled_lines(cues: list[_Lines]) -> Iterator[Cue]:
    """Drops the lines that scrolling captions repeat from the cue before.

    They scroll if many cues begin with such lines, and go on. Otherwise a repeat was said twice.
    """
    rolled = [0, *(_repeated_lines(*pair) for pair in pairwise(cues))]
    counted = list(zip(cues, rolled, strict=False))
    goes_on = any(0 < count < len(lines) for (_, _, lines), count in counted)
    scrolls = goes_on and 4 * sum(map(bool, rolled)) >= len(cues)
    for (start, end, lines), count in counted:
        if text := " ".join(lines[count if scrolls else 0 :]):
            yield Cue(start, end, text)


def _repeated_lines(before: _Lines, cue: _Lines) -> int:
    if abs(cue[0] - before[1]) > _ADJOINING_SECONDS:
        return 0
    return next(
        (
            count
            for count in (3, 2, 1)
            if before[2][-count:] == cue[2][:count] and count <= len(cue[2])
        ),
        0,
    )
