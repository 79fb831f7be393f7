"""Shows the frames that a sampler chose and the moments that a search found."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from io import BytesIO
from textwrap import fill, shorten

import pandas as pd
from PIL import Image

from lab.errors import InputError
from lab.report.plots.style import Plot, colour, figure, styled
from lab.video.decoding.reader import Video
from lab.video.pictures import data_uri, spread, to_jpeg
from lab.video.spans import clock_time, parse_span, spans_in

THUMBNAIL = 160


def thumbnails(videos: pd.DataFrame, spans: Iterable[str]) -> dict[str, str]:
    """Maps each span to its middle frame, as a data URI. Unreadable spans are left out."""
    return {
        span: data_uri(to_jpeg(image)) for span, image in _middle_frames(videos, spans, THUMBNAIL)
    }


def _middle_frames(
    videos: pd.DataFrame, sources: Iterable[str], size: int
) -> Iterator[tuple[str, Image.Image]]:
    spans = {source: span for source in sources if (span := parse_span(source))}
    for video_id, path in zip(videos["video_id"], videos["path"], strict=True):
        own = {source: span.middle for source, span in spans.items() if span.video == video_id}
        if not own:
            continue
        with suppress(OSError, InputError):  # The video may have moved since the run.
            video = Video(path, size)
            own = {source: time for source, time in own.items() if time <= video.duration}
            numbers = video.showing(own.values()).tolist()
            frames = dict(zip(sorted(set(numbers)), video.read(numbers), strict=False))
            for source, number in zip(own, numbers, strict=True):
                if number in frames:
                    yield source, frames[number].image


def contact_sheet(frames: pd.DataFrame, columns: int = 8, most: int = 48) -> Plot:
    """Shows sampled frames in a grid, each with its time.

    Args:
        frames: The table that a sampler returns.
        columns: How many frames stand in a row.
        most: How many frames to show. From a longer table, they are picked evenly.
    """
    rows = spread(list(zip(frames["time"], frames["jpeg"], strict=True)), most)
    return _sheet([(clock_time(time), Image.open(BytesIO(jpeg))) for time, jpeg in rows], columns)


def moments(videos: pd.DataFrame, memories: pd.DataFrame, columns: int = 4) -> Plot:
    """Shows memories of a video in a grid, each with its middle frame and its text.

    Args:
        videos: A dataset's `videos` table.
        memories: A table with `sources` and `text`, such as a question's hits.
        columns: How many memories stand in a row.
    """
    cited = [
        (str(span), f"{clock_time(span.start)} to {clock_time(span.end)}", text)
        for sources, text in zip(memories["sources"], memories["text"], strict=True)
        for span in spans_in(sources)[:1]
    ]
    images = dict(_middle_frames(videos, [source for source, _, _ in cited], 2 * THUMBNAIL))
    width = 136 // columns
    tiles = [
        (f"{when}\n{fill(shorten(text, 2 * width - 8, placeholder='…'), width)}", images[source])
        for source, when, text in cited
        if source in images
    ]
    return _sheet(tiles, columns, label_lines=3)


@styled
def timeline(samples: Mapping[str, pd.DataFrame], evidence: Iterable[str] = ()) -> Plot:
    """Draws a row for each sampler, with a tick at the time of each frame that it chose.

    Args:
        samples: A mapping from a sampler's name to its `frames` table, all of one video.
        evidence: Spans such as "street#t=4,6", which are shaded.
    """
    fig = figure(6.75, 0.7 + 0.3 * len(samples))
    ax = fig.subplots()
    for span in set(spans_in(evidence)):
        ax.axvspan(span.start, span.end, color="0.85", linewidth=0)
    for row, frames in enumerate(samples.values()):
        ax.vlines(frames["time"], row - 0.3, row + 0.3, color=colour(row), linewidth=1)
    names = [f"{name} ({len(frames)})" for name, frames in samples.items()]
    ax.set_yticks(range(len(names)), names)
    ax.set(xlabel="seconds", ylim=(len(names) - 0.5, -0.5), title="Sampled frames")
    return fig


@styled
def _sheet(tiles: list[tuple[str, Image.Image]], columns: int, label_lines: int = 1) -> Plot:
    if not tiles:
        raise InputError("There is no frame to show. Check the table, and that its videos exist.")

    rows, first = -(-len(tiles) // columns), tiles[0][1]
    height = 6.75 / columns * first.height / first.width + 0.115 * label_lines + 0.05
    fig = figure(6.75, rows * height)
    for place, (label, image) in enumerate(tiles):
        ax = fig.add_subplot(rows, columns, place + 1)
        ax.imshow(image)
        ax.set_title(label, fontsize=5.5, pad=2)
        ax.set_axis_off()
    return fig
