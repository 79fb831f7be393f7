"""Small recordings for tests: tones that stand for words, synthetic speech, and slides."""

import wave
from fractions import Fraction
from functools import cache
from io import BytesIO

import av
import numpy as np
from matplotlib.font_manager import findfont
from PIL import Image, ImageDraw, ImageFont
from scipy.signal import resample_poly

RATE = 16_000
TONES = {"Kettle": 400, "Harbour": 800, "Violin": 1600}
_VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"


def tone(word, seconds=2, rate=RATE):
    times = np.arange(round(seconds * rate)) / rate
    return (0.3 * np.sin(2 * np.pi * TONES[word] * times)).astype(np.float32)


def laid_out(seconds, sounds, rate=RATE):
    """Gives silence with each of `sounds` at the time that is its key."""
    track = np.zeros(round(seconds * rate), np.float32)
    for time, sound in sounds.items():
        start = round(time * rate)
        track[start : start + len(sound)] += sound
    return track


def heard_tones(request):
    """A scripted speech model: each run of a tone is one segment, "The <word> is here."."""
    with wave.open(BytesIO(request.body["file"])) as file:
        assert file.getparams()[:3] == (1, 2, RATE)
        sound = np.frombuffer(file.readframes(file.getnframes()), np.int16) / 32768
    segments, step = [], RATE // 10
    for start in range(0, len(sound) - step, step):
        part = sound[start : start + step]
        pitch = np.abs(np.fft.rfft(part)).argmax() * 10
        if part.std() > 0.1:
            text = f" The {min(TONES, key=lambda word: abs(TONES[word] - pitch)).lower()} is here."
            if not segments or (segments[-1]["text"], segments[-1]["end"]) != (text, start / RATE):
                segments.append({"start": start / RATE, "text": text})
            segments[-1]["end"] = (start + step) / RATE
    return {"text": "".join(segment["text"] for segment in segments), "segments": segments}


@cache
def _voice():
    from huggingface_hub import hf_hub_download
    from piper import PiperVoice

    model, config = (hf_hub_download("rhasspy/piper-voices", _VOICE + end) for end in ("", ".json"))
    return PiperVoice.load(model, config)


@cache
def spoken(text):
    """Gives the text in a synthetic voice, which sounds the same each time."""
    from piper import SynthesisConfig

    chunks = list(_voice().synthesize(text, SynthesisConfig(noise_scale=0, noise_w_scale=0)))
    sound = np.concatenate([chunk.audio_float_array for chunk in chunks])
    return (0.5 * resample_poly(sound, RATE, chunks[0].sample_rate)).astype(np.float32)


def slide(*lines, terminal=""):
    """Draws a 720p slide in 32 px type, whose first line is larger, above a 14 px terminal."""
    image = Image.new("RGB", (1280, 720), "white")
    draw = ImageDraw.Draw(image)
    for number, line in enumerate(lines):
        font = ImageFont.truetype(findfont("DejaVu Sans"), 32 if number else 48)
        draw.text((80, 60 + 90 * number), line, "black", font)
    draw.rectangle((0, 600, 1280, 720), "black")
    draw.text(
        (20, 640), terminal, "lightgrey", ImageFont.truetype(findfont("DejaVu Sans Mono"), 14)
    )
    return np.asarray(image)


def record(path, sound, pictures=(), codec=None, rate=RATE, layout="mono", played_at=lambda t: t):
    """Writes the sound, with one picture a second. `played_at` moves the sound's timestamps."""
    with av.open(f"file:{path}", "w") as container:
        video = container.add_stream("libx264", 1, {"preset": "veryfast"}) if pictures else None
        audio = container.add_stream(codec or container.default_audio_codec, rate, layout=layout)
        for picture in pictures:
            if not video.codec_context.is_open:
                video.height, video.width = picture.shape[:2]
            container.mux(video.encode(av.VideoFrame.from_ndarray(picture, format="rgb24")))
        for start in range(0, len(sound), 1024):
            frame = av.AudioFrame.from_ndarray(sound[None, start : start + 1024], "flt", "mono")
            frame.rate, frame.time_base = rate, Fraction(1, rate)
            frame.pts = round(played_at(start / rate) * rate)
            container.mux(audio.encode(frame))
        for stream in filter(None, (video, audio)):
            container.mux(stream.encode(None))
    return path
