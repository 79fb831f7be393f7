import os
import threading
import time
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from lab.errors import InputError
from lab.video.decoding import container
from lab.video.decoding.reader import Video
from lab.video.sampling.samplers import FixedRateSampler
from tests.video.making import colour_of, encode, number_of, numbered, solid, stripes

readers = pytest.mark.parametrize("reader", ["pyav", "decord"])
FAST_START = {"movflags": "faststart"}
KINDS = {
    "h264.mp4": {"g": 25},
    "open-gop.mp4": {"x264-params": "open-gop=1:keyint=20:b-adapt=0:scenecut=0"},
    "fragmented.mp4": {"g": 25, "muxer": {"movflags": "frag_keyframe+empty_moov"}},
    "hevc.mov": {
        "codec": "libx265",
        "x265-params": "keyint=20:log-level=none",
        "preset": "ultrafast",
    },
    "h264.mkv": {"g": 25},
    "h264.ts": {"g": 25},
    "h264.flv": {"g": 25},
    "h264.avi": {"g": 25},
    "raw.h264": {"g": 25},
    "mpeg4.avi": {"codec": "mpeg4", "bf": 2},
    "mjpeg.avi": {"codec": "mjpeg"},
    "vp8.webm": {"codec": "libvpx", "g": 25},
    "vp9.webm": {"codec": "libvpx-vp9", "g": 25, "cpu-used": 8},
    "moving.gif": {"codec": "gif"},
}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kinds")
    return {name: encode(folder / name, numbered(90), **how) for name, how in KINDS.items()}


@readers
@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_file_gives_the_frames_asked_for(files, kind, reader):
    video = Video(files[kind], reader=reader)
    wanted = [0, 1, 7, 18, 19, 20, 38, 59, 61, 88, 89]
    frames = list(video.frames_at(number / 10 + 0.01 for number in wanted))
    assert [number_of(frame.image) for frame in frames] == wanted
    assert [frame.time for frame in frames] == pytest.approx([n / 10 for n in wanted], abs=1e-3)
    assert video.duration == pytest.approx(9, abs=0.01)


@given(st.sampled_from(list(KINDS)), st.lists(st.integers(0, 89), max_size=6))
def test_skipping_never_changes_a_frame(files, kind, numbers):
    video = Video(files[kind])
    every = list(video.read(range(90)))
    assert list(video.read(numbers)) == [every[number] for number in sorted(set(numbers))]


def test_only_what_a_frame_depends_on_is_decoded(files):
    video = Video(files["h264.mp4"])
    list(video.read(video.index.keys))
    assert video.decoded == len(video.index.keys) > 1


@readers
def test_a_vp8_webm_gives_the_right_frames(tmp_path, reader):
    path = stripes(tmp_path / "rgb.webm", 20, "red", "green", "blue", codec="libvpx")
    frames = Video(path, reader=reader).frames_at([10, 30, 50])
    assert [(t, colour_of(image)) for t, image in frames] == [
        (10, "red"),
        (30, "green"),
        (50, "blue"),
    ]


def test_decord_is_used_only_where_it_is_right(files):
    assert Video(files["h264.mp4"], reader="decord").reader == "decord"
    assert Video(files["vp8.webm"], reader="decord").reader == "pyav"


@readers
@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
def test_a_variable_frame_rate_keeps_true_times(tmp_path, reader, suffix):
    times = [0, 0.1, 0.15, 2, 2.04, 2.5, 7, 7.1]
    video = Video(encode(tmp_path / f"v.{suffix}", numbered(8), times=times), reader=reader)
    frames = video.frames_at([0.12, 1.9, 6.9, 7.05])
    assert [(t, number_of(image)) for t, image in frames] == [(0.1, 1), (0.15, 2), (2.5, 5), (7, 6)]


def remux(source, target, shift=0, rotation=0):
    with av.open(str(source)) as old, av.open(str(target), "w") as new:
        stream = new.add_stream_from_template(old.streams.video[0])
        if rotation:
            stream.set_display_rotation(rotation)
        for packet in (packet for packet in old.demux(video=0) if packet.size):
            ticks = round(shift / packet.time_base)
            packet.pts, packet.dts, packet.stream = packet.pts + ticks, packet.dts + ticks, stream
            new.mux(packet)
    return target


