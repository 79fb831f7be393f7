"""Small videos for tests, in which a frame's colour tells its time."""

from fractions import Fraction
from io import BytesIO

import av
import numpy as np
from PIL import Image

from lab.models import ocr, vision
from lab.models.speech import whisper
from lab.video.pictures import to_jpeg
from lab.video.sampling.samplers import Sample

COLOURS = {"red": (220, 20, 20), "green": (20, 220, 20), "blue": (20, 20, 220), "grey": (99,) * 3}


def without_extras(monkeypatch):
    for model in (vision, whisper, ocr):
        monkeypatch.setattr(model, "is_installed", lambda: False)


def encode(
    path, pictures, fps=10, codec="libx264", *, times=None, muxer=None, setup=None, **options
):
    """`times` gives each picture's own time. `setup` may change the stream before it opens."""
    with av.open(f"file:{path}", "w", options=muxer or {}) as container:
        stream = container.add_stream(codec, fps, {k: str(v) for k, v in options.items()})
        stream.pix_fmt = {"mjpeg": "yuvj420p", "gif": "rgb8"}.get(codec, "yuv420p")
        if times is not None:
            stream.codec_context.time_base = Fraction(1, 1000)
        for number, picture in enumerate(pictures):
            if not number:
                stream.height, stream.width = picture.shape[:2]
                if setup:
                    setup(stream)
            frame = av.VideoFrame.from_ndarray(picture, format="rgb24")
            if times is not None:
                frame.pts, frame.time_base = round(times[number] * 1000), Fraction(1, 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path


def solid(colour, width=64, height=48):
    return np.full((height, width, 3), COLOURS[colour], np.uint8)


def stripes(path, seconds, *colours, fps=5, **options):
    pictures = [solid(colour) for colour in colours for _ in range(seconds * fps)]
    return encode(path, pictures, fps, **options)


def numbered(count):
    """Pictures that show their number in eight bits, over a drifting texture."""
    texture = (
        np.random.default_rng(0).integers(0, 255, (8, 16, 3), np.uint8).repeat(4, 0).repeat(8, 1)
    )
    for number in range(count):
        bits = np.repeat([255 * (number >> bit & 1) for bit in range(8)], 16).astype(np.uint8)
        yield np.vstack(
            [np.broadcast_to(bits[None, :, None], (32, 128, 3)), np.roll(texture, number, 1)]
        )


def number_of(image):
    return sum((image.getpixel((16 * bit + 8, 16))[1] > 128) << bit for bit in range(8))


def colour_of(image):
    image = Image.open(BytesIO(image)) if isinstance(image, bytes) else image
    mean = np.asarray(image).mean(axis=(0, 1))
    return min(COLOURS, key=lambda name: np.abs(mean - COLOURS[name]).sum())


def sample(colour, time, start=None):
    return Sample(time, time if start is None else start, to_jpeg(Image.fromarray(solid(colour))))


def colour_captions(request):
    """A scripted vision model that names the colours of the frames it was sent."""
    from base64 import b64decode

    seen = dict.fromkeys(colour_of(b64decode(url.partition(",")[2])) for url in request.images)
    subjects = {
        f"s{n}": {"name": f"{name} wall", "appearance": [name]} for n, name in enumerate(seen)
    }
    return {"clip_description": f"A {' and '.join(seen)} wall.", "subject_registry": subjects}
