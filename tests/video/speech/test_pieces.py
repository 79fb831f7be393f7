import tracemalloc
from itertools import cycle, islice, pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lab.video.speech.pieces import LONGEST, speech_pieces
from tests.video.making import without_extras
from tests.video.recordings import RATE, laid_out, tone


@pytest.fixture(autouse=True)
def by_loudness(monkeypatch):
    without_extras(monkeypatch)


def where_not_zero(window):
    edges = np.flatnonzero(np.diff(np.pad(window != 0, 1)))
    return edges.reshape(-1, 2).tolist()


@settings(max_examples=25)
@given(st.lists(st.sampled_from([0.01, 0.4, 3, 14, 29.7, 30, 45]), min_size=1, max_size=7))
def test_each_sample_of_speech_is_in_one_piece_at_its_own_time(lengths):
    runs = [np.full(int(s * RATE), n % 2 * n, np.float32) for n, s in enumerate(lengths)]
    sound = np.concatenate(runs)
    rebuilt = np.zeros_like(sound)
    for piece in speech_pieces(np.array_split(sound, 40), where_not_zero):
        assert 0 < len(piece.sound) <= LONGEST and piece.sound[0] and piece.sound[-1]
        start = round(piece.start * RATE)
        rebuilt[start : start + len(piece.sound)] += piece.sound
    assert np.array_equal(rebuilt, sound)


def test_pieces_end_at_pauses():
    sound = laid_out(70, {start: tone("Kettle", 6) for start in range(1, 64, 7)})
    pieces = list(speech_pieces([sound]))
    assert [len(piece.speech) for piece in pieces] == [4, 4, 1]
    for one, other in pairwise(pieces):
        assert one.start + one.seconds <= other.start


def test_silence_and_steady_noise_give_no_piece():
    noise = np.random.default_rng(0).normal(0, 0.05, 40 * RATE).astype(np.float32)
    assert not list(speech_pieces([np.zeros(40 * RATE, np.float32)]))
    assert not list(speech_pieces([noise]))
    (piece,) = speech_pieces([noise + laid_out(40, {33: tone("Kettle")})])
    assert piece.start == pytest.approx(33, abs=0.5)


def test_memory_does_not_grow_with_the_length():
    blocks = islice(cycle([tone("Kettle", 3), np.zeros(RATE, np.float32)]), 1800)  # An hour.
    tracemalloc.start()
    count = sum(len(piece.speech) for piece in speech_pieces(blocks))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 900 and peak < 20e6