@readers
@pytest.mark.parametrize(("degrees", "top"), [(90, "blue"), (-90, "red")])
def test_a_phone_video_comes_upright(tmp_path, reader, degrees, top):
    if not hasattr(av.video.stream.VideoStream, "set_display_rotation"):
        pytest.skip("this PyAV cannot write a rotation")
    lying = encode(tmp_path / "lying.mp4", [np.hstack([solid("red"), solid("blue")])] * 3)
    video = Video(remux(lying, tmp_path / "phone.mp4", rotation=degrees), size=64, reader=reader)
    (frame,) = video.frames_at([0])
    assert frame.image.size == (24, 64)
    assert colour_of(frame.image.crop((0, 0, 24, 30))) == top


@readers
def test_frames_that_an_edit_list_hides_stay_hidden(files, tmp_path, reader):
    video = Video(remux(files["h264.mp4"], tmp_path / "cut.mp4", shift=-1.2), reader=reader)
    assert [(t, number_of(image)) for t, image in video.frames_at([0, 3])] == [(0, 12), (3, 42)]


def test_wide_pixels_are_made_square(tmp_path):
    def widen(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(2)

    (frame,) = Video(encode(tmp_path / "dv.mp4", [solid("red")], setup=widen)).frames_at([0])
    assert frame.image.size == (128, 48)


def test_a_name_with_a_colon_is_a_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert Video(stripes(Path("take:1 #2 100%d é.mp4"), 1, "red")).duration == 1


def with_sound(path, video_seconds):
    with av.open(str(path), "w") as out:
        sound = out.add_stream("aac" if path.suffix != ".wav" else "pcm_s16le", 8000, layout="mono")
        if video_seconds:
            stream = out.add_stream("libx264", 5, width=64, height=48)
            for _ in range(5 * video_seconds):
                out.mux(stream.encode(av.VideoFrame.from_ndarray(solid("red"), format="rgb24")))
            out.mux(stream.encode(None))
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 40000), np.int16), layout="mono")
        silence.rate, silence.pts = 8000, 0
        out.mux([*sound.encode(silence), *sound.encode(None)])
    return path


@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
def test_sound_that_outlasts_the_picture_is_no_truncation(tmp_path, suffix):
    assert Video(with_sound(tmp_path / f"v.{suffix}", 2)).duration == pytest.approx(2, abs=0.2)


@pytest.mark.parametrize("name", ["a.m4a", "a.wav", "a.mp4"])
def test_audio_only_is_refused(tmp_path, name):
    with pytest.raises(InputError, match="audio only"):
        Video(with_sound(tmp_path / name, 0))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("empty.mp4", b""),
        ("notes.txt", b"Some notes about a video.\n" * 200),
        ("page.mp4", b"<html>Not found</html>"),
        ("noise.webm", np.random.default_rng(0).bytes(50_000)),
        ("list.ffconcat", b"ffconcat version 1.0\nfile real.mp4\n"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_no_video_is_refused_by_name(tmp_path, name, content):
    stripes(tmp_path / "real.mp4", 1, "red")
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name} is (empty|not a video)"):
        Video(tmp_path / name)


def test_a_picture_a_pipe_and_a_missing_file_are_refused(tmp_path):
    Image.new("RGB", (64, 64)).save(tmp_path / "photo.png")
    os.mkfifo(tmp_path / "pipe.mp4")
    for name in ("photo.png", "pipe.mp4"):
        with pytest.raises(InputError, match=name):
            Video(tmp_path / name)
    with pytest.raises(FileNotFoundError, match=r"gone\.mp4"):
        Video(tmp_path / "gone.mp4")


@readers
@pytest.mark.parametrize(
    ("name", "how"),
    [("a.mp4", {"muxer": FAST_START}), ("b.mp4", {}), ("c.avi", {"codec": "mjpeg"}), ("d.mkv", {})],
)
def test_a_header_of_90_frames_over_60_is_an_error(tmp_path, name, how, reader):
    path = encode(tmp_path / name, numbered(90), 30, **how)
    with av.open(str(path)) as whole:
        cut = [packet.pos for packet in whole.demux(video=0)][60]
    os.truncate(path, cut)
    with pytest.raises(InputError, match="truncated"):
        Video(path, reader=reader)


