"""Writing pictures as an H.264 video, to make examples and benchmarks."""

from collections.abc import Iterable
from pathlib import Path

import av
from PIL import Image

from lab.files import replacing


def write_video(path: Path, images: Iterable[Image.Image], fps: int, **options: str) -> Path:
    """An MP4 of the images, which share one even size. `options` go to x264."""
    with replacing(path) as draft, av.open(str(draft), "w", format="mp4") as container:
        stream = container.add_stream("libx264", fps, {"preset": "veryfast", **options})
        stream.codec_context.thread_count = 1  # The same bytes on every machine.
        for number, image in enumerate(images):
            if not number:
                stream.width, stream.height = image.size
            container.mux(stream.encode(av.VideoFrame.from_image(image)))
        container.mux(stream.encode(None))
    return path
