"""What the adaptive sampler notices on still screens and under shake."""

import re

import numpy as np
import pytest

from lab.video.clips import make_clips
from lab.video.decoding.reader import Video
from lab.video.sampling.adaptive import AdaptiveSampler
from lab.video.sampling.samplers import FixedRateSampler
from tests.video.making import encode, stripes
from tests.video.scenes import screen, shaken, slide, terminal

PRICES = (30, 38, 39, 80, 36, 35)
EVENTS = [21.3, 64, 110.6, 149.2, 201.9, 243.4, 290.1, 338.7]


def recorded(tmp_path, pictures, fps=2, **options):
    return Video(encode(tmp_path / "v.mp4", pictures, fps, **{"preset": "veryfast", **options}))


def starts(video, **settings):
    return [sample.start for sample in AdaptiveSampler(**settings).sample(video)]


def held(states, frames):
    return (state for state in states for _ in range(frames))


@pytest.mark.parametrize(
    "states",
    [
        lambda: map(slide, PRICES),
        lambda: map(terminal, (8, 0, 6, 8, 9, 3)),
        pytest.param(lambda: (slide(p, ink="silver") for p in PRICES), marks=pytest.mark.slow),
        pytest.param(
            lambda: (slide(30, ink=ink) for ink in ["red", "green", "blue"] * 2),
            marks=pytest.mark.slow,
        ),
        pytest.param(
            lambda: (screen([f"step {n}" for n in range(k, k + 30)]) for k in range(6)),
            marks=pytest.mark.slow,
        ),
    ],
    ids=["a price", "a digit", "faint ink", "a colour", "scrolling"],
)
def test_each_state_of_a_screen_gets_a_frame_and_a_caption_of_its_own(tmp_path, states):
    video = recorded(tmp_path, held(states(), 5), g=7, crf=20)  # Key frames fall within the states.
    for sampler in (AdaptiveSampler(), FixedRateSampler(fps=0.8)):
        clips = make_clips(sampler.sample(video), video.duration, [])
        assert [clip.frames[0].time for clip in clips] == [0, 2.5, 5, 7.5, 10, 12.5]


def test_a_blinking_cursor_is_no_change_and_hides_none_beside_it(tmp_path):
    def pictures():
        for number, picture in enumerate(
            held((screen([f"n = {n}"], shape=(640, 360)) for n in "147"), 10)
        ):
            blinking = picture.copy()
            blinking[40:56, 83:85] = 255 * (number % 2)
            yield blinking

    # Nothing follows the last frame, so what it shows may be there to stay.
    assert starts(recorded(tmp_path, pictures())) == [0, 5, 10, 14.5]


def test_a_speakers_inset_does_not_crowd_out_the_slides(tmp_path):
    slides = held((slide(price, size=16, shape=(640, 360)) for price in PRICES), 20)
    insets = shaken(60, [], fps=2, width=128)

    def pictures():
        for picture, inset in zip(slides, insets, strict=True):
            yield np.vstack([picture[:-72], np.hstack([picture[-72:, :-128], inset])])

    found = starts(recorded(tmp_path, pictures()))
    assert len(found) == 12 and set(found) >= {0, 10, 20, 30, 40, 50}


def test_every_change_of_a_long_still_screen_is_found_whatever_the_effort(tmp_path):
    states = (screen([f"total: {n}"], shape=(192, 108)) for n in range(60))
    video = recorded(tmp_path, held(states, 14), g=50)
    assert starts(video, effort=0.01) == list(range(0, 420, 7))


@pytest.mark.parametrize(
    "camera",
    [
        {},
        pytest.param({"shake": 0.003, "roll": 0, "noise": 2}, marks=pytest.mark.slow),
        pytest.param({"shake": 0, "roll": 0, "noise": 16}, marks=pytest.mark.slow),
    ],
    ids=["handheld", "trembling", "grainy"],
)
def test_small_brief_events_are_found_under_shake_and_noise(tmp_path, camera):
    video = recorded(tmp_path, shaken(360, EVENTS, fps=2, **camera))
    found = [sample.time for sample in AdaptiveSampler().sample(video)]
    assert [start for start in EVENTS if not any(start <= t < start + 2 for t in found)] == []


def test_the_budget_says_when_it_bites_and_what_would_do(tmp_path, caplog):
    video = Video(stripes(tmp_path / "v.mp4", 2, *["red", "blue"] * 5))
    assert len(starts(video, per_minute=4)) == 4
    assert "has 10 differing frames, and a budget of 4 a minute keeps 4" in caplog.text
    enough = int(re.search(r"per_minute=(\d+)", caplog.text)[1])
    caplog.clear()
    assert len(starts(video, per_minute=enough)) == 10
    assert not caplog.text
