import numpy as np
import pytest

from lab.errors import InputError
from lab.video.decoding.sound import Tracks, duration_of, read_sound, tracks_of
from tests.video.making import solid, stripes
from tests.video.recordings import RATE, laid_out, record, tone


def loud_times(path):
    sound = np.concatenate(list(read_sound(path, RATE)))
    return np.flatnonzero(np.abs(sound) > 0.1) / RATE


@pytest.mark.parametrize(
    ("name", "codec", "rate", "layout"),
    [
        ("a.wav", "pcm_s16le", 8000, "mono"),
        ("a.mp3", "libmp3lame", 44100, "stereo"),
        ("a.m4a", "aac", 44100, "5.1"),
        ("a.opus", "libopus", 48000, "stereo"),
        ("a.flac", "flac", 96000, "stereo"),
        ("a.aiff", "pcm_s16be", 22050, "mono"),
        ("a.ts", "aac", 48000, "stereo"),
    ],
)
def test_audio_files_are_read_at_their_own_times(tmp_path, name, codec, rate, layout):
    sound = laid_out(3, {1: tone("Kettle", 1, rate)}, rate)
    path = record(tmp_path / name, sound, codec=codec, rate=rate, layout=layout)
    assert tracks_of(path) == Tracks(pictures=False, sound=True)
    assert duration_of(path) == pytest.approx(3, abs=0.1)
    assert loud_times(path)[[0, -1]] == pytest.approx([1, 2], abs=0.06)


def test_a_late_start_and_a_gap_are_silence(tmp_path):
    path = record(
        tmp_path / "call.mkv",
        tone("Kettle", 2),
        [solid("red")] * 10,
        "pcm_s16le",
        played_at=lambda time: time + (3 if time < 1 else 7),
    )
    times = loud_times(path)
    assert tracks_of(path) == Tracks(pictures=True, sound=True)
    assert times[[0, -1]] == pytest.approx([3, 9], abs=0.05)
    assert np.diff(times).max() == pytest.approx(4, abs=0.05)


def test_joined_recordings_of_different_formats_are_read_through(tmp_path):
    parts = [
        record(tmp_path / f"{rate}.mp3", tone("Kettle", 2, rate), rate=rate, layout=layout)
        for rate, layout in ((22050, "mono"), (44100, "stereo"))
    ]
    (joined := tmp_path / "joined.mp3").write_bytes(b"".join(part.read_bytes() for part in parts))
    assert loud_times(joined)[-1] == pytest.approx(4, abs=0.3)


@pytest.mark.parametrize("name", ["cut.flac", "cut.mka", "cut.m4a"])
def test_a_truncated_audio_file_is_refused(tmp_path, name):
    path = record(tmp_path / name, tone("Kettle", 20), codec="aac" if "m4a" in name else "flac")
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(InputError, match="truncated"):
        duration_of(path)


def test_sound_that_does_not_decode_is_an_error_and_not_silence(tmp_path):
    noise = np.random.default_rng(0).normal(0, 0.1, 20 * RATE).astype(np.float32)
    path = record(tmp_path / "a.m4a", noise, codec="aac")
    content = bytearray(path.read_bytes())
    quarter = len(content) // 4
    content[quarter : 2 * quarter] = bytes(quarter)
    path.write_bytes(content)
    with pytest.raises(InputError, match="damaged"):
        loud_times(path)


def test_what_has_no_sound_is_named(tmp_path):
    silent = stripes(tmp_path / "silent.mp4", 1, "red")
    assert tracks_of(silent) == Tracks(pictures=True, sound=False)
    (text := tmp_path / "notes.mp3").write_text("These are notes.")
    with pytest.raises(InputError, match="not a video or audio file"):
        tracks_of(text)
