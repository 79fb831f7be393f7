import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from lab.video.pictures import BLOCK, alike, compare_pixels, from_jpeg, to_jpeg
from tests.video.scenes import shaken, slide, terminal


def saved(picture):
    return from_jpeg(
        to_jpeg(Image.fromarray(picture).resize((768, 432), Image.Resampling.BILINEAR))
    )


@pytest.mark.parametrize("draw", [slide, terminal])
def test_one_digit_tells_two_pictures_apart_and_grain_does_not(draw):
    grain = np.random.default_rng(0).normal(0, 5, (720, 1280, 1))
    grainy = (draw(38) + grain).clip(0, 255).astype(np.uint8)
    assert alike(saved(draw(38)), saved(grainy))
    assert not alike(saved(draw(38)), saved(draw(39)))


def test_pictures_of_different_sizes_are_not_alike():
    (picture,) = map(Image.fromarray, shaken(1, [], fps=1))
    assert not alike(picture, picture.resize((320, 180)))


@settings(max_examples=40)
@given(st.integers(20, 50), st.integers(20, 50), st.integers(0, 2499), st.integers(0, 2))
def test_a_changed_pixel_marks_its_own_block_at_any_size(height, width, place, channel):
    row, column = divmod(place % (height * width), width)
    before = np.full((height, width, 3), 90, np.uint8)
    after = before.copy()
    after[row, column, channel] = 160
    marked = np.argwhere(compare_pixels(before, after).changed).tolist()
    assert marked == [[row // BLOCK, column // BLOCK]]