@readers
@pytest.mark.parametrize("wiped", [slice(60, None), slice(30, 50)])
def test_frames_that_do_not_decode_are_an_error(tmp_path, wiped, reader):
    path = encode(tmp_path / "v.mp4", numbered(90), muxer=FAST_START, g=25)
    data = bytearray(path.read_bytes())
    with av.open(str(path)) as whole:
        for packet in [packet for packet in whole.demux(video=0) if packet.size][wiped]:
            data[packet.pos : packet.pos + packet.size] = bytes(packet.size)
    path.write_bytes(data)
    with pytest.raises(InputError, match="damaged"):
        list(FixedRateSampler().sample(Video(path, reader=reader)))


@given(st.sampled_from(["h264.mkv", "h264.mp4", "vp8.webm", "h264.ts", "mpeg4.avi"]), st.data())
def test_a_damaged_file_gives_frames_or_our_error(files, kind, data):
    content = bytearray(files[kind].read_bytes())
    at = data.draw(st.integers(0, len(content) - 1))
    content[at : at + 200] = data.draw(st.binary(min_size=200, max_size=200))
    path = files[kind].with_stem("damaged")
    path.write_bytes(content)
    try:
        times = [sample.time for sample in FixedRateSampler().sample(Video(path))]
    except InputError as error:
        assert path.name in str(error)
    else:
        assert times == sorted(set(times)) != []


def test_frames_over_the_limit_are_refused(files, monkeypatch):
    monkeypatch.setattr(container, "MAX_PIXELS", 1000)
    with pytest.raises(InputError, match="over the limit of 1,000"):
        Video(files["h264.mp4"])


def test_timestamps_that_claim_years_are_refused(tmp_path):
    path = encode(tmp_path / "v.mkv", numbered(2), times=[0, 1e6], bf=0)
    with pytest.raises(InputError, match="over the limit of 259,200"):
        Video(path)


def test_a_time_outside_the_video_is_refused(files):
    for outside in (-1, 9.5, float("nan")):
        with pytest.raises(InputError, match=r"from 0 to 9\.0 s"):
            Video(files["h264.mp4"]).frames_at([outside])


@readers
def test_an_idle_reader_does_not_grow(tmp_path, reader):
    memory = Path("/proc/self/statm")
    if not memory.exists():
        pytest.skip("needs Linux")
    path = encode(tmp_path / "v.mp4", [solid("red", 640, 360)] * 300, preset="ultrafast")
    frames = Video(path, reader=reader).read([0, 1, 299])
    next(frames)
    pages, threads = int(memory.read_text().split()[1]), threading.active_count()
    time.sleep(0.5)
    assert (int(memory.read_text().split()[1]) - pages) * os.sysconf("SC_PAGE_SIZE") < 10e6
    assert threading.active_count() == threads


@pytest.mark.real_data
@pytest.mark.parametrize(
    "name", ["tears-of-steel-battle.webm", "bottle-detection.mp4", "frog.webm"]
)
def test_real_clips_match_a_plain_decode(name):
    path = Path(os.environ["LAB_DATA"], "videos", name)
    ours = dict(Video(path, size=2000).frames_at(np.arange(0, 8, 0.7)))
    with av.open(str(path)) as plain:
        for frame in plain.decode(video=0):
            time = round(frame.time - plain.start_time / 1e6, 6)
            if (image := ours.pop(time, None)) is not None:
                picture = frame.to_ndarray(format="rgb24", width=image.width).astype(int)
                assert np.abs(np.asarray(image) - picture).mean() < 1.5
            if time > 8:
                break
    assert not ours


@pytest.mark.parametrize("reader", ["pyav", "decord"])
@pytest.mark.parametrize("name", ["live.mp4", "live.mkv", "live.ts"])
def test_a_stream_that_renews_its_picture_gradually(tmp_path, name, reader):
    options = {"x264-params": "intra-refresh=1:bframes=0:keyint=20:scenecut=0"}
    video = Video(encode(tmp_path / name, numbered(120), **options), reader=reader)
    for wanted in ([61], [0, 20, 21, 39, 100, 119]):
        assert [number_of(frame.image) for frame in video.read(wanted)] == wanted
