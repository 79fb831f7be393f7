import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lab.video.decoding.reader import Video
from lab.video.example import write_example
from lab.video.sampling.adaptive import AdaptiveSampler
from lab.video.sampling.samplers import (
    FixedCountSampler,
    FixedRateSampler,
    KeyFramesSampler,
    SceneChangeSampler,
)
from lab.video.sampling.thinning import thin
from tests.video.making import colour_of, encode, solid, stripes

EVENTS = [(61.3, 63), (200.1, 201.5), (333.7, 336), (478, 479.2)]


@pytest.fixture(scope="module")
def colours(tmp_path_factory):
    path = tmp_path_factory.mktemp("colours") / "v.mp4"
    return Video(stripes(path, 4, "red", "green", "blue", g=20))


def times(sampler, video):
    return [sample.time for sample in sampler.sample(video)]


def test_a_fixed_rate_takes_the_frame_on_screen(colours):
    assert times(FixedRateSampler(fps=2), colours)[:4] == [0, 0.4, 1, 1.4]
    assert len(times(FixedRateSampler(fps=2), colours)) == 24
    assert len(times(FixedRateSampler(fps=100), colours)) == 60


def test_a_fixed_count_takes_the_middle_of_equal_parts(colours):
    samples = list(FixedCountSampler(count=3).sample(colours))
    assert [(s.time, s.start) for s in samples] == [(2, 0), (6, 4), (10, 8)]


@pytest.mark.parametrize("sampler", [KeyFramesSampler(), SceneChangeSampler(), AdaptiveSampler()])
def test_each_scene_gets_one_frame(colours, sampler):
    found = [(sample.start, colour_of(sample.jpeg)) for sample in sampler.sample(colours)]
    assert found == [(0, "red"), (4, "green"), (8, "blue")]


@pytest.mark.parametrize(
    "sampler",
    [
        FixedRateSampler(),
        FixedCountSampler(),
        KeyFramesSampler(),
        SceneChangeSampler(),
        AdaptiveSampler(),
    ],
)
def test_a_video_of_one_frame(tmp_path, sampler):
    assert times(sampler, Video(encode(tmp_path / "one.mp4", [solid("red")]))) == [0]


def watch(noise):
    """Ten minutes of a still scene, crossed briefly by a small square."""
    random = np.random.default_rng(0)
    scene = random.integers(60, 140, (18, 32, 3)).repeat(4, 0).repeat(4, 1)
    grains = [(scene + random.normal(0, noise, (72, 128, 1))).astype(np.uint8) for _ in range(23)]
    for number in range(3000):
        picture = grains[number % 23].copy()
        for start, end in EVENTS:
            if start <= number / 5 < end:
                left = int((number / 5 - start) * 30)
                picture[30:46, left : left + 16] = (250, 240, 30)
        yield picture


@pytest.mark.parametrize(
    ("noise", "group", "share"), [(0, 50, 0.25), (2, 50, 1), (0, 1, 0.5), (0, 5000, 1)]
)
def test_brief_events_in_a_long_still_are_found_for_few_frames(tmp_path, noise, group, share):
    path = encode(tmp_path / "v.mp4", watch(noise), 5, g=group, preset="superfast")
    video = Video(path)
    found = times(AdaptiveSampler(), video)
    assert all(any(start <= time < end for time in found) for start, end in EVENTS)
    assert len(found) < 40
    assert video.decoded < 3000 * share


def test_a_tight_budget_is_shared_among_the_events(tmp_path):
    video = Video(write_example(tmp_path) / "street.mp4")
    found = times(AdaptiveSampler(per_minute=3), video)
    assert [sum(start <= time < start + 3 for time in found) for start in (21, 66, 102, 151)] == [
        1
    ] * 4


def test_the_budget_holds_when_everything_changes(tmp_path):
    random = np.random.default_rng(0)
    pictures = (
        random.integers(0, 255, (3, 4, 3), np.uint8).repeat(16, 0).repeat(16, 1) for _ in range(240)
    )
    found = times(AdaptiveSampler(per_minute=5), Video(encode(tmp_path / "v.mp4", pictures, 2)))
    assert len(found) == 10
    assert np.diff([0, *found, 120]).max() < 40


@given(
    st.lists(st.tuples(st.integers(1, 99), st.floats(0, 1)), min_size=1, max_size=40),
    st.integers(1, 20),
)
def test_thinning_leaves_spans_that_tile_the_video_and_hold_their_frames(candidates, budget):
    gaps, looks = zip(*candidates, strict=True)
    edges = np.cumsum([0, *gaps]) / 2
    kept = thin(edges[:-1], edges[-1], lambda a, b: abs(looks[a] - looks[b]), budget)
    places, starts = zip(*kept, strict=True)
    assert len(kept) == min(budget, len(candidates))
    assert starts[0] == 0
    for place, start, end in zip(places, starts, [*starts[1:], edges[-1]], strict=True):
        assert start <= edges[place] < end


@pytest.mark.real_data
def test_each_car_of_the_real_clip_is_sampled():
    found = times(
        AdaptiveSampler(), Video(Path(os.environ["LAB_DATA"], "videos", "car-detection.mp4"))
    )
    for start, end in [(5, 7.5), (15.5, 18), (26, 27.5)]:
        assert any(start <= time <= end for time in found)
